"""A folder for each class. These labels have no boxes, so the bundled engine finds the faces."""

import os
from dataclasses import replace
from functools import partial

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Pixels
from maskwatch.core.words import Wear
from maskwatch.lab.datasets import names
from maskwatch.lab.datasets.album import Album
from maskwatch.lab.datasets.labels import Label, Photo
from maskwatch.lab.datasets.reading import Entry, Reading
from maskwatch.lab.datasets.splits import split_named
from maskwatch.media.progress import stderr
from maskwatch.vision.checker import Checker


def _on_largest_face(checker: Checker, photo: Photo, pixels: Pixels) -> list[Label]:
    """The class is that of the largest face, or if none is found, of the whole picture. Other faces are ignored."""
    found = [np.array(face.box, float) for face in checker.check(pixels).faces]
    largest, *others = sorted(found, key=lambda box: -boxes.areas(box)) or [np.array([0.0, 0, *pixels.shape[1::-1]])]
    return [replace(photo.labels[0], xyxy=largest), *(Label(box, ignored=True) for box in others)]


def read_folders(album: Album, reading: Reading) -> list[Entry]:
    """The first folder in which the photos' paths part names the class. One within it may refine that."""
    paths = {path: [name for name in album.folders(path) if not split_named([name])] for path in album.photos}
    paths = {path: folders for path, folders in paths.items() if folders}
    shared = len(os.path.commonprefix([folders[:-1] for folders in paths.values()]))  # noqa: RUF071 (lists)
    if not any(names.key(folders[shared]) in reading.words for folders in paths.values()) and (
        len({folders[shared] for folders in paths.values()}) < 2
    ):
        return []  # photos in a folder, with no labels
    entries, place = [], partial(_on_largest_face, Checker(precision="float"))
    unknown = set[tuple[str, str]]()
    for path, folders in paths.items():
        name, *inner = folders[shared:]
        labels = reading.label(name, path.parent, np.zeros(4))
        unknown |= {(name, folder) for folder in inner if names.key(folder) not in reading.words}
        for word in filter(None, (reading.words.get(names.key(folder)) for folder in inner)):
            wear, kind = names.MEANINGS.get(word, (None, None))
            more = {"kind": kind} if kind else {"wear": wear} if wear else {}
            labels = [replace(label, **more) for label in labels if word != names.SKIP]
        labels = [replace(label, kind=None) if label.wear is Wear.NO_MASK else label for label in labels]
        if labels:
            entries.append(Entry(path.parent, Photo(path, labels, portrait=True), place=place))
    if unknown:
        shown = ", ".join("/".join(pair) for pair in sorted(unknown)[:5]) + ", ..." * (len(unknown) > 5)
        stderr.print(f"These folders take the class of the one around them; --class NAME=WORD gives another: {shown}")
    return entries
