"""Opening and decoding video files, streams and webcams."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from maskwatch.core.errors import MediaError, OtherFormatError
from maskwatch.media.addresses import for_ffmpeg, is_live, is_url, is_webcam
from maskwatch.media.frames import Developer, Frame
from maskwatch.media.photos import check_size

OPEN_SECONDS, READ_SECONDS = 6, 4
SET_BACK = 0.5
"""A timestamp this far behind the last starts a new count, as where recordings were joined."""
# A playlist saved as clip.mp4 must not make FFmpeg open other files or addresses. Audio is listed to be named as such.
_FILE = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,h264,hevc,mjpeg,mp3,wav,flac,aac",
}
SCHEMES = ("rtsp", "rtsps", "http", "https")
_STREAM = {
    "protocol_whitelist": "rtsp,rtsps,rtp,http,https,tcp,tls,crypto",
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "analyzeduration": "500000",
}
BLIND_SECONDS = 12
"""How long a live source may send data but no picture. Some cameras send a key frame only every ten seconds."""
BLIND = "timed out: the source sends no picture"
SILENT = "timed out: the source sends nothing"
_CAUSES: dict[type[BaseException], str] = {
    av.error.HTTPUnauthorizedError: "wrong user name or password (401)",
    av.error.HTTPForbiddenError: "access is forbidden (403): check the user name and password",
    av.error.HTTPNotFoundError: "the server has no stream at this path (404)",
    av.error.ExitError: SILENT,
}
_CONTAINER_MARKS = (b"ftyp", b"moov", b"mdat", b"\x1a\x45\xdf\xa3", b"AVI ")


def cause(error: av.FFmpegError) -> str:
    """Why FFmpeg failed. Its own message names the source, password and all, so only the error's kind is used."""
    if error.errno == errno.EIO:
        return "cannot reach or read the source: check its name and, with TLS, that its certificate is trusted"
    return _CAUSES.get(type(error)) or str(error.strerror).lower()


def _webcam(source: str) -> tuple[str, dict[str, Any]]:
    if sys.platform == "darwin":
        return source, {"format": "avfoundation", "options": {"framerate": "30"}}
    if sys.platform == "win32":
        names = [device.name for device in av.enumerate_input_devices("dshow") if "video" in device.media_types]
        if int(source) >= len(names):
            raise MediaError(f"no webcam {source}: this machine has {len(names)}")
        return f"video={names[int(source)]}", {"format": "dshow"}
    path = f"/dev/video{source}" if source.isdecimal() else source
    if not os.path.exists(path):
        raise MediaError(f"no webcam at {path}")
    return path, {"format": "v4l2"}


def _open(source: str) -> InputContainer:
    target: str | Path
    if is_webcam(source):
        target, how = _webcam(source)
    elif is_url(source):
        target, how = for_ffmpeg(source), {"options": _STREAM}
        if target.split("://")[0] not in SCHEMES:
            raise MediaError(f"unknown kind of address: use {', '.join(SCHEMES)}")
    else:
        target, how = Path(source), {"options": _FILE}
    began = time.monotonic()
    try:
        timeout = None if isinstance(target, Path) else (OPEN_SECONDS, READ_SECONDS)
        container: InputContainer = av.open(target, "r", timeout=timeout, **how)
        return container
    except av.FFmpegError as error:
        late = time.monotonic() - began >= OPEN_SECONDS  # RTSP reports its timeout as invalid data
        failure = _file_failure(target) if isinstance(target, Path) else MediaError(SILENT if late else cause(error))
    raise failure  # outside the handler, so that it does not carry FFmpeg's error along


def _file_failure(path: Path) -> MediaError:
    try:
        with path.open("rb") as file:
            start = file.read(12)
    except OSError as error:
        return MediaError(str(error.strerror).lower())
    if any(mark in start for mark in _CONTAINER_MARKS):
        return MediaError("cut off or damaged: the video's index is missing, as when a recording is not finished")
    return OtherFormatError("not a video") if start else MediaError("empty file")


class Video:
    """One opened source. Iterating gives its frames, and then raises `MediaError` if it was cut off or damaged."""

    def __init__(self, source: str, threads: int = 1) -> None:
        self.container = _open(source)
        try:
            self.stream = self._choose_stream()
        except MediaError:
            self.close()
            raise
        self.format = self.container.format.name
        self.live = is_live(source) and not self._is_finished()
        self.seconds = self.container.duration / av.time_base if self.container.duration and not self.live else None
        """The stated length, if there is one."""
        self.rate = float(self.stream.average_rate or self.stream.guessed_rate or 25)
        self.stream.cctx.thread_count = threads
        self.stream.cctx.thread_type = "SLICE" if self.live else "AUTO"  # frame threads would hold frames back
        self.damaged, self.reached = False, 0.0

    def _is_finished(self) -> bool:
        """An address may serve a whole file. Its length does not tell: a live stream's first fragment has one too."""
        if self.format == "hls":
            return bool(self.container.duration)
        return self.format not in ("rtsp", "mpjpeg") and (self.container.size or 0) > 0

    def _choose_stream(self) -> av.VideoStream:
        films = [s for s in self.container.streams.video if not s.disposition & Disposition.attached_pic]
        if not films:
            raise MediaError("audio only: it has no video" if self.container.streams.audio else "it has no video")
        if self.container.format.name in ("image2", "jpeg_pipe", "png_pipe", "webp_pipe") and self.container.size:
            raise MediaError("the address gives one picture, not a video: use the camera's stream")
        if films[0].cctx is None:
            raise MediaError("its video codec is not supported")
        check_size(max(1, films[0].cctx.width), max(1, films[0].cctx.height))
        return films[0]

    def close(self) -> None:
        self.container.close()

    def __iter__(self) -> Iterator[Frame]:
        developer, at, offset = None, -1 / self.rate, None
        for raw in self._decode():
            if developer is None or raw.rotation != developer.rotation:
                developer = Developer(raw, float(self.stream.sample_aspect_ratio or 1))
            if raw.best_effort_timestamp is None:
                at += 1 / self.rate
            else:
                stamp = float(raw.best_effort_timestamp * self.stream.time_base)
                if offset is None or stamp + offset < at - SET_BACK:
                    offset = at + 1 / self.rate - stamp
                at = max(stamp + offset, at + 1e-4)
            yield Frame(at, raw, developer)
        if self._ends_early():
            raise MediaError(f"cut off or damaged: the video ends after {max(0, at):.1f} s")
        if self.damaged or developer is None:
            raise MediaError("cut off or damaged: some frames cannot be decoded")

    def _decode(self) -> Iterator[av.VideoFrame]:
        failure, pictured = None, time.monotonic()
        try:
            for packet in self.container.demux():  # all streams: the stated length may be the sound's
                assert packet.stream is not None
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    self.reached = max(self.reached, float((stamp + (packet.duration or 0)) * packet.stream.time_base))
                self.damaged |= packet.is_corrupt and self.format != "mpegts"  # there, a join is marked so too
                if packet.stream.index == self.stream.index:
                    try:
                        for raw in self.stream.decode(packet):
                            yield raw
                            pictured = time.monotonic()
                    except av.InvalidDataError:
                        self.damaged = True
                if self.live and time.monotonic() - pictured > BLIND_SECONDS:
                    raise MediaError(BLIND)
        except av.FFmpegError as error:
            if not self.seconds:  # else the length that was reached tells whether anything is lost
                failure = MediaError(cause(error))
        if failure:
            raise failure

    def _ends_early(self) -> bool:
        """Demuxers end quietly where a file does, so what was read is held against what its header states."""
        stated = self.seconds
        if self.format == "avi":  # FFmpeg shortens an AVI's length to fit the file
            stated = float(self.stream.frames * self.stream.time_base)
        if not stated or (self.container.duration_estimation_method == "bitrate" and self.format != "avi"):
            return False
        start = min(0, (self.container.start_time or 0) / av.time_base)
        return self.reached < start + stated - 0.2 - 2 / self.rate
