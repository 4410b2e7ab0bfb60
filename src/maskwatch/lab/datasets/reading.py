"""What the formats' readers share: class names, and the faults found so far."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any
from xml.etree.ElementTree import ParseError

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, ValidationError, model_validator
from yaml import YAMLError

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import DataError
from maskwatch.core.phrases import counted
from maskwatch.core.words import Wear
from maskwatch.lab.datasets import names
from maskwatch.lab.datasets.labels import Label, Photo

MOST_SHOWN = 40

Coordinate = Annotated[FiniteFloat, Field(gt=-(10**6), lt=10**6)]
Pixel = Annotated[Coordinate, BeforeValidator(lambda text: re.sub(r",(?!\d{3}$)", ".", text))]
"""Takes a decimal comma, but not 1,040, which may be a thousand."""


class Corners(BaseModel):
    """A box, as text."""

    x1: Pixel
    y1: Pixel
    x2: Pixel
    y2: Pixel

    @model_validator(mode="after")
    def _has_area(self) -> "Corners":
        if self.x2 <= self.x1 or self.y2 <= self.y1:
            raise ValueError("a box's second corner must have a larger x and y than its first")
        return self

    @property
    def xyxy(self) -> Floats:
        return np.array([self.x1, self.y1, self.x2, self.y2])


@dataclass(frozen=True)
class Entry:
    """A photo as the label file `source` gives it, before its pixels are seen."""

    source: Path
    photo: Photo
    size: tuple[float, float] | None = None
    """The width and height that the file states."""
    place: Callable[[Photo, Pixels], list[Label]] | None = None
    """Gives the labels in pixels, for a format that does not."""


def read_text(path: Path) -> str:
    return path.read_text("utf-8-sig")


def _explain(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        shown = first["loc"] and isinstance(first["input"], str | int | float)
        value = f" (found {first['input']!r})" if shown else ""
        return f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}{value}".lstrip(": ")
    if isinstance(error, UnicodeDecodeError):
        return "not UTF-8 text: save it as UTF-8"
    if isinstance(error, RecursionError):
        return "nested too deeply"
    return f"cannot be read: {error.strerror}" if isinstance(error, OSError) else " ".join(str(error).split())


class Reading:
    """One pass over label files. It gathers every fault, so that one run names them all."""

    def __init__(self, classes: Iterable[str] = ()) -> None:
        self.mapping = names.parse_mapping(classes)
        self.words = names.KNOWN | self.mapping
        self.seen: dict[str, tuple[str, Path]] = {}
        """Each class name's key, with a spelling of it and a file that uses it."""
        self.faults: list[str] = []

    @contextmanager
    def at(self, place: Path | str) -> Iterator[None]:
        """Notes a fault that arises inside as one of `place`, and goes on."""
        try:
            yield
        except (OSError, ValueError, RecursionError, csv.Error, ParseError, YAMLError) as error:
            self.faults.append(f"{place}: {_explain(error)}")

    def label(self, name: str, source: Path, xyxy: Floats, /, **more: Any) -> list[Label]:
        """The label for a box of the class `name`; none if that class is skipped or unknown."""
        self.seen.setdefault(names.key(name), (name.strip(), source))
        if not (meaning := names.MEANINGS.get(self.words.get(names.key(name), ""))):
            return []
        return [replace(Label(xyxy, *meaning), **more)]

    def doubt_face(self) -> None:
        """Many two-class sets call a bare face `face`, which here means that its wear is not labelled."""
        wears = {names.MEANINGS.get(self.words.get(key, ""), (None,))[0] for key in self.seen}
        if names.FACE in self.seen.keys() - self.mapping.keys() and Wear.MASK in wears and Wear.NO_MASK not in wears:
            raise DataError(
                f"{self.seen[names.FACE][1]}: the category 'face' may mean a bare face, as no other does. Add "
                "--class face=no_mask if so, or --class face=face if its wear is not labelled"
            )

    def report(self) -> str:
        """The faults, one a line."""
        more = [f"and {len(self.faults) - MOST_SHOWN:,} more"] * (len(self.faults) > MOST_SHOWN)
        return "\n  ".join([f"{counted(len(self.faults), 'fault')} in the labels", *self.faults[:MOST_SHOWN], *more])

    def finish(self, skip_bad: bool = False) -> None:
        """Raises `DataError` for unknown classes and, unless they are to be skipped, for faults."""
        unknown = [found for key, found in self.seen.items() if key not in self.words]
        lines = [f"{source}: unknown category {name!r}" for name, source in unknown[:MOST_SHOWN]]
        if unknown:
            lines.append(
                f'Say what each means, as in --class "{unknown[0][0]}=mask". The words are '
                f"{', '.join(names.MEANINGS)} (wear not labelled), and {names.SKIP} for what is no face."
            )
        if self.faults and not skip_bad:
            lines.append(self.report())
        if lines:
            raise DataError("\n".join(lines))
