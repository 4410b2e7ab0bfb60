"""The finder's training pictures: mosaics of scenes and portraits, with faces at every size."""

import numpy as np
from numpy.random import Generator

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.words import SEEN_WEARS, Wear
from maskwatch.lab.augment import degrade, log_uniform, relight, tilt
from maskwatch.lab.corpus import Example
from maskwatch.media.resample import move, placement, warp

SIDE = 224
SMALLEST, LARGEST = 9, 230
"""Face heights to find, in input pixels. The engine's second, small look brings larger faces into this range."""


class Mosaics:
    """Draws training pictures, each with a row for each face.

    A row is x1, y1, x2, y2, whether the face must be found (else it is ignored), and its index in `SEEN_WEARS` or -1.
    """

    def __init__(self, scenes: list[Example], portraits: list[Example], side: int = SIDE) -> None:
        self.scenes, self.side = scenes, side
        self.faces = [(scene, int(i)) for scene in scenes for i in np.flatnonzero(~scene.ignored)]
        # A crowd counts for more than one face but less than all of them; the scarce wears count double.
        scarce = (Wear.COVERED, Wear.INCORRECT)
        weights = np.array([len(s.labels) ** -0.35 * (1 + (s.labels[i].wear in scarce)) for s, i in self.faces])
        self.odds = np.cumsum(weights / weights.sum())
        self.portraits = portraits

    def draw(self, rng: Generator) -> tuple[Pixels, Floats]:
        """One picture, (side, side, 3), and its rows, (faces, 6)."""
        side, zoom = self.side, self.side / SIDE
        if rng.random() < 0.25:
            picture, rows = self._tile(rng, side, side, log_uniform(rng, 28, 260 * zoom))
            return degrade(picture, rng), rows
        picture = np.empty((side, side, 3), np.uint8)
        x, y = rng.integers(int(side * 0.3), int(side * 0.7), size=2).tolist()
        parts = []
        for left, top, right, bottom in ((0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)):
            tile, rows = self._tile(rng, right - left, bottom - top, log_uniform(rng, 11, 64 * zoom))
            picture[top:bottom, left:right] = tile
            parts.append(rows + np.array([left, top, left, top, 0, 0]))
        return degrade(picture, rng), np.concatenate(parts)

    def _tile(self, rng: Generator, width: int, height: int, face_height: float) -> tuple[Pixels, Floats]:
        focus: Floats
        choice = rng.random()
        target = rng.uniform(0.1, 0.9) * width, rng.uniform(0.1, 0.9) * height
        if choice < 0.22:  # anywhere in any scene: mostly background
            example = self.scenes[rng.integers(len(self.scenes))]
            focus, scale = rng.uniform(0.1, 0.9, 2) * example.image.shape[1::-1], log_uniform(rng, 0.5, 2.5)
        else:
            if self.portraits and face_height > 0.35 * height and choice < 0.45:
                example, i = self.portraits[rng.integers(len(self.portraits))], 0
            else:
                example, i = self.faces[min(int(np.searchsorted(self.odds, rng.random())), len(self.faces) - 1)]
            focus = boxes.centres(example.boxes[i])
            least = 0.8 * min(width, height) / min(example.image.shape[:2])  # or the tile is mostly padding
            scale = min(max(face_height / float(boxes.sizes(example.boxes[i])[1]), least), 2.5)
            if face_height > 0.5 * height:
                target = rng.uniform(0.3, 0.7) * width, rng.uniform(0.3, 0.7) * height
        if rng.random() < 0.85:  # slide the photo to fill the tile: padding teaches little
            before, after = focus * scale, (width, height) - (example.image.shape[1::-1] - focus) * scale
            target = tuple(np.clip(target, np.minimum(before, after), np.maximum(before, after)))
        matrix = placement(focus, target, scale, tilt(rng), rng.random() < 0.5)
        stretch = log_uniform(rng, 0.88, 1.14)
        matrix[0] *= stretch
        moved = boxes.around(
            move(boxes.centres(example.boxes), matrix), boxes.sizes(example.boxes) * (scale * stretch, scale)
        )
        inside = boxes.clip(moved, width, height)
        shown, heights = boxes.areas(inside) / (boxes.areas(moved) + 1e-9), boxes.sizes(moved)[:, 1]
        largest = LARGEST * self.side / SIDE
        wears = [SEEN_WEARS.index(label.wear) if label.wear else -1 for label in example.labels]
        wanted = (shown > 0.55) & (heights >= SMALLEST) & (heights <= largest) & ~example.ignored
        rows = np.column_stack([inside, wanted, wears])[(shown > 0.2) & (heights < 1.5 * largest)]
        return relight(warp(example.image, matrix, width, height), rng), rows
