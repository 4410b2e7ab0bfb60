"""From a data set in any format to the data folder that recipes read."""

import csv
import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.errors import DataError
from maskwatch.core.words import Split, Wear
from maskwatch.lab.datasets import DataSet, Label, Photo, table
from maskwatch.lab.datasets.names import FACE, MEANINGS
from maskwatch.media.progress import stderr

SPLITS = (Split.TRAIN, Split.VAL)


def _annotation(image: int, label: Label) -> dict[str, Any]:
    name = (label.wear is Wear.MASK and label.kind) or label.wear or FACE
    return {
        "image_id": image,
        "category_id": list(MEANINGS).index(name),
        "bbox": [*label.xyxy[:2].tolist(), *boxes.sizes(label.xyxy).tolist()],
        "iscrowd": label.ignored,
        "keypoints": None if label.landmarks is None else np.insert(label.landmarks, 2, 2, axis=1).ravel().tolist(),
    }


def _write_scenes(photos: list[Photo], path: Path) -> None:
    coco = {
        "categories": [{"id": i, "name": name} for i, name in enumerate(MEANINGS)],
        "images": [{"id": i, "file_name": str(photo.path.resolve())} for i, photo in enumerate(photos)],
        "annotations": [_annotation(i, label) for i, photo in enumerate(photos) for label in photo.labels],
    }
    path.write_text(json.dumps(coco))


def _write_table(photos: list[Photo], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow([*table.NEEDED, *table.NOTES, *table.LANDMARKS])
        for photo in photos:
            for label in photo.labels:
                notes = [getattr(label, name) for name in table.NOTES]
                points = [] if label.landmarks is None else label.landmarks.ravel().tolist()
                rows.writerow([photo.path.resolve(), label.wear or FACE, *label.xyxy, *notes, *points])


@contextmanager
def staged(data: Path, classes: Sequence[str], skip_bad: bool, workers: int) -> Iterator[Path]:
    """A data folder with the checked labels of `data`, less its test split. The photos stay where they are."""
    tables = [path for part in ("faces", "people") for s in SPLITS if (path := data / part / f"{s}.csv").exists()]
    own, has_val = ((data / "scenes" / f"{split}.json").exists() for split in SPLITS)
    if (has_val if own else tables) and not (classes or skip_bad):
        yield data
        return
    if data.suffix.lower() == ".csv":
        raise DataError(f"{data}: a table serves for training only as faces/train.csv in a data folder")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("scenes", "faces", "people"):
            (folder / part).mkdir()
        parts = DataSet(data / "scenes" if own else data, None, classes, skip_bad).photos(*SPLITS, workers=workers)
        for split, photos in zip(SPLITS, parts, strict=True):
            if all(label.ignored for photo in photos for label in photo.labels):
                raise DataError(f"{data} labels no face in its {split} split")
            _write_scenes(photos, folder / "scenes" / f"{split}.json")
        for path in tables:
            [photos] = DataSet(path, None, classes, skip_bad).photos(None, workers=workers)
            _write_table(photos, folder / path.relative_to(data))
        stderr.print(f"Photos: {len(parts[0]):,} to train on and {len(parts[1]):,} to validate")
        yield folder
