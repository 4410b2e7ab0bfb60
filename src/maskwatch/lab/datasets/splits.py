"""Which photos are for training, validation and testing."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from maskwatch.core.words import Split

_NAMES = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validation"), Split.VAL),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}
HELD_OUT = 5
"""Where there is no validation split, one training photo in so many makes it."""


def split_named(names: Iterable[str]) -> Split | None:
    """The split of the last of `names` to hold one, as `TestSet`, `obj_train_data` and `instances_val2017` do."""
    for name in reversed(list(names)):
        words = (re.sub("(data|set|images)+$", "", word.lower()) for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name))
        if len(splits := {_NAMES[word] for word in words if word in _NAMES}) == 1:
            return splits.pop()
    return None


def listed_split(path: Path) -> Split | None:
    """The split whose photos a file lists, if it is named as `train.txt` is."""
    return _NAMES.get(path.stem.casefold().removeprefix("autosplit_")) if path.suffix.lower() == ".txt" else None


def strictest(splits: Iterable[Split | None]) -> Split:
    """A photo that anything holds out is held out."""
    return max((split or Split.TRAIN for split in splits), key=list(Split).index)


def _origin(path: Path) -> bytes:
    """The same for copies of a file, and for Roboflow's augmented versions of one photo."""
    original, mark, _ = path.name.partition(".rf.")
    return hashlib.sha256(original.encode() if mark else path.read_bytes()).digest()


def hold_out(photos: Iterable[Path]) -> set[Path]:
    """A share of the photos, chosen by their content: the same on every run, whatever their format and order."""
    origins = {path: _origin(path) for path in photos}
    ordered = sorted(set(origins.values()))
    chosen = set(ordered[: max(1, len(ordered) // HELD_OUT)])
    return {path for path, origin in origins.items() if origin in chosen}
