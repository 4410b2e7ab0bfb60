"""The glance: a small network that learns the reader's answers, so as to spare it the easy faces."""

from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from maskwatch.lab.nets import GlanceNet
from maskwatch.lab.plans import Plan
from maskwatch.lab.portraits import SHARES, Mix
from maskwatch.lab.recipes.base import Batch
from maskwatch.lab.recipes.reader import SIDE, ReaderRecipe
from maskwatch.vision.runtimes import Backend

MORE_SCENES = {"not a face": 38, "scene mask": 20, "scene no_mask": 18, "scene face": 12, "portrait kind": 7}
"""It judges every box of a scene, and no mask's kind."""


class GlanceRecipe(ReaderRecipe):
    name = role = "glance"
    budgets: ClassVar = {"cpu": Plan(steps=16_000, batch=96, optimizer="muon", rate=3e-3, decay=0.1)}
    percentile = 99.999
    mix = Mix(SHARES | MORE_SCENES)

    def build(self, plan: Plan, fresh: bool) -> nn.Module:
        return GlanceNet()

    def load(self, data: Path) -> None:
        self.teacher, _ = Backend.choose().load(self.setup.earlier, "reader", ("wears", "kinds"))
        super().load(data)

    def loss(self, outputs: tuple[Tensor, ...], batch: Batch) -> Tensor:
        """The labels, and the reader's answers, which also cover what nobody labelled."""
        total, is_face = super().loss(outputs, batch), batch["face"][:, 0]
        taught = [torch.from_numpy(head).to(total.device) for head in self.teacher(batch["pixels"].cpu().numpy())]
        for head, weight in ((1, 0.1 + is_face), (2, 0.3 * is_face)):
            odds = taught[head].softmax(1)
            total += (weight * functional.kl_div(outputs[head].log_softmax(1), odds, reduction="none").sum(1)).mean()
        unlabelled = batch["landmarks"].isnan() * batch["face"]
        misplaced = functional.smooth_l1_loss(outputs[3], taught[3], beta=0.02, reduction="none")
        total += 0.5 * (unlabelled * misplaced).sum(1).mean()
        return total

    def record(self) -> dict[str, Any]:
        """`bare` is how sure of a bare face it must be for the reader to be spared."""
        return {"side": SIDE, "bare": 0.7}
