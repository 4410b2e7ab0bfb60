"""Timing detectors in turns, so that a busy machine slows them alike."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import numpy as np

from maskwatch.core.boxes import Pixels
from maskwatch.core.errors import MediaError
from maskwatch.media.frames import Frame
from maskwatch.media.photos import read_named
from maskwatch.media.progress import track
from maskwatch.media.video import Video
from maskwatch.streams.watching import watch
from maskwatch.vision.checker import Checker

LEAST_PHOTOS = 100
TURN_BYTES = 20_000_000

Detector = Callable[[Pixels], object]
Timings = dict[str, dict[str, float]]


def _turns(files: list[str]) -> Iterator[list[Pixels]]:
    photos: list[Pixels] = []
    for file in track(files * math.ceil(LEAST_PHOTOS / len(files)), "Timing"):
        if sum(photo.nbytes for photo in photos) > TURN_BYTES:
            yield photos
            photos = []
        photos.append(read_named(file))
    yield photos


def time_photos(files: list[str], detectors: dict[str, Detector]) -> Timings:
    """Latency and rate. Each detector runs through a few decoded photos, then the next does."""
    seconds: dict[str, list[float]] = defaultdict(list)
    for photos in _turns(files):
        for name, detect in detectors.items():
            if not seconds[name]:
                detect(photos[0])  # a first call prepares the runtime
            for photo in photos:
                start = time.perf_counter()
                detect(photo)
                seconds[name].append(time.perf_counter() - start)
    return {
        name: {
            "photos": len(times),
            "mean_ms": round(1000 * float(np.mean(times)), 2),
            "median_ms": round(1000 * float(np.median(times)), 2),
            "p95_ms": round(1000 * float(np.percentile(times, 95)), 2),
            "photos_per_second": round(len(times) / sum(times), 1),
        }
        for name, times in seconds.items()
    }


def time_videos(files: list[str], checker: Checker, peer: Detector | None) -> Timings:
    """Frames per CPU second, decoding included: of watching, of a peer on every frame, and of decoding alone."""
    seconds: dict[str, float] = defaultdict(float)
    frames = 0

    def each_frame(file: str, use: Callable[[Frame], object]) -> int:
        with closing(Video(file, checker.backend.threads)) as video:
            return sum(1 for _ in map(use, video))

    runs: dict[str, Callable[[str], Any]] = {"maskwatch": lambda file: list(watch(file, checker))}
    if peer:
        runs["peer"] = lambda file: each_frame(file, lambda frame: peer(frame.picture()))
    runs["decoding"] = lambda file: each_frame(file, id)
    for file in track(files, "Timing"):
        for name, run in runs.items():
            start = time.process_time()
            try:
                count = run(file)
            except MediaError as error:
                raise MediaError(f"{file}: {error}") from error
            seconds[name] += time.process_time() - start
        frames += count
    return {
        name: {"frames": frames, "cpu_seconds": round(spent, 2), "frames_per_cpu_second": round(frames / spent, 1)}
        for name, spent in seconds.items()
    }
