"""CSV that spreadsheets open as it was meant."""

import csv
from collections.abc import Callable, Sequence
from typing import TextIO

from maskwatch.core.results import Record


def _as_text(value: object) -> object:
    """Spreadsheets run a cell that starts like a formula. An apostrophe keeps it text."""
    if isinstance(value, str) and (value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return value


def start_table(file: TextIO, columns: Sequence[str]) -> Callable[[Record], None]:
    """Writes the header, and gives the function that writes a row."""
    # Excel needs the byte-order mark to read accents, and where it splits on semicolons, quotes keep a cell whole.
    file.write("\ufeff")
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    return lambda row: writer.writerow([_as_text(row.get(column)) for column in columns])
