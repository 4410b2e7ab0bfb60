"""A user's own ArcFace-style ONNX model, as an embedder."""

from functools import partial
from pathlib import Path

import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import ModelError
from maskwatch.core.words import Runtime
from maskwatch.media.photos import SAMPLE, read_photo
from maskwatch.vision.align import SIDE, align
from maskwatch.vision.embedder import Embedder, Threshold, fingerprint, unit
from maskwatch.vision.runtimes import Session, open_session

THRESHOLD = Threshold(0.28, 0.07, 0.05)
"""A cosine of 0.40 among 50 people, as is usual for these models."""
LAYOUTS = ((0, 3, 1, 2), (0, 1, 2, 3))
SCALINGS = ((127.5, 127.5), (0, 1))
"""What is taken from RGB, and what it is divided by. Some models do that themselves."""
SAMPLE_LANDMARKS = np.array([(204, 101), (247, 103), (225, 126), (203, 141), (244, 143)])


def _run(session: Session, layout: tuple[int, ...], scaling: tuple[float, float], faces: Pixels) -> Floats:
    inputs = ((faces[..., ::-1].astype(np.float32) - scaling[0]) / scaling[1]).transpose(layout)
    return np.stack([session(each[None].copy())[0].ravel() for each in inputs])


def load_arcface(path: Path, threads: int) -> Embedder:
    """A file does not say how its input is scaled. With the wrong scaling, it gives one vector for any picture."""
    session, photo = open_session(path, Runtime.ONNXRUNTIME, threads), read_photo(SAMPLE)
    unlike = np.stack([align(photo, SAMPLE_LANDMARKS), photo[-SIDE:, :SIDE]])
    for layout in LAYOUTS:
        for scaling in SCALINGS:
            run = partial(_run, session, layout, scaling)
            try:
                face, other = unit(run(unlike))
            except Exception:  # ONNX Runtime's errors share no narrower base
                break
            if 32 <= len(face) <= 4096 and face @ other < 0.8:
                return Embedder(run, fingerprint(path.read_bytes(), (layout, scaling)), THRESHOLD)
    raise ModelError(
        f"{path} is not an ArcFace-style model: one that turns a float RGB face of 112 x 112 into a vector"
    )
