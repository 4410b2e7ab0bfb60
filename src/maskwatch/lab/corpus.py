"""A data folder's training photos, decoded once and kept in memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import DataError
from maskwatch.lab.datasets import Label, Photo, read_labels, read_pixels
from maskwatch.media.progress import track
from maskwatch.media.resample import resize

ENOUGH_PIXELS, ENOUGH_FACE = 1_000_000, 80


@dataclass(frozen=True)
class Example:
    """A decoded photo with its labels; `boxes` (n, 4) and `ignored` (n,) repeat theirs as arrays."""

    image: Pixels
    labels: list[Label]
    boxes: Floats
    ignored: np.ndarray


Keep = Callable[[str, Photo], bool]
"""Whether a photo of `scenes`, `faces` or `people` is needed."""


def _decode(photo: Photo) -> Example:
    """Shrinks a large photo as far as its faces allow: a few hundred from a phone would not fit in memory."""
    image, ignored = read_pixels(photo), np.array([label.ignored for label in photo.labels], bool)
    height, width = image.shape[:2]
    smallest = float(boxes.sizes(photo.boxes[~ignored])[:, 1].min(initial=math.inf))
    scale = max(math.sqrt(ENOUGH_PIXELS / (width * height)), ENOUGH_FACE / smallest)
    if scale < 1:
        image = resize(image, round(width * scale), round(height * scale))
        labels = [
            replace(f, xyxy=f.xyxy * scale, landmarks=None if f.landmarks is None else f.landmarks * scale)
            for f in photo.labels
        ]
        photo = replace(photo, labels=labels)
    return Example(image, photo.labels, photo.boxes, ignored)


def load(labels: Path, keep: Keep | None = None) -> list[Example]:
    """Decodes every photo that a label file names."""
    photos = [photo for photo in read_labels(labels) if not keep or keep(labels.parent.name, photo)]
    return [_decode(photo) for photo in track(photos, f"Reading {labels.parent.name}/{labels.name}")]


def load_split(data: Path, split: str, keep: Keep | None = None) -> tuple[list[Example], list[Example]]:
    """One split's whole scenes, and its portraits (`faces` and `people`, which a data folder may lack)."""
    scenes = load(data / "scenes" / f"{split}.json", keep)
    if not keep and not any((~scene.ignored).any() for scene in scenes):
        raise DataError(f"{data / 'scenes' / split}.json labels no face")
    lists = (data / part / f"{split}.csv" for part in ("faces", "people"))
    return scenes, [portrait for path in lists if path.exists() for portrait in load(path, keep)]
