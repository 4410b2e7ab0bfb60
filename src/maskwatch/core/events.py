"""What watching a video gives. Times are seconds from its first frame, or from when a camera was opened."""

from dataclasses import asdict, dataclass
from typing import ClassVar

from maskwatch.core.results import Record
from maskwatch.core.secrets import redact
from maskwatch.core.words import Kind, Verdict, Wear


@dataclass(frozen=True)
class Event:
    """Something that happened in a video."""

    type: ClassVar[str]

    def to_record(self, source: str) -> Record:
        return {"type": self.type, "source": redact(source), **asdict(self)}


@dataclass(frozen=True)
class Visit(Event):
    """One person's stay in view, given when it ends."""

    type = "visit"
    track: int
    start: float
    end: float
    wear: Wear
    """The last one that settled."""
    kind: Kind | None
    verdict: Verdict
    breach_seconds: float
    person: str | None = None


@dataclass(frozen=True)
class GateChange(Event):
    """The gate opens or closes. It starts closed."""

    type = "gate"
    time: float
    open: bool


@dataclass(frozen=True)
class CameraChange(Event):
    """A live source connects or is lost."""

    type = "camera"
    time: float
    online: bool
    clock: str
    """The same moment by the machine's clock, in ISO 8601."""
    reason: str | None = None
