"""Which box in this frame is which face of the last."""

from dataclasses import dataclass, field

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats

COAST = 0.5
"""How many seconds a lost face is taken to keep its course."""
REACH, REACH_A_SECOND, MOST_REACH = 0.6, 2.5, 1.8
"""How far from its expected place a face may turn up, in its own heights: at once, as time passes, and at most."""
MOST_GROWTH = 1.9
JUMP_IOU = 0.4


@dataclass
class Motion:
    """A box that moves at a steady speed, corrected at each sighting."""

    xyxy: Floats
    time: float
    velocity: Floats = field(default_factory=lambda: np.zeros(2))

    @property
    def height(self) -> float:
        return float(self.xyxy[3] - self.xyxy[1])

    def at(self, time: float) -> Floats:
        """Where the box is expected."""
        return self.xyxy + np.tile(self.velocity, 2) * min(time - self.time, COAST)

    def correct(self, xyxy: Floats, time: float) -> bool:
        """Takes in a sighting. Returns whether it lies so far off that it may be someone else."""
        expected = self.at(time)
        seconds = time - self.time
        self.velocity = self.velocity + (boxes.centres(xyxy) - boxes.centres(expected)) / (seconds + 0.2)
        self.xyxy, self.time = boxes.around(boxes.centres(xyxy), (boxes.sizes(xyxy) + boxes.sizes(expected)) / 2), time
        return bool(boxes.iou(xyxy[None], expected[None]).item() < JUMP_IOU)

    def rescale(self, scale: Floats) -> None:
        """Follows a change in the frame's size by `scale`, (2,)."""
        self.xyxy, self.velocity = self.xyxy * np.tile(scale, 2), self.velocity * scale


def assign(motions: list[Motion], xyxy: Floats, time: float, handicaps: Floats) -> dict[int, int]:
    """For each box that continues a motion, that motion's index. The closest pairs go first.

    `handicaps` (motions, boxes) is added to the distances, to let surer tracks and boxes choose first.
    """
    if not motions or not len(xyxy):
        return {}
    expected = np.array([motion.at(time) for motion in motions])
    waited = np.array([[time - motion.time] for motion in motions])
    was, now = np.sqrt(boxes.areas(expected))[:, None], np.sqrt(boxes.areas(xyxy))
    distance = np.linalg.norm(boxes.centres(expected)[:, None] - boxes.centres(xyxy), axis=2) / np.maximum(was, now)
    growth = np.abs(np.log(now / was))
    possible = (distance <= np.minimum(REACH + REACH_A_SECOND * waited, MOST_REACH)) & (growth <= np.log(MOST_GROWTH))
    cost = distance + growth + 0.3 * waited + handicaps
    pairs: dict[int, int] = {}
    taken = set()
    for motion, box in np.argwhere(possible)[np.argsort(cost[possible], kind="stable")].tolist():
        if box not in pairs and motion not in taken:
            pairs[box] = motion
            taken.add(motion)
    return pairs
