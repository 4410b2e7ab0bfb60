"""What runs a model file. Each backend has a module, imported only when chosen."""

import json
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import ModelError
from maskwatch.core.words import Precision, Runtime
from maskwatch.vision.models import model_file


class Session(Protocol):
    """A loaded model file, safe to call from many threads."""

    record: str | None
    """The file's `RECORD_KEY` entry."""

    def __call__(self, pixels: Pixels) -> list[Floats]:
        """The model's outputs for uint8 pictures, (n, height, width, 3)."""


@dataclass(frozen=True)
class Backend:
    """Where and how models run."""

    runtime: Runtime
    precision: Precision
    threads: int
    fallback: Precision | None = None
    """For a model that lacks the default precision."""

    @classmethod
    def choose(cls, runtime: str | None = None, precision: str | None = None, threads: int = 1) -> "Backend":
        """Fills in the defaults: OpenVINO where it is installed, else ONNX Runtime; int8 on a CPU, float on CUDA."""
        if threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        chosen = Runtime(runtime or (Runtime.OPENVINO if find_spec("openvino") else Runtime.ONNXRUNTIME))
        usual = Precision.FLOAT if chosen is Runtime.CUDA else Precision.INT8
        return cls(chosen, Precision(precision or usual), threads, None if precision else Precision.FLOAT)

    def load(self, folder: Path | None, role: str, needs: tuple[str, ...]) -> tuple[Session, dict[str, Any]]:
        """A role's model from a model folder, and its record, which must have the keys `needs`."""
        path = model_file(folder, role, self.precision, self.fallback)
        try:
            session = self._open(path)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"cannot load {path} on {self.runtime}: {str(error).strip().splitlines()[-1]}") from error
        record = json.loads(session.record or "{}")
        if record.get("role") != role or not all(key in record for key in needs):
            raise ModelError(f"{path} is not a maskwatch {role}")
        return session, record

    def _open(self, path: Path) -> Session:
        if self.runtime is Runtime.OPENVINO:
            from maskwatch.vision.runtimes.on_openvino import OpenVinoSession

            return OpenVinoSession(path, self.threads)
        from maskwatch.vision.runtimes.on_onnxruntime import OnnxSession

        return OnnxSession(path, self.threads, cuda=self.runtime is Runtime.CUDA)
