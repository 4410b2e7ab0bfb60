"""Writing pictures without replacing any file."""

import itertools
import os
from pathlib import Path

import cv2

from maskwatch.core.boxes import Pixels
from maskwatch.core.errors import MediaError

_JPEG_SIDE = 65_500
_STEM_BYTES = 235


def claim(folder: Path, stem: str, suffix: str) -> Path:
    """Creates an empty file, named `stem`, or `stem-2` and so on if that is taken."""
    stem = os.fsencode(stem)[:_STEM_BYTES].decode(errors="ignore")
    for number in itertools.count(1):
        path = folder / f"{stem}{f'-{number}' if number > 1 else ''}{suffix}"
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return path


def save_copy(image: Pixels, folder: Path, source: str) -> Path:
    """Saves a picture under its source's name: as PNG if the source is one, else as JPEG."""
    name = Path(source)
    suffix = ".png" if name.suffix.lower() == ".png" or max(image.shape) > _JPEG_SIDE else ".jpg"
    try:
        path = claim(folder, name.stem, suffix)
        path.write_bytes(cv2.imencode(suffix, image)[1].data)
    except OSError as error:
        raise MediaError(f"cannot save a copy in {folder}: {error.strerror}") from error
    return path


def to_jpeg(image: Pixels) -> bytes:
    """A picture for a page."""
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
