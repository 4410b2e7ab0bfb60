"""OpenVINO, the fastest runtime on x86 CPUs."""

import hashlib
import io
import math
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.cores import usable_cores
from maskwatch.vision.models import RECORD_KEY, files_of
from maskwatch.vision.runtimes import compiled

# Importing OpenVINO reports to its makers unless this import fails, in which case it uses a stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino

_CORE = openvino.Core()
HOT_CALLS, MOST_HOT_SHAPES = 4, 12
"""A model for one shape gives the same answers about 0.7 ms sooner. It takes 25 ms to recall, or 170 ms to compile."""
MOST_HOT_PIXELS = 600_000
"""For a larger shape that gain is lost in its time, and the model holds much memory."""
BATCH = 4
"""A network of one size takes a quarter less time a picture in such batches."""
_COMPILER = ThreadPoolExecutor(1, "maskwatch-compiler")

Shape = tuple[int, ...]


def save_ir(onnx: bytes, path: Path, halve: bool) -> None:
    """Saves an ONNX file's content in OpenVINO's own format, with float16 weights if `halve`."""
    openvino.save_model(_CORE.read_model(onnx), path, compress_to_fp16=halve)


class _Lane:
    """Runs one call at a time: on a general model, until a frequent shape has its own, compiled meanwhile."""

    def __init__(self, prepare: Callable[[Shape], openvino.InferRequest], shape: Shape) -> None:
        self.prepare, self.general, self.any_size = prepare, prepare((1, *shape)), -1 in shape
        self.calls: Counter[Shape] = Counter()
        self.hot: dict[Shape, Future[openvino.InferRequest]] = {}

    def _own(self, shape: Shape) -> openvino.InferRequest | None:
        if hot := self.hot.get(shape):
            return hot.result() if hot.done() else None
        if len(self.hot) < MOST_HOT_SHAPES and math.prod(shape[:3]) <= MOST_HOT_PIXELS:
            self.calls[shape] += 1
            if self.calls[shape] >= HOT_CALLS and all(other.done() for other in self.hot.values()):
                self.hot[shape] = _COMPILER.submit(self.prepare, shape)
        return None

    def run(self, pixels: Pixels) -> list[tuple[Floats, ...]]:
        """The outputs for each run of pictures."""
        answers, step = [], 1 if self.any_size else BATCH
        for start in range(0, len(pixels), step):
            part = pixels[start : start + step]
            own = self._own(part.shape) if len(part) == step else None
            for request, given in [(own, part)] if own else [(self.general, picture[None]) for picture in part]:
                answers.append(tuple(request.infer(given, share_inputs=True).values()))
        return answers


class OpenVinoSession:
    """A compiled model runs one call at a time, so threads that call at once get a lane each, up to one a core."""

    def __init__(self, path: Path, threads: int) -> None:
        self.model = _CORE.read_model(path)
        key = ["framework", RECORD_KEY]
        self.record: str | None = self.model.get_rt_info(key).astype(str) if self.model.has_rt_info(key) else None
        self.shape = tuple(side.get_length() if side.is_static else -1 for side in self.model.input().partial_shape)[1:]
        # OpenVINO would otherwise choose bfloat16 on some CPUs, and tie every lane to the same core.
        self.settings = {
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "f32",
            "ENABLE_CPU_PINNING": False,
        }
        self.digest = hashlib.sha256(b"".join(file.read_bytes() for file in files_of(path))).hexdigest()
        self.turns = threading.Semaphore(max(1, usable_cores() // threads))
        self.idle = [_Lane(self._prepare, self.shape)]

    def _prepare(self, shape: Shape) -> openvino.InferRequest:
        key = repr((self.digest, shape, self.settings, openvino.get_version(), _cpu()))
        if content := compiled.recall(key):
            with suppress(RuntimeError):
                return _CORE.import_model(content, "CPU", self.settings).create_infer_request()
        model, file = self.model.clone(), io.BytesIO()
        model.reshape(list(shape))
        ready = _CORE.compile_model(model, "CPU", self.settings)
        ready.export_model(file)
        compiled.keep(key, file.getvalue())
        return ready.create_infer_request()

    def __call__(self, pixels: Pixels) -> list[Floats]:
        with self.turns:
            try:
                lane = self.idle.pop()
            except IndexError:
                lane = _Lane(self._prepare, self.shape)
            answers = lane.run(pixels)
            self.idle.append(lane)
        return list(answers[0] if len(answers) == 1 else map(np.concatenate, zip(*answers, strict=True)))


def _cpu() -> tuple[str | None, ...]:
    """A compiled model suits one instruction set. In a virtual machine, the name alone does not tell which."""
    return _CORE.get_property("CPU", "FULL_DEVICE_NAME"), cv2.getCPUFeaturesLine(), os.getenv("ONEDNN_MAX_CPU_ISA")
