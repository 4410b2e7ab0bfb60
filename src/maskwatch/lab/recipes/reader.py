"""The reader: an ImageNet network fine-tuned to tell face, wear, kind and landmarks from one crop."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from maskwatch.core.words import KINDS, SEEN_WEARS
from maskwatch.lab.corpus import Example, load_split
from maskwatch.lab.nets import ReaderNet
from maskwatch.lab.plans import Plan
from maskwatch.lab.portraits import Crop, Mix, Portraits, false_boxes
from maskwatch.lab.recipes.base import Batch, Recipe
from maskwatch.media.resample import warp
from maskwatch.vision.crops import crop_map
from maskwatch.vision.designs import load_finder
from maskwatch.vision.runtimes import Backend

SIDE = ReaderNet.SIDE
UNKNOWN = -1
MINING_THRESHOLD = 0.22
"""Below the finder's own threshold, for more false boxes to learn from."""


def _stack(crops: Sequence[Crop]) -> dict[str, np.ndarray]:
    landmarks = [np.full((5, 2), np.nan) if crop.landmarks is None else crop.landmarks / SIDE - 0.5 for crop in crops]
    return {
        "pixels": np.stack([crop.image for crop in crops]),
        "face": np.array([[crop.is_face] for crop in crops], np.float32),
        "wear": np.array([SEEN_WEARS.index(crop.wear) if crop.wear else UNKNOWN for crop in crops]),
        "kind": np.array([KINDS.index(crop.kind) if crop.kind else UNKNOWN for crop in crops]),
        "landmarks": np.array(landmarks, np.float32).reshape(-1, 10),
    }


class ReaderRecipe(Recipe):
    name = role = "reader"
    budgets: ClassVar = {"cpu": Plan(steps=24_000, batch=64, decay=0.05)}
    percentile = 99.97
    raw_pixels = True
    outputs = ("face", "wear", "kind", "landmarks")
    mix = Mix()

    def build(self, plan: Plan, fresh: bool) -> nn.Module:
        return ReaderNet(pretrained=fresh)

    def photos(self, data: Path) -> tuple[list[Example], list[Example]]:
        """The scenes and portraits to train on."""
        return load_split(data, "train")

    def load(self, data: Path) -> None:
        finder = load_finder(self.setup.earlier, Backend.choose())
        finder.threshold = MINING_THRESHOLD
        scenes, portraits = self.photos(data)
        self.portraits = Portraits(scenes, portraits, false_boxes(scenes, finder), SIDE, self.mix)
        self.examples = len(scenes) + len(portraits)
        self.val = _stack(
            [
                Crop(warp(example.image, crop_map(label.xyxy, SIDE), SIDE, SIDE), True, label.wear, label.kind)
                for examples in load_split(data, "val")
                for example in examples
                for label in example.labels
                if not label.ignored
            ]
        )

    def batch(self, rng: Generator) -> dict[str, np.ndarray]:
        return _stack([self.portraits.draw(rng) for _ in range(self.plan.batch)])

    def loss(self, outputs: tuple[Tensor, ...], batch: Batch) -> Tensor:
        face, wear, kind, landmarks = outputs
        total = functional.binary_cross_entropy_with_logits(face, batch["face"] * 0.99 + 0.005, reduction="sum")
        for logits, true in ((wear, batch["wear"]), (kind, batch["kind"])):  # a few percent of labels are wrong
            total += functional.cross_entropy(logits, true, ignore_index=UNKNOWN, label_smoothing=0.05, reduction="sum")
        known = ~batch["landmarks"].isnan()
        total += 0.5 * functional.smooth_l1_loss(
            landmarks[known], batch["landmarks"][known], beta=0.02, reduction="sum"
        )
        return total / len(face)

    def validate(self, net: nn.Module) -> dict[str, float]:
        answers = [net(pixels) for pixels in torch.split(torch.from_numpy(self.val["pixels"]), self.plan.batch)]
        wear, kind = (torch.cat([answer[i] for answer in answers]).argmax(1).numpy() for i in (1, 2))
        right = {str(name): wear[self.val["wear"] == i] == i for i, name in enumerate(SEEN_WEARS)}
        right["kind"] = (kind == self.val["kind"])[self.val["kind"] != UNKNOWN]
        return {name: 100 * float(hits.mean()) for name, hits in right.items() if hits.size}

    def record(self) -> dict[str, Any]:
        labels = [label for pool in self.portraits.pools.values() for _, label in pool]
        taught = sorted({word for label in labels for word in (label.wear, label.kind) if word})
        thresholds = {"face": 0.44, "mask": 0.7, "breach": 0.35, "bare_odds": 2.5, "medical": 0.64, "cloth": 0.45}
        return {
            "side": SIDE,
            "wears": SEEN_WEARS,
            "kinds": KINDS,
            "taught": taught,
            "thresholds": thresholds,
        }
