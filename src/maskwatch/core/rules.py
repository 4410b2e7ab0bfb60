"""What a site asks of one camera's view."""

import math
from dataclasses import dataclass

from maskwatch.core.errors import MediaError
from maskwatch.core.policy import Policy

GRACE = 3.0


@dataclass(frozen=True)
class Zone:
    """The part of a picture that counts: in pixels of the upright picture, or in shares of it if none is above 1."""

    x1: float
    y1: float
    x2: float
    y2: float

    def __post_init__(self) -> None:
        if not (0 <= self.x1 < self.x2 < math.inf and 0 <= self.y1 < self.y2 < math.inf):
            raise ValueError("a zone needs 0 <= x1 < x2 and 0 <= y1 < y2")
        if max(self.x2, self.y2) > 1 and min(self.x2, self.y2) < 8:
            raise ValueError("a zone is all in pixels, or all in shares of at most 1")

    def shares(self, width: int, height: int) -> "Zone":
        """The zone in shares of a picture of this size."""
        if max(self.x2, self.y2) <= 1:
            return self
        if self.x1 >= width or self.y1 >= height:
            raise MediaError(f"the zone lies outside the picture, which is {width} x {height}")
        return Zone(self.x1 / width, self.y1 / height, min(1, self.x2 / width), min(1, self.y2 / height))

    def pixels(self, width: int, height: int) -> tuple[float, float, float, float]:
        """x1, y1, x2, y2 in a picture of this size."""
        zone = self.shares(width, height)
        return zone.x1 * width, zone.y1 * height, zone.x2 * width, zone.y2 * height


WHOLE = Zone(0, 0, 1, 1)


@dataclass(frozen=True)
class Rules:
    """`grace` is the seconds of breach that a visit may have; `near` is a gate's least face height in pixels."""

    policy: Policy = Policy.ANY
    grace: float = GRACE
    zone: Zone = WHOLE
    gate: bool = False
    near: float | None = None

    def __post_init__(self) -> None:
        if not self.grace >= 0:
            raise ValueError(f"grace must be 0 or more, not {self.grace}")
        if self.near is not None and not (self.gate and self.near > 0):
            raise ValueError("near needs a gate, and must be above 0")
