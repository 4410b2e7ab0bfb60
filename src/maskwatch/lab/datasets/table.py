"""CSV tables with a row for each face."""

import csv
import io
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from maskwatch.core.words import Kind, Wear
from maskwatch.lab.datasets.album import on_disk
from maskwatch.lab.datasets.labels import Photo
from maskwatch.lab.datasets.reading import Corners, Entry, Pixel, Reading, read_text

NEEDED = ("file", "wear", "x1", "y1", "x2", "y2")
NOTES = ("kind", "synthetic", "group", "person", "source")
LANDMARKS = tuple(
    f"{name}_{axis}" for name in ("right_eye", "left_eye", "nose", "mouth_right", "mouth_left") for axis in "xy"
)


def _word(text: str) -> str:
    """`Right eye x` is `right_eye_x`."""
    return re.sub(r"[\s-]+", "_", text.strip().lower())


class _Row(Corners):
    file: str
    wear: str
    kind: Annotated[Kind | None, BeforeValidator(_word)] = None
    landmarks: Annotated[list[Pixel], Field(min_length=10)] | None
    synthetic: Annotated[bool, BeforeValidator(lambda text: re.sub("[.,]0+$", "", text))] = False
    group: str = ""
    person: str = ""
    source: str = ""


def read_table(path: Path, folder: Path, reading: Reading) -> list[Entry]:
    """The photos, which lie in `folder`, in the order of their first rows."""
    text = read_text(path)
    for delimiter in ",;\t":  # the header is the first row that names the columns, whatever stands above it
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        if header := next((names for row in rows if set(NEEDED) <= set(names := [_word(cell) for cell in row])), None):
            break
    else:
        raise ValueError(f"no row names the columns {', '.join(NEEDED)}")
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise ValueError(f"two columns are named {twice[0]}")
    labels = defaultdict(list)
    for cells in rows:
        if not (given := {name: cell.strip() for name, cell in zip(header, cells, strict=False) if cell.strip()}):
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            reading.faults.append(f"{path}: line {rows.line_num} has more cells than the header")
            continue
        if any(line.count(delimiter) >= len(NEEDED) - 1 for cell in cells for line in cell.splitlines()[1:]):
            raise ValueError(f"a stray quotation mark in the row of {cells[0][:60]!r} joins it to the rows below")
        with reading.at(f"{path}: line {rows.line_num}"):
            row = _Row.model_validate(
                given | {"landmarks": [given[name] for name in LANDMARKS if name in given] or None}
            )
            more: dict[str, Any] = {name: value for name in NOTES if (value := getattr(row, name))}
            landmarks = np.reshape(row.landmarks, (5, 2)) if row.landmarks else None
            for label in reading.label(row.wear, path, row.xyxy, landmarks=landmarks, **more):
                if label.kind and label.wear is Wear.NO_MASK:
                    raise ValueError("a bare face has no kind of mask: mend its wear, or empty its kind")
                labels[on_disk(folder, row.file)].append(label)
    return [Entry(path, Photo(photo, faces, portrait=True)) for photo, faces in labels.items()]
