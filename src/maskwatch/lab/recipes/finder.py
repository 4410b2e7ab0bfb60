"""The finder: trained from scratch on mosaics, with quality focal and GIoU losses."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from maskwatch.lab.corpus import load_split
from maskwatch.lab.mosaic import SIDE, Mosaics
from maskwatch.lab.nets import FinderNet
from maskwatch.lab.plans import Plan
from maskwatch.lab.recipes.base import Batch, Recipe
from maskwatch.vision import grid

LEVEL_HEIGHTS = ((0, 56), (24, 128), (56, 1e9))
"""The face heights that each stride may answer for."""
MOST_CELLS = 6
"""How many cells one face may train."""


def _candidates(xyxy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each face, the 3 x 3 cells about its centre on each level, and which of them may answer; each (n, 27)."""
    centre, size = (xyxy[:, None, :2] + xyxy[:, None, 2:]) / 2, xyxy[:, None, 2:] - xyxy[:, None, :2]
    ring = np.mgrid[-1:2, -1:2].reshape(2, 9).T
    indices, allowed, first = [], [], 0
    for stride, (low, high) in zip(grid.STRIDES, LEVEL_HEIGHTS, strict=True):
        across = SIDE // stride
        cell = (centre // stride).astype(int) + ring
        inside = (np.abs((cell + 0.5) * stride - centre) <= np.maximum(size / 2, 0.75 * stride)).all(-1)
        allowed.append(inside & ((cell >= 0) & (cell < across)).all(-1) & (low <= size[..., 1]) & (size[..., 1] < high))
        indices.append(first + cell.clip(0, across - 1) @ (1, across))
        first += across**2
    return np.concatenate(indices, 1), np.concatenate(allowed, 1)


def _batch(mosaics: Mosaics, rng: Generator, size: int) -> dict[str, np.ndarray]:
    pictures, rows = zip(*(mosaics.draw(rng) for _ in range(size)), strict=True)
    faces = np.concatenate(rows).astype(np.float32)
    cell, allowed = _candidates(faces[:, :4])
    return {
        "pixels": np.stack(pictures),
        "picture": np.repeat(np.arange(size), [len(r) for r in rows])[:, None],
        "xyxy": faces[:, None, :4],
        "cell": cell,
        "wanted": allowed & (faces[:, 4:5] == 1),
        "ignored": allowed & (faces[:, 4:5] == 0),
    }


def paired_iou(a: Tensor, b: Tensor) -> Tensor:
    shared = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0).prod(-1)
    return shared / ((a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared)


class FinderRecipe(Recipe):
    name = role = "finder"
    budgets: ClassVar = {"cpu": Plan(steps=30_000, optimizer="muon", rate=2e-3, decay=0.05)}
    percentile: float | None = 99.999
    raw_pixels = True
    outputs = ("logits", "offsets")

    def build(self, plan: Any, fresh: bool) -> nn.Module:
        return FinderNet()

    def load(self, data: Path) -> None:
        self.mosaics = Mosaics(*load_split(data, "train"))
        self.examples = len(self.mosaics.scenes)
        held_out, rng = Mosaics(*load_split(data, "val")), np.random.default_rng(0)
        self.val = [
            {k: torch.from_numpy(v) for k, v in _batch(held_out, rng, self.plan.batch).items()} for _ in range(24)
        ]

    def batch(self, rng: Generator) -> dict[str, np.ndarray]:
        return _batch(self.mosaics, rng, self.plan.batch)

    def loss(self, outputs: tuple[Tensor, ...], batch: Batch) -> Tensor:
        logits, offsets = outputs
        picture, cell = batch["picture"].expand_as(batch["cell"]), batch["cell"]
        at = torch.from_numpy(grid.cells(SIDE, SIDE)).to(logits.device)[cell]
        centre, size = grid.decode(offsets[picture, cell].clamp(-4, 4), at)
        said, true = torch.cat([centre - size / 2, centre + size / 2], -1), batch["xyxy"].expand(-1, cell.shape[1], -1)
        with torch.no_grad():  # Each face trains the cells that already answer it best.
            overlap = paired_iou(said, true) * batch["wanted"]
            fitness = (logits[picture, cell].sigmoid() ** 0.5 * overlap**3 + 1e-12) * batch["wanted"]
            count = overlap.topk(MOST_CELLS + 2).values.sum(1, keepdim=True).round().clamp(1, MOST_CELLS)
            chosen = (fitness.argsort(descending=True).argsort() < count) & batch["wanted"]
            quality, weight = torch.zeros_like(logits), torch.ones_like(logits)
            weight[picture[batch["ignored"]], cell[batch["ignored"]]] = 0
            weight[picture[chosen], cell[chosen]] = 1
            # Sources draw boxes differently, so the root keeps a fair box from lowering a sure face's score.
            quality[picture[chosen], cell[chosen]] = overlap[chosen].sqrt()
        entropy = functional.binary_cross_entropy_with_logits(logits, quality, weight, reduction="none")
        focal = (entropy * (logits.sigmoid() - quality).square()).sum()
        placing: Tensor = generalized_box_iou_loss(said[chosen], true[chosen], reduction="sum")
        return torch.div(2 * focal + placing, chosen.sum().clamp(min=1))

    def validate(self, net: nn.Module) -> dict[str, float]:
        return {"loss": float(np.mean([self.loss(net(batch["pixels"]), batch).item() for batch in self.val]))}

    def record(self) -> dict[str, Any]:
        return {"pixels": 150_000, "threshold": 0.36}
