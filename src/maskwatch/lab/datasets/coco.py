"""COCO JSON."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter

from maskwatch.core.words import Wear
from maskwatch.lab.datasets import names
from maskwatch.lab.datasets.labels import Label, Photo
from maskwatch.lab.datasets.reading import Coordinate, Entry, Reading, read_text

_Length = Annotated[Coordinate, Field(ge=0)]
_Id = Annotated[int | str, Field(union_mode="left_to_right")]
_ID = TypeAdapter[int | str](_Id)


class _Category(BaseModel):
    id: _Id
    name: str


class _Image(BaseModel):
    id: _Id
    file_name: str
    width: float | None = None
    height: float | None = None


class _Annotation(BaseModel):
    image_id: _Id
    category_id: _Id
    bbox: tuple[Coordinate, Coordinate, _Length, _Length]
    iscrowd: bool | None = None
    keypoints: list[Coordinate] | None = None


class _Coco(BaseModel):
    info: Any = None
    categories: list[_Category]
    images: list[_Image]
    annotations: list[dict[str, Any]]


_PLACED = TypeAdapter(dict[str, _Annotation])
"""Validates an annotation under its place in the file, which an error then names."""


def is_coco(path: Path) -> bool:
    """Whether a file is meant as COCO JSON, even if it is damaged or empty."""
    return path.suffix.lower() == ".json" and bool(re.search(r'"(images|image_id)"\s*:|\A\s*\Z', read_text(path)))


def _labels(a: _Annotation, name: str, path: Path, reading: Reading) -> list[Label]:
    x, y, w, h = a.bbox
    points = np.reshape(a.keypoints, (5, 3)) if a.keypoints and len(a.keypoints) == 15 else None
    landmarks = points[:, :2] if points is not None and points[:, 2].all() else None
    return reading.label(
        name, path, np.array([x, y, x + w, y + h]), landmarks=landmarks, ignored=a.iscrowd or not w * h
    )


def read_coco(path: Path, locate: Callable[[str], Path], reading: Reading) -> list[Entry]:
    """The photos that have no faulty label. `locate` gives the photo for a `file_name`."""
    coco = _Coco.model_validate_json(read_text(path))
    for sort, ids in (("images", [i.id for i in coco.images]), ("categories", [c.id for c in coco.categories])):
        if len(set(ids)) < len(ids):
            raise ValueError(f"two {sort} have the id {Counter(ids).most_common(1)[0][0]}")
    categories = {category.id: category.name for category in coco.categories}
    listed = set(map(names.key, categories.values()))
    if {names.FACE, names.key(Wear.NO_MASK)} <= listed <= set(map(names.key, names.MEANINGS)):
        reading.mapping.setdefault(names.FACE, names.FACE)  # the file speaks maskwatch's own words
    labels: dict[int | str, list[Label]] = {image.id: [] for image in coco.images}
    spoilt = set[int | str]()
    for i, given in enumerate(coco.annotations):
        with reading.at(path):
            [(place, a)] = _PLACED.validate_python({f"annotations.{i}": given}).items()
            if a.image_id not in labels or a.category_id not in categories:
                raise ValueError(f"{place}: image_id {a.image_id} or category_id {a.category_id} is not listed")
            labels[a.image_id] += _labels(a, categories[a.category_id], path, reading)
            continue
        with suppress(ValueError):
            spoilt.add(_ID.validate_python(given.get("image_id")))
    # Label Studio draws on the upright photo, but states the size that it has before it is turned.
    sized = not (isinstance(coco.info, dict) and coco.info.get("contributor") == "Label Studio")
    entries = []
    for image in coco.images:
        with reading.at(path):
            size = (image.width, image.height) if sized and image.width and image.height else None
            if image.id not in spoilt:
                entries.append(Entry(path, Photo(locate(image.file_name), labels[image.id]), size))
    return entries
