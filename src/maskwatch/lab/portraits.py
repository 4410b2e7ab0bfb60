"""Readers' training pictures: crops of faces, real and made up, and of what the finder mistakes for faces."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.random import Generator

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.words import Kind, Wear
from maskwatch.lab import coverings
from maskwatch.lab.augment import degrade, log_uniform, relight, tilt
from maskwatch.lab.corpus import Example
from maskwatch.lab.datasets import Label
from maskwatch.media.progress import track
from maskwatch.media.resample import GREY, move, warp
from maskwatch.vision.crops import CONTEXT, MIRRORED, crop_map, upright
from maskwatch.vision.stages import Finder

SHARES = {
    "not a face": 26,
    "scene mask": 13,
    "scene no_mask": 13,
    "scene incorrect": 4.5,
    "scene covered": 4,
    "scene face": 4,
    "portrait kind": 24,
    "portrait mask": 3,
    "portrait no_mask": 13,
    "portrait incorrect": 5,
    "portrait covered": 2,
    "portrait synthetic": 1.5,
    "pasted mask": 2.5,
    "pasted incorrect": 2,
    "pasted hand": 3,
    "pasted object": 1.5,
}
"""How often each pool is drawn from. A pool that the data lacks is left out."""
GRAFTS = {Wear.COVERED: 0.45, Wear.INCORRECT: 0.2, Wear.MASK: 0.08, Wear.NO_MASK: 0.08}
"""Every wear has some grafts, or the seam would give the wear away."""
SMALLEST = 12


@dataclass(frozen=True)
class Crop:
    """A square picture and what is known of it; `landmarks` (5, 2) are in its pixels."""

    image: Pixels
    is_face: bool = True
    wear: Wear | None = None
    kind: Kind | None = None
    landmarks: Floats | None = None
    person: str = ""


@dataclass(frozen=True)
class Mix:
    """Which crops to draw, and how to cut them. By default, the engine's own reader's."""

    shares: Mapping[str, float] = field(default_factory=lambda: SHARES)
    context: float = CONTEXT
    aligned: bool = False
    """Level the eyes."""
    grafts: bool = True


def false_boxes(scenes: list[Example], finder: Finder) -> list[tuple[Pixels, Label]]:
    """What the finder reports in the scenes that matches no label; the surer it was, the more often each is listed."""
    found = []
    for scene in track(scenes, "Collecting the finder's false boxes"):
        xyxy, scores = finder.find(scene.image)
        false = boxes.iou(xyxy, scene.boxes).max(1, initial=0) < 0.25
        for box, score in zip(xyxy[false], scores[false], strict=True):
            found += [(scene.image, Label(box))] * round((min(score, 0.45) / finder.threshold) ** 3)
    return found


def _pool(label: Label, whole_scene: bool) -> str:
    if whole_scene:
        return f"scene {label.wear or 'face'}"
    return f"portrait {'synthetic' if label.synthetic else 'kind' if label.kind else label.wear}"


def _is_frontal(label: Label) -> bool:
    """Large and square enough to the camera for its landmarks to place a covering."""
    if label.landmarks is None:
        return False
    width, height = boxes.sizes(label.xyxy)
    down = label.landmarks[3:, 1].mean() - label.landmarks[:2, 1].mean()
    return bool(height >= 36 and np.ptp(label.landmarks[:2, 0]) > 0.28 * width and down > 0.18 * height)


class Portraits:
    """Draws a reader's training crops."""

    def __init__(
        self,
        scenes: list[Example],
        portraits: list[Example],
        false: list[tuple[Pixels, Label]],
        side: int,
        mix: Mix | None = None,
    ) -> None:
        self.scenes, self.side, self.mix = scenes, side, mix or Mix()
        shares = self.mix.shares
        self.pools: dict[str, list[tuple[Pixels, Label]]] = defaultdict(list, {"not a face": false})
        for examples in (scenes, portraits):
            for example in examples:
                for label in example.labels:
                    if not label.ignored and boxes.sizes(label.xyxy)[1] >= SMALLEST:
                        self.pools[_pool(label, examples is scenes)].append((example.image, label))
                        if label.kind and examples is scenes:  # a user's export has scenes only
                            self.pools["portrait kind"].append((example.image, label))
        self.bare = [
            face for face in self.pools["portrait no_mask"] + self.pools["scene no_mask"] if _is_frontal(face[1])
        ]
        self.pools |= {name: self.bare for name in shares if name.startswith("pasted")}
        self.names = [name for name in shares if self.pools[name] or name == "not a face"]
        self.odds = np.array([shares[name] for name in self.names]) / sum(shares[name] for name in self.names)

    def draw(self, rng: Generator) -> Crop:
        """One crop, as a camera might have spoilt it."""
        name = str(rng.choice(self.names, p=self.odds))
        pool = self.pools[name]
        if name == "not a face" and (not pool or rng.random() < 0.04):
            return Crop(self._spoil(self._scrap(rng), rng, True), is_face=False)
        image, label = pool[rng.integers(len(pool))]
        crop = self._cut(image, label, rng, 0.5 if name == "not a face" else 1)
        if name == "not a face":
            crop = replace(crop, is_face=False)
        elif name.startswith("pasted"):
            crop = self._paste(crop, name, rng)
        elif self.mix.grafts and self.bare and label.wear and _is_frontal(label) and rng.random() < GRAFTS[label.wear]:
            upper = self._cut(*self.bare[rng.integers(len(self.bare))], rng)
            assert crop.landmarks is not None and upper.landmarks is not None
            crop = replace(
                crop, image=coverings.grafted(crop.image, crop.landmarks, upper.image, upper.landmarks), kind=None
            )
        sharp = boxes.sizes(label.xyxy)[1] > 36 and not (crop.kind and rng.random() < 0.5)  # kind lies in fine detail
        return replace(crop, image=self._spoil(crop.image, rng, sharp))

    def _cut(self, image: Pixels, label: Label, rng: Generator, slack: float = 1) -> Crop:
        size, mirror = boxes.sizes(label.xyxy), rng.random() < 0.5
        box = boxes.around(
            boxes.centres(label.xyxy) + rng.normal(size=2) * 0.05 * slack * size,
            size * log_uniform(rng, 0.82, 1.25) ** slack,
        )
        degrees = tilt(rng)
        if self.mix.aligned and label.landmarks is not None:
            degrees = float(upright(label.landmarks)) + degrees / 2
        matrix = crop_map(box, self.side, degrees, mirror, self.mix.context)
        landmarks = None if label.landmarks is None else move(label.landmarks, matrix)[MIRRORED if mirror else slice(5)]
        return Crop(warp(image, matrix, self.side, self.side), True, label.wear, label.kind, landmarks, label.person)

    def _scrap(self, rng: Generator) -> Pixels:
        """A piece of any scene that shows no face, or plain grey if a few tries find none."""
        for _ in range(10 if self.scenes else 0):
            scene = self.scenes[rng.integers(len(self.scenes))]
            box = boxes.around(
                rng.uniform(0.15, 0.85, 2) * scene.image.shape[1::-1], np.full(2, log_uniform(rng, 24, 160))
            )
            if not boxes.shared_areas(box[None], scene.boxes).any():
                return warp(scene.image, crop_map(box, self.side), self.side, self.side)
        return np.full((self.side, self.side, 3), GREY, np.uint8)

    def _paste(self, crop: Crop, name: str, rng: Generator) -> Crop:
        assert crop.landmarks is not None
        if name == "pasted hand":
            return replace(crop, image=coverings.with_hand(crop.image, crop.landmarks, rng), wear=Wear.COVERED)
        if name == "pasted object":
            return replace(
                crop, image=coverings.with_object(crop.image, crop.landmarks, self._scrap(rng), rng), wear=Wear.COVERED
            )
        wear = Wear(name.removeprefix("pasted "))
        return replace(
            crop,
            image=coverings.with_mask(crop.image, crop.landmarks, wear is Wear.MASK, self._scrap(rng), rng),
            wear=wear,
        )

    def _spoil(self, image: Pixels, rng: Generator, sharp: bool) -> Pixels:
        if sharp and rng.random() < 0.3:  # as if far away
            small = round(log_uniform(rng, 22, 64))
            image = cv2.resize(cv2.resize(image, (small, small), interpolation=cv2.INTER_AREA), (self.side, self.side))
        image = degrade(relight(image, rng), rng, 1.3 if sharp else 0.8)
        if rng.random() < 0.25:  # as if at the frame's edge, which some wears' sources show more often than others'
            for edge in (image, image[::-1], image.swapaxes(0, 1), image.swapaxes(0, 1)[::-1]):
                if rng.random() < 0.5:
                    edge[: rng.integers(self.side // 6)] = GREY
        return image
