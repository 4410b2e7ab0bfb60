"""What recognition costs on one core: `python benchmarks/identifying.py PORTRAIT CLIP...`."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from maskwatch import Checker, Gallery, read_photo, watch
from maskwatch.store import people
from maskwatch.vision.align import align
from maskwatch.vision.embedder import unit

PEOPLE, ROUNDS = 10_000, 3


def milliseconds(work: Callable[[], object], times: int) -> float:
    """Of CPU, on every thread."""
    began = time.process_time()
    for _ in range(times):
        work()
    return 1000 * (time.process_time() - began) / times


def main(data: Path, portrait: str, clips: list[str]) -> None:
    cv2.setNumThreads(0)
    checker, image = Checker(), read_photo(portrait)
    gallery, landmarks = Gallery(data, checker), np.array(checker.check(image).faces[0].landmarks)

    def embed() -> np.ndarray:
        return gallery.embedder.embed(align(image, landmarks)[None])

    vector = embed()
    with gallery.store.writing() as db:
        for i, other in enumerate(unit(np.random.default_rng(0).normal(size=(PEOPLE, vector.shape[1])))):
            people.add_face(db, str(i), b"", gallery.embedder.fingerprint, other.tobytes())
    print(f"{milliseconds(gallery.matcher, 1):.0f} ms to load {PEOPLE:,} people")
    print(f"{milliseconds(embed, 500):.2f} ms to align and embed a face")
    print(f"{milliseconds(lambda: gallery.matcher().name(vector), 500):.2f} ms to search them")
    print(f"{milliseconds(lambda: gallery.add('one more', portrait), 1):.0f} ms to enrol a photo")
    total = np.zeros(2)
    for clip in clips:
        runs = [lambda how=how, clip=clip: list(watch(clip, checker, identify=how)) for how in (None, gallery)]
        plain, named = np.sum([[milliseconds(run, 1) for run in runs] for _ in range(ROUNDS + 1)][1:], 0)
        total += plain, named
        print(f"{named / plain - 1:+.1%} {Path(clip).name}")
    print(f"{total[1] / total[0] - 1:+.1%} in all")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1], sys.argv[2:])
