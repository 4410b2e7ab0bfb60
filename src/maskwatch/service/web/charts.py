"""The compliance charts' scales and words."""

import math
from datetime import datetime
from zoneinfo import ZoneInfo


class Axis:
    """The hours or days along a chart."""

    def __init__(self, bounds: list[float], zone: ZoneInfo) -> None:
        starts = [datetime.fromtimestamp(bound, zone) for bound in bounds[:-1]]
        hourly = bounds[1] - bounds[0] <= 3600
        self.unit = "hour" if hourly else "day"
        self.names = [f"{start:%H:%M}" if hourly else f"{start.day} {start:%b}" for start in starts]
        every = 4 if hourly else math.ceil(len(starts) / 5) if len(starts) > 7 else 1
        self.ticks = [name if i % every == 0 else "" for i, name in enumerate(self.names)]

    @staticmethod
    def top(most: int) -> int:
        """A round number at or above the tallest bar, whose half is whole."""
        unit: int = 10 ** max(0, len(str(most)) - 2)
        return next(unit * n for n in (2, 4, 6, 8, 10, 20, 30, 40, 60, 80, 100) if unit * n >= most)
