"""The square about a face that the reader sees, for training and inference alike."""

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats
from maskwatch.media.resample import placement

CONTEXT = 1.3
"""The square's side, in the box's longer sides."""


def crop_map(xyxy: Floats, side: int, degrees: float = 0, mirror: bool = False) -> Floats:
    """The (2, 3) map from a picture to the crop of one box."""
    scale = side / (CONTEXT * float(boxes.sizes(xyxy).max()))
    return placement(boxes.centres(xyxy), (side / 2, side / 2), scale, degrees, mirror)
