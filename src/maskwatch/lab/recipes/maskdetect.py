"""`maskdetect`, a small classifier of mask or not for int8 accelerators, and a large network to set beside it."""

from typing import Annotated, ClassVar

from pydantic import Field
from torch import nn

from maskwatch.lab.networks.imagenet import Transfer
from maskwatch.lab.networks.maskdetect import SIDE, MaskDetect
from maskwatch.lab.recipes.classifier import ClassifierPlan, ClassifierRecipe, TransferPlan


class MaskDetectPlan(ClassifierPlan):
    side: Annotated[int, Field(ge=SIDE, le=SIDE)] = SIDE
    aware: bool = False
    """Quantisation-aware training; meant for a run that starts from a float one's weights."""


class MaskDetectRecipe(ClassifierRecipe):
    name = "maskdetect"
    budgets: ClassVar = {"paper": MaskDetectPlan(epochs=5), "cpu": MaskDetectPlan(steps=700, scenes="scarce")}
    percentile = 100

    def build(self, plan: MaskDetectPlan, fresh: bool) -> nn.Module:
        return MaskDetect(plan.aware)


class BaselinePlan(TransferPlan):
    side: Annotated[int, Field(ge=75, le=512)] = SIDE


class BaselineRecipe(ClassifierRecipe):
    """InceptionV3 with a new last layer."""

    name = "inception-v3"
    budgets: ClassVar = {
        "paper": BaselinePlan(epochs=2, frozen=94),
        "cpu": BaselinePlan(steps=120, side=96, scenes="scarce", frozen=70),
    }

    def build(self, plan: TransferPlan, fresh: bool) -> nn.Module:
        return Transfer("inception_v3.tv_in1k", 2, plan.pretrained and fresh, plan.frozen, False, plan.dropout)
