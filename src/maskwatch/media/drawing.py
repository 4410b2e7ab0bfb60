"""Annotating a picture with its result."""

from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from maskwatch.core.boxes import Pixels
from maskwatch.core.results import Face, Result
from maskwatch.core.words import Verdict, Wear
from maskwatch.media.photos import PhotoSource, read_photo

Colour = tuple[int, int, int]
WHITE, BLACK = (255, 255, 255), (0, 0, 0)
COLOURS: dict[Verdict, tuple[Colour, Colour]] = {
    Verdict.PASS: ((130, 225, 70), BLACK),
    Verdict.FAIL: ((40, 30, 205), WHITE),
    Verdict.UNSURE: ((40, 205, 255), BLACK),
}
"""BGR of the box and of its text. Pass and fail differ in lightness too, for those who cannot tell red from green."""
LEAST_TEXT = 11


@lru_cache(maxsize=256)
def _tag(text: str, size: int, ground: Colour, ink: Colour) -> Pixels:
    font, margin = ImageFont.load_default(size), max(2, size // 5)
    tag = Image.new("RGB", (round(font.getlength(text)) + 2 * margin, size + 2 * margin), ground)
    ImageDraw.Draw(tag).text((margin, tag.height / 2), text, ink, font, anchor="lm")
    return np.asarray(tag)


def put_tag(
    image: Pixels, text: str, x: int, bottom: int, size: int, ground: Colour = BLACK, ink: Colour = WHITE
) -> None:
    """Writes text on a coloured ground, moved or shrunk as needed to lie inside the picture."""
    height, width = image.shape[:2]
    tag = _tag(text, size, ground, ink)
    if tag.shape[1] > width:
        tag = _tag(text, max(7, int(0.95 * size * width / tag.shape[1])), ground, ink)
    tag = tag[:height, :width]
    left, top = max(0, min(x, width - tag.shape[1])), max(0, min(bottom, height) - tag.shape[0])
    image[top : top + tag.shape[0], left : left + tag.shape[1]] = tag


def _words(face: Face, brief: bool) -> str:
    what = face.kind or face.wear.replace("_", " ")
    return what if brief or face.wear is Wear.UNSURE else f"{face.verdict.upper()} {what}"


def draw(image: PhotoSource, result: Result) -> Pixels:
    """A BGR copy of the picture with each face boxed in its verdict's colour and named."""
    canvas = read_photo(image).copy()
    # Text stays legible when the whole picture is fitted to a screen, and grows with the face.
    least = max(LEAST_TEXT, round((canvas.shape[0] * canvas.shape[1]) ** 0.5 / 90))
    faces = [(face, max(least, (face.box[2] - face.box[0]) // 7)) for face in reversed(result.faces)]
    for face, size in faces:
        cv2.rectangle(canvas, face.box[:2], face.box[2:], COLOURS[face.verdict][0], max(1, size // 8))
    for face, size in faces:
        x1, y1, x2, _ = face.box
        put_tag(
            canvas,
            _words(face, len(faces) > 1 and x2 - x1 < 5 * size),
            x1 - size // 16,
            y1,
            size,
            *COLOURS[face.verdict],
        )
    return canvas
