"""The engine's own reader: whether a box holds a face, and what that face wears."""

from typing import Any

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.words import Kind, Wear
from maskwatch.media.resample import warp
from maskwatch.vision.crops import CONTEXT, crop_map
from maskwatch.vision.runtimes import Session
from maskwatch.vision.stages import Reader, Readings, softmax

SURE = 0.8
"""A mask, or its kind, that is read with less is read twice."""
LEAST_TWICE = 32
"""The doubt about a shorter face lies in its pixels, which a second reading does not mend."""


class HeadsReader(Reader):
    """Reads crops cut from the full frame."""

    def __init__(self, session: Session, record: dict[str, Any]) -> None:
        self.session = session
        self.side: int = record["side"]
        self.wears = [Wear(name) for name in record["wears"]]
        self.kinds = [Kind(name) for name in record["kinds"]]
        self.taught = frozenset[str](record["taught"])
        self.thresholds = record["thresholds"]

    def read(self, image: Pixels, xyxy: Floats) -> Readings:
        logit, wear, kind, offsets = self._run(image, xyxy)
        face, wear, kind = 1 / (1 + np.exp(-logit[:, 0])), softmax(wear), softmax(kind)
        mask = wear[:, self.wears.index(Wear.MASK)]
        doubtful = (
            (face > 0.5)
            & (boxes.sizes(xyxy)[:, 1] >= LEAST_TWICE)
            & (mask > 1 - SURE)
            & (np.minimum(mask, kind.max(1)) < SURE)
        )
        if doubtful.any():  # a second opinion: mirrored, and closer to the mask if only its kind is in doubt
            centre, size = boxes.centres(xyxy[doubtful]), boxes.sizes(xyxy[doubtful])
            closer = mask[doubtful, None] >= SURE
            again = np.where(closer, boxes.around(centre + size * (0, 0.05), 0.85 * size), xyxy[doubtful])
            _, other_wear, other_kind, _ = self._run(image, again, mirror=True)
            wear[doubtful] = np.where(closer, wear[doubtful], (wear[doubtful] + softmax(other_wear)) / 2)
            kind[doubtful] = (kind[doubtful] + softmax(other_kind)) / 2
        sides = CONTEXT * boxes.sizes(xyxy).max(1)
        landmarks = boxes.centres(xyxy)[:, None] + offsets.reshape(-1, 5, 2) * sides[:, None, None]
        return Readings(face, wear, kind, landmarks)

    def _run(self, image: Pixels, xyxy: Floats, mirror: bool = False) -> list[Floats]:
        side = self.side
        return self.session(np.stack([warp(image, crop_map(box, side, mirror=mirror), side, side) for box in xyxy]))

    def name(self, wear: Floats, kind: Floats) -> tuple[Wear, Kind | None]:
        """A mask needs more than a majority: it is the costly mistake."""
        wears = dict(zip(self.wears, wear.tolist(), strict=True))
        mask = wears.pop(Wear.MASK)
        wears[Wear.NO_MASK] *= self.thresholds["bare_odds"]  # training sees bare faces less often than life does
        if mask >= self.thresholds["mask"]:
            said = Wear.MASK
        else:
            said = max(wears, key=wears.__getitem__) if 1 - mask >= self.thresholds["breach"] else Wear.UNSURE
        has_mask = said in (Wear.MASK, Wear.INCORRECT) or (said is Wear.UNSURE and mask > 0.5)
        return said, self._kind(dict(zip(self.kinds, kind.tolist(), strict=True))) if has_mask else None

    def _kind(self, kinds: dict[Kind, float]) -> Kind | None:
        """Cloth or medical comes first, so that doubt between the two medical kinds does not fail a mask."""
        if not self.taught.issuperset(self.kinds):
            return None  # it would call a kind that it never saw by another's name
        cloth = kinds.pop(Kind.CLOTH)
        if 1 - cloth >= self.thresholds["medical"]:
            return max(kinds, key=kinds.__getitem__)
        return Kind.CLOTH if cloth >= self.thresholds["cloth"] else None
