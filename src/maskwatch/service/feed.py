"""One camera, watched for as long as the service runs."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import asdict, dataclass, replace

from maskwatch.core.errors import MediaError
from maskwatch.core.events import CameraChange, GateChange, Visit
from maskwatch.core.results import Record, Result
from maskwatch.core.rules import Rules, Zone
from maskwatch.core.words import Verdict
from maskwatch.media.addresses import is_live
from maskwatch.media.camera import Camera, Gap
from maskwatch.media.frames import Frame
from maskwatch.media.playback import Playback
from maskwatch.media.video import Video
from maskwatch.service import config
from maskwatch.service.problems import Problems
from maskwatch.service.snapshots import Snapshots
from maskwatch.service.turns import Turns
from maskwatch.service.worker import Worker
from maskwatch.streams.advice import Advice, advise
from maskwatch.streams.gate import STALL
from maskwatch.streams.watcher import Watcher
from maskwatch.streams.watching import follow

RECENT_SECONDS = 15
GATE_HEAD_START = 0.3
STALE = 2.0
"""Seconds after which the last frame no longer says who is in view."""


@dataclass(frozen=True)
class Sight:
    """The last frame, and what was known on seeing it. Other threads read it, so it never changes."""

    frame: Frame
    view: Result
    zone: Zone
    taken: float
    """By `time.monotonic`."""
    open_until: float
    advice: Advice | None


class Feed(Worker):
    """Reopens a lost camera, and plays a recording in a loop. `tell` and `on_gate` must return at once."""

    def __init__(
        self,
        camera: config.Camera,
        new_watcher: Callable[[], Watcher],
        turns: Turns,
        problems: Problems,
        tell: Callable[[Record, bytes | None], None],
        on_gate: Callable[[], None],
    ) -> None:
        super().__init__(f"Camera {camera.name!r}", problems)
        self.camera, self.name, self.id = camera, camera.name, camera.id
        self.new_watcher, self.turns, self.tell, self.on_gate = new_watcher, turns, tell, on_gate
        self.rules: Rules = new_watcher().rules
        self.live = False
        """Known only once it has opened: an address may serve a recording."""
        self.recording = not is_live(camera.source)
        self.online: bool | None = None
        self.reason: str | None = None
        self.sight: Sight | None = None
        self.frames = 0
        self._recent: deque[tuple[float, float]] = deque(maxlen=60 * RECENT_SECONDS)
        """When each frame was done with, and how old the one before was by then."""
        self._numbers = itertools.count(1)

    @property
    def gate_open(self) -> bool:
        """It closes by the clock too, so a camera's thread that hangs cannot hold it open."""
        sight = self.sight
        return bool(sight and time.monotonic() < sight.open_until and not self.stopping.is_set())

    def fresh_sight(self) -> Sight | None:
        sight = self.sight
        return sight if sight and time.monotonic() - sight.taken < STALE else None

    def status(self) -> Record:
        sight, now = self.fresh_sight(), time.monotonic()
        faces = sight.view.faces if sight else []
        recent = [(moment, age) for moment, age in self._recent.copy() if now - moment < RECENT_SECONDS]
        behind = now - last.taken if (last := self.sight) else None
        return {
            "id": self.id,
            "name": self.name,
            "online": bool(self.online),
            "reason": self.reason,
            "recording": self.recording,
            "policy": self.rules.policy,
            "people": len(faces),
            "failing": sum(face.verdict is Verdict.FAIL for face in faces),
            "gate_open": self.gate_open if self.rules.gate else None,
            "frames_per_second": round((len(recent) - 1) / (recent[-1][0] - recent[0][0]), 1) if len(recent) > 2 else 0,
            "behind_seconds": behind and round(behind, 2),
            "most_behind_seconds": behind and round(max([behind, *(age for _, age in recent)]), 2),
        }

    def step(self) -> float:
        watcher, video = self.new_watcher(), Video(self.camera.source)
        watcher.follower.numbers = self._numbers
        self.live, self.recording = video.live, not video.live
        if video.live and video.format == "hls" and self.rules.gate:
            video.close()
            raise MediaError("HLS is seconds late, so it cannot work a gate: use the camera's RTSP stream")
        snapshots = Snapshots() if self.camera.snapshots else None
        source = Camera(self.camera.source, video) if video.live else Playback(video)
        with closing(source), closing(self._in_turn(source)) as frames:

            def on_frame(frame: Frame) -> None:
                sight = self._note(watcher, frame, source)
                if snapshots:
                    snapshots.see(frame, sight.view)

            for event in follow(watcher, frames, video.live, self.stopping, on_frame):
                if isinstance(event, Visit):
                    origin = time.time() - source.now()
                    times = {"start": round(origin + event.start, 3), "end": round(origin + event.end, 3)}
                    record = {"type": "visit", "camera": self.name, **asdict(event), **times}
                    self.tell(record | {"recording": self.recording}, snapshots.take(event) if snapshots else None)
                elif isinstance(event, GateChange) and not event.open:
                    self._close_gate()
                elif isinstance(event, CameraChange) and event.reason:
                    self.failed(event.reason)
            return max(0, 0.5 - source.now())  # a recording of one frame must not spin

    def _in_turn(self, source: Camera | Playback) -> Generator[Frame | Gap, None, None]:
        """Each frame is looked at within a turn, and is the newest when that comes."""
        for frame in source:
            if isinstance(frame, Gap):
                yield frame
            else:
                with self.turns.take(GATE_HEAD_START if self.rules.gate else 0):
                    yield source.renew(frame)

    def _note(self, watcher: Watcher, frame: Frame, source: Camera | Playback) -> Sight:
        now, before, gate = time.monotonic(), self.sight, watcher.gate
        open_until = source.start + gate.looked + STALL if gate and gate.is_open else 0
        advice = advise(gate, watcher.follower.tracks) if gate else None
        taken = source.start + frame.time - source.delay
        sight = self.sight = Sight(frame, watcher.view(frame), watcher.zone, taken, open_until, advice)
        self.frames += 1
        self._recent.append((now, now - (before or sight).taken))
        if open_until and not (before and before.open_until > now):
            self.on_gate()
        if not self.online:
            self._change(None)
            self.recovered()
        return sight

    def _close_gate(self) -> None:
        if sight := self.sight:
            self.sight = replace(sight, open_until=0)
        self.on_gate()

    def failed(self, fault: str) -> None:
        super().failed(fault)
        self.sight, self.reason = None, fault
        if self.online is not False:
            self._change(fault)

    def _change(self, reason: str | None) -> None:
        """An outage is dated from the last frame, not from when waiting for the next ran out."""
        silent = time.monotonic() - self._recent[-1][0] if reason and self._recent else 0
        self.online, self.reason = reason is None, reason
        moment = round(time.time() - silent, 3)
        self.tell(
            {"type": "camera", "camera": self.name, "time": moment, "online": self.online, "reason": reason}, None
        )
