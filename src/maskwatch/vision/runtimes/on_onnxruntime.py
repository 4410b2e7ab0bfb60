"""ONNX Runtime, for Arm CPUs and NVIDIA GPUs."""

from pathlib import Path

import onnxruntime

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import ModelError
from maskwatch.core.words import Runtime
from maskwatch.vision.models import RECORD_KEY

_PROVIDERS = {
    Runtime.ONNXRUNTIME: ["CPUExecutionProvider"],
    Runtime.CUDA: ["CUDAExecutionProvider"],
    Runtime.TENSORRT: ["TensorrtExecutionProvider", "CUDAExecutionProvider"],  # CUDA runs what TensorRT cannot
}


class OnnxSession:
    """One inference session, which ONNX Runtime lets threads share."""

    def __init__(self, path: Path, threads: int, runtime: Runtime = Runtime.ONNXRUNTIME) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        providers = _PROVIDERS[runtime]
        if providers[0] not in onnxruntime.get_available_providers():
            raise ModelError("it needs the package onnxruntime-gpu in place of onnxruntime")
        self.session = onnxruntime.InferenceSession(path, options, providers=providers)
        if providers[0] not in self.session.get_providers():  # it would fall back to the CPU
            raise ModelError(f"ONNX Runtime found no usable device or libraries for {providers[0]}")
        self.input = self.session.get_inputs()[0].name
        self.record: str | None = self.session.get_modelmeta().custom_metadata_map.get(RECORD_KEY)

    def __call__(self, pixels: Pixels) -> list[Floats]:
        return list(self.session.run(None, {self.input: pixels}))
