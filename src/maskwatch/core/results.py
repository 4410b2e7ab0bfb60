"""What checking a picture gives, and the JSON records that stand for it."""

from dataclasses import dataclass
from typing import Any

from maskwatch.core.words import Kind, Verdict, Wear

Record = dict[str, Any]
"""One line of `--json` output."""


@dataclass(frozen=True, slots=True)
class Face:
    """One face. Positions are pixels of the upright picture."""

    box: tuple[int, int, int, int]
    """x1, y1, x2, y2."""
    score: float
    """How sure it is that this is a face, from 0 to 1."""
    wear: Wear
    kind: Kind | None
    """The look of the mask, however it is worn; or None where there is none or it cannot be told."""
    verdict: Verdict
    landmarks: tuple[tuple[float, float], ...] = ()
    """x, y of the person's right eye, left eye, nose, and right and left mouth corners, hidden or not."""
    person: str | None = None
    track: int | None = None
    """In a video, the number of the visit that it belongs to."""

    def to_record(self) -> Record:
        return {
            "box": list(self.box),
            "score": self.score,
            "wear": self.wear,
            "kind": self.kind,
            "verdict": self.verdict,
            "person": self.person,
        }


@dataclass(frozen=True, slots=True)
class Result:
    """A picture's faces, surest first. No face is a normal result."""

    width: int
    height: int
    faces: list[Face]

    def to_record(self, source: str) -> Record:
        faces = [face.to_record() for face in self.faces]
        return {"type": "photo", "source": source, "width": self.width, "height": self.height, "faces": faces}


def error_record(source: str, error: object) -> Record:
    """The record of a source that cannot be read."""
    return {"type": "error", "source": source, "error": str(error)}
