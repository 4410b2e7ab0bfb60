"""Pasting a drawn mask on a face."""

from dataclasses import dataclass

import cv2
import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.media.resample import move

OVER_NOSE, UNDER_NOSE, UNDER_MOUTH = 0.2, 0.8, 1.25
"""Heights of a mask's top edge, in face units: the eyes are at 0 and the mouth at 1."""
CHIN = 1.8
_SIDE = 128
_Y, _X = np.mgrid[0 : 1 : _SIDE * 1j, -1 : 1 : _SIDE * 1j].astype(np.float32)


@dataclass(frozen=True)
class MaskStyle:
    """A mask's look. `cloth` is a picture to cut it from, in place of the plain colour."""

    bgr: tuple[float, ...] = (235, 220, 190)
    pleats: int = 3
    sheen: float = 0.0
    light: float = 0.05
    cloth: Pixels | None = None


def face_frame(landmarks: Floats) -> Floats:
    """The (2, 3) map from face units to pixels, given the eyes, nose and mouth corners as (5, 2).

    The origin is between the eyes, y = 1 is the mouth, and x is square to y and as long.
    """
    eyes = landmarks[:2].mean(0)
    down = landmarks[3:].mean(0) - eyes
    return np.column_stack([(down[1], -down[0]), down, eyes])


def blend(image: Pixels, layer: Pixels, alpha: Pixels) -> Pixels:
    """Lays `layer` over `image`; `alpha` is uint8, (height, width)."""
    weight = alpha.astype(np.float32) / 255
    return cv2.blendLinear(layer, image, weight, 1 - weight)


def _smooth(outline: Floats) -> Floats:
    """Rounds a polygon by cutting its corners."""
    for _ in range(2):
        following = np.roll(outline, -1, 0)
        outline = np.stack([0.8 * outline + 0.2 * following, 0.2 * outline + 0.8 * following], 1).reshape(-1, 2)
    return outline


def _fabric(style: MaskStyle) -> Pixels:
    shade = 1 - style.sheen * (_X**2 * 0.7 + _Y**2 * 0.6) + style.light * _X
    if style.pleats:
        shade *= 0.92 + 0.14 * ((_Y + 0.12 * _X**2 * (1 - 2 * _Y)) * (style.pleats + 1) % 1)
    base = np.array(style.bgr, np.float32) if style.cloth is None else cv2.resize(style.cloth, (_SIDE, _SIDE))
    return np.asarray(cv2.convertScaleAbs(base * shade[..., None] + 25 * (shade[..., None] - 0.6)))


def paste_mask(image: Pixels, landmarks: Floats, top: float = OVER_NOSE, style: MaskStyle = MaskStyle()) -> Pixels:
    """A copy of the picture with a mask from the height `top` to the chin of the face with these five landmarks."""
    frame = face_frame(landmarks)
    nose = float(np.clip(move(landmarks[2], np.asarray(cv2.invertAffineTransform(frame), float))[0], -0.4, 0.4))
    middle = -0.9 * nose  # a turned head shows more of the far side from its nose
    edge, chin = 0.75 * top + 0.22, CHIN + 0.12 * top
    half = 1.04 - 0.12 * top
    outline = np.array(
        [
            (nose, top - 0.06),
            (nose / 2 + 0.45, (top + edge) / 2 + 0.02),
            (middle + half, edge - 0.06),
            (middle + 0.93 * half, 0.55 * edge + 0.45 * chin),
            (middle / 2 + 0.5, chin - 0.1),
            (nose / 2, chin + 0.05),
            (middle / 2 - 0.5, chin - 0.1),
            (middle - 0.93 * half, 0.55 * edge + 0.45 * chin),
            (middle - half, edge - 0.06),
            (nose / 2 - 0.45, (top + edge) / 2 + 0.02),
        ]
    )
    unit = float(np.hypot(*frame[:, 1]))
    alpha = np.zeros(image.shape[:2], np.uint8)
    cv2.fillPoly(alpha, [(16 * move(_smooth(outline), frame)).astype(np.int32)], 255, cv2.LINE_AA, 4)
    for side in (-1, 1):
        loop = np.array([(middle + side * x, y) for x, y in ((0.93 * half, edge), (1.12, 0.1))])
        cv2.polylines(
            alpha, [(16 * move(loop, frame)).astype(np.int32)], False, 255, max(1, round(unit / 30)), cv2.LINE_AA, 4
        )
    to_face = np.array([[2.4 / _SIDE, 0, middle / 2 - 1.2], [0, (chin - top) / _SIDE, top], [0, 0, 1]])
    layer = cv2.warpAffine(_fabric(style), frame @ to_face, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    shadowed = blend(image, np.zeros_like(image), cv2.GaussianBlur(alpha, (0, 0), 0.5 + unit / 16) // 2)
    return blend(shadowed, layer, alpha)
