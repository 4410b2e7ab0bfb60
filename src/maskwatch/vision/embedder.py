"""From an aligned face to a vector that stands for who it is."""

import base64
import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.vision import align
from maskwatch.vision.models import files_of
from maskwatch.vision.runtimes import Backend

METHOD = "mean with the mirror image, at unit length"
"""Is part of every fingerprint: change it whenever the same file would give the same face another vector."""
NEIGHBOURS = 2


def unit(vectors: Floats) -> Floats:
    """Each row at length 1."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9), np.float32)


def fingerprint(model: bytes, preparation: object) -> str:
    """Stands for all that lies between a face's landmarks and its vector."""
    return hashlib.sha256(model + repr((align.SIDE, align.TEMPLATE.tolist(), preparation, METHOD)).encode()).hexdigest()


@dataclass(frozen=True)
class Threshold:
    """The least likeness that gives a name. It rises with the gallery, where a stranger meets more look-alikes."""

    base: float
    per_tenfold: float
    margin: float
    """How far the best must lead the second."""

    def among(self, people: int) -> float:
        return self.base + self.per_tenfold * math.log10(max(people, 10))


@dataclass(frozen=True)
class Embedder:
    """Two faces' likeness is the cosine of their vectors, less the mean of their `commonness`."""

    run: Callable[[Pixels], Floats]
    """From aligned faces to vectors of any length."""
    fingerprint: str
    threshold: Threshold
    cohort: Floats | None = None
    """Typical faces' vectors."""

    @classmethod
    def load(cls, folder: Path | None, backend: Backend) -> Self:
        """A model folder's, or the bundled one."""
        network, record = backend.load(folder, "embedder", ("side", "corner", "length", "threshold", "cohort"))
        mark = fingerprint(b"".join(path.read_bytes() for path in files_of(network.path)), str(network.runtime))
        return cls.of(lambda pixels: network(pixels)[0], record, mark)

    @classmethod
    def of(cls, run: Callable[[Pixels], Floats], record: dict[str, Any], mark: str) -> Self:
        """From one of our own networks, which sees only a window on the face, and its record."""
        (left, top), (width, height) = record["corner"], record["side"]
        cohort = np.frombuffer(base64.b64decode(record["cohort"]), np.int8).reshape(-1, record["length"])
        return cls(
            lambda faces: run(np.ascontiguousarray(faces[:, top : top + height, left : left + width])),
            mark,
            Threshold(**record["threshold"]),
            unit(cohort.astype(np.float32)) if len(cohort) else None,
        )

    def embed(self, faces: Pixels) -> Floats:
        """Unit vectors for aligned faces, (n, 112, 112, 3)."""
        return unit(self.run(faces) + self.run(faces[:, :, ::-1]))

    def commonness(self, vectors: Floats) -> Floats:
        """How like other people each is. Where the network tells faces apart badly, it finds them all alike."""
        if self.cohort is None:
            return np.zeros(len(vectors), np.float32)
        return np.asarray(np.sort(vectors @ self.cohort.T)[:, -NEIGHBOURS:].mean(1))
