"""Turning and scaling a face so that its landmarks lie where ArcFace-style embedders expect them."""

import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.media.resample import warp

SIDE = 112
LEAST_HEIGHT = 40
"""A face of fewer pixels is neither enrolled nor named."""
TEMPLATE = np.array([(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)]) + 0.5
"""ArcFace's eyes, nose and mouth corners, counted from pixels' corners."""


def align_map(landmarks: Floats) -> Floats:
    """The (2, 3) map, of turning, scaling and moving alone, that brings five landmarks nearest to the template."""
    source, goal = landmarks @ (1, 1j), TEMPLATE @ (1, 1j)
    spread = source - source.mean()
    turn = np.vdot(spread, goal) / max(np.vdot(spread, spread).real, 1e-6)
    shift = goal.mean() - turn * source.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def align(image: Pixels, landmarks: Floats) -> Pixels:
    """The face with these five landmarks, as a square of `SIDE` pixels."""
    return warp(image, align_map(landmarks), SIDE, SIDE)
