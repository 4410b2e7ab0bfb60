"""A data set: a label file, or a folder as a labelling tool exported it."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath

from maskwatch.core import boxes
from maskwatch.core.cores import map_in_order
from maskwatch.core.errors import DataError, MediaError
from maskwatch.core.phrases import counted
from maskwatch.core.words import Split
from maskwatch.lab.datasets import splits, yolo
from maskwatch.lab.datasets.album import Album, files_under, on_disk
from maskwatch.lab.datasets.coco import is_coco, read_coco
from maskwatch.lab.datasets.folders import read_folders
from maskwatch.lab.datasets.labels import Label, Photo
from maskwatch.lab.datasets.reading import Entry, Reading
from maskwatch.lab.datasets.table import read_table
from maskwatch.lab.datasets.voc import read_voc
from maskwatch.media.photos import read_named
from maskwatch.media.progress import stderr, track

FORMATS = "COCO JSON, Pascal VOC XML, YOLO text, or a folder of photos for each class"


def _read_file(path: Path, photos: Path | None, reading: Reading) -> list[Entry]:
    with reading.at(path):
        if path.suffix.lower() != ".json":
            return read_table(path, photos or path.parent, reading)
        return read_coco(path, partial(on_disk, photos or path.with_suffix("")), reading)
    return []


def read_labels(path: Path, photos: Path | None = None) -> list[Photo]:
    """Reads COCO JSON or a table. Photos lie in `photos`: by default beside a table, or in `val/` for `val.json`."""
    reading = Reading()
    entries = _read_file(path, photos, reading)
    reading.finish()
    if not entries:
        raise DataError(f"{path} lists no photo")
    return [entry.photo for entry in entries]


def _is_outside(face: Label, width: int, height: int) -> bool:
    """The photo's edge may cut a face, but not so that it reaches further out than the photo is long."""
    reach = abs(face.xyxy - (inside := boxes.clip(face.xyxy, width, height))).max()
    return bool(reach > max(width, height) or not boxes.areas(inside))


def _check(entry: Entry) -> Photo | str:
    """The photo with its labels in pixels, or what is wrong with it."""
    photo = entry.photo
    try:
        pixels = read_named(photo.path)
    except MediaError as error:
        return str(error)
    width, height = pixels.shape[1::-1]
    if entry.size and entry.size != (width, height):
        return (
            f"{entry.source}: made for {entry.size[0]:g} x {entry.size[1]:g} pixels, but {photo.path.name} has "
            f"{width} x {height} when upright; label the photo as it is now"
        )
    photo = replace(photo, labels=entry.place(photo, pixels)) if entry.place else photo
    faces = [label for label in photo.labels if not label.ignored]
    if any(_is_outside(face, width, height) for face in faces):
        return f"{entry.source}: a box lies outside {photo.path.name}, which has {width} x {height} pixels"
    if faces and not entry.place and all(face.xyxy.max() <= 2 for face in faces):
        return f"{entry.source}: the boxes of {photo.path.name} must be in pixels, not shares of its size"
    return photo


class DataSet:
    """Labelled photos and their splits. Faults in the label files raise `DataError`, all at once.

    Args:
        path: A folder in any of the `FORMATS`, or its `data.yaml`; or one COCO file or table.
        photos: Where the photos are, if not with the labels.
        classes: What unusual class names mean, each as `NAME=WORD`.
        skip_bad: Leave out the photos that have a fault.
    """

    def __init__(
        self, path: Path, photos: Path | None = None, classes: Iterable[str] = (), skip_bad: bool = False
    ) -> None:
        self.path, self.skip_bad, self.reading = path, skip_bad, Reading(classes)
        self.claims: dict[Path, list[Split | None]] = defaultdict(list)
        """The splits in which each photo's folder, label file and any lists put it."""
        if path.is_dir() or path.suffix.lower() in (".yaml", ".yml"):
            self.entries = self._read_folder(path if path.is_dir() else path.parent, photos)
        elif path.suffix.lower() in (".zip", ".xml"):
            raise DataError(f"{path}: name the folder that holds the whole export, unzipped")
        else:
            self.entries = self._labelled_once(self._read_one(path, photos))
            for photo in (entry.photo.path for entry in self.entries):
                self.claims[photo].append(
                    splits.split_named(Path(os.path.relpath(photo, photos or path.parent)).parts[:-1])
                )
        if not self.entries:
            self.reading.finish()
            raise DataError(f"{path} lists no photo" if path.is_file() else f"{path} holds no labels: {FORMATS}")
        self.reading.finish(skip_bad=True)
        self.reading.doubt_face()

    def _labelled_once(self, entries: list[Entry]) -> list[Entry]:
        first, twice = dict[Path, Entry](), set[Path]()
        for entry in entries:
            if (other := first.setdefault(path := entry.photo.path, entry)) is not entry:
                self.reading.faults.append(f"{entry.source}: {path.name} is also labelled in {other.source}")
                twice.add(path)
        return [entry for path, entry in first.items() if path not in twice]

    def _read_one(self, path: Path, photos: Path | None) -> list[Entry]:
        entries = _read_file(path, photos, self.reading)
        if path.suffix.lower() != ".json" or any(os.path.exists(entry.photo.path) for entry in entries):
            return entries
        self.reading.faults.clear()  # its photos are elsewhere: beside it, below it, or beside its `annotations` folder
        root = photos or (path.parent / ".." if path.absolute().parent.name.lower() == "annotations" else path.parent)
        with self.reading.at(path):
            return read_coco(path, partial(Album(root, files_under(root)).find, near=[path.stem]), self.reading)
        return []

    def _read_folder(self, root: Path, photos: Path | None) -> list[Entry]:
        files, reading = files_under(root), self.reading
        album = Album(root, files_under(photos) if photos else files)
        entries = self._labelled_once(self._read_format(files, album))
        for entry in entries:
            path = entry.photo.path
            named = [*album.folders(entry.source), *[entry.source.stem] * (entry.source.suffix.lower() == ".json")]
            self.claims[path] += [splits.split_named(album.folders(path)), splits.split_named(named)]
        for path in files:
            if split := splits.listed_split(path):
                self._claim_listed(path, split, album)
        if entries and not reading.faults and (left := len(album.photos) - len(entries)):
            stderr.print(f"Left out {counted(left, 'photo')} without labels")
        return entries

    def _read_format(self, files: list[Path], album: Album) -> list[Entry]:
        """Reads the first format that the folder holds."""
        reading, entries = self.reading, []
        for path in files:
            with reading.at(path):
                if is_coco(path):
                    entries += read_coco(path, partial(album.find, near=[*album.folders(path), path.stem]), reading)
        if entries or reading.faults:
            return entries
        for path in files:
            with reading.at(path):
                entries += read_voc(path, album, reading) if path.suffix.lower() == ".xml" else []
        if entries or reading.faults:
            return entries
        texts = yolo.label_files(files, album)
        return self._read_yolo(texts, files, album) if texts else read_folders(album, reading)

    def _read_yolo(self, texts: list[Path], files: list[Path], album: Album) -> list[Entry]:
        lists, entries = [], []
        beside_root = sorted(album.root.glob("../data.y*ml"))  # the folder may be one split of an export
        for path in list(filter(yolo.is_class_list, files)) or beside_root:
            with self.reading.at(path):
                lists += yolo.read_class_list(path)
        self.reading.finish()
        for classes in lists:
            for split, place in classes.splits:
                self._claim_place(place, split, files, album)
        for path in texts:
            with self.reading.at(path):
                entries += yolo.read_yolo(path, lists, album, self.reading)
        return entries

    def _claim_place(self, place: str, split: Split, files: list[Path], album: Album) -> None:
        """`data.yaml` names a split's folder or list by a path, perhaps on another machine: only its end counts."""
        parts = tuple(part for part in PureWindowsPath(place).parts if part != "..")
        for tail in (parts[i:] for i in range(len(parts))):
            found = album.root.joinpath(*tail)
            if found in files:
                return self._claim_listed(found, split, album)
            if os.path.isdir(found):
                inside = [path for path in album.photos if path.is_relative_to(found)]
                for path in inside if len(inside) < len(album.photos) else []:
                    self.claims[path].append(split)
                return None
        return None

    def _claim_listed(self, path: Path, split: Split, album: Album) -> None:
        with self.reading.at(path):
            for _, name in yolo.read_lines(path):
                with suppress(ValueError):  # a listed photo that is missing is a fault only if it has labels
                    self.claims[album.find(name, ())].append(split)

    def split(self, name: Split | None) -> list[Entry]:
        """One split's entries, or all. A share of the training photos stands in for a missing validation split."""
        given = {entry.photo.path: splits.strictest([None, *self.claims[entry.photo.path]]) for entry in self.entries}
        if name in (Split.TRAIN, Split.VAL) and Split.VAL not in given.values():
            training = [path for path, split in given.items() if split is Split.TRAIN and os.path.isfile(path)]
            given |= dict.fromkeys(splits.hold_out(training), Split.VAL)
        return [entry for entry in self.entries if name in (None, given[entry.photo.path])]

    def held_out(self) -> Split | None:
        """The split to score: the test split, else a validation split of the set's own, else none."""
        split = splits.strictest([None, *(claim for e in self.entries for claim in self.claims[e.photo.path])])
        return None if split is Split.TRAIN else split

    def to_score(self, name: Split | None = None, workers: int = 1) -> list[Photo]:
        """The photos of the named split, else of a folder's held-out one, else all."""
        if name := name or (None if self.path.suffix.lower() in (".json", ".csv") else self.held_out()):
            stderr.print(f"Scoring the {name} split")
        elif self.path.is_dir():
            stderr.print("Scoring every photo. For a model that was trained on them, add --split val")
        return self.photos(name, workers=workers)[0]

    def photos(self, *names: Split | None, workers: int = 1) -> list[list[Photo]]:
        """Each named split's photos, decoded once to check their labels against them."""
        found = []
        for name in names:
            entries = self.split(name)
            checked = list(track(map_in_order(_check, entries, workers), "Checking the labels", len(entries)))
            self.reading.faults += [fault for fault in checked if isinstance(fault, str)]
            found.append([photo for photo in checked if isinstance(photo, Photo)])
        try:
            self.reading.finish(self.skip_bad)
        except DataError as error:
            raise DataError(f"{error}\nMend them, or leave their photos out with --skip-bad.") from None
        if self.reading.faults:
            stderr.print(f"Left out for {self.reading.report()}")
        for name, photos in zip(names, found, strict=True):
            if not photos:
                raise DataError(f"{self.path} has no usable photo" + (f" in its {name} split" if name else ""))
        return found
