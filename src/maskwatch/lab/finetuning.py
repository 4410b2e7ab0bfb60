"""Fitting the bundled engine to a user's photos, while keeping what their labels do not teach."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from maskwatch.core.errors import MaskwatchError
from maskwatch.lab import training
from maskwatch.lab.corpus import Example
from maskwatch.lab.datasets import read_labels
from maskwatch.lab.evaluation import evaluate
from maskwatch.lab.figures import Figures
from maskwatch.lab.recipes.base import Batch, Recipe
from maskwatch.lab.recipes.finder import FinderRecipe
from maskwatch.lab.recipes.reader import UNKNOWN, ReaderRecipe
from maskwatch.lab.trained import load_weights, read_record
from maskwatch.media.progress import track
from maskwatch.vision.checker import Checker
from maskwatch.vision.reader import HeadsReader
from maskwatch.vision.runtimes import Backend


def _with_landmarks(example: Example, reader: HeadsReader) -> Example:
    if all(label.landmarks is not None or label.ignored for label in example.labels):
        return example
    labels = [
        replace(label, landmarks=reader.read(example.image, label.xyxy[None]).landmarks[0])
        if label.landmarks is None and not label.ignored
        else label
        for label in example.labels
    ]
    return replace(example, labels=labels)


class _Tuned(Recipe):
    def finish(self, net: nn.Module, folder: Path) -> None:
        """Ends halfway between the bundled weights and the trained ones, which keeps the gain and forgets far less."""
        trained = {name: value.clone() for name, value in net.state_dict().items() if value.is_floating_point()}
        load_weights(net, None, self.role)
        for name, value in net.state_dict().items():
            if name in trained:
                value.lerp_(trained[name], 0.5)


class _TunedFinder(_Tuned, FinderRecipe):
    pass


class _TunedReader(_Tuned, ReaderRecipe):
    """The bundled reader supplies what labels lack: kinds, and the landmarks by which hands and masks are pasted."""

    def load(self, data: Path) -> None:
        self.teacher, self.inherited = self.build(self.plan, fresh=False).eval(), read_record(None, self.role)
        load_weights(self.teacher, None, self.role)
        super().load(data)

    def photos(self, data: Path) -> tuple[list[Example], list[Example]]:
        reader = HeadsReader(*Backend.choose().load(None, self.role, ()))
        scenes, portraits = (
            [_with_landmarks(example, reader) for example in track(examples, "Placing landmarks")]
            for examples in super().photos(data)
        )
        return scenes, portraits

    def loss(self, outputs: tuple[Tensor, ...], batch: Batch) -> Tensor:
        with torch.no_grad():
            kinds = self.teacher.to(batch["pixels"].device)(batch["pixels"])[2].softmax(1)
        drift: Tensor = functional.kl_div(outputs[2].log_softmax(1), kinds, reduction="none").sum(1)
        return super().loss(outputs, batch) + drift.where(batch["kind"] == UNKNOWN, 0).mean()

    def record(self) -> dict[str, Any]:
        return super().record() | {"taught": self.inherited["taught"]}


_PARTS: dict[str, tuple[type[Recipe], dict[str, object]]] = {
    "finder": (_TunedFinder, {"steps": 300, "rate": 3e-4}),
    "reader": (_TunedReader, {"steps": 300, "rate": 1e-4}),
}
"""Short and gentle: the full rates would wipe out more than a few hundred photos can teach."""


def stages(only: str | None, changes: Mapping[str, object]) -> list[training.Stage]:
    """The finder's and the reader's settings, or one's, with the user's changes."""
    if only not in (None, *_PARTS):
        raise MaskwatchError(f"the bundled weights are a finder's and a reader's; start {only} from --start DIR")
    todo: list[training.Stage] = []
    for name, (recipe, gentle) in _PARTS.items():
        if only in (None, name):
            others = tuple(f"{other}." for other in _PARTS if other != name and not only)
            own = {key: value for key, value in changes.items() if not key.startswith(others)}
            [(_, plan)] = training.stages(
                name, "cpu", gentle | ({"steps": None} if {"epochs", f"{name}.epochs"} & own.keys() else {}) | own
            )
            todo.append((recipe, plan))
    return todo


def before_and_after(data: Path, out: Path, workers: int) -> list[Figures]:
    """The figures of the bundled engine and of the model folder `out`, on a data folder's validation scenes."""
    photos = read_labels(data / "scenes" / "val.json")
    return [evaluate(Checker(model=model), photos, workers)[0] for model in (None, out)]
