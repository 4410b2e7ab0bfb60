"""The square about a face that a reader sees, for training and inference alike."""

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.media.resample import placement, warp

CONTEXT = 1.3
"""The square's side, in the box's longer sides."""
MIRRORED = [1, 0, 2, 4, 3]
"""The order of the five landmarks in a mirror."""


def crop_map(xyxy: Floats, side: int, degrees: float = 0, mirror: bool = False, context: float = CONTEXT) -> Floats:
    """The (2, 3) map from a picture to the crop of one box."""
    scale = side / (context * float(boxes.sizes(xyxy).max()))
    return placement(boxes.centres(xyxy), (side / 2, side / 2), scale, degrees, mirror)


def upright(landmarks: Floats) -> Floats:
    """The degrees by which to turn faces, (..., 5, 2), so that their eyes are level."""
    across = landmarks[..., 1, :] - landmarks[..., 0, :]
    return np.asarray(-np.degrees(np.arctan2(across[..., 1], np.abs(across[..., 0]))))


def cut(image: Pixels, xyxy: Floats, side: int, context: float, degrees: Floats | None = None) -> Pixels:
    """The crops of one box or more, (n, side, side, 3)."""
    turns = zip(xyxy, np.zeros(len(xyxy)) if degrees is None else degrees, strict=True)
    return np.stack([warp(image, crop_map(box, side, turn, context=context), side, side) for box, turn in turns])
