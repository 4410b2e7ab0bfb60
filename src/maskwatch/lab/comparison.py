"""Models, runtimes and precisions side by side: accuracy, latency, size and memory."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maskwatch.core.errors import ModelError
from maskwatch.core.words import Precision, Runtime
from maskwatch.lab.datasets import Photo
from maskwatch.lab.evaluation import evaluate
from maskwatch.lab.footprint import resident_bytes
from maskwatch.lab.timing import time_photos
from maskwatch.media.progress import stderr
from maskwatch.vision.checker import Checker

Row = dict[str, Any]


@dataclass(frozen=True)
class Candidate:
    """A checker, and the arguments that made it."""

    settings: dict[str, Any]
    checker: Checker

    @property
    def names(self) -> Row:
        return {"model": str(self.settings["model"] or "bundled"), **self.checker.backend.running()}


def candidates(
    models: Sequence[Path | None],
    runtimes: Sequence[Runtime | None],
    precisions: Sequence[Precision | None],
    **more: Any,
) -> list[Candidate]:
    """Each model in each runtime and precision that it has. One that has none of them takes part as it is."""
    found: dict[str, Candidate] = {}
    for model in models:
        own = []
        for runtime, precision in itertools.product(runtimes, precisions):
            settings = {"model": model, "runtime": runtime, "precision": precision, **more}
            try:
                own.append(Candidate(settings, Checker(**settings)))
            except ModelError as error:
                stderr.print(f"Passed over: {error}")
        usual = {"model": model, **more}
        found |= {str(each.names): each for each in own or [Candidate(usual, Checker(**usual))]}
    return list(found.values())


def compare(rivals: list[Candidate], files: list[str], labelled: list[Photo] | None) -> list[Row]:
    """A row for each: timed in turns on `files`, and scored on the `labelled` photos."""
    times = time_photos(files, {str(i): each.checker.check for i, each in enumerate(rivals)})
    rows = []
    for each, timed in zip(rivals, times.values(), strict=True):
        row = each.names
        if labelled:
            figures, _ = evaluate(each.checker, labelled)
            row |= {(key := "mask_or_not" if labelled[0].portrait else "errors"): figures[key]}
        size, memory = sum(n.bytes for n in each.checker.backend.networks), resident_bytes(each.settings, files)
        rows.append(row | timed | {"size_mb": round(size / 1e6, 2), "memory_mb": round(memory / 1e6)})
    return rows
