"""The gate: open only while everyone near it is seen, now, to pass."""

from collections.abc import Iterator

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats
from maskwatch.core.errors import ModelError
from maskwatch.core.events import GateChange
from maskwatch.core.policy import Policy
from maskwatch.core.words import Verdict, Wear
from maskwatch.streams.tracks import Track
from maskwatch.vision.reader import HeadsReader
from maskwatch.vision.stages import Reader

NEAR_SHARE, LEAST_NEAR = 0.1, 24
"""By default a face is near from a tenth of the picture's shorter side, and never under this many pixels."""
NEARLY = 0.8
"""A face of this share of the near size cannot open the gate, but does keep it shut."""
DWELL_SECONDS, DWELL_READINGS = 0.7, 3
STALL = 0.45
"""How old the last look may be while the gate is open."""


def check_model(reader: Reader) -> None:
    # A paper's classifier may have met a few hands, yet passes many of them, and badly worn masks too.
    if not isinstance(reader, HeadsReader) or Wear.COVERED not in reader.taught:
        raise ModelError("this model cannot tell a hand or other covering from a mask, so it must not work a gate")


class Gate:
    """Judges by each face's unbroken run of latest readings. No grace time applies, and one bad reading ends a run."""

    def __init__(self, reader: Reader, policy: Policy, near: float | None) -> None:
        check_model(reader)
        self.reader, self.policy, self.near = reader, policy, near
        self.is_open, self.looked = False, 0.0
        self.runs: dict[Track, tuple[float, int]] = {}
        """When each run began, and how many readings it has."""
        self.cleared: set[Track] = set()
        self.close: list[Track] = []
        """Those who can keep it shut."""
        self.someone = False
        """Whether anyone stands where they can open it."""

    def update(self, tracks: list[Track], time: float, size: tuple[int, int], zone: Floats) -> Iterator[GateChange]:
        """Takes in a look at a frame of this size."""
        self.looked = time
        self.runs = {track: self.runs[track] for track in tracks if track in self.runs}
        # Someone who passed and has walked out of view holds nobody up. Anyone else out of view may still be there.
        self.cleared = {track for track in tracks if (track in self.cleared if track.misses else self._passes(track))}
        least = self.near or max(LEAST_NEAR, NEAR_SHARE * min(size))
        self.close = [track for track in tracks if track.motion.height >= NEARLY * least]
        self.someone = any(
            track.number
            and not track.misses
            and track.motion.height >= least
            and boxes.centred_in(track.motion.xyxy, zone)
            for track in self.close
        )
        yield from self._set(self.someone and self.cleared.issuperset(self.close), time)

    def _passes(self, track: Track) -> bool:
        latest = track.evidence.last
        since, count = self.runs.pop(track, (latest.time, 0))
        if self.policy.judge(*self.reader.name(latest.wear, latest.kind)) is not Verdict.PASS:
            return False
        since, count = self.runs[track] = (latest.time, 1) if since < track.unbroken_since else (since, count + 1)
        settled = self.policy.judge(*track.evidence.settled) is Verdict.PASS
        return settled and count >= DWELL_READINGS and latest.time - since >= DWELL_SECONDS

    def wait(self, time: float) -> Iterator[GateChange]:
        """Lets time pass without a look."""
        if time - self.looked > STALL:
            yield from self.shut(self.looked + STALL)

    def shut(self, time: float) -> Iterator[GateChange]:
        """Closes, and forgets all that was read."""
        self.runs, self.cleared, self.close, self.someone = {}, set(), [], False
        yield from self._set(False, time)

    def _set(self, is_open: bool, time: float) -> Iterator[GateChange]:
        if is_open != self.is_open:
            self.is_open = is_open
            yield GateChange(round(time, 3), is_open)
