"""Readers that put each face in one of a few classes, and take the finder's word that it is a face."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.words import Kind, Wear
from maskwatch.vision.crops import cut, upright
from maskwatch.vision.runtimes import Session
from maskwatch.vision.stages import Reader, Readings, sigmoid, softmax

Landmarker = Callable[[Pixels, Floats], Floats]
"""From a picture and boxes (n, 4) to landmarks (n, 5, 2)."""


def probabilities(logits: Floats) -> Floats:
    """Of each class, (n, classes). A single logit is that of the second of two."""
    return softmax(logits) if logits.shape[1] > 1 else sigmoid(logits * np.array([-1, 1]))


class Classifier:
    """A network on square crops. One that takes several sides gets each face at the nearest to its own."""

    def __init__(self, session: Session, record: dict[str, Any]) -> None:
        self.session = session
        self.classes: list[str] = record["classes"]
        self.sides = np.array(record.get("sides") or [record["side"]])
        self.context: float = record["context"]

    def __call__(self, image: Pixels, xyxy: Floats, landmarks: Floats | None = None) -> Floats:
        """Probabilities, (n, classes). With landmarks, each face is turned until its eyes are level."""
        degrees = np.zeros(len(xyxy)) if landmarks is None else upright(landmarks)
        own = self.context * boxes.sizes(xyxy).max(1, keepdims=True)
        sides, found = self.sides[np.abs(own - self.sides).argmin(1)], np.empty((len(xyxy), len(self.classes)))
        for side in set(sides.tolist()):
            these = sides == side
            found[these] = probabilities(self.session(cut(image, xyxy[these], side, self.context, degrees[these]))[0])
        return found


class ClassReader(Reader):
    """Each class is a wear, and only `mask` may have a kind."""

    def __init__(
        self, wears: Sequence[str], taught: Sequence[str], least: float = 0.5, kind: str | None = None
    ) -> None:
        self.wears, self.kind = [Wear(wear) for wear in wears], Kind(kind) if kind else None
        self.taught, self.thresholds = frozenset(taught), {"mask": least}

    def _readings(self, wear: Floats, landmarks: Floats | None = None) -> Readings:
        n = len(wear)
        return Readings(np.ones(n), wear, np.empty((n, 0)), np.empty((n, 0, 2)) if landmarks is None else landmarks)

    def name(self, wear: Floats, kind: Floats) -> tuple[Wear, Kind | None]:
        wears = dict(zip(self.wears, wear.tolist(), strict=True))
        if wears.pop(Wear.MASK) >= self.thresholds["mask"]:
            return Wear.MASK, self.kind
        return max(wears, key=wears.__getitem__), None


class CropReader(ClassReader):
    """A classifier behind a finder. A `screen` ahead of it makes a cascade: faces that it calls bare go no further."""

    def __init__(
        self, classifier: Classifier, record: dict[str, Any], screen: Classifier | None, landmarker: Landmarker | None
    ) -> None:
        super().__init__(classifier.classes, record["taught"], record["threshold"], record["kind"])
        self.classifier, self.screen, self.landmarker = classifier, screen, landmarker

    def read(self, image: Pixels, xyxy: Floats) -> Readings:
        landmarks = self.landmarker(image, xyxy) if self.landmarker else None
        further = self.screen(image, xyxy, landmarks).argmax(1) == 1 if self.screen else np.ones(len(xyxy), bool)
        wear = np.tile([float(wear is Wear.NO_MASK) for wear in self.wears], (len(xyxy), 1))
        wear[further] = self.classifier(image, xyxy[further], None if landmarks is None else landmarks[further])
        return self._readings(wear, landmarks)
