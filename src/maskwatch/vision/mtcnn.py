"""MTCNN: P-Net slides over an image pyramid, R-Net sifts its boxes, and O-Net settles them and gives landmarks."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.media.resample import resize
from maskwatch.vision.crops import cut
from maskwatch.vision.runtimes import Session
from maskwatch.vision.stages import Finder, sigmoid

WINDOW, STRIDE = 12, 2
SHRINK = 0.709
"""Each level of the pyramid has half the pixels of the one before."""
PIXELS, CROWD_PIXELS = 1_000_000, 12_000_000
MOST_BOXES = 200
"""For each `PIXELS`, how many of P-Net's boxes go on."""


def windows(rows: Any, columns: Any) -> Floats:
    """The squares, (..., 4), that P-Net's output cells see."""
    corner = STRIDE * np.stack([columns, rows], -1).astype(np.float32)
    return np.concatenate([corner, corner + WINDOW], -1)


def squared(xyxy: Floats) -> Floats:
    """The least square about each box."""
    return boxes.around(boxes.centres(xyxy), boxes.sizes(xyxy).max(-1, keepdims=True))


def encode(points: Floats, squares: Floats) -> Floats:
    """Rows of x, y pairs, (n, 2 k), as offsets from their squares' centres in those squares' sides."""
    return (points - np.tile(boxes.centres(squares), points.shape[1] // 2)) / boxes.sizes(squares)[:, :1]


def decode(offsets: Floats, squares: Floats) -> Floats:
    """Undoes `encode`."""
    return offsets * boxes.sizes(squares)[:, :1] + np.tile(boxes.centres(squares), offsets.shape[1] // 2)


def _best(xyxy: Floats, scores: Floats, most_iou: float) -> tuple[Floats, Floats]:
    sound = (boxes.sizes(xyxy) >= 2).all(1)
    kept = boxes.suppress(xyxy[sound], scores[sound], most_iou)
    return xyxy[sound][kept], scores[sound][kept]


class Proposer:
    """P-Net."""

    def __init__(self, session: Session, record: dict[str, Any], crowd: bool = False) -> None:
        self.session, self.threshold, self.smallest = session, record["threshold"], record["smallest"]
        self.pixels = CROWD_PIXELS if crowd else PIXELS

    def pyramid(self, image: Pixels) -> Iterator[Pixels]:
        """Ever smaller copies, from that on which the smallest face fills the window."""
        height, width = image.shape[:2]
        scale = WINDOW / self.smallest * min(1, math.sqrt(self.pixels / (width * height)))
        while min(width, height) * scale >= WINDOW:
            yield resize(image, 2 * round(width * scale / 2), 2 * round(height * scale / 2))
            scale *= SHRINK

    def __call__(self, image: Pixels) -> tuple[Floats, Floats]:
        """Boxes and scores, best first."""
        found, most = [np.empty((0, 5))], MOST_BOXES * self.pixels // PIXELS
        for level in self.pyramid(image):
            logits, offsets = (output[0] for output in self.session(np.ascontiguousarray(level)[None]))
            scores = sigmoid(logits[..., 0])
            cells = np.nonzero(scores >= self.threshold)
            scale = np.tile(np.divide(image.shape[1::-1], level.shape[1::-1]), 2)
            found.append(np.column_stack([decode(offsets[cells], windows(*cells)) * scale, scores[cells]]))
        rows = np.concatenate(found)
        rows = rows[np.argsort(-rows[:, 4])[: 5 * most]]
        xyxy, scores = _best(rows[:, :4], rows[:, 4], 0.6)
        return xyxy[:most], scores[:most]


class Refiner:
    """R-Net or O-Net."""

    def __init__(self, session: Session, record: dict[str, Any]) -> None:
        self.session, self.side, self.threshold = session, record["side"], record["threshold"]

    def __call__(self, image: Pixels, xyxy: Floats, least: float, most_iou: float) -> tuple[Floats, Floats]:
        """The boxes that score `least` or more, each moved onto its face, and their scores."""
        if not len(xyxy):
            return xyxy, np.empty(0)
        logits, offsets = self.session(cut(image, xyxy, self.side, 1))[:2]
        scores = sigmoid(logits[:, 0])
        return _best(decode(offsets, squared(xyxy))[scores >= least], scores[scores >= least], most_iou)

    def landmarks(self, image: Pixels, xyxy: Floats) -> Floats:
        """O-Net's five points for each box, (n, 5, 2)."""
        return decode(self.session(cut(image, xyxy, self.side, 1))[2], squared(xyxy)).reshape(-1, 5, 2)


class Mtcnn(Finder):
    """A face's score is O-Net's."""

    def __init__(self, proposer: Proposer, refiner: Refiner, marker: Refiner) -> None:
        self.proposer, self.refiner, self.marker = proposer, refiner, marker
        self.threshold, self.min_score, self.pixels = marker.threshold / 2, marker.threshold, proposer.pixels

    def find(self, image: Pixels) -> tuple[Floats, Floats]:
        sifted, _ = self.refiner(image, self.proposer(image)[0], self.refiner.threshold, 0.6)
        xyxy, scores = self.marker(image, sifted, self.threshold, 0.3)
        return _best(boxes.clip(xyxy, *image.shape[1::-1]), scores, 1)
