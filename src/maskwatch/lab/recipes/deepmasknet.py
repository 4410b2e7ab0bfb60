"""`deepmasknet`: one design of network for two tasks, mask or not and naming the masked people of a closed set."""

import csv
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, PositiveFloat
from torch import nn

from maskwatch.core.errors import DataError
from maskwatch.core.words import Wear
from maskwatch.lab.corpus import Example, load_split
from maskwatch.lab.datasets import Label, Photo, read_labels
from maskwatch.lab.networks.deepmasknet import LEAST_SIDE, DeepMaskNet
from maskwatch.lab.plans import Share
from maskwatch.lab.portraits import Crop, Mix
from maskwatch.lab.recipes.classifier import ClassifierPlan, ClassifierRecipe

PROBES = "probes.csv"


class DeepMaskPlan(ClassifierPlan):
    side: Annotated[int, Field(ge=LEAST_SIDE, le=512)] = 256
    width: PositiveFloat = 1
    dropout: Share = 0.5


PAPER = DeepMaskPlan(epochs=14, batch=10, optimizer="sgd", rate=0.01)
CPU = DeepMaskPlan(
    steps=1200, optimizer="muon", rate=2e-3, decay=0.05, side=128, scenes="scarce", width=0.25, dropout=0.1
)


class DeepMaskRecipe(ClassifierRecipe):
    name = "deepmasknet"
    budgets: ClassVar = {"paper": PAPER, "cpu": CPU}

    def build(self, plan: DeepMaskPlan, fresh: bool) -> nn.Module:
        return DeepMaskNet(len(self.classes), plan.side, plan.width, plan.dropout)


def choose_probes(photos: list[Photo]) -> dict[str, Photo]:
    """For each person with two masked photos or more, the one whose file name sorts last."""
    masked = defaultdict(list)
    for photo in photos:
        if len(photo.labels) == 1 and photo.labels[0].person and photo.labels[0].wear is Wear.MASK:
            masked[photo.labels[0].person].append(photo)
    return {name: max(own, key=lambda photo: photo.path.name) for name, own in sorted(masked.items()) if len(own) > 1}


class NamingPlan(DeepMaskPlan):
    def unused(self) -> dict[str, str]:
        return super().unused() | {"scenes": "it learns from the people's photos alone"}


class NamingRecipe(DeepMaskRecipe):
    """Learns from each person's other masked photos, and from their bare ones with and without a pasted mask.

    The probes are its test, so it has no `val`.
    """

    name, role = "deepmasknet-names", "namer"
    budgets: ClassVar = {"paper": NamingPlan(**dict(PAPER)), "cpu": NamingPlan(**dict(CPU)).changed({"steps": 800})}
    mix = Mix({"portrait mask": 4, "portrait kind": 1, "pasted mask": 4, "portrait no_mask": 2}, 1.1, grafts=False)

    def class_of(self, face: Crop | Label) -> str | None:
        return face.person

    def examples_of(self, data: Path, split: str) -> tuple[list[Example], list[Example]]:
        held_out = {photo.path for photo in self.probes.values()}

        def keep(part: str, photo: Photo) -> bool:
            return part == "people" and photo.path not in held_out and photo.labels[0].person in self.probes

        return load_split(data, split, keep) if split == "train" else ([], [])

    def load(self, data: Path) -> None:
        table = data / "people" / "train.csv"
        self.probes = choose_probes(read_labels(table))
        if len(self.probes) < 2:
            raise DataError(f"{table} needs a `person` column that gives two people two `mask` photos each")
        self.classes = list(self.probes)
        super().load(data)

    def finish(self, net: nn.Module, folder: Path) -> None:
        """Lists the probes in a table for `eval`."""
        with (folder / PROBES).open("w", encoding="utf-8", newline="") as file:
            rows: list[Any] = [
                (p.path.resolve(), name, Wear.MASK, *p.labels[0].xyxy) for name, p in self.probes.items()
            ]
            csv.writer(file).writerows([("file", "person", "wear", "x1", "y1", "x2", "y2"), *rows])
