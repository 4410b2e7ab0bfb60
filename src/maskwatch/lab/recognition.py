"""Choosing an embedder's threshold on people whom it was not trained on."""

from collections import defaultdict

import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import DataError
from maskwatch.core.words import Wear
from maskwatch.lab import coverings
from maskwatch.lab.corpus import Example
from maskwatch.people.matching import Matcher
from maskwatch.vision.align import align
from maskwatch.vision.checker import Checker
from maskwatch.vision.embedder import Embedder, Threshold

STRANGERS_NAMED = 0.01
MARGIN = 0.05
MASKS, PHOTOS = 3, 2
"""How many masks are pasted on each bare face, and from how many photos a person is enrolled."""

Views = tuple[list[str], Pixels]
"""Whose each aligned face is, and the faces."""


def views(examples: list[Example], checker: Checker) -> tuple[Views, Views]:
    """Bare faces to enrol; and masked ones, real or pasted, from the other photos. The reader places the landmarks."""
    rng = np.random.default_rng(0)
    enrolled: list[tuple[str, Pixels]] = []
    probes: list[tuple[str, Pixels]] = []
    by_person = defaultdict(list)
    for example in examples:
        by_person[example.labels[0].person].append(example)
    for person, own in by_person.items():
        bare = [example for example in own if example.labels[0].wear is not Wear.MASK]
        chosen = bare[: min(PHOTOS, len(own) - 1)] if person else []
        for example in own if chosen else []:
            label, images = example.labels[0], [example.image]
            is_enrolled = any(example is each for each in chosen)
            if not is_enrolled and label.wear is not Wear.MASK and label.landmarks is not None:
                cloths = (coverings.cloth(rng) for _ in range(MASKS))
                images = [coverings.with_mask(example.image, label.landmarks, True, cloth, rng) for cloth in cloths]
            for image in images:
                landmarks = checker.reader.read(image, label.xyxy[None]).landmarks[0]
                (enrolled if is_enrolled else probes).append((person, align(image, landmarks)))
    if len({person for person, _ in enrolled}) < 2:
        raise DataError("choosing a threshold needs two people or more in people/val.csv, with two photos each")
    first, second = (([name for name, _ in each], np.stack([face for _, face in each])) for each in (enrolled, probes))
    return first, second


def likenesses(embedder: Embedder, enrolled: Views, probes: Views) -> tuple[Floats, np.ndarray]:
    """Of each probe to each person, and whether they are the same."""
    known = defaultdict(list)
    for name, vector in zip(enrolled[0], embedder.embed(enrolled[1]), strict=True):
        known[name].append(vector)
    matcher = Matcher(embedder, known)
    return matcher.likeness(embedder.embed(probes[1])), np.array(probes[0])[:, None] == matcher.names


def choose_threshold(likeness: Floats, same: np.ndarray) -> Threshold:
    """Names `STRANGERS_NAMED` of strangers or fewer, in a gallery of any size.

    Among n people, each may then match a stranger an nth as often. The likeness that does so is fitted over the sizes
    that the pairs of different people can show, and carried on from there.
    """
    others = likeness[~same]
    sizes = np.geomspace(2, max(4, STRANGERS_NAMED * len(others) / 10), 12)
    per_tenfold, base = np.polyfit(np.log10(sizes), np.quantile(others, 1 - STRANGERS_NAMED / sizes), 1)
    return Threshold(round(float(base), 3), round(float(per_tenfold), 3), MARGIN)
