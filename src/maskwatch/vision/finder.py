"""The engine's own finder."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.vision import grid
from maskwatch.vision.canvases import fit, window
from maskwatch.vision.runtimes import Session
from maskwatch.vision.stages import Finder, sigmoid

FIRST_LOOK = ((0, 45_000, 106_000, 237_000, 600_000, 900_000), (0, 45_000, 45_000, 100_000, 100_000, 150_000))
"""Pictures' pixels, and their first looks'. Where a picture is small, a closer look soon makes up for a coarse one."""
CLOSER_PIXELS, CLOSER_ZOOM = 600_000, 1.15
CROWD_PIXELS, CROWD_ZOOM = 12_000_000, 1.5
SURE, SMALL, FAINT, TINY = 0.43, 20, 0.34, 15
"""Two sure faces under SMALL input pixels, or a faint one under TINY, suggest more than the first look can see."""
AROUND, MARGIN, EDGE = 0.25, 32, 4
"""A closer look takes in the small boxes that score AROUND, with a MARGIN, and trusts none within EDGE of a cut."""
LARGEST = 224
"""Faces taller than this, in input pixels, are left to a smaller look."""
SHRINK = 4.5
HINT, HINT_HEIGHT, HINTS_UP_TO = 0.2, 160, 420
"""A face of up to HINTS_UP_TO input pixels shows at least as a faint, tall box."""
SAME_FACE = 0.3
"""IoU."""
ALONE = 0.5
"""The least score of a face that no reader confirms."""
SMALLEST = 13
"""Faces shorter than this, in the decoded pixels, cannot be read."""


@dataclass(frozen=True)
class _Look:
    """All boxes that score a HINT, in the photo's pixels; their scores; and their heights in input pixels."""

    xyxy: Floats
    scores: Floats
    heights: Floats

    def hints_at_larger(self) -> bool:
        return bool(self.heights.max(initial=0) > HINT_HEIGHT)

    def hints_at_smaller(self) -> bool:
        if self.scores[self.heights < TINY].max(initial=0) >= FAINT:
            return True
        if self.scores.max(initial=0) < SURE:  # with nobody else in view, any hint is worth a look
            return bool((self.heights < SMALL).any())
        small = (self.scores >= SURE) & (self.heights < SMALL)
        return len(boxes.suppress(self.xyxy[small], self.scores[small], SAME_FACE)) > 1


class GridFinder(Finder):
    """Looks at a small copy of the frame; then closer where that shows small faces, and from afar for large ones."""

    def __init__(self, session: Session, record: dict[str, Any], crowd: bool = False) -> None:
        self.session, self.threshold, self.min_score = session, record["threshold"], ALONE
        self.pixels = CROWD_PIXELS if crowd else record["pixels"]
        self.crowd = crowd

    def find(self, image: Pixels) -> tuple[Floats, Floats]:
        """Boxes (n, 4) and scores (n,), best first. The threshold is low: the reader has the last word."""
        height, width = image.shape[:2]
        area = width * height
        wanted = area * CROWD_ZOOM**2 if self.crowd else float(np.interp(area, *FIRST_LOOK))
        view, scale = fit(image, math.sqrt(min(wanted, self.pixels) / area))
        look = self._look(view, scale)
        xyxy, scores = look.xyxy, look.scores
        closer = min(CLOSER_ZOOM, math.sqrt(CLOSER_PIXELS / area))
        if closer > 1.15 * scale[1] and look.hints_at_smaller():
            xyxy, scores = self._look_closer(image, look, closer)
        while min(view.shape[:2]) > (LARGEST if look.hints_at_larger() else HINTS_UP_TO):
            view, further = fit(view, 1 / SHRINK)
            look = self._look(view, scale := scale * further)
            large = look.heights >= 0.8 * LARGEST * further[1]
            xyxy, scores = np.concatenate([xyxy, look.xyxy[large]]), np.concatenate([scores, look.scores[large]])
        kept = scores > self.threshold
        return _merge(boxes.clip(xyxy[kept], width, height), scores[kept])

    def _look_closer(self, image: Pixels, first: _Look, zoom: float) -> tuple[Floats, Floats]:
        """The first look's boxes and scores, with those of a closer one in their place about its small ones."""
        height, width = image.shape[:2]
        hints = np.where(first.heights < SMALL, first.scores, 0)
        small, margin = first.xyxy[hints >= min(AROUND, hints.max())], MARGIN / zoom
        wanted = np.concatenate([small[:, :2].min(0) - margin, small[:, 2:].max(0) + margin])
        view, scale, edges = window(image, wanted, zoom)
        look, inward = self._look(view, scale), np.array([1, 1, -1, -1]) * EDGE / zoom
        inner = edges + inward * np.where(edges == (0, 0, width, height), -np.inf, 1)  # the photo's own edge is no cut
        xyxy = look.xyxy + edges[[0, 1, 0, 1]]
        own = boxes.within(xyxy, inner)
        others = ~boxes.within(first.xyxy, inner + inward) | (first.heights >= SMALL)
        return np.concatenate([xyxy[own], first.xyxy[others]]), np.concatenate([look.scores[own], first.scores[others]])

    def _look(self, view: Pixels, scale: Floats) -> _Look:
        logits, offsets = (output[0] for output in self.session(np.ascontiguousarray(view)[None]))
        [hits] = (logits > math.log(HINT / (1 - HINT))).nonzero()
        centre, size = grid.decode(offsets.take(hits, 0), grid.cells(*view.shape[:2]).take(hits, 0))
        return _Look(boxes.around(centre, size) / scale, sigmoid(logits[hits]), size[:, 1])


def _merge(xyxy: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """One box a face: the weighted mean of those that are like the best."""
    kept = boxes.suppress(xyxy, scores, SAME_FACE)
    merged = np.empty((len(kept), 4))
    for start in range(0, len(kept), 256):  # a stadium's boxes would not fit in one matrix
        votes = (boxes.iou(xyxy[kept[start : start + 256]], xyxy) > 0.5) * scores**2
        merged[start : start + 256] = votes @ xyxy / (votes.sum(1, keepdims=True) + 1e-9)
    readable = (boxes.sizes(merged) >= (SMALLEST / 2, SMALLEST)).all(1)
    return merged[readable], scores[kept][readable]
