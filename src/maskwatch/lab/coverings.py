"""Drawn masks, hands and objects, and grafts of real ones, which fill out the scarce wears."""

import cv2
import numpy as np
from numpy.random import Generator

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.lab.augment import log_uniform
from maskwatch.media import paste
from maskwatch.media.resample import move, placement

_SURGICAL = ((228, 200, 150), (235, 215, 175), (205, 215, 165), (235, 232, 230), (210, 195, 235), (35, 32, 30))


def _skin(image: Pixels, frame: Floats) -> Floats:
    """The colour of the brow and the nose's bridge, which coverings leave bare."""
    spots = move(np.array([(0, 0), (0, -0.2), (0, -0.4), (0.15, -0.45), (-0.15, -0.45)]), frame)
    x, y = spots.astype(int).clip(0, len(image) - 1).T
    return np.asarray(np.median(image[y, x], axis=0))


def cloth(rng: Generator) -> Pixels:
    """A print of random colours."""
    return cv2.resize(rng.integers(256, size=(*rng.integers(2, 12, 2), 3), dtype=np.uint8), (32, 32))


def with_mask(image: Pixels, landmarks: Floats, proper: bool, scrap: Pixels, rng: Generator) -> Pixels:
    """Pastes a mask of any look, a third of them dark. `scrap` is any picture, for a printed one."""
    look, light = rng.random(), rng.uniform(0.75, 1.05)
    if look < 0.4:
        bgr = np.array(_SURGICAL[rng.integers(len(_SURGICAL))]) * light
    else:
        bgr = rng.uniform(8, 55) + rng.uniform(0, 14, 3) if look < 0.7 else rng.uniform(20, 240, 3)
    style = paste.MaskStyle(
        tuple(bgr), 3 * (look < 0.4), rng.uniform(0.1, 0.5), rng.normal() * 0.12, scrap if look > 0.85 else None
    )
    if proper:
        top = paste.OVER_NOSE + rng.uniform(-0.05, 0.14)
    else:
        top = (paste.UNDER_NOSE if rng.random() < 0.65 else paste.UNDER_MOUTH) + rng.uniform(-0.04, 0.08)
    return paste.paste_mask(image, landmarks, top, style)


def _limbs(rng: Generator) -> list[tuple[Floats, float]]:
    """A hand's parts as polylines with widths, in face units: knuckles about the origin, fingers up."""
    spread, curl, length = rng.uniform(0, 0.14), rng.normal() * 0.12, rng.uniform(0.5, 1.25)
    limbs = [(np.array([(0, 1.0), (rng.normal() * 0.7, 4)]), 0.95), (np.array([(0, 0.35), (0, 0.8)]), 1.25)]
    limbs.append((np.array([(0.45, 0.8), (0.85, 0.35), (rng.uniform(0.75, 1.2), -0.15)]), 0.32))
    for i, share in zip((-1.5, -0.5, 0.5, 1.5), (0.75, 0.95, 1.0, 0.9), strict=True):
        x, lean, reach = 0.3 * i, spread * i + rng.normal() * 0.03, length * share
        limbs.append((np.array([(x, 0.1), (x + lean / 2, -reach / 2), (x + lean + curl, -reach)]), 0.29))
    return limbs


def with_hand(image: Pixels, landmarks: Floats, rng: Generator) -> Pixels:
    """Draws one hand or two over the mouth, in the face's own colour."""
    frame = paste.face_frame(landmarks)
    unit = float(np.hypot(*frame[:, 1]))
    skin = _skin(image, frame) * rng.uniform(0.8, 1.1) * (1 + rng.normal(size=3) * 0.03)
    layer, alpha = np.full_like(image, skin.clip(0, 255) * 0.6), np.zeros(image.shape[:2], np.uint8)
    pair, dark = rng.random() < 0.3, rng.uniform(0.55, 0.85)
    for side in (-1, 1) if pair else (rng.choice((-1, 1)),):
        degrees, size = rng.uniform(5, 40 if pair else 95), rng.uniform(0.85, 1.15)
        at = (-side * 0.5, rng.uniform(1.2, 1.5)) if pair else (-side * rng.uniform(0, 0.4), rng.uniform(1.0, 1.35))
        pose = placement(np.zeros(2), at, size, degrees, side < 0)
        limbs = [
            ((16 * move(move(line, pose), frame)).astype(np.int32), width * size * unit) for line, width in _limbs(rng)
        ]
        for share, light in (
            (1, dark),
            (0.8, (1 + 2 * dark) / 3),
            (0.6, (2 + dark) / 3),
            (0.35, 1),
        ):  # rounds each part
            for line, width in limbs:
                cv2.polylines(
                    layer, [line], False, (skin * light).tolist(), max(1, round(width * share)), cv2.LINE_8, 4
                )
        for line, width in limbs:
            cv2.polylines(alpha, [line], False, 255, max(1, round(width)), cv2.LINE_AA, 4)
    mottle = cv2.resize(
        rng.uniform(0.85, 1.12, (7, 7)).astype(np.float32), image.shape[1::-1], interpolation=cv2.INTER_CUBIC
    )
    return paste.blend(image, cv2.convertScaleAbs(cv2.GaussianBlur(layer, (0, 0), 0.8) * mottle[..., None]), alpha)


def with_object(image: Pixels, landmarks: Floats, scrap: Pixels, rng: Generator) -> Pixels:
    """Holds a card, book or cup, cut from the picture `scrap`, over the mouth. No mask is so square."""
    width, height = log_uniform(rng, 0.6, 2.2), rng.uniform(1.6, 3.5)
    corners = np.array([(-width, 0), (width, 0), (width, height), (-width, height)]) + rng.normal(size=(4, 2)) * 0.08
    pose = placement(np.zeros(2), (rng.normal() * 0.25 * width, rng.uniform(0.25, 0.8)), 1, rng.normal() * 14)
    alpha = np.zeros(image.shape[:2], np.uint8)
    cv2.fillPoly(alpha, [move(move(corners, pose), paste.face_frame(landmarks)).astype(np.int32)], 255, cv2.LINE_AA)
    return paste.blend(image, scrap, alpha)


def grafted(lower: Pixels, landmarks: Floats, upper: Pixels, upper_landmarks: Floats) -> Pixels:
    """Gives the face `lower` the eyes, brow and hair of `upper`, and their skin colour, so that it is someone new."""
    frame, upper_frame = paste.face_frame(landmarks), paste.face_frame(upper_landmarks)
    onto = frame @ np.vstack([cv2.invertAffineTransform(upper_frame), (0, 0, 1)])
    top = cv2.warpAffine(upper, onto, lower.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
    gain = ((_skin(upper, upper_frame) + 20) / (_skin(lower, frame) + 20)).clip(0.55, 1.4)
    (_, _, _), (across, down, start) = cv2.invertAffineTransform(frame)
    height = across * np.arange(lower.shape[1]) + down * np.arange(lower.shape[0])[:, None] + start
    return paste.blend(
        cv2.transform(lower, np.diag(gain)), top, (((0.3 - height) * 5).clip(0, 1) * 255).astype(np.uint8)
    )
