"""The best few views of a followed face, from which its visit is named."""

from typing import Protocol

import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.results import Result
from maskwatch.media.photos import PhotoSource
from maskwatch.vision.align import LEAST_HEIGHT, SIDE, align

VIEWS, APART_SECONDS = 3, 0.4
BETTER = 1.05


class Identifier(Protocol):
    """Knows people. Streams are handed one, and know nothing of where it keeps them."""

    def name(self, views: Pixels) -> str | None:
        """Who a few aligned views of one face show."""

    def identify(self, image: PhotoSource, result: Result) -> Result:
        """A photo's result, with `person` filled in."""


def _quality(landmarks: Floats, height: float, score: float) -> float:
    """Favours a large, clear face that looks at the camera, whose eyes then stand far apart."""
    across = float(np.linalg.norm(landmarks[0] - landmarks[1])) / height
    return min(height, SIDE) * min(across, 0.38) ** 2 * score


class Album:
    """Lives only in memory, and only as long as its track."""

    def __init__(self) -> None:
        self.kept: list[tuple[float, float, Pixels]] = []
        """Quality, time and view, worst first."""

    def offer(self, picture: Pixels, landmarks: Floats, height: float, score: float, time: float) -> None:
        """A view competes with any from the same moment, and else with the worst."""
        if height < LEAST_HEIGHT:
            return
        quality = _quality(landmarks, height, score)
        rivals = [i for i, (_, when, _) in enumerate(self.kept) if time - when < APART_SECONDS]
        if rivals or len(self.kept) == VIEWS:
            rival = rivals[0] if rivals else 0
            if quality < BETTER * self.kept[rival][0]:
                return
            del self.kept[rival]
        self.kept = sorted([*self.kept, (quality, time, align(picture, landmarks))], key=lambda view: view[0])

    def name(self, identifier: Identifier | None) -> str | None:
        return identifier.name(np.stack([view for *_, view in self.kept])) if identifier and self.kept else None
