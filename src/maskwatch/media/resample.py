"""Scaling and cutting pictures, for training and inference alike."""

import math

import cv2
import numpy as np

from maskwatch.core.boxes import Floats, Pixels

GREY = 114
"""What lies beyond a picture's edge."""


def resize(image: Pixels, width: int, height: int, out: Pixels | None = None) -> Pixels:
    """Scales a picture at a cost that depends on the output's size alone.

    Bilinear sampling aliases below half size and area averaging reads every pixel, so a strong reduction samples at
    twice the size and averages that.
    """
    if out is None and image.shape[:2] == (height, width):
        return image
    if image.shape[1] > 2 * width:
        image = cv2.resize(image, (2 * width, 2 * height))
    return cv2.resize(image, (width, height), out)


def resize_onto(image: Pixels, width: int, height: int, across: int, down: int) -> Pixels:
    """Scales a picture into the top left corner of a grey canvas."""
    if (width, height) == (across, down):
        return resize(image, width, height)
    canvas = np.empty((down, across, 3), np.uint8)
    canvas[height:] = canvas[:height, width:] = GREY
    resize(image, width, height, canvas[:height, :width])
    return canvas


def placement(
    source: Floats, target: tuple[float, float], scale: float, degrees: float = 0, mirror: bool = False
) -> Floats:
    """The (2, 3) map that scales, turns and mirrors about the point `source`, and moves it to `target`."""
    cos, sin = scale * math.cos(math.radians(degrees)), scale * math.sin(math.radians(degrees))
    flip = -1 if mirror else 1
    x, y = source.tolist()
    return np.array(
        [
            [flip * cos, -flip * sin, target[0] - flip * (cos * x - sin * y)],
            [sin, cos, target[1] - (sin * x + cos * y)],
        ]
    )


def move(points: Floats, matrix: Floats) -> Floats:
    """Applies a (2, 3) map to points of shape (..., 2)."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def warp(image: Pixels, matrix: Floats, width: int, height: int) -> Pixels:
    """Applies a (2, 3) map to a picture. Coordinates count from pixels' corners, as boxes do."""
    (a, b, x), (c, d, y) = matrix.tolist()
    over = 2 if abs(a * d - b * c) < 0.25 else 1  # as in `resize`
    # OpenCV counts from pixels' centres.
    centred = over * np.array([[a, b, x + (a + b - 1 / over) / 2], [c, d, y + (c + d - 1 / over) / 2]])
    warped = cv2.warpAffine(image, centred, (over * width, over * height), borderValue=(GREY, GREY, GREY))
    return resize(warped, width, height)
