"""Finding the photo that a label file means. Tools write paths of the machine they ran on, or none."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from maskwatch.lab.datasets.splits import split_named
from maskwatch.media.photos import SUFFIXES


def files_under(folder: Path) -> list[Path]:
    """Every file below a folder that is not hidden, in order. A link back to a folder on the way is not followed."""
    files: list[Path] = []
    for inside, folders, names in os.walk(folder, followlinks=True):
        here = Path(inside)
        way = [each.resolve() for each in (here, *here.parents[: len(here.parts) - len(folder.parts)])]
        folders[:] = [
            name
            for name in folders
            if name[0] != "." and not any(each.is_relative_to((here / name).resolve()) for each in way)
        ]
        files += [here / name for name in names if name[0] != "." and os.path.isfile(here / name)]
    return sorted(files)


def on_disk(folder: Path, name: str) -> Path:
    """The file that a label file names. macOS spells an accent as a character of its own, and others do not."""
    name = name.replace("\\", "/")
    spellings = [] if name.isascii() else [name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)]
    return folder / next((each for each in spellings if os.path.exists(folder / each)), name)


def _folded(stem: str) -> str:
    return unicodedata.normalize("NFC", stem).casefold()


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


class Album:
    """The photos of the data set in the folder `root`, by their names less the ending."""

    def __init__(self, root: Path, files: Iterable[Path]) -> None:
        self.root, self.photos = root, list(filter(is_photo, files))
        self.by_stem = defaultdict(list)
        for path in self.photos:
            self.by_stem[_folded(path.stem)].append(path)

    def folders(self, path: Path) -> tuple[str, ...]:
        """The folders between the root and a file."""
        return path.parent.relative_to(self.root).parts if path.is_relative_to(self.root) else ()

    def has(self, stem: str) -> bool:
        return _folded(stem) in self.by_stem

    def find(self, name: str, near: Iterable[str]) -> Path:
        """The photo called `name`, with any ending, whose folders are most like the name's own and those `near`."""
        stated = PureWindowsPath(name.strip())  # takes both kinds of slash
        stem = stated.stem if stated.suffix.lower() in SUFFIXES else stated.name
        hints = (*near, *stated.parent.parts)
        split = split_named(hints)

        def likeness(path: Path) -> tuple[int, ...]:
            own = self.folders(path)
            shared = len(set(own) & set(hints))
            alike = split_named(own) == split, path.name == stated.name, path.stem == stem
            return shared, *alike, "images" in "".join(own).casefold(), shared - len(own)

        fitting = [
            path
            for path in self.by_stem.get(_folded(stem), [])
            # Numbered photos share their names with those of other splits.
            if not split or split_named(self.folders(path)) in (None, split)
        ]
        best = sorted(fitting, key=likeness)[-2:]
        if not best:
            raise ValueError(f"{stated.name}: no such file among the photos")
        if len(best) > 1 and likeness(best[0]) == likeness(best[1]):
            raise ValueError(f"it may mean {best[0]} or {best[1]}; rename one")
        return best[-1]
