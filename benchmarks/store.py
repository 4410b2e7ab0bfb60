"""Times each page and statistics call over a million visits: `python benchmarks/store.py`."""

import random
import tempfile
import time
from pathlib import Path

from harness import Service

from maskwatch.store import outages
from maskwatch.store.database import Store

VISITS, CAMERAS, DAYS = 1_000_000, 16, 365
WEARS = {"pass": ["mask"], "fail": ["no_mask", "incorrect", "covered"], "unsure": ["unsure"]}


def fill(data: Path) -> None:
    """Spreads the visits evenly over a year, which is the worst case for the tallies."""
    chance, now, names = random.Random(0), time.time(), [f"Ward {i + 1}" for i in range(CAMERAS)]
    starts = [now - DAYS * 86400 * (1 - i / VISITS) for i in range(VISITS)]
    verdicts = chance.choices(list(WEARS), (84, 11, 5), k=VISITS)
    with Store(data).writing() as db:
        db.executemany(
            "INSERT INTO visits VALUES (NULL, ?, 1, ?, ?, ?, NULL, ?, ?, 0, NULL)",
            (
                (
                    chance.choice(names),
                    start,
                    start + 6,
                    chance.choice(WEARS[verdict]),
                    verdict,
                    4 * (verdict == "fail"),
                )
                for start, verdict in zip(starts, verdicts, strict=True)
            ),
        )
        outages.note_watched(db, names, now)
        for start in starts[::200]:
            outages.change(db, name := chance.choice(names), start, "timed out: the source sends nothing")
            outages.change(db, name, start + chance.expovariate(1 / 900), None)


def main(folder: Path) -> None:
    fill(folder / "data")
    long_ago = round(time.time() - (DAYS - 1) * 86400)
    filters = ("", "camera=Ward+3&verdict=fail", "before=100", f"until={long_ago}", "verdict=pass&wear=no_mask")
    paths = ["/", *(f"/compliance?span={span}" for span in ("day", "week", "month", "quarter"))]
    paths += [f"{route}?{each}" for route in ("/visits", "/api/v1/visits") for each in filters]
    paths += ["/api/v1/statistics", f"/api/v1/statistics?step=day&since={long_ago}", "/api/v1/outages", "/metrics"]
    with Service(folder, config="[retention]\ndays = 400") as service:
        for path in paths:
            times = [service.http.get(path).raise_for_status().elapsed.total_seconds() for _ in range(5)]
            print(f"{1000 * max(times):5.0f} ms at most, {1000 * min(times):3.0f} at least  {path}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
