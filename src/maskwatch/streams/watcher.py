"""From one source's frames to its visits and gate changes."""

from collections.abc import Iterator

import numpy as np

from maskwatch.core.events import Event
from maskwatch.core.results import Result
from maskwatch.core.rules import Rules
from maskwatch.media.frames import Frame
from maskwatch.streams.album import Identifier
from maskwatch.streams.follower import Follower
from maskwatch.streams.gate import Gate
from maskwatch.streams.pacing import Pacer
from maskwatch.streams.tracks import LOST_SECONDS
from maskwatch.vision.checker import Checker


class Watcher:
    """Is handed every frame, and looks at as few as the scene needs."""

    def __init__(self, checker: Checker, rules: Rules, identifier: Identifier | None = None) -> None:
        self.rules, self.zone, self.identifier = rules, rules.zone, identifier
        self.follower, self.pacer = Follower(checker, rules, identifier is not None), Pacer()
        self.gate = Gate(checker.reader, rules.policy, rules.near) if rules.gate else None
        self.most_pixels = checker.enough_pixels
        self.size: tuple[int, int] | None = None
        self.time = self.step = 0.0

    def see(self, frame: Frame) -> Iterator[Event]:
        step = frame.time - self.time
        yield from self.wait(frame.time)
        if step > max(LOST_SECONDS, 3 * self.step):  # as between the clips of a recorder that motion sets off
            yield from self.finish()
        self.time, self.step = frame.time, step
        self._follow_size(frame.size)
        # A gate needs fresh readings of anyone in view.
        busy = bool(self.follower.tracks) if self.gate else not self.follower.is_steady
        if not self.pacer.is_due(frame.time, busy, step):
            return
        thumbnail = frame.thumbnail()
        if not busy and self.pacer.is_still(thumbnail, frame.time):
            self.follower.hold(frame.time)
            return
        picture, zone = frame.picture(self.most_pixels), np.array(self.zone.pixels(*frame.size))
        cut = self.pacer.look(thumbnail, frame.time)
        self.follower.look(picture, frame.size[0] / picture.shape[1], zone, frame.time, cut)
        ended = self.follower.release(frame.time)
        if self.gate:
            yield from self.gate.update(self.follower.tracks, frame.time, frame.size, zone)
        yield from (track.finish(self.rules.grace, self.identifier) for track in ended)

    def wait(self, time: float) -> Iterator[Event]:
        """Lets time pass without a frame."""
        if self.gate:
            yield from self.gate.wait(time)

    def finish(self, time: float | None = None) -> Iterator[Event]:
        """Closes the gate and every open visit: the source has ended or is lost."""
        if self.gate:
            yield from self.gate.shut(self.time if time is None else time)
        self.pacer = Pacer()
        yield from (track.finish(self.rules.grace, self.identifier) for track in self.follower.release(None))

    def view(self, frame: Frame) -> Result:
        """Those in view, as they have settled, where they are expected in this frame."""
        shown = [track for track in self.follower.tracks if track.number and track.is_in_view]
        return Result(*frame.size, [track.face(frame.time) for track in shown])

    def _follow_size(self, size: tuple[int, int]) -> None:
        """A zone and a near size in pixels belong to the first frame's size."""
        if self.size is None:
            self.zone = self.zone.shares(*size)
        elif size != self.size:
            scale = np.divide(size, self.size)
            for track in self.follower.tracks:
                track.motion.rescale(scale)
            if self.gate and self.gate.near:
                self.gate.near *= scale[1]
        self.size = size
