"""Finding who a face is, among known vectors."""

from collections.abc import Mapping, Sequence

import numpy as np

from maskwatch.core.boxes import Floats
from maskwatch.vision.embedder import Embedder, unit


class Matcher:
    """Holds one vector a person: the mean of their faces'. It never changes, so threads can share it."""

    def __init__(self, embedder: Embedder, known: Mapping[str, Sequence[Floats]]) -> None:
        self.embedder, self.names = embedder, list(known)
        if known:
            self.vectors = unit(np.array([sum(own[1:], own[0]) for own in known.values()]))
            self.commonness = embedder.commonness(self.vectors)

    def likeness(self, vectors: Floats) -> Floats:
        """Of n faces to each person, (n, people)."""
        if not self.names:
            return np.empty((len(vectors), 0), np.float32)
        return np.asarray(vectors @ self.vectors.T - (self.embedder.commonness(vectors)[:, None] + self.commonness) / 2)

    def choose(self, likeness: Floats) -> str | None:
        """The name for one row of likenesses; None for a weak match, or two close ones."""
        if not self.names:
            return None
        threshold, best = self.embedder.threshold, int(likeness.argmax())
        rivals = np.count_nonzero(likeness > likeness[best] - threshold.margin) - 1
        return self.names[best] if likeness[best] >= threshold.among(len(self.names)) and rivals < 1 else None

    def name(self, vectors: Floats) -> str | None:
        """For several views of one face. If any of them is someone else, a track has passed between two people."""
        likeness = self.likeness(vectors)
        name = self.choose(likeness.mean(0))
        return name if len(vectors) == 1 or {self.choose(row) for row in likeness} <= {name, None} else None

    def alike(self, vector: Floats) -> list[str]:
        """Everyone whom a face is like enough to be named as."""
        likeness = self.likeness(vector[None])[0]
        return [self.names[i] for i in np.flatnonzero(likeness >= self.embedder.threshold.among(len(self.names)))]
