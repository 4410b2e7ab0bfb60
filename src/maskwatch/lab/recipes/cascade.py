"""`cascade`: MobileNetV3a stops bare faces, and MobileNetV3b tells a qualified mask from any other covering."""

from pathlib import Path
from typing import ClassVar

import numpy as np
from torch import nn

from maskwatch.core.words import Kind, Wear
from maskwatch.lab.datasets import Label
from maskwatch.lab.networks.imagenet import MOBILENET, Transfer
from maskwatch.lab.plans import Share
from maskwatch.lab.portraits import Crop, Mix
from maskwatch.lab.recipes.classifier import MASK_OR_NOT, ClassifierRecipe, TransferPlan
from maskwatch.media.progress import stderr

CONTEXT = 1.0
"""The least square about the box."""


class ScreenRecipe(ClassifierRecipe):
    """Any covering against none, through a sigmoid."""

    name, role = "v3a", "screen"
    budgets: ClassVar = {
        "paper": TransferPlan(epochs=50, frozen=26),
        "cpu": TransferPlan(steps=400, side=96, scenes="scarce", frozen=26),
    }
    mix = Mix(MASK_OR_NOT | {"scene covered": 3}, CONTEXT, aligned=True)

    def build(self, plan: TransferPlan, fresh: bool) -> nn.Module:
        return Transfer(MOBILENET, 1, plan.pretrained and fresh, plan.frozen, False, plan.dropout)

    def class_of(self, face: Crop | Label) -> str | None:
        return Wear.MASK if face.wear is Wear.COVERED else face.wear


class QualifierPlan(TransferPlan):
    free: ClassVar = TransferPlan.free | {"keep"}

    keep: Share | None = None
    """Sets the threshold at which this share of `val`'s qualified masks pass. Without it, a majority decides."""


class QualifierRecipe(ClassifierRecipe):
    """In the product's words, a qualified mask is a `surgical` `mask`, and a cloth one is `covered`, as a hand is."""

    name = "v3b"
    budgets: ClassVar = {
        "paper": QualifierPlan(epochs=100, pretrained=False, dropout=0.2),
        "cpu": QualifierPlan(
            steps=4000,
            batch=48,
            optimizer="muon",
            rate=3e-3,
            decay=0.1,
            side=96,
            scenes="scarce",
            smoothing=0.05,
            pretrained=False,
            dropout=0.2,
            keep=0.95,
        ),
    }
    classes = (Wear.NO_MASK, Wear.MASK, Wear.COVERED)
    mix = Mix(
        {"portrait kind": 82, "portrait no_mask": 12, "scene no_mask": 2, "scene covered": 4}, CONTEXT, True, False
    )
    kind = Kind.SURGICAL

    def build(self, plan: QualifierPlan, fresh: bool) -> nn.Module:
        return Transfer(MOBILENET, len(self.classes), plan.pretrained and fresh, plan.frozen, False, plan.dropout)

    def class_of(self, face: Crop | Label) -> str | None:
        if face.wear is not Wear.MASK:
            return face.wear
        return face.kind and (Wear.COVERED if face.kind is Kind.CLOTH else Wear.MASK)

    def finish(self, net: nn.Module, folder: Path) -> None:
        qualified = np.array([self.classes[index] is Wear.MASK for _, index, _ in self.val], bool)
        if self.plan.keep and qualified.any():
            chances = self.answers(net)[qualified, self.classes.index(Wear.MASK)]
            self.threshold = round(float(np.quantile(chances, 1 - self.plan.keep)), 3)
            stderr.print(f"A mask qualifies from a probability of {self.threshold}")
