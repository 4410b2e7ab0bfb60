"""YOLO text: a file for each photo, with a line for each box in shares of the photo's size."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import yaml
from pydantic import BaseModel, BeforeValidator, FiniteFloat, NonNegativeInt

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.words import Split
from maskwatch.lab.datasets.album import Album
from maskwatch.lab.datasets.labels import Label, Photo
from maskwatch.lab.datasets.names import key
from maskwatch.lab.datasets.reading import Entry, Reading, read_text
from maskwatch.lab.datasets.splits import listed_split, split_named

SLACK = 0.5
"""How far a share may lie outside 0 to 1, as it does for a face that the photo's edge cuts. Pixels lie further."""


@dataclass(frozen=True)
class ClassList:
    """A file that names the numbered classes. `data.yaml` may also say that lines end in keypoints, and name splits."""

    path: Path
    names: dict[int, str]
    keypoints: bool = False
    splits: tuple[tuple[Split, str], ...] = ()


class _Settings(BaseModel):
    names: Annotated[dict[int, str], BeforeValidator(lambda v: dict(enumerate(v)) if isinstance(v, list) else v)]


class _Line(BaseModel):
    class_number: NonNegativeInt
    numbers: list[Annotated[FiniteFloat, BeforeValidator(lambda text: text.replace(",", "."))]]


def is_class_list(path: Path) -> bool:
    named = path.name.lower() in ("classes.txt", "labels.txt", "label_list.txt", "names.txt")
    return named or path.suffix.lower() in (".names", ".labels", ".yaml", ".yml")


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are neither blank nor comments, with their numbers."""
    lines = enumerate(map(str.strip, read_text(path).split("\n")), 1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]


def read_class_list(path: Path) -> list[ClassList]:
    """The file's classes; or nothing, if it is some other YAML."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return [ClassList(path, dict(enumerate(line for _, line in read_lines(path))))]
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    settings: Any = yaml.load(text, yaml.BaseLoader)  # all text: a class may be called `no`
    if not isinstance(settings, dict) or "names" not in settings:
        return []
    splits = tuple(
        (split, place)
        for name, places in settings.items()
        if (split := split_named([name])) and places != settings.get("train")
        for place in (places if isinstance(places, list) else [places])
        if place and isinstance(place, str)
    )
    return [ClassList(path, _Settings.model_validate(settings).names, "kpt_shape" in settings, splits)]


def label_files(files: list[Path], album: Album) -> list[Path]:
    """The text files that are named after a photo, and those among them whose photo is missing."""
    texts = [p for p in files if p.suffix.lower() == ".txt" and not (is_class_list(p) or listed_split(p))]
    folders = {path.parent for path in texts if album.has(path.stem)}
    return [
        path
        for path in texts
        if album.has(path.stem)
        or (
            (path.parent in folders or "labels" in album.folders(path) or path.parent.name.startswith("obj_"))
            and not path.name.lower().startswith(("readme", "licen", "notes"))
        )
    ]


def _nearest(path: Path, lists: list[ClassList]) -> ClassList | None:
    """The class list in the file's folder or the nearest above; failing that, any."""
    nearest = next((own for folder in path.parents if (own := [c for c in lists if c.path.parent == folder])), lists)
    for other in nearest[1:]:
        if {i: key(name) for i, name in other.names.items()} != {i: key(name) for i, name in nearest[0].names.items()}:
            raise ValueError(f"{nearest[0].path} and {other.path} name its classes differently; remove one")
    return max(nearest, key=lambda classes: classes.keypoints, default=None)


def _box(numbers: Floats, keypoints: bool) -> Floats:
    """A centre and size, perhaps followed by a score or keypoints; or a polygon's corners."""
    is_box = len(numbers) in (4, 5) or (keypoints and len(numbers) > 5)
    if not is_box and (len(numbers) < 6 or len(numbers) % 2):
        raise ValueError("expected a class number, then centre x, centre y, width and height")
    points = (numbers[:4] if is_box else numbers).reshape(-1, 2)
    if (abs(points - 0.5) > 0.5 + SLACK).any():
        raise ValueError("the numbers must be shares of the photo's size, from 0 to 1, not pixels")
    xyxy = boxes.around(*points) if is_box else np.concatenate([points.min(0), points.max(0)])
    if (boxes.sizes(xyxy) <= 0).any():
        raise ValueError("the box has no area")
    return xyxy


def _in_pixels(photo: Photo, pixels: Pixels) -> list[Label]:
    return [replace(label, xyxy=(label.xyxy * (pixels.shape[1::-1] * 2)).round(2)) for label in photo.labels]


def read_yolo(path: Path, lists: list[ClassList], album: Album, reading: Reading) -> list[Entry]:
    """The file's photo; or none, if it has a faulty label. Without a class list, a class's name is its number."""
    classes, labels, faults = _nearest(path, lists), [], len(reading.faults)
    for number, text in read_lines(path):
        with reading.at(f"{path}: line {number}"):
            first, *rest = text.split()
            line = _Line.model_validate({"class_number": first, "numbers": rest})
            if classes and line.class_number not in classes.names:
                raise ValueError(f"{classes.path} has no class {line.class_number}; numbers start at 0")
            name = classes.names[line.class_number] if classes else str(line.class_number)
            labels += reading.label(name, path, _box(np.array(line.numbers), bool(classes and classes.keypoints)))
    entry = Entry(path, Photo(album.find(path.stem, album.folders(path)), labels), place=_in_pixels)
    return [entry] if len(reading.faults) == faults else []
