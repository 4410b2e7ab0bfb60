"""What cameras and light do to a picture."""

import cv2
import numpy as np
from numpy.random import Generator

from maskwatch.core.boxes import Pixels
from maskwatch.media.resample import GREY

_LEVELS = np.arange(256, dtype=np.float32)[:, None] / 255
_NOISE = np.random.default_rng(0).normal(size=(512, 512, 3)).astype(np.float32)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A random number whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


def tilt(rng: Generator) -> float:
    """A head's roll in degrees: mostly slight."""
    return float(rng.normal() * (22 if rng.random() < 0.15 else 6))


def relight(image: Pixels, rng: Generator) -> Pixels:
    """Changes exposure, contrast, white balance and saturation; sometimes to dim light or monochrome."""
    saturation = 0.0 if rng.random() < 0.05 else rng.uniform(0.55, 1.35)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.114, 0.587, 0.299])
    gain = rng.uniform(0.25, 0.6) if rng.random() < 0.1 else rng.uniform(0.7, 1.25)
    haze = rng.uniform(0, 0.25) if rng.random() < 0.2 else rng.uniform(-0.05, 0.05)
    cast = 1 + rng.normal(size=3) * 0.05 * (saturation > 0)
    curve = _LEVELS ** log_uniform(rng, 0.65, 1.55) * (gain * cast * (1 - haze)) + haze
    return cv2.LUT(cv2.transform(image, mix), (curve.clip(0, 1) * 255).astype(np.uint8)[None])


def shift_colours(image: Pixels, rng: Generator, most: tuple[float, float, float]) -> Pixels:
    """Scales hue, saturation and value, each by up to its share in `most`."""
    curves = 255 * _LEVELS * (1 + rng.uniform(-1, 1, 3) * most)
    curves[:, 0] %= 180
    shifted = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), curves.clip(0, 255).round().astype(np.uint8)[None])
    return cv2.cvtColor(shifted, cv2.COLOR_HSV2BGR)


def mask_region(image: Pixels, rng: Generator) -> Pixels:
    """Half of the time, greys out part of a face's upper half, which says nothing of how a mask is worn."""
    if rng.random() < 0.5:
        height, width = image.shape[:2]
        left, right = (rng.uniform(0, 0.3, 2) * width).astype(int)
        image = image.copy()
        image[: round(rng.uniform(0.2, 0.45) * height), left : width - right] = GREY
    return image


def degrade(image: Pixels, rng: Generator, strength: float = 1.0) -> Pixels:
    """Sometimes adds defocus or motion blur, sensor noise or JPEG blocks."""
    height, width = image.shape[:2]
    blur = rng.random()
    if blur < 0.1:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.0) * strength)
    elif blur < 0.17:
        length = 2 * int(rng.integers(1, 1 + round(1.4 * strength))) + 1
        image = cv2.blur(image, (length, 1) if rng.random() < 0.7 else (1, length))
    if rng.random() < 0.15:
        y, x = rng.integers(256, size=2)
        noise = _NOISE[y : y + height, x : x + width]
        if noise.shape != image.shape:
            noise = np.resize(_NOISE, image.shape)
        image = cv2.addWeighted(image, 1, noise, rng.uniform(2, 10), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.15:
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 85))])[1]
        decoded = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
        assert decoded is not None
        image = decoded
    return image
