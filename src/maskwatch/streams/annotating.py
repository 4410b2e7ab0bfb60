"""A watched video's annotated copy."""

from collections import deque

import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.words import Verdict
from maskwatch.media import drawing
from maskwatch.media.frames import Frame
from maskwatch.streams.watcher import Watcher

BLUR_SECONDS = 0.3
"""A blur outlasts its box by this long, to cover frames in which the finder misses the face."""


class Annotator:
    """Draws what a watcher knows on each frame."""

    def __init__(self, watcher: Watcher, blur: bool) -> None:
        self.watcher, self.blur = watcher, blur
        self.recent: deque[tuple[float, Floats]] = deque()

    def picture(self, frame: Frame) -> Pixels:
        image, gate = frame.picture().copy(), self.watcher.gate  # the picture may be the decoder's own memory
        if self.blur:
            drawing.blur(image, self._to_hide(image, frame.time))
        drawing.annotate(image, self.watcher.view(frame), self.watcher.zone)
        if gate:
            colours = drawing.COLOURS[Verdict.PASS if gate.is_open else Verdict.FAIL]
            drawing.put_tag(
                image,
                "GATE OPEN" if gate.is_open else "GATE SHUT",
                0,
                len(image),
                2 * drawing.text_size(image),
                *colours,
            )
        return image

    def _to_hide(self, image: Pixels, time: float) -> Floats:
        """The watcher skips frames and doubtful faces, which would show someone. So the finder sees every frame."""
        follower = self.watcher.follower
        self.recent.append((time, follower.checker.finder.find(image)[0]))
        while time - self.recent[0][0] > BLUR_SECONDS:
            self.recent.popleft()
        tracked = np.reshape([track.motion.at(time) for track in follower.tracks], (-1, 4))
        return np.concatenate([tracked, *(xyxy for _, xyxy in self.recent)])
