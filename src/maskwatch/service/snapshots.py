"""Pictures of breaches, for cameras whose operator asked for them."""

import numpy as np

from maskwatch.core.events import Visit
from maskwatch.core.results import Result
from maskwatch.core.words import Verdict
from maskwatch.media.frames import Frame
from maskwatch.media.resample import warp
from maskwatch.media.saving import to_jpeg
from maskwatch.vision.crops import crop_map

SIDE = 192
LARGER = 1.3


class Snapshots:
    """Keeps the largest view of each face in breach: the face alone, so that bystanders are left out."""

    def __init__(self) -> None:
        self.best: dict[int | None, tuple[int, bytes]] = {}

    def see(self, frame: Frame, view: Result) -> None:
        picture = None
        for face in view.faces:
            height = face.box[3] - face.box[1]
            if face.verdict is Verdict.FAIL and height > LARGER * self.best.get(face.track, (0, b""))[0]:
                picture = frame.picture() if picture is None else picture
                crop = warp(picture, crop_map(np.array(face.box), SIDE), SIDE, SIDE)
                self.best[face.track] = height, to_jpeg(crop)

    def take(self, visit: Visit) -> bytes | None:
        """The picture for a visit that has ended, if it failed."""
        _, jpeg = self.best.pop(visit.track, (0, None))
        return jpeg if visit.verdict is Verdict.FAIL else None
