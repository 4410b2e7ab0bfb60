"""The forms in which records leave the command: lines for people, JSON and CSV."""

import csv
import json
import sys
from collections import Counter
from typing import TextIO

from maskwatch.core.results import Record
from maskwatch.core.words import Verdict

COLUMNS = ("type", "source", "width", "height", "x1", "y1", "x2", "y2", "score", "wear", "kind", "verdict", "error")
_PLAIN = {"incorrect": "mask worn incorrectly", "no_mask": "no mask", "unsure": "cannot tell"}


def printable(text: str) -> str:
    """Spells out control characters, so that a file's name cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe(face: Record) -> str:
    """A face's verdict and the reason for it."""
    reason = f"{face['kind']} mask" if face["kind"] else _PLAIN.get(face["wear"], face["wear"])
    return f"{face['verdict']} ({reason})"


def write_json(record: Record) -> None:
    print(json.dumps(record), flush=True)


def write_line(record: Record) -> None:
    """One line a source, such as `a.jpg: 1 fail (no mask), 2 pass (surgical mask)`."""
    if record["type"] == "error":
        print(printable(f"{record['source']}: error: {record['error']}"), file=sys.stderr)
        return
    faces = ", ".join(f"{n} {words}" for words, n in sorted(Counter(map(describe, record["faces"])).items()))
    print(f"{printable(record['source'])}: {faces or 'no face'}", flush=True)


class Totals:
    """Counts records for the closing line."""

    def __init__(self) -> None:
        self.types: Counter[str] = Counter()
        self.verdicts: Counter[str] = Counter()

    def add(self, record: Record) -> None:
        self.types[record["type"]] += 1
        self.verdicts.update(face["verdict"] for face in record.get("faces", ()))

    def __str__(self) -> str:
        line = f"{counted(self.types['photo'], 'photo')}, {counted(self.verdicts.total(), 'face')}"
        if self.verdicts:
            line += ": " + ", ".join(f"{self.verdicts[verdict]:,} {verdict}" for verdict in Verdict)
        return line + (f"; {counted(self.types['error'], 'error')}" if self.types["error"] else "")


def _as_text(value: object) -> object:
    """Spreadsheets run a cell that starts like a formula. An apostrophe keeps it text."""
    if isinstance(value, str) and (value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return value


class Table:
    """A CSV with a row for each face, and one for each photo without a face and each error."""

    def __init__(self, file: TextIO) -> None:
        # Quotes also hold a cell together in spreadsheets that split on semicolons.
        self.writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore", quoting=csv.QUOTE_NONNUMERIC)
        self.writer.writeheader()

    def add(self, record: Record) -> None:
        for face in record.get("faces") or [{}]:
            row = record | face | dict(zip(("x1", "y1", "x2", "y2"), face.get("box", ()), strict=False))
            self.writer.writerow({key: _as_text(value) for key, value in row.items()})
