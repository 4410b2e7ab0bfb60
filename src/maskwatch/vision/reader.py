"""The engine's own reader: whether a box holds a face, and what that face wears."""

from typing import Any

import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.words import Kind, Wear
from maskwatch.vision.crops import CONTEXT, cut
from maskwatch.vision.runtimes import Session
from maskwatch.vision.stages import Reader, Readings, sigmoid, softmax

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
        return self._study(image, xyxy, cut(image, xyxy, self.side, CONTEXT))

    def _study(self, image: Pixels, xyxy: Floats, crops: Pixels) -> Readings:
        read = _readings(self.session(crops), xyxy)
        wear, kind, mask = read.wear, read.kind, read.wear[:, self.wears.index(Wear.MASK)]
        doubtful = (
            (read.face > 0.5)
            & (xyxy[:, 3] - xyxy[:, 1] >= LEAST_TWICE)
            & (mask > 1 - SURE)
            & (np.minimum(mask, kind.max(1)) < SURE)
        )
        if doubtful.any():  # a second opinion: mirrored, and closer to the mask if only its kind is in doubt
            centre, size = boxes.centres(xyxy[doubtful]), boxes.sizes(xyxy[doubtful])
            closer = mask[doubtful, None] >= SURE
            again = np.where(closer, boxes.around(centre + size * (0, 0.05), 0.85 * size), xyxy[doubtful])
            _, other_wear, other_kind, _ = self.session(cut(image, again, self.side, CONTEXT, mirror=True))
            wear[doubtful] = np.where(closer, wear[doubtful], (wear[doubtful] + softmax(other_wear)) / 2)
            kind[doubtful] = (kind[doubtful] + softmax(other_kind)) / 2
        return read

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


class GlancingReader(HeadsReader):
    """Lets a far smaller network settle what is plainly no face, or a bare one. Only the reader ever passes a mask."""

    def __init__(self, session: Session, record: dict[str, Any], glance: Session, its_record: dict[str, Any]) -> None:
        super().__init__(session, record)
        self.glance, self.bare = glance, its_record["bare"]

    def read_candidates(self, image: Pixels, xyxy: Floats, needs: Floats) -> Readings:
        """Where both have read a box, its `face` is their geometric mean, which the reader lifts to a root at most."""
        crops = cut(image, xyxy, self.side, CONTEXT)
        read = _readings(self.glance(crops), xyxy)
        is_bare = (read.face**2 >= needs) & (read.wear[:, self.wears.index(Wear.NO_MASK)] >= self.bare)
        [hard] = ((read.face >= needs**2) & ~is_bare).nonzero()
        if len(hard):
            studied = self._study(image, xyxy[hard], crops[hard])
            read.face[hard] = np.sqrt(read.face[hard] * studied.face)
            read.wear[hard], read.kind[hard], read.landmarks[hard] = studied.wear, studied.kind, studied.landmarks
        return read


def _readings(outputs: list[Floats], xyxy: Floats) -> Readings:
    logit, wear, kind, offsets = outputs
    sides = CONTEXT * boxes.sizes(xyxy).max(1)
    landmarks = boxes.centres(xyxy)[:, None] + offsets.reshape(-1, 5, 2) * sides[:, None, None]
    return Readings(sigmoid(logit[:, 0]), softmax(wear), softmax(kind), landmarks)
