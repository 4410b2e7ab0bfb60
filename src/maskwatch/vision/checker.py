"""The engine: finder, then reader, then policy."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Indices, Pixels
from maskwatch.core.policy import Policy
from maskwatch.core.results import Face, Result
from maskwatch.media.photos import Decoded, PhotoSource, read_reduced
from maskwatch.vision.designs import load_classifier, load_finder, load_reader
from maskwatch.vision.runtimes import Backend
from maskwatch.vision.stages import Readings

MOST_INSIDE = 0.7
"""A box that shares more of its area with a better one is a part of that face, or its surroundings."""
READER_SHARE = 0.25
"""Of a face's score, a weighted geometric mean. The finder has the rest."""
ENOUGH_PIXELS = 1920 * 1088
"""The reader gains little from more, for any face that the finder can see at its usual size."""


class Checker:
    """Finds the faces in a picture and judges each. One checker may serve many threads.

    Args:
        policy: Which masks pass: `any`, `medical` or `respirator`.
        threads: How many threads the networks use for one picture.
        model: A model folder, in place of the bundled weights.
        crowd: Look for faces at up to 12 megapixels, not at 0.15 or less. Slower; for small faces in large pictures.
        min_score: The least score to report, in place of the model's own.
        runtime: A `Runtime`. By default, the one that the files need; for ONNX, OpenVINO where it is installed.
        precision: A `Precision`. By default, int8 on a CPU if the model has it.
    """

    def __init__(
        self,
        policy: str = "any",
        threads: int = 1,
        *,
        model: str | os.PathLike[str] | None = None,
        crowd: bool = False,
        min_score: float | None = None,
        runtime: str | None = None,
        precision: str | None = None,
    ) -> None:
        self.policy = Policy(policy)
        if min_score is not None and not 0 <= min_score <= 1:
            raise ValueError(f"min_score must lie between 0 and 1, not {min_score}")
        self.backend = Backend.choose(runtime, precision, threads)
        self.folder = folder = None if model is None else Path(model)
        self.finder = load_finder(folder, self.backend, crowd)
        self.reader = load_reader(folder, self.backend, self.finder)
        self.namer = load_classifier(folder, self.backend, "namer")
        self.min_score = self.reader.thresholds.get("face", self.finder.min_score) if min_score is None else min_score
        self.enough_pixels = max(ENOUGH_PIXELS, 2 * self.finder.pixels)

    def check(self, image: PhotoSource) -> Result:
        """Checks a path, a file's bytes, a PIL image, or a BGR array as OpenCV gives it; or raises `MediaError`."""
        return self.check_down_to(self.min_score, image)

    def check_down_to(self, least: float, image: PhotoSource) -> Result:
        """As `check`, with its scores, but down to another. A face under `min_score` may be read hastily."""
        photo = self.decode(image)
        xyxy, found = self.finder.find(photo.pixels)
        faces = []
        if len(xyxy):
            readings = self.reader.read_candidates(photo.pixels, xyxy, self.needs(found, self.min_score))
            scores = self.score(found, readings.face)
            faces = self._faces(photo, xyxy, scores, readings, self.sift(xyxy, scores, least).tolist())
        return Result(photo.width, photo.height, faces)

    def decode(self, image: PhotoSource) -> Decoded:
        """As much of a photo as checking needs, for those who go on to use its pixels."""
        return read_reduced(image, self.enough_pixels)

    def read(self, pixels: Pixels, xyxy: Floats) -> list[Face]:
        """Judges boxes, (n, 4), that are known to hold faces."""
        if not len(xyxy):
            return []
        readings = self.reader.read(pixels, xyxy)
        return self._faces(Decoded.whole(pixels), xyxy, np.ones(len(xyxy)), readings, range(len(xyxy)))

    def _faces(self, photo: Decoded, xyxy: Floats, scores: Floats, read: Readings, kept: Iterable[int]) -> list[Face]:
        faces, (across, down) = [], photo.scale
        points = (read.landmarks * photo.scale).round(1).tolist()
        for i in kept:
            wear, kind = self.reader.name(read.wear[i], read.kind[i])
            x1, y1, x2, y2 = xyxy[i].tolist()
            box = round(x1 * across), round(y1 * down), round(x2 * across), round(y2 * down)
            landmarks = tuple(map(tuple, points[i]))
            person = self.namer.classes[self.namer(photo.pixels, xyxy[i, None]).argmax()] if self.namer else None
            verdict = self.policy.judge(wear, kind)
            faces.append(Face(box, float(scores[i]), wear, kind, verdict, landmarks, person))
        return faces

    def score(self, found: Floats, read: Floats) -> Floats:
        """Joins the finder's and the reader's belief that each box is a face."""
        if "face" not in self.reader.thresholds:
            return found.astype(float).round(3)
        return np.asarray((found.astype(float) ** (1 - READER_SHARE) * read**READER_SHARE).round(3))

    def needs(self, found: Floats, least: float) -> Floats:
        """The reader's belief at which each box would score `least`."""
        return (least / found ** (1 - READER_SHARE)) ** (1 / READER_SHARE)

    def sift(self, xyxy: Floats, scores: Floats, least: float) -> Indices:
        """Which boxes are faces, surest first."""
        kept = boxes.suppress(xyxy, scores, 1, MOST_INSIDE)
        return kept[scores[kept] >= least]
