"""The finder's output layout and box decoding, for training and inference alike."""

from functools import lru_cache
from typing import Any

import numpy as np

from maskwatch.core.boxes import Floats

STRIDES = (8, 16, 32)


@lru_cache(maxsize=256)
def cells(height: int, width: int) -> Floats:
    """Centre x, centre y and stride of each output cell, (cells, 3): level by level, row by row."""
    levels = []
    for stride in STRIDES:
        y, x = np.mgrid[stride / 2 : height : stride, stride / 2 : width : stride]
        levels.append(np.stack([x.ravel(), y.ravel(), np.full(x.size, stride)], axis=1))
    return np.concatenate(levels).astype(np.float32)


def decode(offsets: Any, at: Any) -> tuple[Any, Any]:
    """Box centres and sizes in input pixels, each (..., 2), from `offsets` (..., 4) predicted at cells `at` (..., 3).

    Takes NumPy arrays or PyTorch tensors.
    """
    stride = at[..., 2:]
    return at[..., :2] + offsets[..., :2] * stride, 3 * stride * 2.0 ** offsets[..., 2:]
