"""The first stage: where faces may be."""

import math
from collections.abc import Iterator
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
MOST_ZOOM, CROWD_ZOOM = 1.0, 1.5
CROWD_PIXELS = 12_000_000
LARGEST = 180
"""Faces taller than this, in input pixels, are left to a smaller look."""
SHRINK = 4.5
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


class Finder:
    """Looks at a small copy of the frame, then at smaller ones for faces too large for the first."""

    def __init__(self, folder: Path | None, backend: Backend, crowd: bool = False) -> None:
        self.session, record = backend.load(folder, "finder", ("pixels", "threshold"))
        self.threshold: float = record["threshold"]
        self.pixels: int = CROWD_PIXELS if crowd else record["pixels"]
        self.zoom = CROWD_ZOOM if crowd else MOST_ZOOM

    def find(self, image: Pixels) -> tuple[Floats, Floats]:
        """Boxes (n, 4) and scores (n,), best first. The threshold is low: the reader has the last word."""
        height, width = image.shape[:2]
        xyxy, scores = (np.concatenate(parts) for parts in zip(*self._looks(image), strict=True))
        xyxy = boxes.clip(xyxy, width, height)
        kept = boxes.suppress(xyxy, scores, 0.35)
        size = boxes.sizes(xyxy[kept])
        kept = kept[(size[:, 1] >= SMALLEST) & (size[:, 0] >= SMALLEST / 2)]
        return xyxy[kept], scores[kept]

    def _looks(self, image: Pixels) -> Iterator[tuple[Floats, Floats]]:
        zoom = min(self.zoom, math.sqrt(self.pixels / (image.shape[0] * image.shape[1])))
        view, scale = _fit(image, zoom)
        yield self._look(view, scale, 0)
        while min(view.shape[:2]) > LARGEST:
            view, further = _fit(view, 1 / SHRINK)
            scale = scale * further
            yield self._look(view, scale, 0.8 * LARGEST * further[1])

    def _look(self, view: Pixels, scale: Floats, least_height: float) -> tuple[Floats, Floats]:
        logits, offsets = (output[0] for output in self.session(np.ascontiguousarray(view)[None]))
        hits = np.flatnonzero(logits > math.log(self.threshold / (1 - self.threshold)))
        centre, size = grid.decode(offsets[hits], grid.cells(*view.shape[:2])[hits])
        tall = size[:, 1] >= least_height
        return boxes.around(centre[tall], size[tall]) / scale, 1 / (1 + np.exp(-logits[hits[tall]]))
