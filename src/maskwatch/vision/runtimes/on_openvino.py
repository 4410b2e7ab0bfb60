"""OpenVINO, the fastest runtime on x86 CPUs."""

import sys
import threading
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.cores import usable_cores
from maskwatch.vision.models import RECORD_KEY

# Importing OpenVINO reports to its makers unless this import fails, in which case it uses a stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino

_CORE = openvino.Core()
HOT_CALLS, MOST_HOT_SHAPES = 20, 8
"""A model compiled for one shape gives the same answers about 0.7 ms sooner, but takes 170 ms to compile."""
_COMPILER = ThreadPoolExecutor(1, "maskwatch-compiler")


def save_ir(onnx: bytes, path: Path, halve: bool) -> None:
    """Saves an ONNX file's content in OpenVINO's own format, with float16 weights if `halve`."""
    openvino.save_model(_CORE.read_model(onnx), path, compress_to_fp16=halve)


class _Lane:
    """Runs one picture at a time: on a model for any shape, until a frequent shape has its own, compiled meanwhile."""

    def __init__(self, model: openvino.Model, threads: int) -> None:
        self.model = model
        # OpenVINO would otherwise choose bfloat16 on some CPUs, and tie every lane to the same core.
        self.settings = {
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "f32",
            "ENABLE_CPU_PINNING": False,
        }
        self.general = self._compile((1, *model.input().partial_shape[1:]))
        self.calls: Counter[tuple[int, ...]] = Counter()
        self.hot: dict[tuple[int, ...], Future[openvino.InferRequest]] = {}
        self.any_size = self.general.model_inputs[0].partial_shape.is_dynamic

    def _compile(self, shape: tuple[Any, ...]) -> openvino.InferRequest:
        model = self.model.clone()
        model.reshape(list(shape))
        return _CORE.compile_model(model, "CPU", self.settings).create_infer_request()

    def run(self, pixels: Pixels) -> tuple[Floats, ...]:
        hot = self.hot.get(pixels.shape)
        if self.any_size and not hot and len(self.hot) < MOST_HOT_SHAPES:
            self.calls[pixels.shape] += 1
            if self.calls[pixels.shape] >= HOT_CALLS and all(other.done() for other in self.hot.values()):
                self.hot[pixels.shape] = _COMPILER.submit(self._compile, pixels.shape)
        request = hot.result() if hot and hot.done() else self.general
        return tuple(request.infer(pixels, share_inputs=True).values())


class OpenVinoSession:
    """A compiled model runs one call at a time, so threads that call at once get a lane each, up to one a core."""

    def __init__(self, path: Path, threads: int) -> None:
        self.model, self.threads = _CORE.read_model(path), threads
        key = ["framework", RECORD_KEY]
        self.record: str | None = self.model.get_rt_info(key).astype(str) if self.model.has_rt_info(key) else None
        self.turns = threading.Semaphore(max(1, usable_cores() // threads))
        self.idle = [_Lane(self.model, threads)]

    def __call__(self, pixels: Pixels) -> list[Floats]:
        with self.turns:
            try:
                lane = self.idle.pop()
            except IndexError:
                lane = _Lane(self.model, self.threads)
            answers = [lane.run(picture[None]) for picture in pixels]
            self.idle.append(lane)
        return list(answers[0] if len(answers) == 1 else map(np.concatenate, zip(*answers, strict=True)))
