"""A YOLO's output layout and box decoding, for training and inference alike."""

from typing import Any

import numpy as np

from maskwatch.core.boxes import Floats, Indices
from maskwatch.vision import grid

PER_CELL = 3


def priors(height: int, width: int, anchors: Floats, which: Indices | None = None) -> Floats:
    """Centre x, centre y, stride, width and height of each prior box, (priors, 5): cell by cell, as `grid` has them.

    `anchors` (9, 2) are widths and heights, three for each stride. `which` picks some of the priors.
    """
    cells = grid.cells(height, width)
    cell, place = np.divmod(np.arange(PER_CELL * len(cells)) if which is None else which, PER_CELL)
    sizes = anchors[PER_CELL * np.searchsorted(grid.STRIDES, cells[cell, 2]) + place]
    return np.column_stack([cells[cell], sizes]).astype(np.float32)


def decode(offsets: Any, at: Any, reach: float) -> tuple[Any, Any]:
    """Box centres and sizes, each (..., 2), from `offsets` (..., 4) at priors `at` (..., 5); arrays or tensors.

    A centre lies in a square of `reach` cells about its prior's.
    """
    powers = np.e ** offsets.clip(-8, 8)
    share = powers[..., :2] / (1 + powers[..., :2])
    return at[..., :2] + (share - 0.5) * reach * at[..., 2:3], at[..., 3:] * powers[..., 2:]
