"""Annotating a picture with its result."""

import math
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.results import Face, Result
from maskwatch.core.rules import WHOLE, Zone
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
    text = text.replace(" ", "  ") if size < 16 else text  # a small space all but vanishes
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
    what = face.kind if face.kind and face.wear is Wear.MASK else face.wear.replace("_", " ")
    words = what if brief or face.wear is Wear.UNSURE else f"{face.verdict.upper()} {what}"
    return f"{face.track} {words}" if face.track else words


def text_size(image: Pixels) -> int:
    """The least that stays legible when the whole picture is fitted to a screen."""
    return max(LEAST_TEXT, round(math.sqrt(image.shape[0] * image.shape[1]) / 90))


def draw(image: PhotoSource, result: Result, zone: Zone = WHOLE) -> Pixels:
    """A BGR copy of the picture with each face boxed in its verdict's colour and named, and the zone outlined."""
    canvas = read_photo(image).copy()
    annotate(canvas, result, zone)
    return canvas


def annotate(canvas: Pixels, result: Result, zone: Zone) -> None:
    """`draw`, in place."""
    least = text_size(canvas)
    if zone != WHOLE:
        x1, y1, x2, y2 = map(round, zone.pixels(result.width, result.height))
        for colour, width in ((BLACK, 2 + least // 8), (WHITE, least // 8)):
            cv2.rectangle(canvas, (x1, y1), (x2, y2), colour, width)
    faces = [(face, max(least, (face.box[2] - face.box[0]) // 7)) for face in reversed(result.faces)]
    for face, size in faces:
        cv2.rectangle(canvas, face.box[:2], face.box[2:], COLOURS[face.verdict][0], max(2, size // 7))
    for face, size in faces:
        x1, y1, x2, _ = face.box
        words = _words(face, brief=len(faces) > 1 and x2 - x1 < 5 * size)
        put_tag(canvas, words, x1 - size // 14, y1, size, *COLOURS[face.verdict])


def blur(image: Pixels, xyxy: Floats) -> None:
    """Leaves each box, with a margin, only four by four colours."""
    wider = boxes.clip(boxes.around(boxes.centres(xyxy), 1.4 * boxes.sizes(xyxy)), *image.shape[1::-1])
    for x1, y1, x2, y2 in wider[np.argsort(boxes.areas(wider))].astype(int).tolist():
        if x2 > x1 and y2 > y1:
            coarse = cv2.resize(image[y1:y2, x1:x2], (4, 4), interpolation=cv2.INTER_AREA)
            image[y1:y2, x1:x2] = cv2.resize(coarse, (x2 - x1, y2 - y1))
