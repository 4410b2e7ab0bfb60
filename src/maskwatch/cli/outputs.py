"""The forms in which records leave the command: lines for people, JSON, CSV and a page."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from maskwatch.core.phrases import clock, counted, wearing
from maskwatch.core.results import Record
from maskwatch.core.rules import Rules
from maskwatch.core.spreadsheet import start_table
from maskwatch.core.words import Verdict

CORNERS = ("x1", "y1", "x2", "y2")
COLUMNS = (
    *("type", "source", "wear", "kind", "verdict", "score", *CORNERS, "width", "height"),
    *("track", "start", "end", "breach_seconds", "time", "open", "online", "clock", "reason", "error"),
    "person",
)

Sink = Callable[[Record], None]


def printable(text: str) -> str:
    """Spells out control characters, so that a file's name cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def describe(face: Record) -> str:
    """A face's or visit's verdict, and what it wears."""
    return f"{face['verdict']} ({', '.join(filter(None, [face['person'], wearing(face)]))})"


def write_json(record: Record) -> None:
    print(json.dumps(record), flush=True)


def _sentence(record: Record) -> str:
    match record["type"]:
        case "photo":
            faces = sorted(Counter(map(describe, record["faces"])).items())
            return ", ".join(f"{count} {words}" for words, count in faces) or "no face"
        case "visit":
            breach = f", {record['breach_seconds']:.1f} s in breach" if record["breach_seconds"] else ""
            times = f"{clock(record['start'])} to {clock(record['end'])}"
            return f"visit {record['track']}, {times}: {describe(record)}{breach}"
        case "enrolled":
            also = f"; this face also matches {', '.join(record['resembles'])}" if record["resembles"] else ""
            return f"{'enrolled' if record['new'] else 'already enrolled'} as {record['person']}{also}"
        case "gate":
            return f"gate {'opens' if record['open'] else 'closes'} at {clock(record['time'])}"
        case "camera":
            return (
                "connected"
                if record["online"]
                else f"lost at {clock(record['time'])} ({record['reason']}); reconnecting"
            )
    return f"error: {record['error']}"


def write_line(record: Record) -> None:
    """One line a record, such as `a.jpg: 1 fail (no mask), 2 pass (surgical mask)`."""
    file = sys.stderr if record["type"] == "error" else sys.stdout
    print(printable(f"{record['source']}: {_sentence(record)}"), file=file, flush=True)


class Totals:
    """Counts records for the closing line."""

    def __init__(self) -> None:
        self.types: Counter[str] = Counter()
        self.faces: Counter[str] = Counter()
        self.visits: Counter[str] = Counter()

    def add(self, record: Record) -> None:
        self.types[record["type"]] += 1
        self.faces.update(face["verdict"] for face in record.get("faces", ()))
        if record["type"] == "visit":
            self.visits[record["verdict"]] += 1

    def __str__(self) -> str:
        def told(verdicts: Counter[str], noun: str) -> str:
            each = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in Verdict)
            return counted(verdicts.total(), noun) + (f": {each}" if verdicts else "")

        parts = [f"{counted(self.types['photo'], 'photo')}, {told(self.faces, 'face')}"] if self.types["photo"] else []
        parts += [told(self.visits, "visit")] if self.visits else []
        parts += [counted(self.types["error"], "error")] if self.types["error"] else []
        return "; ".join(parts) or "No photo and no visit"


@contextmanager
def table(path: Path) -> Iterator[Sink]:
    """A CSV with a row for each face, and one for each other record and each photo without a face."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", buffering=1, encoding="utf-8", errors="backslashreplace", newline="") as file:
        write = start_table(file, COLUMNS)

        def add(record: Record) -> None:
            for face in record.get("faces") or [{}]:
                write(record | face | dict(zip(CORNERS, face.get("box", ()), strict=False)))

        yield add


@contextmanager
def report(path: Path, rules: Rules) -> Iterator[Sink]:
    """An HTML page, written at the end."""
    from maskwatch.streams.report import Report

    path.parent.mkdir(parents=True, exist_ok=True)
    path.open("a").close()  # fails now rather than after hours
    page = Report(rules)
    try:
        yield page.add
    finally:
        path.write_text(page.render(), encoding="utf-8", errors="backslashreplace")
