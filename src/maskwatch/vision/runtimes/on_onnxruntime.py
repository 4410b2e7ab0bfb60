"""ONNX Runtime, for Arm CPUs and CUDA."""

from pathlib import Path

import onnxruntime

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import ModelError
from maskwatch.vision.models import RECORD_KEY


class OnnxSession:
    """One inference session, which ONNX Runtime lets threads share."""

    def __init__(self, path: Path, threads: int, cuda: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        provider = "CUDAExecutionProvider" if cuda else "CPUExecutionProvider"
        if provider not in onnxruntime.get_available_providers():
            raise ModelError("CUDA needs the package onnxruntime-gpu in place of onnxruntime")
        self.session = onnxruntime.InferenceSession(path, options, providers=[provider])
        if provider not in self.session.get_providers():  # it would fall back to the CPU
            raise ModelError("ONNX Runtime found no usable CUDA device")
        self.input = self.session.get_inputs()[0].name
        self.record: str | None = self.session.get_modelmeta().custom_metadata_map.get(RECORD_KEY)

    def __call__(self, pixels: Pixels) -> list[Floats]:
        return list(self.session.run(None, {self.input: pixels}))
