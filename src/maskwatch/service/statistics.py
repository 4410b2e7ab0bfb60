"""Compliance by hour or day, in the site's time zone."""

import time
from bisect import bisect_right
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal
from zoneinfo import ZoneInfo

from maskwatch.core.results import Record
from maskwatch.store import outages, tallies
from maskwatch.store.database import Store

Step = Literal["hour", "day"]
MOST_STEPS = 370
"""A fortnight of hours, or a year of days."""


def edges(since: float, until: float, step: Step, zone: ZoneInfo) -> list[float]:
    """The starts of the hours or days that cover a time, and the last one's end. A day may have 23 or 25 hours."""
    first = datetime.fromtimestamp(since, zone).replace(minute=0, second=0, microsecond=0)
    if step == "day":
        first = first.replace(hour=0, fold=0)
    found = [first.timestamp()]
    while found[-1] < until or len(found) < 2:
        if len(found) > MOST_STEPS:
            raise ValueError(f"ask for at most {MOST_STEPS} {step}s at a time")
        found.append(found[-1] + 3600 if step == "hour" else (first + timedelta(len(found))).timestamp())
    return found


def _counts(passed: int, failed: int, unsure: int) -> Record:
    compliance = round(passed / (passed + failed), 4) if passed + failed else None
    return {"passed": passed, "failed": failed, "unsure": unsure, "compliance": compliance}


def _sum(rows: list[tuple[int, int, int]]) -> tuple[int, int, int]:
    passed, failed, unsure = map(sum, zip((0, 0, 0), *rows, strict=True))
    return passed, failed, unsure


def _outage_seconds(lost: list[Record], bounds: list[float]) -> list[float]:
    seconds, now = [0.0] * (len(bounds) - 1), time.time()
    for outage in lost:
        start, end = max(outage["start"], bounds[0]), min(outage["end"] or now, bounds[-1])
        for i in range(bisect_right(bounds, start) - 1, min(bisect_right(bounds, end), len(seconds))):
            seconds[i] += max(0, min(end, bounds[i + 1]) - max(start, bounds[i]))
    return seconds


def summarise(store: Store, bounds: list[float], camera: str | None = None) -> Record:
    """The counts of the whole site and of each camera, in all and between each two bounds."""
    with store.reading() as db:
        names = [name for name in outages.cameras(db) if camera in (None, name)]
        counts = {name: tallies.count(db, name, bounds) for name in names}
        lost = outages.between(db, bounds[0], bounds[-1])
    seconds = {name: _outage_seconds([each for each in lost if each["camera"] == name], bounds) for name in names}

    def over(chosen: list[str]) -> Record:
        steps = [_sum([counts[name][i] for name in chosen]) for i in range(len(bounds) - 1)]
        out = [round(sum(seconds[name][i] for name in chosen) / max(1, len(chosen)), 1) for i in range(len(steps))]
        rows = zip(pairwise(bounds), steps, out, strict=True)
        return _counts(*_sum(steps)) | {
            "steps": [{"start": a, "end": b, **_counts(*row), "outage_seconds": gap} for (a, b), row, gap in rows]
        }

    return over(names) | {"cameras": [{"camera": name, **over([name])} for name in names]}
