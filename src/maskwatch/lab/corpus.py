"""A data folder's training photos, decoded once and kept in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import DataError
from maskwatch.lab.datasets import Label, Photo, read_labels, read_pixels
from maskwatch.media.progress import track


@dataclass(frozen=True)
class Example:
    """A decoded photo with its labels; `boxes` (n, 4) and `ignored` (n,) repeat theirs as arrays."""

    image: Pixels
    labels: list[Label]
    boxes: Floats
    ignored: np.ndarray


Keep = Callable[[str, Photo], bool]
"""Whether a photo of `scenes`, `faces` or `people` is needed."""


def load(labels: Path, keep: Keep | None = None) -> list[Example]:
    """Decodes every photo that a label file names."""
    examples = []
    photos = [photo for photo in read_labels(labels) if not keep or keep(labels.parent.name, photo)]
    for photo in track(photos, f"Reading {labels.parent.name}/{labels.name}"):
        ignored = np.array([label.ignored for label in photo.labels], bool)
        examples.append(Example(read_pixels(photo), photo.labels, photo.boxes, ignored))
    return examples


def load_split(data: Path, split: str, keep: Keep | None = None) -> tuple[list[Example], list[Example]]:
    """One split's whole scenes, and its portraits (`faces` and `people`, which a data folder may lack)."""
    scenes = load(data / "scenes" / f"{split}.json", keep)
    if not keep and not any((~scene.ignored).any() for scene in scenes):
        raise DataError(f"{data / 'scenes' / split}.json labels no face")
    lists = (data / part / f"{split}.csv" for part in ("faces", "people"))
    return scenes, [portrait for path in lists if path.exists() for portrait in load(path, keep)]
