"""A decoded video frame, which is scaled, coloured and turned upright only when someone looks at it."""

import math
import threading
from collections import defaultdict
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from maskwatch.core.boxes import Pixels
from maskwatch.core.errors import MediaError

THUMBNAIL_PIXELS = 192 * 108


class Developer:
    """Turns one stream's frames into upright pictures with square pixels."""

    def __init__(self, first: av.VideoFrame, aspect: float) -> None:
        self.aspect, self.rotation = aspect, first.rotation
        stored = first.side_data.get("DISPLAYMATRIX")
        # A display matrix sends x, y to a x + c y, b x + d y. It can mirror too, which `rotation` cannot say.
        a, b, _, c, d = (1, 0, 0, 0, 1) if stored is None else np.frombuffer(bytes(stored), np.int32)[:5].tolist()
        self.transposed = abs(b) > abs(a)
        mirror, flip = (c < 0, b < 0) if self.transposed else (a < 0, d < 0)
        self.flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get((mirror, flip))
        self.scalers: dict[tuple[float, str], VideoReformatter] = defaultdict(VideoReformatter)  # each keeps its tables
        self.lock = threading.Lock()

    def size(self, raw: av.VideoFrame) -> tuple[int, int]:
        width = max(1, round(raw.width * self.aspect))
        return (raw.height, width) if self.transposed else (width, raw.height)

    def develop(self, raw: av.VideoFrame, most_pixels: float, form: str) -> Pixels:
        size = self.size(raw)
        scale = min(1, math.sqrt(most_pixels / math.prod(size)))
        width, height = (max(1, round(side * scale)) for side in (size[::-1] if self.transposed else size))
        try:
            with self.lock:  # a preview is made on another thread
                scaler = self.scalers[most_pixels, form]
                image = scaler.reformat(raw, width, height, form, interpolation="AREA", threads=1).to_ndarray()
        except av.FFmpegError as error:
            raise MediaError(f"cannot convert the video's colours: {str(error.strerror).lower()}") from error
        upright: Pixels = cv2.transpose(image) if self.transposed else image
        return upright if self.flip is None else cv2.flip(upright, self.flip)


@dataclass(frozen=True)
class Frame:
    """One frame, `time` seconds into its source."""

    time: float
    raw: av.VideoFrame
    developer: Developer

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, upright."""
        return self.developer.size(self.raw)

    def picture(self, most_pixels: float = math.inf) -> Pixels:
        """Upright BGR pixels. A larger frame is scaled down before its colour is converted."""
        return self.developer.develop(self.raw, most_pixels, "bgr24")

    def thumbnail(self) -> Pixels:
        """A small grey copy, (height, width), to tell whether anything has moved."""
        return self.developer.develop(self.raw, THUMBNAIL_PIXELS, "gray")
