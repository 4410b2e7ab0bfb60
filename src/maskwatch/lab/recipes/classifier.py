"""What the papers' classifiers of face crops share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field, NonNegativeInt
from torch import Tensor, nn
from torch.nn import functional

from maskwatch.core.boxes import Floats
from maskwatch.core.errors import DataError
from maskwatch.core.words import Kind, Wear
from maskwatch.lab.corpus import Example, load_split
from maskwatch.lab.datasets import Label, Photo
from maskwatch.lab.figures import counts
from maskwatch.lab.plans import Plan, Share
from maskwatch.lab.portraits import Crop, Mix, Portraits
from maskwatch.lab.recipes.base import Batch, Recipe
from maskwatch.vision.classifier import probabilities
from maskwatch.vision.crops import cut, upright

Side = Annotated[int, Field(ge=48, le=512)]
MASK_OR_NOT = {
    "portrait kind": 20,
    "portrait mask": 10,
    "portrait synthetic": 5,
    "scene mask": 4,
    "pasted mask": 10,
    "portrait no_mask": 42,
    "scene no_mask": 4,
}


class ClassifierPlan(Plan):
    side: Side = 224
    scenes: Literal["all", "scarce"] = "all"
    """`scarce` reads only the scenes with an `incorrect` or `covered` face, if there are portraits besides."""
    smoothing: Share = 0


class TransferPlan(ClassifierPlan):
    pretrained: bool = True
    frozen: NonNegativeInt = 0
    """How many of the first convolutions do not learn."""
    dropout: Share = 0

    def changed(self, changes: Mapping[str, object]) -> Self:
        """A budget's frozen layers are for ImageNet's weights: random ones must learn."""
        plan = super().changed(changes)
        return plan if plan.pretrained or "frozen" in changes else plan.model_copy(update={"frozen": 0})


class ClassifierRecipe(Recipe):
    """By default, of mask or not."""

    role = "reader"
    outputs = ("logits",)
    classes: Sequence[str] = (Wear.NO_MASK, Wear.MASK)
    mix: ClassVar[Mix] = Mix(MASK_OR_NOT)
    kind: ClassVar[Kind | None] = None
    """What the class `mask` is reported as."""
    threshold = 0.5
    """The least probability of that class."""

    def class_of(self, face: Crop | Label) -> str | None:
        """A face whose class is not among `classes` is left out."""
        return face.wear

    def examples_of(self, data: Path, split: str) -> tuple[list[Example], list[Example]]:
        """The scenes and portraits to use."""
        every_scene = self.plan.scenes == "all" or not (data / "faces" / f"{split}.csv").exists()

        def keep(part: str, photo: Photo) -> bool:
            scarce = any(label.wear in (Wear.INCORRECT, Wear.COVERED) for label in photo.labels)
            return part == "faces" or (part == "scenes" and (every_scene or scarce))

        return load_split(data, split, keep)

    def load(self, data: Path) -> None:
        self.portraits = Portraits(*self.examples_of(data, "train"), [], self.plan.side, self.mix)
        real = [name for name in self.portraits.names if not name.startswith("pasted")]
        labels = [label for name in real for _, label in self.portraits.pools[name]]
        labels = [label for label in labels if self.class_of(label) in self.classes]
        self.taught = sorted({label.wear for label in labels if label.wear})
        self.examples, found = len(labels), Counter(map(self.class_of, labels))
        if len(found) < 2 or (Wear.MASK in self.classes and Wear.MASK not in found):
            wanted = (
                f"`mask` faces{' of a medical kind' * bool(self.kind)}" if Wear.MASK in self.classes else "one class"
            )
            raise DataError(
                f"{self.name} needs {wanted} and another class; in this data it can use {dict(found) or 'none'}"
            )
        self.val = [
            (self._cut(example, label), self.classes.index(name), label)
            for examples in self.examples_of(data, "val")
            for example in examples
            for label in example.labels
            if counts(label) and (name := self.class_of(label)) and name in self.classes
        ]

    def _cut(self, example: Example, label: Label) -> np.ndarray:
        degrees = upright(label.landmarks[None]) if self.mix.aligned and label.landmarks is not None else None
        return cut(example.image, label.xyxy[None], self.plan.side, self.mix.context, degrees)

    def batch(self, rng: Generator) -> dict[str, np.ndarray]:
        pictures, classes = [], list[int]()
        while len(classes) < self.plan.batch:
            crop = self.portraits.draw(rng)
            if (name := self.class_of(crop)) and name in self.classes:
                pictures.append(crop.image)
                classes.append(self.classes.index(name))
        return {"pixels": np.stack(pictures), "classes": np.array(classes)}

    def loss(self, outputs: tuple[Tensor, ...], batch: Batch) -> Tensor:
        logits = outputs[0] if outputs[0].shape[1] > 1 else functional.pad(outputs[0], (1, 0))  # as a sigmoid's
        return functional.cross_entropy(logits, batch["classes"], label_smoothing=self.plan.smoothing)

    @torch.no_grad()
    def answers(self, net: nn.Module) -> Floats:
        """The classes' probabilities for each face of `val`."""
        crops = [crop for crop, _, _ in self.val]
        batches = (torch.from_numpy(np.concatenate(crops[i : i + 32])) for i in range(0, len(crops), 32))
        return np.concatenate([np.empty((0, len(self.classes))), *(probabilities(net(b)[0].numpy()) for b in batches)])

    def validate(self, net: nn.Module) -> dict[str, float]:
        said, true = self.answers(net).argmax(1), np.array([index for _, index, _ in self.val])
        return {str(self.classes[i]): 100 * float((said[true == i] == i).mean()) for i in np.unique(true)}

    def record(self) -> dict[str, Any]:
        return {
            "design": "classifier",
            "classes": self.classes,
            "side": self.plan.side,
            "context": self.mix.context,
            "aligned": self.mix.aligned,
            "kind": self.kind,
            "taught": self.taught,
            "threshold": self.threshold,
        }
