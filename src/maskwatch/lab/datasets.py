"""Labelled photos, read from COCO JSON or a CSV of faces."""

import csv
import io
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, ValidationError, model_validator

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import DataError, MediaError
from maskwatch.core.words import SEEN_WEARS, Kind, Wear
from maskwatch.media.photos import read_photo

LANDMARKS = tuple(
    f"{name}_{axis}" for name in ("right_eye", "left_eye", "nose", "mouth_right", "mouth_left") for axis in "xy"
)
CLASSES: dict[str, Wear | None] = {**{str(wear): wear for wear in SEEN_WEARS}, "face": None}
"""`face` is a face whose wear nobody labelled."""


@dataclass(frozen=True)
class Label:
    """One labelled face. An `ignored` one counts neither as a face nor as background."""

    xyxy: Floats
    wear: Wear | None = None
    kind: Kind | None = None
    landmarks: Floats | None = None
    ignored: bool = False
    synthetic: bool = False
    group: str = ""
    person: str = ""
    source: str = ""


@dataclass(frozen=True)
class Photo:
    path: Path
    labels: list[Label]

    @property
    def boxes(self) -> Floats:
        return np.array([label.xyxy for label in self.labels], np.float32).reshape(-1, 4)


def _word(text: Any) -> Any:
    """`No mask` and `no-mask` are `no_mask`."""
    return re.sub(r"[\s-]+", "_", text.strip().lower()) if isinstance(text, str) else text


_Class = Annotated[Literal["mask", "incorrect", "no_mask", "covered", "face"], BeforeValidator(_word)]
_Pixel = Annotated[FiniteFloat, BeforeValidator(lambda text: re.sub(r",(?!\d{3}$)", ".", text))]
"""Takes a decimal comma, but not 1,040, which may be a thousand."""
_Length = Annotated[FiniteFloat, Field(ge=0)]


class _Row(BaseModel):
    file: str
    wear: _Class
    kind: Annotated[Kind | None, BeforeValidator(_word)] = None
    x1: _Pixel
    y1: _Pixel
    x2: _Pixel
    y2: _Pixel
    landmarks: Annotated[list[_Pixel], Field(min_length=10)] | None
    synthetic: bool = False
    group: str = ""
    person: str = ""
    source: str = ""

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if self.x2 <= self.x1 or self.y2 <= self.y1:
            raise ValueError("x2 and y2 must be larger than x1 and y1")
        return self


class _Category(BaseModel):
    id: int
    name: str


class _Image(BaseModel):
    id: int
    file_name: str


class _Annotation(BaseModel):
    image_id: int
    category_id: int
    bbox: tuple[FiniteFloat, FiniteFloat, _Length, _Length]
    iscrowd: bool = False
    keypoints: list[FiniteFloat] | None = None


class _Coco(BaseModel):
    categories: list[_Category]
    images: list[_Image]
    annotations: list[_Annotation]


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    value = f" (found {first['input']!r})" if first["loc"] and isinstance(first["input"], str | int | float) else ""
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}{value}".removeprefix(": ")


def _read_coco(text: str, folder: Path) -> list[Photo]:
    coco = _Coco.model_validate_json(text)
    for name, ids in (("images", [i.id for i in coco.images]), ("categories", [c.id for c in coco.categories])):
        if len(set(ids)) < len(ids):
            raise ValueError(f"two {name} have the id {Counter(ids).most_common(1)[0][0]}")
    names = {category.id: _word(category.name) for category in coco.categories}
    photos = {image.id: Photo(folder / image.file_name.replace("\\", "/"), []) for image in coco.images}
    for i, a in enumerate(coco.annotations):
        if a.image_id not in photos or a.category_id not in names:
            raise ValueError(f"annotations.{i}: image_id {a.image_id} or category_id {a.category_id} is not listed")
        if names[a.category_id] not in CLASSES:
            raise ValueError(f"unknown category {names[a.category_id]!r}: rename it to one of {', '.join(CLASSES)}")
        x, y, w, h = a.bbox
        points = np.reshape(a.keypoints, (5, 3)) if a.keypoints and len(a.keypoints) == 15 else None
        landmarks = points[:, :2] if points is not None and points[:, 2].all() else None
        label = Label(
            np.array([x, y, x + w, y + h]), CLASSES[names[a.category_id]], None, landmarks, a.iscrowd or not w * h
        )
        photos[a.image_id].labels.append(label)
    return list(photos.values())


def _read_table(text: str, folder: Path) -> list[Photo]:
    needed = ("file", "wear", "x1", "y1", "x2", "y2")
    for delimiter in ",;\t":  # the header is the first row that names the columns, whatever stands above it
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        if header := next((names for row in rows if set(needed) <= set(names := [_word(cell) for cell in row])), None):
            break
    else:
        raise ValueError(f"no row names the columns {', '.join(needed)}")
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise ValueError(f"two columns are named {twice[0]}")
    labels = defaultdict(list)
    for cells in rows:
        if not (given := {name: cell.strip() for name, cell in zip(header, cells, strict=False) if cell.strip()}):
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            raise ValueError(f"line {rows.line_num} has more cells than the header")
        try:
            row = _Row.model_validate(
                {**given, "landmarks": [given[name] for name in LANDMARKS if name in given] or None}
            )
        except ValidationError as error:
            raise ValueError(f"line {rows.line_num}: {_explain(error)}") from error
        box, landmarks = (
            np.array([row.x1, row.y1, row.x2, row.y2]),
            np.reshape(row.landmarks, (5, 2)) if row.landmarks else None,
        )
        labels[row.file.replace("\\", "/")].append(
            Label(box, CLASSES[row.wear], row.kind, landmarks, False, row.synthetic, row.group, row.person, row.source)
        )
    return [Photo(folder / name, faces) for name, faces in labels.items()]


def is_table(path: Path) -> bool:
    """A table lists some of its photos' faces; COCO JSON lists them all."""
    return path.suffix.lower() != ".json"


def read_labels(path: Path, photos: Path | None = None) -> list[Photo]:
    """Reads a label file. Its photos lie in `photos`: by default, beside a table, or in `val/` for `val.json`."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
        found = (
            _read_table(text, photos or path.parent)
            if is_table(path)
            else _read_coco(text, photos or path.with_suffix(""))
        )
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except (ValueError, csv.Error) as error:
        raise DataError(f"{path}: {_explain(error) if isinstance(error, ValidationError) else error}") from error
    if not found:
        raise DataError(f"{path} lists no photo")
    return found


def read_pixels(photo: Photo) -> Pixels:
    """Decodes a labelled photo. A missing one is an error, since passing it over would bend the figures."""
    try:
        return read_photo(photo.path)
    except MediaError as error:
        raise DataError(f"{photo.path}: {error}") from error
