"""Timing detectors in turns, so that a busy machine slows them alike."""

import time
from collections.abc import Callable, Iterable

import numpy as np

from maskwatch.core.boxes import Pixels


def time_in_turns(
    detectors: dict[str, Callable[[Pixels], object]], turns: Iterable[list[Pixels]]
) -> dict[str, dict[str, float]]:
    """Each detector's latency and rate. Each runs through a turn's photos, then the next detector does."""
    seconds: dict[str, list[float]] = {name: [] for name in detectors}
    for photos in turns:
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
        if times
    }
