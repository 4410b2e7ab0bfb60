"""The square about a face that a reader sees, for training and inference alike."""

import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.media.resample import placement, warp

CONTEXT = 1.3
"""The square's side, in the box's longer sides."""
MIRRORED = [1, 0, 2, 4, 3]
"""The order of the five landmarks in a mirror."""


def crop_map(xyxy: Floats, side: int, degrees: float = 0, mirror: bool = False, context: float = CONTEXT) -> Floats:
    """The (2, 3) map from a picture to the crop of one box."""
    x1, y1, x2, y2 = xyxy.tolist()  # on four numbers, NumPy is the slower
    scale = side / (context * max(x2 - x1, y2 - y1))
    return placement(np.array([(x1 + x2) / 2, (y1 + y2) / 2]), (side / 2, side / 2), scale, degrees, mirror)


def upright(landmarks: Floats) -> Floats:
    """The degrees by which to turn faces, (..., 5, 2), so that their eyes are level."""
    across = landmarks[..., 1, :] - landmarks[..., 0, :]
    return np.asarray(-np.degrees(np.arctan2(across[..., 1], np.abs(across[..., 0]))))


def cut(
    image: Pixels, xyxy: Floats, side: int, context: float, degrees: Floats | None = None, mirror: bool = False
) -> Pixels:
    """The crops of one box or more, (n, side, side, 3)."""
    turns = zip(xyxy, [0.0] * len(xyxy) if degrees is None else degrees.tolist(), strict=True)
    return np.array([warp(image, crop_map(box, side, turn, mirror, context), side, side) for box, turn in turns])
