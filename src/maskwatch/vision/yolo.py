"""A one-stage detector in the engine's two stages: one pass finds the faces and tells their wear."""

import math
import threading
import weakref
from typing import Any

import cv2
import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.media.resample import GREY, resize
from maskwatch.vision import anchors
from maskwatch.vision.classifier import ClassReader
from maskwatch.vision.runtimes import Session
from maskwatch.vision.stages import Finder, Readings, sigmoid

STEP = 64
CROWD_ZOOM = 4
SAME_FACE = 0.45
"""IoU."""


def letterbox(image: Pixels, size: int, adaptive: bool) -> tuple[Pixels, Floats, Floats]:
    """The picture with its longer side at `size`, between grey bars; and its x, y, x, y scales and shifts.

    The bars fill the square, or if `adaptive`, only what is left of that after whole steps of 64 pixels.
    """
    whole = np.array(image.shape[1::-1])
    scaled = np.maximum((whole * size / whole.max()).round().astype(int), 1)
    spare = (size - scaled) % STEP if adaptive else size - scaled
    (left, top), (right, bottom) = (spare // 2).tolist(), (spare - spare // 2).tolist()
    view = cv2.copyMakeBorder(resize(image, *scaled.tolist()), top, bottom, left, right, 0, value=(GREY, GREY, GREY))
    return view, np.tile(scaled / whole, 2), np.array([left, top] * 2, float)


class Yolo(Finder):
    """A box's score is its chance of holding an object times that of its likeliest class."""

    def __init__(self, session: Session, record: dict[str, Any], crowd: bool = False) -> None:
        self.session, self.anchors = session, np.array(record["anchors"])
        self.size, self.adaptive = record["size"] * (CROWD_ZOOM if crowd else 1), record["adaptive"]
        self.reach, self.wears = record["reach"], record["wears"]
        self.threshold, self.min_score, self.pixels = record["threshold"], record["min_score"], self.size**2
        self._latest = threading.local()

    def find(self, image: Pixels) -> tuple[Floats, Floats]:
        view, scale, shift = letterbox(image, self.size, self.adaptive)
        logits, offsets = (output[0] for output in self.session(view[None]))
        likely = logits[:, 0] > math.log(self.threshold / (1 - self.threshold))
        hits = np.union1d(np.flatnonzero(likely), [logits[:, 0].argmax()])
        at = anchors.priors(view.shape[0], view.shape[1], self.anchors, hits)
        seen = boxes.around(*anchors.decode(offsets[hits], at, self.reach))
        xyxy, chances = boxes.clip((seen - shift) / scale, *image.shape[1::-1]), sigmoid(logits[hits])
        scores = chances[:, 0] * chances[:, 1:].max(1)
        kept = boxes.suppress(xyxy, scores, SAME_FACE)
        self._latest.found = weakref.ref(image), xyxy[kept], chances[kept, 1:]
        kept = kept[(scores[kept] >= self.threshold) & (boxes.sizes(xyxy[kept]) >= 2).all(1)]
        return xyxy[kept], scores[kept]

    def classes(self, image: Pixels, xyxy: Floats) -> Floats:
        """The classes' probabilities for the detection nearest to each box, from this thread's last look if it can."""
        if not hasattr(self._latest, "found") or self._latest.found[0]() is not image:
            self.find(image)
        _, found, chances = self._latest.found
        nearest = chances[boxes.iou(xyxy, found).argmax(1)]
        return np.asarray(nearest / nearest.sum(1, keepdims=True))


class YoloReader(ClassReader):
    """Runs no network of its own."""

    def __init__(self, yolo: Yolo) -> None:
        super().__init__(yolo.wears, yolo.wears)
        self.yolo = yolo

    def read(self, image: Pixels, xyxy: Floats) -> Readings:
        return self._readings(self.yolo.classes(image, xyxy))
