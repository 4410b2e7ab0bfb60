"""Live sources: always the newest frame, with reconnection."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from maskwatch.core.errors import MediaError
from maskwatch.core.secrets import redact
from maskwatch.media.frames import Frame
from maskwatch.media.video import READ_SECONDS, SILENT, Video

TICK = 0.1
MOST_LAG = 0.4
"""An older frame no longer shows the present."""
FIRST_WAIT, LONGEST_WAIT = 0.5, 4.0
REPLAY_SECONDS = 60
CLOCK_SLACK = 0.02
"""How much slower than ours a camera's clock may run."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gap:
    """A moment without a new frame. It has a `reason` if the connection has just been lost."""

    time: float
    reason: str | None = None


class Camera:
    """Decodes on a thread of its own, so that a slow reader skips frames rather than falls behind.

    Iterating gives frames, timed by their arrival, and a `Gap` whenever none has come for a tick. It never ends.
    """

    def __init__(self, source: str, video: Video) -> None:
        self.source, self.start = source, time.monotonic()
        self.delay = 0.0
        """How much later than usual the newest frame arrived."""
        self.played = -math.inf
        self.newest: deque[Frame] = deque(maxlen=1)
        self.losses: deque[Gap] = deque(maxlen=1)
        self.news, self.closed = threading.Event(), threading.Event()
        self.thread = threading.Thread(target=self._keep_reading, args=(video,), daemon=True)
        self.thread.start()

    def now(self) -> float:
        return time.monotonic() - self.start

    def close(self) -> None:
        self.closed.set()
        self.thread.join(1)  # a thread that waits on the network ends by itself at its timeout

    def renew(self, frame: Frame) -> Frame:
        """The frame that has come since this one, if any has."""
        try:
            return self.newest.pop()
        except IndexError:
            return frame

    def __iter__(self) -> Iterator[Frame | Gap]:
        seen = False
        while True:
            self.news.wait(TICK)
            self.news.clear()
            if self.losses:
                loss = self.losses.pop()
                if not seen:
                    raise MediaError(loss.reason)
                yield loss
            frame = self.newest.pop() if self.newest else None
            if frame and self.now() - frame.time <= MOST_LAG:
                seen = True
                yield frame
            else:
                yield Gap(self.now())

    def _keep_reading(self, video: Video | None) -> None:
        wait = FIRST_WAIT
        while not self.closed.is_set():
            began = self.now()
            try:
                with closing(video or Video(self.source)) as video:
                    if video.live:  # a stream that has ended may stay behind as a recording
                        self._read(video)
                reason = "the stream ended"
            except MediaError as error:
                reason = str(error)
            except Exception as error:  # a dead thread would leave the camera looking merely quiet
                reason = f"unexpected {type(error).__name__} in decoding"
            log.debug("%s: %s", redact(self.source), reason)
            self.newest.clear()
            self.losses.append(Gap(self.now(), reason))
            self.news.set()
            wait = FIRST_WAIT if video and self.now() - began > LONGEST_WAIT else min(2 * wait, LONGEST_WAIT)
            video = None
            self.closed.wait(wait)

    def _is_replayed(self, stamp: float) -> bool:
        """On reconnecting, a playlist that no longer grows gives its last segments again."""
        if self.played - REPLAY_SECONDS < stamp <= self.played:
            return True
        self.played = stamp
        return False

    def _read(self, video: Video) -> None:
        least_delay, opened = math.inf, self.now()
        arrived, used = math.inf, opened
        for frame in video:
            if video.format == "hls" and self._is_replayed(frame.raw.time or 0):
                arrived = min(arrived, self.now())
                continue
            if video.format == "hls" and least_delay < math.inf:  # arrives seconds at a time
                self.closed.wait(min(1, frame.time + least_delay - self.now()))
            now = self.now()
            if self.closed.is_set() or now - arrived >= READ_SECONDS:  # a timeout flushes the decoder
                break
            lag = now - frame.time - least_delay
            least_delay, arrived = least_delay + CLOCK_SLACK * max(0, now - arrived), now
            least_delay = min(least_delay, now - frame.time)
            backlog = lag < -0.005 and now - opened < 1  # what came in while the stream was being probed
            late = lag > MOST_LAG and video.format == "rtsp"  # only RTSP's timestamps are sure to follow a clock
            if not (backlog or late):
                self.delay = max(0, lag) if video.format == "rtsp" else 0
                self.newest.append(replace(frame, time=now))
                self.news.set()
                used = now
            elif now - used > READ_SECONDS:
                raise MediaError("frames arrive late: the network or this machine cannot keep up")
        if self.now() - arrived >= READ_SECONDS:
            raise MediaError(SILENT)
