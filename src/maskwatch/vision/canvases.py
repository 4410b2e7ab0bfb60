"""The few input sizes on which the finder sees pictures. Runtimes are slow to prepare a shape and to change shapes."""

import math
from functools import lru_cache

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.media.resample import resize_onto

CANVASES = ((96, 96), (256, 192), (256, 288), (384, 224), (448, 256), (256, 384), (512, 288))
WINDOWS = (*CANVASES[1:], (896, 256), (896, 512), (640, 896))
"""For a part of a picture. Small faces mostly stand in a band."""
STEP = 64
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
        return min(near, key=lambda canvas: math.prod(canvas) / wanted + 2.5 * max(0, 1 - shares[canvas]))
    step = STEP * (2 if min(width, height) * zoom > 8 * STEP else 1)
    return step * max(1, round(width * zoom / step)), step * max(1, round(height * zoom / step))


def fit(image: Pixels, zoom: float) -> tuple[Pixels, Floats]:
    """The picture at about `zoom`, padded to a canvas; and its x, y, x, y scales."""
    height, width = image.shape[:2]
    across, down = _canvas(width, height, zoom)
    w, h = _filling(width, height, across, down)
    return resize_onto(image, w, h, across, down), np.array([w / width, h / height] * 2, np.float32)


def window(image: Pixels, wanted: Floats, zoom: float) -> tuple[Pixels, Floats, Floats]:
    """As `fit`, for a part of the picture that holds the box `wanted`; and that part's box."""
    size = np.array(image.shape[1::-1])
    wanted = boxes.clip(np.nan_to_num(wanted), *size)  # a broken model may give any box
    need = boxes.sizes(wanted) * zoom
    holding = [canvas for canvas in WINDOWS if (need <= np.multiply(canvas, MOST_STRETCH)).all()]
    if not holding:
        return *fit(image, zoom), np.array([0, 0, *size], float)
    canvas = min(holding, key=math.prod)
    sides = np.minimum(np.maximum(canvas, need) / zoom, size)
    corner = (boxes.centres(wanted) - sides / 2).clip(0, size - sides)
    edges = np.concatenate([corner, corner + sides]).round()
    x1, y1, x2, y2 = edges.astype(int).tolist()
    w, h = np.minimum(sides * zoom, canvas).round().clip(min=1).astype(int).tolist()
    return resize_onto(image[y1:y2, x1:x2], w, h, *canvas), np.array([w / (x2 - x1), h / (y2 - y1)] * 2), edges
