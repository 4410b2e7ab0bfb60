"""When a frame is worth looking at."""

import math

import cv2
import numpy as np

from maskwatch.core.boxes import Pixels

BUSY, CALM = 0.095, 0.19
"""Seconds between looks, a little under 0.1 and 0.2 so that the usual frame rates reach them on a whole frame."""
MOST_STILL = 1.0
"""Even a still scene is looked at this often."""
CHANGE, CHANGED_PIXELS = 10, 3
"""What counts as movement in a thumbnail, where the smallest face is some three pixels wide."""
CUT = 25
"""A mean change in grey level that no passer-by makes."""


class Pacer:
    """Spaces looks in time, and compares each frame that is due with the last one looked at."""

    def __init__(self) -> None:
        self.glanced = self.looked = -math.inf
        self.reference: Pixels | None = None

    def is_due(self, time: float, busy: bool, next_frame_in: float) -> bool:
        """Also true if waiting for the next frame would leave a newcomer unseen for over 0.3 s."""
        waited = time - self.glanced
        if waited < (BUSY if busy else CALM) and waited + next_frame_in <= 0.3:
            return False
        self.glanced = time
        return True

    def is_still(self, thumbnail: Pixels, time: float) -> bool:
        change = self._change(thumbnail)
        return time - self.looked < MOST_STILL and int(np.count_nonzero(change > CHANGE)) < CHANGED_PIXELS

    def look(self, thumbnail: Pixels, time: float) -> bool:
        """Notes that a frame is looked at. Returns whether the whole scene has changed since the last."""
        cut = bool(self._change(thumbnail).mean() > CUT)
        self.reference, self.looked = thumbnail, time
        return cut

    def _change(self, thumbnail: Pixels) -> Pixels:
        if self.reference is None or self.reference.shape != thumbnail.shape:
            return np.full_like(thumbnail, 255)
        return cv2.absdiff(thumbnail, self.reference)
