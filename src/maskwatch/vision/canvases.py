"""The few input sizes on which the finder sees pictures. Runtimes are slow to prepare a shape and to change shapes."""

import math
from functools import lru_cache

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.media.resample import resize_onto

CANVASES = ((96, 96), (256, 256), (512, 288), (352, 416))
STEP, WINDOW_STEP = 64, 128
MOST_STRETCH = 1.12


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


def fit(image: Pixels, zoom: float) -> tuple[Pixels, Floats]:
    """The picture at about `zoom`, padded to a canvas; and its x, y, x, y scales."""
    height, width = image.shape[:2]
    across, down = _canvas(width, height, zoom)
    w, h = _filling(width, height, across, down)
    return resize_onto(image, w, h, across, down), np.array([w / width, h / height] * 2, np.float32)


def window(wanted: Floats, width: int, height: int, zoom: float) -> tuple[int, int, int, int]:
    """A part of a picture that holds the box `wanted`, and at `zoom` fills a usual canvas or one of whole steps."""
    size = np.array([width, height])
    need = np.minimum(boxes.sizes(wanted), size) * zoom
    options = [np.ceil(need / WINDOW_STEP) * WINDOW_STEP, *(np.array(c) for c in CANVASES if (need <= c).all())]
    sides = np.minimum(min(options, key=math.prod) / zoom, size)
    corner = (boxes.centres(wanted) - sides / 2).clip(0, size - sides)
    x1, y1, x2, y2 = np.concatenate([corner, corner + sides]).round().astype(int).tolist()
    return x1, y1, x2, y2
