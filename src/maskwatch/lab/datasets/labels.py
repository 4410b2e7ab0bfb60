"""What every format is read into."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import DataError, MediaError
from maskwatch.core.words import Kind, Wear
from maskwatch.media.photos import read_named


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
    """A scene has all its faces labelled; a `portrait` has only chosen ones."""

    path: Path
    labels: list[Label]
    portrait: bool = False

    @property
    def boxes(self) -> Floats:
        return np.array([label.xyxy for label in self.labels], np.float32).reshape(-1, 4)


def read_pixels(photo: Photo) -> Pixels:
    """Decodes a labelled photo. A missing one is an error, since passing it over would bend the figures."""
    try:
        return read_named(photo.path)
    except MediaError as error:
        raise DataError(str(error)) from error
