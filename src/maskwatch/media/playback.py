"""A recording played as if it were a camera."""

import time
from collections.abc import Iterator

from maskwatch.media.camera import TICK, Gap
from maskwatch.media.frames import Frame
from maskwatch.media.video import Video

MOST_LAG = 0.25


class Playback:
    """Gives each frame at its time, and a `Gap` for each tick without one. On a slow machine it plays slower."""

    delay = 0.0

    def __init__(self, video: Video) -> None:
        self.video, self.start = video, time.monotonic()

    def now(self) -> float:
        return time.monotonic() - self.start

    def close(self) -> None:
        self.video.close()

    def renew(self, frame: Frame) -> Frame:
        return frame

    def __iter__(self) -> Iterator[Frame | Gap]:
        for frame in self.video:
            while (early := frame.time - self.now()) > TICK:
                time.sleep(TICK)
                yield Gap(min(self.now(), frame.time))
            time.sleep(max(0, early))
            self.start += max(0, -early - MOST_LAG)
            yield frame
