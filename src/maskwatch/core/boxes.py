"""Geometry of boxes, held as float arrays of shape (n, 4): x1, y1, x2, y2."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Pixels = NDArray[Any]
"""An image of shape (height, width, 3): uint8, in OpenCV's BGR order."""


def centres(xyxy: Floats) -> Floats:
    """Centre points, (..., 2)."""
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def sizes(xyxy: Floats) -> Floats:
    """Widths and heights, (..., 2)."""
    return xyxy[..., 2:] - xyxy[..., :2]


def areas(xyxy: Floats) -> Floats:
    """Areas, (...)."""
    return (xyxy[..., 2] - xyxy[..., 0]) * (xyxy[..., 3] - xyxy[..., 1])


def around(centre: Floats, size: Floats) -> Floats:
    """Boxes from centre points and sizes, each (..., 2)."""
    return np.concatenate([centre - size / 2, centre + size / 2], axis=-1)


def clip(xyxy: Floats, width: float, height: float) -> Floats:
    """The part of each box that lies inside a frame."""
    return np.minimum(np.maximum(xyxy, 0), (width, height, width, height))


def shared_areas(a: Floats, b: Floats) -> Floats:
    """Area common to each box of `a` and each of `b`, (len(a), len(b))."""
    rows, columns = a.T[:, :, None], np.ascontiguousarray(b.T)[:, None]  # NumPy is slow along an axis of two
    sides = np.maximum(np.minimum(rows[2:], columns[2:]) - np.maximum(rows[:2], columns[:2]), 0)
    return np.asarray(sides[0] * sides[1])


def iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union of each box of `a` with each of `b`, (len(a), len(b))."""
    shared = shared_areas(a, b)
    return np.asarray(shared / (areas(a)[:, None] + areas(b) - shared + 1e-9))


def suppress(xyxy: Floats, scores: Floats, most_iou: float, most_inside: float = 1.0) -> Indices:
    """Which boxes to keep, best first: none that overlaps a better one, or lies in or around it, by more than given."""
    left, kept, area = np.argsort(-scores, kind="stable"), list[int](), areas(xyxy)
    if len(left) < 2:
        return left
    while left.size:  # one matrix at a time for the best few: a NumPy call costs more than a small matrix does
        best = left[:64]
        shared = shared_areas(xyxy[best], xyxy[left])
        first, second = area[best, None], area[left]
        apart = (shared <= most_iou * (first + second - shared)) & (shared <= most_inside * np.minimum(first, second))
        alive = np.ones(len(left), bool)
        for i in range(len(best)):
            if alive[i]:
                kept.append(best[i])
                alive &= apart[i]
        left = left[len(best) :][alive[len(best) :]]
    return np.array(kept, np.intp)


def centred_in(xyxy: Floats, zone: Floats) -> NDArray[np.bool_]:
    """Whether each box's centre lies in the box `zone`, (...)."""
    centre = centres(xyxy)
    return np.asarray(((zone[:2] <= centre) & (centre <= zone[2:])).all(-1))


def within(xyxy: Floats, frame: Floats) -> NDArray[np.bool_]:
    """Whether each box lies wholly in the box `frame`, (...)."""
    return np.asarray(((frame[:2] <= xyxy[..., :2]) & (xyxy[..., 2:] <= frame[2:])).all(-1))
