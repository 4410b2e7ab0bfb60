"""`yolo-csp`: one network finds faces and tells their wear, from k-means anchors, with mosaics and the CIoU loss."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

import cv2
import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import complete_box_iou_loss

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import DataError
from maskwatch.core.words import SEEN_WEARS, Wear
from maskwatch.lab.augment import shift_colours
from maskwatch.lab.corpus import load_split
from maskwatch.lab.mosaic import Mosaics
from maskwatch.lab.networks.yolo import YoloNet
from maskwatch.lab.plans import Plan, Share
from maskwatch.lab.recipes.base import Batch, Recipe
from maskwatch.lab.recipes.finder import paired_iou
from maskwatch.media.resample import warp
from maskwatch.vision import anchors

WEARS = (Wear.NO_MASK, Wear.MASK, Wear.INCORRECT)
CLASS_OF = np.array([WEARS.index(Wear.NO_MASK if wear is Wear.COVERED else wear) for wear in SEEN_WEARS])
MOST_RATIO = 2
"""A prior learns a face whose sides are within this factor of its own, and the nearest prior always does."""
Size = Annotated[int, Field(ge=64, multiple_of=32)]


class YoloPlan(Plan):
    free: ClassVar = Plan.free | {"size", "adaptive"}

    width: PositiveFloat = 1
    depth: PositiveFloat = 1
    side: Size = 416
    """Of the training mosaics."""
    size: Size = 416
    """What a photo's longer side is scaled to."""
    adaptive: bool = True
    """Pad a photo as little as Algorithm 1 allows, not to a square."""
    reach: Annotated[float, Field(ge=1, le=3)] = 1
    focus: NonNegativeFloat = 0
    """The exponent by which easy priors count less; 0 is plain cross-entropy."""
    object_weight: PositiveFloat = 0.301
    class_weight: PositiveFloat = 0.243
    mixup: Share = 0.243
    flip: Share = 0.00856
    """Upside down."""
    hue: Share = 0.0138
    saturation: Share = 0.664
    value: Share = 0.464
    shear: Annotated[float, Field(ge=0, le=10)] = 0.602
    """Degrees."""


def cluster(sizes: Floats, count: int = 9) -> Floats:
    """K-means of box sizes (n, 2) with 1 - IoU as the distance; smallest first."""
    ordered = sizes[sizes.prod(1).argsort()]
    means = ordered[((np.arange(count) + 0.5) / count * len(sizes)).astype(int)]
    for _ in range(100):
        nearest = boxes.iou(boxes.around(0 * sizes, sizes), boxes.around(0 * means, means)).argmax(1)
        means = np.array([sizes[nearest == i].mean(0) if i in nearest else means[i] for i in range(count)])
    return np.asarray(means[means.prod(1).argsort()])


def _mosaics(data: Path, split: str, side: int) -> Mosaics:
    scenes, portraits = load_split(data, split, lambda part, _: part != "people")
    scenes = [replace(s, ignored=s.ignored | np.array([not label.wear for label in s.labels], bool)) for s in scenes]
    if all(scene.ignored.all() for scene in scenes):
        raise DataError(f"the {split} scenes of {data} label no face's wear")
    return Mosaics(scenes, [p for p in portraits if all(label.wear for label in p.labels)], side)


class YoloRecipe(Recipe):
    name, role = "yolo-csp", "finder"
    budgets: ClassVar = {
        "paper": YoloPlan(epochs=50, batch=8, optimizer="sgd", rate=0.0032, momentum=0.843, decay=0.00036),
        "cpu": YoloPlan(
            steps=7000,
            batch=16,
            optimizer="muon",
            rate=3e-3,
            decay=0.05,
            width=0.125,
            depth=0.33,
            side=224,
            size=512,
            reach=2,
            focus=2,
            object_weight=2,
            class_weight=0.7,
            mixup=0,
            flip=0,
            hue=0,
            saturation=0,
            value=0,
            shear=0,
        ),
    }
    outputs = ("logits", "offsets")
    plan: YoloPlan

    def build(self, plan: YoloPlan, fresh: bool) -> nn.Module:
        return YoloNet(len(WEARS), plan.width, plan.depth)

    def load(self, data: Path) -> None:
        side, rng = self.plan.side, np.random.default_rng(0)
        self.mosaics, held_out = _mosaics(data, "train", side), _mosaics(data, "val", side)
        self.examples = len(self.mosaics.scenes)
        rows = np.concatenate([self.mosaics.draw(rng)[1] for _ in range(min(1000, 20 * self.examples))])
        self.anchors = cluster(boxes.sizes(rows[rows[:, 4] == 1, :4])).round(1)
        self.priors = anchors.priors(side, side, self.anchors)
        self.val = [self._batch(held_out, rng) for _ in range(min(24, len(held_out.scenes)))]

    def batch(self, rng: Generator) -> dict[str, np.ndarray]:
        return self._batch(self.mosaics, rng)

    def _draw(self, mosaics: Mosaics, rng: Generator) -> tuple[Pixels, Floats]:
        picture, rows = mosaics.draw(rng)
        if rng.random() < self.plan.mixup:
            other, more = mosaics.draw(rng)
            picture, rows = cv2.addWeighted(picture, 0.5, other, 0.5, 0), np.concatenate([rows, more])
        if rng.random() < self.plan.flip:
            picture, rows[:, [1, 3]] = picture[::-1].copy(), self.plan.side - rows[:, [3, 1]]
        if self.plan.shear:
            slope = np.tan(np.radians(rng.uniform(-1, 1) * self.plan.shear))
            picture = warp(picture, np.array([[1, slope, 0], [0, 1, 0]]), self.plan.side, self.plan.side)
            rows[:, [0, 2]] += slope * boxes.centres(rows[:, :4])[:, 1:]
        colours = self.plan.hue, self.plan.saturation, self.plan.value
        return shift_colours(picture, rng, colours) if any(colours) else picture, rows

    def _batch(self, mosaics: Mosaics, rng: Generator) -> dict[str, np.ndarray]:
        pictures, faces = zip(*(self._draw(mosaics, rng) for _ in range(self.plan.batch)), strict=True)
        rows = np.concatenate(faces).astype(np.float32)
        owner, at = np.repeat(np.arange(len(faces)), [len(f) for f in faces]), self.priors
        x, y = boxes.centres(rows[:, :4]).T[..., None]
        away = np.maximum(np.abs(x - at[:, 0]), np.abs(y - at[:, 1])) / at[:, 2]
        face, prior = np.nonzero(away <= 1.5)
        misfit = np.abs(np.log(boxes.sizes(rows[face, :4]) / at[prior, 3:])).max(1)
        near, best = away[face, prior] <= self.plan.reach / 2, np.full(len(rows), np.log(MOST_RATIO), np.float32)
        least = np.full(len(rows), np.inf, np.float32)
        np.minimum.at(least, face[near], misfit[near])
        fits, wanted = misfit <= np.maximum(best, least)[face], rows[face, 4] == 1
        counted = np.ones((len(faces), len(at)), np.float32)
        counted[owner[face[~wanted]], prior[~wanted]] = 0
        face, prior = face[near & fits & wanted], prior[near & fits & wanted]
        counted[owner[face], prior] = 1
        return {
            "pixels": np.stack(pictures),
            "counted": counted,
            "picture": owner[face],
            "prior": prior,
            "xyxy": rows[face, :4],
            "wear": CLASS_OF[rows[face, 5].astype(int)],
        }

    def loss(self, outputs: tuple[Tensor, ...], batch: Batch) -> Tensor:
        (logits, offsets), chosen, plan = outputs, (batch["picture"], batch["prior"]), self.plan
        at = torch.from_numpy(self.priors).to(logits.device)[batch["prior"]]
        centre, size = anchors.decode(offsets[chosen], at, plan.reach)
        said, objects = torch.cat([centre - size / 2, centre + size / 2], -1), logits[..., 0]
        quality = torch.zeros_like(objects)
        quality[chosen] = paired_iou(said.detach(), batch["xyxy"])
        entropy = functional.binary_cross_entropy_with_logits(objects, quality, batch["counted"], reduction="none")
        finding = (entropy * (objects.sigmoid() - quality).abs() ** plan.focus).sum()
        wears = functional.one_hot(batch["wear"], len(WEARS)).float()
        naming = functional.binary_cross_entropy_with_logits(logits[chosen][:, 1:], wears, reduction="sum")
        placing: Tensor = complete_box_iou_loss(said, batch["xyxy"], reduction="sum")
        return (placing + plan.object_weight * finding + plan.class_weight * naming) / max(1, len(said))

    def validate(self, net: nn.Module) -> dict[str, float]:
        losses, right = [], []
        for arrays in self.val:
            batch = {key: torch.from_numpy(value) for key, value in arrays.items()}
            outputs = net(batch["pixels"])
            losses.append(self.loss(outputs, batch).item())
            right += (outputs[0][batch["picture"], batch["prior"], 1:].argmax(1) == batch["wear"]).tolist()
        return {"loss": float(np.mean(losses)), "wear": 100 * float(np.mean(right))}

    def record(self) -> dict[str, Any]:
        return {
            "design": "yolo",
            **self.plan.model_dump(include={"size", "adaptive", "reach"}),
            "anchors": self.anchors.tolist(),
            "wears": WEARS,
            "threshold": 0.25,
            "min_score": 0.45,
        }
