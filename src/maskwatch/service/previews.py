"""Annotated pictures for pages. They are made only when asked for."""

import base64
import math
from dataclasses import replace

from maskwatch.core.boxes import Pixels
from maskwatch.core.results import Result
from maskwatch.core.rules import WHOLE, Zone
from maskwatch.media.drawing import draw
from maskwatch.media.resample import resize
from maskwatch.media.saving import to_jpeg
from maskwatch.service.feed import Feed

SMALL, LARGE = 480 * 270, 1280 * 720


def _annotated(picture: Pixels, result: Result, zone: Zone) -> bytes:
    """Drawn after scaling, so that the words stay legible."""
    height, width = picture.shape[:2]
    scale = width / result.width
    faces = []
    for face in result.faces:
        x1, y1, x2, y2 = (round(scale * corner) for corner in face.box)
        faces.append(replace(face, box=(x1, y1, x2, y2)))
    return to_jpeg(draw(picture, Result(width, height, faces), zone))


def of_photo(image: Pixels, result: Result) -> bytes:
    scale = min(1, math.sqrt(LARGE / (result.width * result.height)))
    width, height = max(1, round(scale * result.width)), max(1, round(scale * result.height))
    return _annotated(resize(image, width, height), result, WHOLE)


def data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


class Previews:
    """Keeps each camera's last, so that many viewers cost little more than one."""

    REUSE_SECONDS = 0.15

    def __init__(self) -> None:
        self.made: dict[tuple[str, int], tuple[float, bytes]] = {}

    def of_camera(self, feed: Feed, pixels: int) -> bytes | None:
        sight = feed.fresh_sight()
        if not sight:
            return None
        taken, jpeg = self.made.get((feed.id, pixels), (-math.inf, b""))
        if sight.taken - taken > self.REUSE_SECONDS:
            jpeg = _annotated(sight.frame.picture(pixels), sight.view, sight.zone)
            self.made[feed.id, pixels] = sight.taken, jpeg
        return jpeg
