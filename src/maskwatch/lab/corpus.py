"""A data folder's training photos, decoded once and kept in memory."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import DataError
from maskwatch.lab.datasets import Label, read_labels, read_pixels
from maskwatch.media.progress import track


@dataclass(frozen=True)
class Example:
    """A decoded photo with its labels; `boxes` (n, 4) and `ignored` (n,) repeat theirs as arrays."""

    image: Pixels
    labels: list[Label]
    boxes: Floats
    ignored: np.ndarray


def load(labels: Path) -> list[Example]:
    """Decodes every photo that a label file names."""
    examples = []
    for photo in track(read_labels(labels), f"Reading {labels.parent.name}/{labels.name}"):
        ignored = np.array([label.ignored for label in photo.labels], bool)
        examples.append(Example(read_pixels(photo), photo.labels, photo.boxes, ignored))
    return examples


def load_split(data: Path, split: str) -> tuple[list[Example], list[Example]]:
    """One split's whole scenes, and its portraits (`faces` and `people`, which a data folder may lack)."""
    scenes = load(data / "scenes" / f"{split}.json")
    if not any((~scene.ignored).any() for scene in scenes):
        raise DataError(f"{data / 'scenes' / split}.json labels no face")
    lists = (data / part / f"{split}.csv" for part in ("faces", "people"))
    return scenes, [portrait for path in lists if path.exists() for portrait in load(path)]
