"""From a photo in any form to upright BGR pixels."""

import io
import math
import os
import struct
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from maskwatch.core.boxes import Pixels
from maskwatch.core.errors import MediaError, OtherFormatError


@dataclass(frozen=True)
class Decoded:
    """An upright photo of this width and height. If `pixels` has fewer, `encoded` keeps the file."""

    pixels: Pixels
    width: int
    height: int
    encoded: bytes | None = None

    @classmethod
    def whole(cls, pixels: Pixels) -> "Decoded":
        return cls(pixels, pixels.shape[1], pixels.shape[0])

    @property
    def scale(self) -> tuple[float, float]:
        """The photo's width and height over those of `pixels`."""
        return self.width / self.pixels.shape[1], self.height / self.pixels.shape[0]


PhotoSource = str | os.PathLike[str] | bytes | bytearray | memoryview | Image.Image | Pixels | Decoded

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".hif", ".tif", ".tiff", ".bmp"}
)
SAMPLE = Path(__file__).with_name("astronaut.jpg")
"""Eileen Collins, photographed by NASA. Public domain."""
MOST_PIXELS = 250_000_000
_TOO_LARGE = f"larger than the limit of {MOST_PIXELS // 10**6} megapixels"
_STRIP_PIXELS = 1 << 19
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener(thumbnails=False)
# Pillow has one limit for a whole process: it warns above it and refuses above twice that. Its default would refuse a
# 200-megapixel phone photo. A limit that the program chose itself stays.
if Image.MAX_IMAGE_PIXELS == 2**30 // 12:
    Image.MAX_IMAGE_PIXELS = MOST_PIXELS // 2
    warnings.simplefilter("ignore", Image.DecompressionBombWarning, append=True)


def read_photo(source: PhotoSource) -> Pixels:
    """Upright uint8 BGR pixels of a path, a file's bytes, a PIL image or an array; or `MediaError` with the cause."""
    photo = read_reduced(source, math.inf)
    return read_photo(photo.encoded) if photo.encoded else photo.pixels


def read_reduced(source: PhotoSource, enough: float) -> Decoded:
    """As `read_photo`, but a JPEG is decoded at 1/2, 1/4 or 1/8 of its size if `enough` pixels remain."""
    if isinstance(source, Decoded):
        return source
    if isinstance(source, np.ndarray):
        return Decoded.whole(_from_array(source))
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview | Image.Image):
        raise MediaError(f"expected a path, bytes, a PIL image or a BGR array, not {type(source).__name__}")
    try:
        if isinstance(source, Image.Image):
            return Decoded.whole(_from_pillow(source))
        with open(source, "rb") if isinstance(source, str | os.PathLike) else io.BytesIO(source) as file:
            return _from_file(file if file.seekable() else io.BytesIO(file.read()), enough)
    except MediaError:
        raise
    except Image.DecompressionBombError as error:
        raise MediaError(_TOO_LARGE) from error
    except Exception as error:  # decoders raise many kinds
        reason = error.strerror if isinstance(error, OSError) else None
        raise MediaError(reason.lower() if reason else f"cut off or damaged: {str(error).strip()}") from error


def read_named(path: str | Path) -> Pixels:
    """`read_photo` for one file of many: an error names it."""
    try:
        return read_photo(path)
    except MediaError as error:
        raise MediaError(f"{path}: {error}") from error


def _from_file(file: BinaryIO, enough: float) -> Decoded:
    start = file.read(16)
    if not start:
        raise MediaError("empty file")
    try:
        with Image.open(file, formats=FORMATS) as image:
            (width, height), shrink = image.size, int(math.sqrt(image.width * image.height / enough))
            if shrink < 2 or not isinstance(image, JpegImageFile):
                return Decoded.whole(_from_pillow(image))
            check_size(width, height)
            image.draft(None, (max(1, width // shrink), max(1, height // shrink)))
            pixels, upright = _from_pillow(image), (height, width) if _orientation(image) >= 5 else (width, height)
            file.seek(0)
            return Decoded(pixels, *upright, file.read())
    except UnidentifiedImageError as error:
        for name in FORMATS:
            recognises = Image.OPEN[name][1]
            if recognises and recognises(start) is True:
                raise MediaError(f"cut off or damaged: cannot read its {name} header") from error
        raise OtherFormatError("not an image (JPEG, PNG, WebP, AVIF, HEIC, TIFF or BMP)") from error


def check_size(width: int, height: int) -> None:
    """Refuses a picture that is empty or past the limit."""
    if not width * height:
        raise MediaError("the image has no pixels")
    if width * height > MOST_PIXELS:
        raise MediaError(_TOO_LARGE)


def _orientation(image: Image.Image) -> int:
    """From 1 to 8. From 5 on, rows and columns change places."""
    try:
        stated = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, struct.error):  # viewers too show a photo whose EXIF is damaged
        return 1
    return int(stated) if stated in _UPRIGHT else 1


def _from_pillow(image: Image.Image) -> Pixels:
    check_size(*image.size)
    image.load()  # turns a TIFF upright by itself
    if (turn := _UPRIGHT.get(_orientation(image))) is not None:
        image = image.transpose(turn)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        image = (
            ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
            or image
        )
    width, height = image.size
    pixels, rows = np.empty((height, width, 3), np.uint8), max(1, _STRIP_PIXELS // width)
    for top in range(0, height, rows):  # strips stay in the CPU's cache, and spare whole copies
        pixels[top : top + rows] = _bgr(
            image if rows >= height else image.crop((0, top, width, min(top + rows, height)))
        )
    return pixels


def _bgr(image: Image.Image) -> Pixels:
    if image.mode.startswith("I"):
        return _from_array(np.asarray(image).clip(0, 65535).astype(np.uint16))
    if image.mode == "F":
        raise MediaError("floating-point pixels have no set range: save the image with 8 or 16 bits")
    if image.has_transparency_data:
        return _from_array(cv2.cvtColor(np.asarray(image.convert("RGBA")), cv2.COLOR_RGBA2BGRA))
    rgb = image if image.mode == "RGB" else image.convert("RGB")
    padded = np.frombuffer(rgb.tobytes("raw", "RGBX"), np.uint8)  # as Pillow holds it: its own reordering is slower
    return cv2.cvtColor(padded.reshape(image.height, image.width, 4), cv2.COLOR_RGBA2BGR)


def _from_array(array: Pixels) -> Pixels:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or channels not in (1, 3, 4):
        raise MediaError(f"expected an array of shape (height, width, 3), not {array.shape}")
    check_size(array.shape[1], array.shape[0])
    if array.dtype == np.uint16:
        array = (array >> 8).astype(np.uint8)
    if array.dtype != np.uint8:
        raise MediaError(f"expected uint8 or uint16 pixels, not {array.dtype}")
    array = np.ascontiguousarray(array)
    if channels == 4:  # what a viewer shows: the picture on white
        ink = cv2.multiply(~array[..., :3], cv2.cvtColor(array[..., 3], cv2.COLOR_GRAY2BGR), scale=1 / 255)
        return cv2.bitwise_not(ink)
    return cv2.cvtColor(array, cv2.COLOR_GRAY2BGR) if channels == 1 else array
