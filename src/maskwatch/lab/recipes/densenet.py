"""`resnet34` and `densenet-spp`: classifiers of proper wear behind a finder; and a MobileNet finder to put there."""

from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from torch import nn

from maskwatch.core.words import Wear
from maskwatch.lab.augment import mask_region
from maskwatch.lab.nets import FinderNet
from maskwatch.lab.networks.imagenet import Transfer, mobilenet_trunk
from maskwatch.lab.plans import Plan
from maskwatch.lab.portraits import Mix
from maskwatch.lab.recipes.classifier import ClassifierRecipe, TransferPlan
from maskwatch.lab.recipes.finder import FinderRecipe
from maskwatch.media.resample import resize

SHARES = {
    "portrait kind": 20,
    "portrait mask": 8,
    "scene mask": 3,
    "pasted mask": 7,
    "portrait synthetic": 7,
    "portrait incorrect": 17,
    "scene incorrect": 5,
    "pasted incorrect": 2,
    "portrait no_mask": 28,
    "scene no_mask": 3,
}


class WearPlan(TransferPlan):
    spp: bool = True
    """Pyramid pooling, on crops of 2/3, 5/6 and all of `side`. Without it, mean pooling at `side` alone."""
    region_mask: bool = True


PAPER = WearPlan(epochs=50)
CPU = WearPlan(steps=160, batch=24, side=96, scenes="scarce")


class ResNetRecipe(ClassifierRecipe):
    name = "resnet34"
    body: ClassVar[str] = "resnet34.a1_in1k"
    budgets: ClassVar = {"paper": PAPER, "cpu": CPU.changed({"frozen": 16})}
    classes = (Wear.NO_MASK, Wear.MASK, Wear.INCORRECT)
    mix = Mix(SHARES)
    plan: WearPlan

    def build(self, plan: WearPlan, fresh: bool) -> nn.Module:
        return Transfer(self.body, len(self.classes), plan.pretrained and fresh, plan.frozen, plan.spp, plan.dropout)

    @property
    def sides(self) -> list[int]:
        return [self.plan.side * sixths // 6 for sixths in ((4, 5, 6) if self.plan.spp else (6,))]

    def batch(self, rng: Generator) -> dict[str, np.ndarray]:
        batch, side = super().batch(rng), int(rng.choice(self.sides))
        pictures = (mask_region(picture, rng) if self.plan.region_mask else picture for picture in batch["pixels"])
        return batch | {"pixels": np.stack([resize(picture, side, side) for picture in pictures])}

    def record(self) -> dict[str, Any]:
        record = super().record()
        if self.plan.spp:
            del record["side"]
            record["sides"] = self.sides
        return record


class DenseNetRecipe(ResNetRecipe):
    name = "densenet-spp"
    body = "densenet121.ra_in1k"
    budgets: ClassVar = {"paper": PAPER, "cpu": CPU.changed({"frozen": 39})}


class MobileFinderPlan(Plan):
    pretrained: bool = True


class MobileFinderRecipe(FinderRecipe):
    """The engine's own heads, mosaics and loss, on MobileNetV3-Small."""

    name = "mobilenet-finder"
    budgets: ClassVar = {
        "paper": MobileFinderPlan(epochs=50),
        "cpu": MobileFinderPlan(steps=600, batch=16, optimizer="muon", rate=2e-3, decay=0.05),
    }
    percentile = None

    def build(self, plan: MobileFinderPlan, fresh: bool) -> nn.Module:
        return FinderNet(mobilenet_trunk(plan.pretrained and fresh))
