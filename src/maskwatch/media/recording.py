"""Writing H.264 that browsers play."""

import uuid
from fractions import Fraction
from pathlib import Path

import av
import cv2
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from maskwatch.core.boxes import Pixels
from maskwatch.core.errors import MediaError
from maskwatch.media.resample import resize
from maskwatch.media.saving import claim

TIME_BASE = Fraction(1, 90_000)
LONGEST_PAUSE = 6 * 3600
"""MP4 cannot hold one frame for 2 ** 31 ticks."""
BT709 = 1
"""FFmpeg's code for those primaries, that transfer curve and that matrix alike."""


def _fit(image: Pixels, width: int, height: int) -> Pixels:
    scale = min(width / image.shape[1], height / image.shape[0])
    if not 1 <= scale < 1.01:  # else the source only has an odd side
        image = resize(image, max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    across, down = width - image.shape[1], height - image.shape[0]
    return cv2.copyMakeBorder(
        image, down // 2, down - down // 2, across // 2, across - across // 2, cv2.BORDER_CONSTANT
    )


class Recording:
    """An MP4 of its first picture's size. It has a hidden name until it is closed, and replaces no file."""

    def __init__(self, folder: Path, stem: str, rate: float, threads: int = 1) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.stem, self.partial = folder, stem, folder / f".{uuid.uuid4().hex}.partial"
        self.container = av.open(self.partial, "w", "mp4", container_options={"movflags": "+faststart"})
        options = {"preset": "veryfast", "crf": "23", "bf": "0"}
        self.stream = self.container.add_stream("libx264", Fraction(min(rate, 1000)).limit_denominator(1001), options)
        assert isinstance(self.stream, av.VideoStream)
        self.codec = self.stream.cctx
        self.codec.pix_fmt, self.codec.time_base, self.codec.thread_count = "yuv420p", TIME_BASE, threads
        self.codec.colorspace = self.codec.color_primaries = self.codec.color_trc = BT709
        self.converter, self.step, self.last = VideoReformatter(), round(1 / rate / TIME_BASE), -1
        self.first: float | None = None

    def write(self, image: Pixels, time: float) -> None:
        if self.first is None:
            self.first = time
            self.codec.height, self.codec.width = (side + side % 2 for side in image.shape[:2])
        if image.shape[:2] != (self.codec.height, self.codec.width):
            image = _fit(image, self.codec.width, self.codec.height)
        frame = self.converter.reformat(
            av.VideoFrame.from_numpy_buffer(image, "bgr24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        self.first = max(self.first, time - float(self.last * TIME_BASE) - LONGEST_PAUSE)
        frame.pts = self.last = max(self.last + 1, round((time - self.first) / TIME_BASE))
        frame.time_base, frame.duration = TIME_BASE, self.step
        self._encode(frame)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        try:
            self.container.mux(self.stream.encode(frame))
        except av.FFmpegError as error:
            raise MediaError(f"cannot save a copy in {self.folder}: {error.strerror}") from error

    def close(self) -> Path | None:
        """Finishes the file and gives its name, or None if nothing was written."""
        if self.first is None:
            self.container.close()
            return None
        self._encode(None)
        self.container.close()
        return self.partial.replace(claim(self.folder, self.stem, ".mp4"))
