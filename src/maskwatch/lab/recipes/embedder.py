"""The embedder: learns a teacher's vector for a bare face from the part of that face which a mask leaves in view."""

import base64
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import AdamW, Optimizer

from maskwatch.core.boxes import Floats, Indices, Pixels
from maskwatch.core.errors import DataError
from maskwatch.core.words import Wear
from maskwatch.lab import coverings, recognition
from maskwatch.lab.augment import degrade, log_uniform, relight
from maskwatch.lab.corpus import Example, load
from maskwatch.lab.muon import KernelMuon
from maskwatch.lab.nets import Residual, channels_first, conv_relu
from maskwatch.lab.plans import Plan
from maskwatch.lab.recipes.base import Batch, Recipe
from maskwatch.media.resample import move, placement, warp
from maskwatch.vision.align import TEMPLATE, align, align_map
from maskwatch.vision.checker import Checker
from maskwatch.vision.embedder import Embedder, Threshold, unit

LEFT, TOP, WIDTH, HEIGHT = 8, 8, 96, 64
"""The part of the aligned face that the network sees: from the hairline to the nose's tip."""
LENGTH = 128
SHARPNESS = 16
COHORT, COHORT_FACES = 512, 8192


class EmbedderNet(nn.Module):
    """Plain convolutions, then one that spans the whole map, since each place on an aligned face means something."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv_relu(3, 48, 6, 4),
            Residual(48),
            *(conv_relu(48, 96, stride=2), Residual(96), Residual(96)),
            *(conv_relu(96, 176, stride=2), Residual(176), Residual(176)),
            nn.Dropout(0.1),
            nn.Conv2d(176, LENGTH, (HEIGHT // 16, WIDTH // 16), bias=False),
            nn.BatchNorm2d(LENGTH),
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.body(channels_first(pixels)).flatten(1),)


def _landmarks(example: Example) -> Floats:
    assert example.labels[0].landmarks is not None
    return example.labels[0].landmarks


def _view(example: Example, rng: Generator, masked: bool) -> Pixels:
    """The network's window on a face, aligned as roughly as the reader's landmarks would."""
    landmarks = _landmarks(example)
    mirror = rng.random() < 0.5
    centre = (WIDTH / 2 + rng.normal() * 1.5, 52 - TOP + rng.normal() * 1.5)
    nudge = placement(TEMPLATE[:2].mean(0), centre, 1 + rng.normal() * 0.045, rng.normal() * 2.5, mirror)
    matrix = nudge @ np.vstack([align_map(landmarks), (0, 0, 1)])
    image = warp(example.image, matrix, WIDTH, HEIGHT)
    if masked and example.labels[0].wear is not Wear.MASK:
        image = coverings.with_mask(image, move(landmarks, matrix), True, coverings.cloth(rng), rng)
    return image


def _spoil(image: Pixels, rng: Generator) -> Pixels:
    if rng.random() < 0.15:  # as if far away
        share = log_uniform(rng, 0.35, 0.8)
        image = cv2.resize(cv2.resize(image, None, fx=share, fy=share, interpolation=cv2.INTER_AREA), (WIDTH, HEIGHT))
    image = degrade(relight(image, rng), rng)
    if rng.random() < 0.2:  # a cap, a hairnet or a fringe
        image[: rng.integers(6, 28)] = rng.integers(256) * rng.uniform(0.6, 1, 3)
    return image


def _faces(data: Path, split: str) -> list[Example]:
    examples = load(data / "people" / f"{split}.csv")
    if any(len(example.labels) != 1 or example.labels[0].landmarks is None for example in examples):
        raise DataError(f"{data / 'people' / split}.csv needs one row for each photo, with its five landmarks")
    return examples


class EmbedderRecipe(Recipe):
    name = "embedder"
    role = "embedder"
    budgets: ClassVar = {"cpu": Plan(steps=8000, batch=96, optimizer="muon", rate=3e-3, decay=0.15)}
    percentile = 99.999
    raw_pixels = True
    outputs = ("vector",)

    @classmethod
    def build(cls, plan: Plan, fresh: bool) -> nn.Module:
        return EmbedderNet()

    def load(self, data: Path) -> None:
        self.faces = _faces(data, "train")
        self.examples = len(self.faces)
        path = data / "people" / "train-teacher.npy"
        teacher = np.load(path).astype(np.float32) if path.exists() else np.empty(0)
        if teacher.shape != (len(self.faces), LENGTH):
            raise DataError(f"{path} must hold a vector of {LENGTH} numbers for each row of train.csv")
        teacher = unit(teacher)
        rows: dict[str | int, list[int]] = defaultdict(list)  # a face without a name is a person of its own
        for i, face in enumerate(self.faces):
            rows[face.labels[0].person or i].append(i)
        self.person = np.empty(len(teacher), np.int64)
        bare = np.array([face.labels[0].wear is not Wear.MASK for face in self.faces])
        for number, own in enumerate(rows.values()):
            self.person[own] = number
        # The teacher reads masked faces badly, so they count for little, and learn their person's mean.
        weighted = teacher * np.where(bare, 1, 0.05)[:, None].astype(np.float32)
        means = unit(np.stack([weighted[own].sum(0) for own in rows.values()]))
        self.targets, self.means = unit(weighted + means[self.person]), torch.from_numpy(means)
        odds = np.bincount(self.person)[self.person] ** -0.25 * np.where(bare, 1, 2)
        self.ladder = np.cumsum(odds / odds.sum())
        self.val = recognition.views(_faces(data, "val"), Checker(model=self.setup.earlier))
        self.cohort, self.threshold = np.empty((0, LENGTH), np.int8), Threshold(1, 0, 0)

    def _draw(self, rng: Generator, count: int) -> Indices:
        return np.asarray(self.ladder.searchsorted(rng.random(count) * self.ladder[-1]))

    def batch(self, rng: Generator) -> dict[str, np.ndarray]:
        rows = self._draw(rng, self.plan.batch)
        pixels = [_spoil(_view(self.faces[i], rng, rng.random() < 0.55), rng) for i in rows]
        return {"pixels": np.stack(pixels), "target": self.targets[rows], "person": self.person[rows]}

    def loss(self, outputs: tuple[Tensor, ...], batch: Batch) -> Tensor:
        vectors = functional.normalize(outputs[0])
        distance: Tensor = 1 - (vectors * batch["target"]).sum(1).mean()
        # Distance alone is content with age, sex and colouring; telling each person from all others asks for more.
        confusion = functional.cross_entropy(SHARPNESS * vectors @ self.means.to(vectors.device).T, batch["person"])
        return distance + 0.05 * confusion

    def optimizers(self) -> list[Optimizer]:
        if self.plan.optimizer != "muon":
            return super().optimizers()
        kernels: list[Tensor] = [p for p in self.net.parameters() if p.ndim == 4]
        rest, plan = [p for p in self.net.parameters() if p.ndim < 4], self.plan
        return [KernelMuon(kernels, plan.rate, plan.decay), AdamW(rest, lr=plan.rate, weight_decay=0, fused=True)]

    def _embedder(self, net: nn.Module) -> Embedder:
        @torch.no_grad()
        def run(pixels: Pixels) -> Floats:
            return np.concatenate([net(part)[0].numpy() for part in torch.split(torch.from_numpy(pixels), 128)])

        return Embedder.of(run, self.record(), "")

    def validate(self, net: nn.Module) -> dict[str, float]:
        likeness, same = recognition.likenesses(self._embedder(net), *self.val)
        return {"rank 1": 100 * float(np.mean(likeness.argmax(1) == same.argmax(1)))}

    def finish(self, net: nn.Module, folder: Path) -> None:
        """The cohort is the centres of clusters of training faces, so that it holds nobody's own vector."""
        rng = np.random.default_rng(0)
        chosen = [self.faces[i] for i in self._draw(rng, min(COHORT_FACES, 4 * len(self.faces)))]
        faces = [align(face.image, _landmarks(face)) for face in chosen]
        faces[::2] = [coverings.with_mask(face, TEMPLATE, True, coverings.cloth(rng), rng) for face in faces[::2]]
        vectors = self._embedder(net).embed(np.stack(faces))
        centres = vectors[: max(1, len(vectors) * COHORT // COHORT_FACES)]
        for _ in range(8):
            nearest = (vectors @ centres.T).argmax(1)
            centres = unit(np.stack([vectors[nearest == i].sum(0) + centre for i, centre in enumerate(centres)]))
        self.cohort = (centres * 127 / abs(centres).max(1, keepdims=True)).round().astype(np.int8)
        self.threshold = recognition.choose_threshold(*recognition.likenesses(self._embedder(net), *self.val))

    def record(self) -> dict[str, Any]:
        window = {"side": [WIDTH, HEIGHT], "corner": [LEFT, TOP], "length": LENGTH}
        return window | {
            "threshold": asdict(self.threshold),
            "cohort": base64.b64encode(self.cohort.tobytes()).decode(),
        }
