"""The first stage: where faces may be."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.media.resample import GREY, resize
from maskwatch.vision import grid
from maskwatch.vision.runtimes import Backend

STEP = 64
"""Input sides are multiples of this. Runtimes prepare each new shape slowly, so there should be few."""
MOST_STRETCH = 1.12
CLOSER_PIXELS, CLOSER_ZOOM = 900_000, 1.3
CROWD_PIXELS, CROWD_ZOOM = 12_000_000, 1.5
SURE, SMALL, TINY = 0.43, 24, 15
"""Two sure faces under SMALL input pixels, or one under TINY, suggest more that the first look cannot see."""
LARGEST = 210
"""Faces taller than this, in input pixels, are left to a smaller look."""
SHRINK = 4.5
SAME_FACE = 0.3
"""IoU."""
SMALLEST = 11
"""Faces shorter than this, in the photo's pixels, cannot be read."""


def _fit(image: Pixels, zoom: float) -> tuple[Pixels, Floats]:
    """The picture at about `zoom`, stretched a little and padded to whole steps; and its x, y, x, y scales."""
    height, width = image.shape[:2]
    across, down = (STEP * max(1, round(side * zoom / STEP)) for side in (width, height))
    most = MOST_STRETCH * min(across / width, down / height)
    w, h = max(1, min(across, round(width * most))), max(1, min(down, round(height * most)))
    view = resize(image, w, h)
    if (w, h) != (across, down):
        view = cv2.copyMakeBorder(view, 0, down - h, 0, across - w, cv2.BORDER_CONSTANT, value=(GREY, GREY, GREY))
    return view, np.array([w / width, h / height] * 2, np.float32)


@dataclass(frozen=True)
class _Look:
    """Boxes in the photo's pixels, their scores, and how much the photo was scaled to find them."""

    xyxy: Floats
    scores: Floats
    zoom: float

    @property
    def heights(self) -> Floats:
        return self.xyxy[:, 3] - self.xyxy[:, 1]

    def suggests_more(self) -> bool:
        small = (self.scores >= SURE) & (self.heights * self.zoom < SMALL)
        if not small.any():
            return False
        heights = self.heights[small][boxes.suppress(self.xyxy[small], self.scores[small], SAME_FACE)]
        return len(heights) > 1 or bool(heights[0] * self.zoom < TINY)


class Finder:
    """Looks at a small copy of the frame; then closer if that shows small faces, and from afar for very large ones."""

    def __init__(self, folder: Path | None, backend: Backend, crowd: bool = False) -> None:
        self.session, record = backend.load(folder, "finder", ("pixels", "threshold"))
        self.threshold: float = record["threshold"]
        self.pixels: int = CROWD_PIXELS if crowd else record["pixels"]
        self.zoom = CROWD_ZOOM if crowd else 1.0

    def find(self, image: Pixels) -> tuple[Floats, Floats]:
        """Boxes (n, 4) and scores (n,), best first. The threshold is low: the reader has the last word."""
        looks = self._looks(image)
        xyxy, scores = [looks[0].xyxy], [looks[0].scores]
        for closer, look in itertools.pairwise(looks):
            large = look.heights * closer.zoom >= 0.8 * LARGEST
            xyxy.append(look.xyxy[large])
            scores.append(look.scores[large])
        return _merge(boxes.clip(np.concatenate(xyxy), *image.shape[1::-1]), np.concatenate(scores))

    def _looks(self, image: Pixels) -> list[_Look]:
        """Closest first."""
        area = image.shape[0] * image.shape[1]
        view, scale = _fit(image, min(self.zoom, math.sqrt(self.pixels / area)))
        looks = [self._look(view, scale)]
        closer = min(CLOSER_ZOOM, math.sqrt(CLOSER_PIXELS / area))
        if closer > 1.15 * looks[0].zoom and looks[0].suggests_more():
            looks.insert(0, self._look(*_fit(image, closer)))
        while min(view.shape[:2]) > LARGEST:
            view, further = _fit(view, 1 / SHRINK)
            scale = scale * further
            looks.append(self._look(view, scale))
        return looks

    def _look(self, view: Pixels, scale: Floats) -> _Look:
        logits, offsets = (output[0] for output in self.session(np.ascontiguousarray(view)[None]))
        hits = np.flatnonzero(logits > math.log(self.threshold / (1 - self.threshold)))
        xyxy = boxes.around(*grid.decode(offsets[hits], grid.cells(*view.shape[:2])[hits]))
        return _Look(xyxy / scale, 1 / (1 + np.exp(-logits[hits])), float(scale[1]))


def _merge(xyxy: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """One box a face: the weighted mean of those that are like the best."""
    kept = boxes.suppress(xyxy, scores, SAME_FACE)
    merged = np.empty((len(kept), 4))
    for start in range(0, len(kept), 256):  # a stadium's boxes would not fit in one matrix
        votes = (boxes.iou(xyxy[kept[start : start + 256]], xyxy) > 0.5) * scores**2
        merged[start : start + 256] = votes @ xyxy / (votes.sum(1, keepdims=True) + 1e-9)
    readable = (boxes.sizes(merged) >= (SMALLEST / 2, SMALLEST)).all(1)
    return merged[readable], scores[kept][readable]
