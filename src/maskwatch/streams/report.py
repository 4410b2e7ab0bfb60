"""One self-contained HTML page about a run."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from maskwatch.core.phrases import clock, percent, wearing
from maskwatch.core.results import Record
from maskwatch.core.rules import Rules
from maskwatch.core.words import Verdict

MOST_BARS = 24
BAR_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)


@dataclass(frozen=True)
class Tally:
    """Verdicts of some visits or faces."""

    verdicts: Counter[str]

    @classmethod
    def of(cls, records: list[Record]) -> "Tally":
        return cls(Counter(record["verdict"] for record in records))

    @property
    def compliance(self) -> str:
        """Passed over passed and failed. Unsure ones are counted apart."""
        judged = self.verdicts[Verdict.PASS] + self.verdicts[Verdict.FAIL]
        return percent(self.verdicts[Verdict.PASS] / judged, 0) if judged else "n/a"


class Report:
    """Gathers records, then renders them."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.records: dict[str, list[Record]] = defaultdict(list)

    def add(self, record: Record) -> None:
        self.records[record["type"]].append(record)

    def render(self) -> str:
        visits, photos = self.records["visit"], self.records["photo"]
        faces = [face for photo in photos for face in photo["faces"]]
        by_source = defaultdict(list)
        for visit in visits:
            by_source[visit["source"]].append(visit)
        parts = [(noun, found) for noun, found in (("visits", visits), ("faces in photos", faces)) if found]
        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        environment.filters |= {"clock": clock, "wearing": wearing, "tally": Tally.of}
        return environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8")).render(
            rules=self.rules,
            summaries=[(noun, Tally.of(found), Counter(map(wearing, found)).most_common()) for noun, found in parts],
            sources=[self._source(name, found) for name, found in by_source.items()],
            photos=photos,
            errors=self.records["error"],
            outages=[record for record in self.records["camera"] if not record["online"]],
        )

    def _source(self, name: str, visits: list[Record]) -> dict[str, Any]:
        """A source's visits in order, and their verdicts in bars by when they began."""
        length = max(visit["end"] for visit in visits)
        step = next((s for s in BAR_SECONDS if length / s < MOST_BARS), 86400 * math.ceil(length / 86400 / MOST_BARS))
        bars: list[list[Record]] = [[] for _ in range(int(length // step) + 1)]
        for visit in visits:
            bars[int(visit["start"] // step)].append(visit)
        opened = next((record for record in self.records["camera"] if record["source"] == name), None)
        began = opened and datetime.fromisoformat(opened["clock"]) - timedelta(seconds=opened["time"])
        return {
            "name": name,
            "began": began and began.isoformat(" ", "seconds"),
            "visits": sorted(visits, key=lambda visit: (visit["start"], visit["track"])),
            "bars": [(i * step, Tally.of(bar)) for i, bar in enumerate(bars)],
            "tallest": max(map(len, bars)),
        }
