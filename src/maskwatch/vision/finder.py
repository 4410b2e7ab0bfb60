"""The engine's own finder."""

import itertools
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.media.resample import resize_onto
from maskwatch.vision import grid
from maskwatch.vision.runtimes import Session
from maskwatch.vision.stages import Finder

CANVASES = ((96, 96), (256, 256), (512, 288), (352, 416))
"""The usual input sizes. Runtimes are slow to prepare a new shape and to change between shapes, so there are few."""
STEP = 64
MOST_STRETCH = 1.12
CLOSER_PIXELS, CLOSER_ZOOM = 600_000, 1.15
CROWD_PIXELS, CROWD_ZOOM = 12_000_000, 1.5
SURE, SMALL, FAINT, TINY = 0.43, 24, 0.38, 15
"""Two sure faces under SMALL input pixels, or a faint one under TINY, suggest more than the first look can see."""
LARGEST = 210
"""Faces taller than this, in input pixels, are left to a smaller look."""
SHRINK = 4.5
HINT, HINT_HEIGHT, HINTS_UP_TO = 0.2, 160, 420
"""A face of up to HINTS_UP_TO input pixels shows at least as a faint, tall box."""
SAME_FACE = 0.3
"""IoU."""
ALONE = 0.5
"""The least score of a face that no reader confirms."""
SMALLEST = 13
"""Faces shorter than this, in the photo's pixels, cannot be read."""


def _filling(width: int, height: int, across: int, down: int) -> tuple[int, int]:
    """The largest size of a picture on a canvas, stretched a little."""
    most = MOST_STRETCH * min(across / width, down / height)
    return max(1, min(across, round(width * most))), max(1, min(down, round(height * most)))


@lru_cache(maxsize=1024)
def _canvas(width: int, height: int, zoom: float) -> tuple[int, int]:
    """The usual canvas on which a picture comes nearest to `zoom`, or if none comes near, one of whole steps."""
    wanted = width * height * zoom**2
    shares = {canvas: math.prod(_filling(width, height, *canvas)) / wanted for canvas in CANVASES}
    if near := [canvas for canvas in CANVASES if shares[canvas] > 0.7 and math.prod(canvas) < 2.4 * wanted]:
        return min(near, key=lambda canvas: math.prod(canvas) / wanted + 4 * max(0, 1 - shares[canvas]))
    step = STEP * (2 if min(width, height) * zoom > 8 * STEP else 1)
    return step * max(1, round(width * zoom / step)), step * max(1, round(height * zoom / step))


def _fit(image: Pixels, zoom: float) -> tuple[Pixels, Floats]:
    """The picture at about `zoom`, padded to a canvas; and its x, y, x, y scales."""
    height, width = image.shape[:2]
    across, down = _canvas(width, height, zoom)
    w, h = _filling(width, height, across, down)
    return resize_onto(image, w, h, across, down), np.array([w / width, h / height] * 2, np.float32)


@dataclass(frozen=True)
class _Look:
    """Boxes in the photo's pixels, their scores, and how much the photo was scaled to find them."""

    xyxy: Floats
    scores: Floats
    zoom: float
    hints_at_larger: bool
    hints_at_smaller: bool

    @property
    def heights(self) -> Floats:
        return self.xyxy[:, 3] - self.xyxy[:, 1]

    def suggests_more(self) -> bool:
        small = (self.scores >= SURE) & (self.heights * self.zoom < SMALL)
        return self.hints_at_smaller or len(boxes.suppress(self.xyxy[small], self.scores[small], SAME_FACE)) > 1


class GridFinder(Finder):
    """Looks at a small copy of the frame; then closer if that shows small faces, and from afar for very large ones."""

    def __init__(self, session: Session, record: dict[str, Any], crowd: bool = False) -> None:
        self.session, self.threshold, self.min_score = session, record["threshold"], record.get("min_score", ALONE)
        self.pixels = CROWD_PIXELS if crowd else record["pixels"]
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
        while min(view.shape[:2]) > (LARGEST if looks[-1].hints_at_larger else HINTS_UP_TO):
            view, further = _fit(view, 1 / SHRINK)
            scale = scale * further
            looks.append(self._look(view, scale))
        return looks

    def _look(self, view: Pixels, scale: Floats) -> _Look:
        logits, offsets = (output[0] for output in self.session(np.ascontiguousarray(view)[None]))
        hits = np.flatnonzero(logits > math.log(HINT / (1 - HINT)))
        centre, size = grid.decode(offsets[hits], grid.cells(*view.shape[:2])[hits])
        scores = 1 / (1 + np.exp(-logits[hits]))
        kept = scores > self.threshold
        tall = bool(size[:, 1].max(initial=0) > HINT_HEIGHT)
        tiny = bool(scores[size[:, 1] < TINY].max(initial=0) >= FAINT)
        return _Look(boxes.around(centre[kept], size[kept]) / scale, scores[kept], float(scale[1]), tall, tiny)


def _merge(xyxy: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """One box a face: the weighted mean of those that are like the best."""
    kept = boxes.suppress(xyxy, scores, SAME_FACE)
    merged = np.empty((len(kept), 4))
    for start in range(0, len(kept), 256):  # a stadium's boxes would not fit in one matrix
        votes = (boxes.iou(xyxy[kept[start : start + 256]], xyxy) > 0.5) * scores**2
        merged[start : start + 256] = votes @ xyxy / (votes.sum(1, keepdims=True) + 1e-9)
    readable = (boxes.sizes(merged) >= (SMALLEST / 2, SMALLEST)).all(1)
    return merged[readable], scores[kept][readable]
