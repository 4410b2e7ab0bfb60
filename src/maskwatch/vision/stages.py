"""What the engine asks of a finder and of a reader, whichever system they come from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.words import Kind, Wear


@dataclass(frozen=True)
class Readings:
    """Probabilities for n boxes: face (n,), wear (n, wears) and kind (n, kinds); and landmarks (n, 5 or 0, 2)."""

    face: Floats
    wear: Floats
    kind: Floats
    landmarks: Floats


class Finder(ABC):
    """The first stage: where faces may be."""

    threshold: float
    """The least score of a box that `find` gives."""
    min_score: float
    """The least score of a face, where the reader has no say in that."""
    pixels: int
    """The size of picture beyond which it sees no more."""

    @abstractmethod
    def find(self, image: Pixels) -> tuple[Floats, Floats]:
        """Boxes (n, 4) and scores (n,), best first."""


class Reader(ABC):
    """The second stage: what each face wears."""

    taught: frozenset[str]
    """The wears and kinds of which its training had examples."""
    thresholds: dict[str, float]
    """With one for `face` if it also judges whether a box holds a face."""

    @abstractmethod
    def read(self, image: Pixels, xyxy: Floats) -> Readings:
        """Reads one box or more, (n, 4)."""

    def read_candidates(self, image: Pixels, xyxy: Floats, needs: Floats) -> Readings:
        """As `read`, for boxes that are dropped unless their `face` reaches `needs`, (n,). That can save work."""
        return self.read(image, xyxy)

    @abstractmethod
    def name(self, wear: Floats, kind: Floats) -> tuple[Wear, Kind | None]:
        """The words for one face's probabilities."""


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(logits, -80))))


def softmax(logits: Floats) -> Floats:
    """Along each row."""
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(odds / odds.sum(1, keepdims=True))
