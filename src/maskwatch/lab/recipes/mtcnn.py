"""`mtcnn`: three small networks, each trained on faces and on the mistakes of those before it."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import DataError, MaskwatchError
from maskwatch.lab.augment import log_uniform, relight, tilt
from maskwatch.lab.corpus import Example, load_split
from maskwatch.lab.networks.mtcnn import ONet, PNet, RNet
from maskwatch.lab.plans import Plan
from maskwatch.lab.recipes.base import Batch, Recipe
from maskwatch.media.progress import track
from maskwatch.media.resample import move, warp
from maskwatch.vision import mtcnn
from maskwatch.vision.crops import MIRRORED, crop_map
from maskwatch.vision.models import roles_of
from maskwatch.vision.runtimes import Backend

FACE, PART, BACKGROUND = 0.6, 0.4, 0.3
"""By a square's IoU with a face's: above FACE it is that face, above PART it learns the box, below BACKGROUND none."""
SMALLEST = 20
Window = tuple[Example, Floats]


class StagePlan(Plan):
    free: ClassVar = Plan.free | {"threshold", "smallest"}

    threshold: Annotated[float, Field(gt=0, lt=1)]


class ProposerPlan(StagePlan):
    smallest: Annotated[int, Field(ge=mtcnn.WINDOW)] = 20
    """The face that fills the window at the pyramid's foot, in pixels."""


class RefinerPlan(StagePlan):
    mined: PositiveInt | None = None
    """How many scenes the earlier networks make their mistakes on; by default, all."""


class _Pool:
    """One split's scenes, and their faces."""

    def __init__(self, data: Path, split: str) -> None:
        self.scenes = load_split(data, split, lambda part, _: part == "scenes")[0]
        self.faces = [
            (scene, box)
            for scene in self.scenes
            for box in scene.boxes[~scene.ignored]
            if boxes.sizes(box).max() >= SMALLEST
        ]
        if not self.faces:
            raise DataError(f"the {split} scenes of {data} have no face of {SMALLEST} pixels or more")
        self.odds = np.cumsum([len(scene.labels) ** -0.5 for scene, _ in self.faces])  # or crowds would rule

    def near_a_face(self, rng: Generator, slack: float) -> Window:
        scene, box = self.faces[np.searchsorted(self.odds, rng.random() * self.odds[-1])]
        side, (x, y, zoom) = boxes.sizes(box).max(), slack * rng.normal(size=3)
        return scene, boxes.around(boxes.centres(box) + side * np.array([x, y]), np.full(2, side * np.exp(1.3 * zoom)))

    def anywhere(self, rng: Generator) -> Window:
        scene = self.scenes[rng.integers(len(self.scenes))]
        side = log_uniform(rng, SMALLEST, max(SMALLEST, min(scene.image.shape[:2]) / 2))
        return scene, boxes.around(rng.uniform(0.1, 0.9, 2) * scene.image.shape[1::-1], np.full(2, side))


class _StageRecipe(Recipe):
    """A picture holds one square for R-Net and O-Net, and a grid of them for P-Net."""

    outputs: ClassVar[tuple[str, ...]] = ("logits", "offsets")
    network: ClassVar[type[nn.Module]]
    side: ClassVar[int]
    context: ClassVar[float] = 1
    false: list[Window]

    def build(self, plan: Any, fresh: bool) -> nn.Module:
        return self.network()

    def squares(self) -> Floats:
        return np.array([[0, 0, self.side, self.side]], float)

    def load(self, data: Path) -> None:
        if "pools" not in self.setup.shared:
            self.setup.shared["pools"] = _Pool(data, "train"), _Pool(data, "val")
        (self.pool, held_out), rng = self.setup.shared["pools"], np.random.default_rng(0)
        self.examples, self.false = len(self.pool.faces), []
        self.val = [self._batch(held_out, [], rng) for _ in range(min(8, len(held_out.scenes)))]

    def batch(self, rng: Generator) -> dict[str, np.ndarray]:
        return self._batch(self.pool, self.false, rng)

    def _batch(self, pool: _Pool, false: list[Window], rng: Generator) -> dict[str, np.ndarray]:
        rows, squares = [], self.squares()
        for choice in rng.random(self.plan.batch):
            if choice < (0.45 if false else 0.75):
                window = pool.near_a_face(rng, 0.08 if rng.random() < 0.7 else 0.2)
            else:
                window = false[rng.integers(len(false))] if false and choice < 0.95 else pool.anywhere(rng)
            rows.append(self._draw(*window, squares, rng))
        keys = ("pixels", "face", "offsets", "landmarks")
        return {key: np.stack(column) for key, column in zip(keys, zip(*rows, strict=True), strict=True)}

    def _draw(
        self, scene: Example, box: Floats, squares: Floats, rng: Generator
    ) -> tuple[Pixels, Floats, Floats, Floats]:
        """The picture, and for each square the targets, which are NaN where it has nothing to learn."""
        mirror = rng.random() < 0.5
        matrix = crop_map(box, self.side, tilt(rng), mirror, self.context)
        face, offsets, landmarks = (
            np.zeros((len(squares), 1)),
            np.full((len(squares), 4), np.nan),
            np.full((1, 10), np.nan),
        )
        if scene.labels:
            true = boxes.around(
                move(boxes.centres(scene.boxes), matrix), boxes.sizes(scene.boxes) * np.hypot(*matrix[0, :2])
            )
            overlaps = boxes.iou(squares, mtcnn.squared(true))
            nearest, overlap = overlaps.argmax(1), overlaps.max(1)
            face[overlap >= BACKGROUND] = np.nan
            overlap[scene.ignored[nearest]] = 0
            face[overlap >= FACE], part = 1, overlap >= PART
            offsets[part] = mtcnn.encode(true[nearest[part]], squares[part])
            if "landmarks" in self.outputs and part[0] and (points := scene.labels[nearest[0]].landmarks) is not None:
                landmarks = mtcnn.encode(move(points, matrix)[MIRRORED if mirror else slice(5)].reshape(1, 10), squares)
        return relight(warp(scene.image, matrix, self.side, self.side), rng), face, offsets, landmarks

    def loss(self, outputs: tuple[Tensor, ...], batch: Batch) -> Tensor:
        logits, face = outputs[0].flatten(), batch["face"].flatten()
        found, false = functional.softplus(-logits[face == 1]), functional.softplus(logits[face == 0])
        hardest = false.topk(min(len(false), 6 * len(found) + 16)).values
        total = (found.sum() + hardest.sum()) / max(1, len(found) + len(hardest))
        for said, key in zip(outputs[1:], self.outputs[1:], strict=True):
            true = batch[key].flatten().float()
            known = ~true.isnan()
            error = functional.smooth_l1_loss(said.flatten()[known], true[known], beta=0.05, reduction="sum")
            total = total + 2 * error / known.sum().clamp(min=1)
        return total

    def validate(self, net: nn.Module) -> dict[str, float]:
        said = np.concatenate([net(torch.from_numpy(b["pixels"]))[0].sigmoid().flatten() for b in self.val])
        face, passed = np.concatenate([b["face"].flatten() for b in self.val]), said >= self.plan.threshold
        return {name: 100 * passed[face == i].mean() for i, name in enumerate(("false", "found")) if i in face}


class PNetRecipe(_StageRecipe):
    name, role = "pnet", "finder"
    budgets: ClassVar = {
        "paper": ProposerPlan(epochs=30, batch=64, threshold=0.6),
        "cpu": ProposerPlan(steps=1500, batch=64, optimizer="muon", rate=5e-3, threshold=0.3, smallest=24),
    }
    network, side, context = PNet, 36, 3

    def squares(self) -> Floats:
        cells = (self.side - mtcnn.WINDOW) // mtcnn.STRIDE + 1
        return mtcnn.windows(*np.indices((cells, cells))).reshape(-1, 4)

    def record(self) -> dict[str, Any]:
        return {"design": "mtcnn", "threshold": self.plan.threshold, "smallest": self.plan.smallest}


class RNetRecipe(_StageRecipe):
    name, role = "rnet", "refiner"
    budgets: ClassVar = {
        "paper": RefinerPlan(epochs=100, batch=128, threshold=0.7),
        "cpu": RefinerPlan(steps=1200, batch=96, optimizer="muon", rate=3e-3, decay=0.05, threshold=0.2, mined=1500),
    }
    network: ClassVar[type[nn.Module]] = RNet
    side = 24
    after: ClassVar[tuple[str, ...]] = ("finder",)

    def load(self, data: Path) -> None:
        folder, backend = self.setup.earlier, Backend.choose("onnxruntime")  # which runs crops in one batch
        if not roles_of(folder).issuperset(self.after):
            raise MaskwatchError(f"{self.name} learns from the parts before it: train those into the same --out first")
        proposer = mtcnn.Proposer(*backend.load(folder, "finder", ("smallest",)))
        refiners = [mtcnn.Refiner(*backend.load(folder, role, ())) for role in self.after[1:]]
        super().load(data)
        order = np.random.default_rng(0).permutation(len(self.pool.scenes))[: self.plan.mined]
        for scene in track([self.pool.scenes[i] for i in order], "Collecting the false boxes"):
            xyxy, _ = proposer(scene.image)
            for refiner in refiners:
                xyxy, _ = refiner(scene.image, xyxy, refiner.threshold / 2, 0.6)
            overlap = boxes.iou(mtcnn.squared(xyxy), mtcnn.squared(scene.boxes)).max(1, initial=0)
            self.false += [(scene, box) for box in xyxy[overlap < BACKGROUND]]

    def record(self) -> dict[str, Any]:
        return {"side": self.side, "threshold": self.plan.threshold}


class ONetRecipe(RNetRecipe):
    name, role = "onet", "marker"
    budgets: ClassVar = {
        "paper": RefinerPlan(epochs=100, batch=128, threshold=0.7),
        "cpu": RefinerPlan(steps=900, batch=64, optimizer="muon", rate=3e-3, decay=0.05, threshold=0.5, mined=2000),
    }
    outputs = ("logits", "offsets", "landmarks")
    network, side, after = ONet, 48, ("finder", "refiner")
