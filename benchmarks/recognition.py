"""The recognition figures, through the product's own finder and gallery: `python benchmarks/recognition.py PEOPLE`.

PEOPLE holds train.csv, test.csv and mfr2-pairs.csv. A missed face or a refused photo counts against the product.
"""

import csv
import json
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from maskwatch import Checker, Gallery, MediaError, read_photo
from maskwatch.vision.align import align

FOLDS, MORE_PEOPLE = 10, 1000


def rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def percent(hits: object) -> float:
    return round(100 * float(np.mean(hits)), 1)


def enrol(gallery: Gallery, folder: Path, photos: list[dict[str, str]]) -> None:
    for row in photos:
        with suppress(MediaError):
            gallery.add(row["person"], folder / row["file"])


def right_by_fold(scores: np.ndarray, same: np.ndarray) -> np.ndarray:
    """Whether each pair is judged rightly, by the threshold that is best on the other folds."""
    right, cuts = np.empty(len(scores), bool), np.sort(scores)
    cuts = (cuts[1:] + cuts[:-1]) / 2
    for fold in np.array_split(np.arange(len(scores)), FOLDS):
        rest = np.delete((scores > cuts[:, None]) == same, fold, 1).mean(1)
        right[fold] = (scores[fold] > np.median(cuts[rest == rest.max()])) == same[fold]
    return right


def figures(folder: Path, scratch: Path, sources: tuple[str, ...] = ("mfr2", "rof", "rmfrd")) -> dict[str, object]:
    checker, test = Checker(), rows(folder / "test.csv")
    galleries = {source: Gallery(scratch / source, checker) for source in sources}
    embedder = galleries["mfr2"].embedder

    @cache
    def vector(file: str) -> np.ndarray | None:
        """Of the face in the middle."""
        image = read_photo(folder / file)
        faces = [f for f in checker.check(image).faces if f.box[0] < 64 < f.box[2] and f.box[1] < 64 < f.box[3]]
        return embedder.embed(align(image, np.array(faces[0].landmarks))[None]) if faces else None

    def likeness(a: str, b: str) -> float:
        one, other = vector(a), vector(b)
        if one is None or other is None:
            return -9
        return float((one @ other.T - (embedder.commonness(one) + embedder.commonness(other)) / 2)[0, 0])

    def naming(source: str, strangers_from: str) -> dict[str, object]:
        own, matcher = {row["person"] for row in test if row["source"] == source}, galleries[source].matcher()
        masked = [row for row in test if row["wear"] == "mask"]
        probes = [row for row in masked if row["source"] == source]
        strangers = [row for row in masked if row["source"] == strangers_from and row["person"] not in own]
        nearest, named, misnamed = [], [], []
        for row in probes + strangers:
            found = vector(row["file"])
            name = None if found is None else matcher.name(found)
            nearest.append(found is not None and matcher.names[matcher.likeness(found).argmax()] == row["person"])
            named.append(name == row["person"])
            misnamed.append(name not in (None, row["person"]))
        sizes = {"enrolled": len(matcher.names), "probes": len(probes), "strangers": len(strangers)}
        known = slice(len(probes))
        return sizes | {
            "rank 1": percent(nearest[known]),
            "named": percent(named[known]),
            "misnamed": percent(misnamed),
        }

    pairs, wear = rows(folder / "mfr2-pairs.csv"), {row["file"]: row["wear"] for row in test}
    scores = np.array([likeness(pair["a"], pair["b"]) for pair in pairs])
    right = right_by_fold(scores, np.array([pair["same"] == "1" for pair in pairs]))
    sorts = np.array([" against ".join(sorted((wear[pair["a"]], wear[pair["b"]]))) for pair in pairs])
    found: dict[str, object] = {"pairs": percent(right)}
    found |= {f"{sort} ({sum(sorts == sort)})": percent(right[sorts == sort]) for sort in np.unique(sorts)}
    for source, gallery in galleries.items():
        bare = defaultdict(list)
        for row in test:
            if row["source"] == source and row["wear"] == "no_mask":
                bare[row["person"]].append(row)
        enrol(gallery, folder, [row for own in bare.values() for row in own[:2]])
        found[source] = naming(source, "rof" if source == "mfr2" else "mfr2")
    more = {row["person"]: row for row in rows(folder / "train.csv") if row["person"] and row["wear"] == "no_mask"}
    wanted = len(galleries["mfr2"].names()) + MORE_PEOPLE
    for person in np.random.default_rng(0).permutation(list(more)):
        if len(galleries["mfr2"].matcher().names) < wanted:
            enrol(galleries["mfr2"], folder, [more[person]])
    return found | {"mfr2 among more": naming("mfr2", "rof")}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for key, value in figures(Path(sys.argv[1]), Path(temporary)).items():
            print(f"{key}: {json.dumps(value)}")
