"""Another project's detector, to time beside ours."""

from pathlib import Path

import cv2
import numpy as np

from maskwatch.core import boxes
from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import ModelError
from maskwatch.vision.runtimes.on_onnxruntime import OnnxSession

THRESHOLD, MOST_IOU = 0.4, 0.3


class Peer:
    """An ONNX detector with RFB-640's interface, on ONNX Runtime.

    It takes RGB as (x - 127) / 128, and gives class scores, background first, and corner boxes in 0 to 1.
    """

    def __init__(self, path: Path, threads: int) -> None:
        try:
            self.session = OnnxSession(path, threads)
            _, _, height, width = self.session.session.get_inputs()[0].shape
            self.size = int(width), int(height)
            self.check(np.zeros((64, 64, 3), np.uint8))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"{path} is not an ONNX detector with RFB-640's inputs and outputs: {error}") from error

    def check(self, image: Pixels) -> tuple[Floats, Floats]:
        """Boxes in pixels (n, 4), and class scores (n, classes)."""
        blob = np.subtract(
            cv2.resize(image, self.size).transpose(2, 0, 1)[None, ::-1], 127, dtype=np.float32, order="C"
        )
        blob *= 1 / 128
        scores, corners = (output[0] for output in self.session(blob))
        hits = np.flatnonzero(scores[:, 0] < 1 - THRESHOLD)
        hits = hits[scores[hits, 1:].max(1) > THRESHOLD]
        kept = hits[boxes.suppress(corners[hits], scores[hits, 1:].max(1), MOST_IOU)]
        return corners[kept] * (image.shape[1::-1] * 2), scores[kept, 1:]
