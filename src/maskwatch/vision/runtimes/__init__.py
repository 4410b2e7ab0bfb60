"""What runs a model file. Each backend has a module, imported only when chosen."""

import json
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import ModelError
from maskwatch.core.words import Precision, Runtime
from maskwatch.vision.models import BUNDLED, files_of, folder_for, model_file, read_manifest

GPUS = (Runtime.CUDA, Runtime.TENSORRT)
_ON_CPU = (Precision.INT8, Precision.FLOAT, Precision.FLOAT16, Precision.DYNAMIC)
_ON_GPU = (Precision.FLOAT, Precision.INT8)


class Session(Protocol):
    """A loaded model file, safe to call from many threads."""

    record: str | None
    """The file's `RECORD_KEY` entry."""

    def __call__(self, pixels: Pixels) -> list[Floats]:
        """The model's outputs for uint8 pictures, (n, height, width, 3)."""


@dataclass
class Network:
    """A role's session, and where it came from."""

    role: str
    path: Path
    runtime: Runtime
    precision: Precision
    session: Session
    record: str | None

    def __call__(self, pixels: Pixels) -> list[Floats]:
        return self.session(pixels)

    @property
    def bytes(self) -> int:
        """On disk."""
        return sum(path.stat().st_size for path in files_of(self.path))


def runtimes_for(path: Path) -> tuple[Runtime, ...]:
    """The runtimes that read a model file, the usual one first."""
    if only := {".xml": (Runtime.OPENVINO,), ".tflite": (Runtime.LITERT, Runtime.EDGETPU)}.get(path.suffix):
        return only
    on_cpu = (Runtime.OPENVINO, Runtime.ONNXRUNTIME)
    return (*(on_cpu if find_spec("openvino") else on_cpu[::-1]), *GPUS)


def open_session(path: Path, runtime: Runtime, threads: int) -> Session:
    """Loads a model file, or raises `ModelError`."""
    try:
        if runtime is Runtime.OPENVINO:
            from maskwatch.vision.runtimes.on_openvino import OpenVinoSession

            return OpenVinoSession(path, threads)
        if runtime in (Runtime.LITERT, Runtime.EDGETPU):
            from maskwatch.vision.runtimes.on_litert import LiteRtSession

            return LiteRtSession(path, threads, edge_tpu=runtime is Runtime.EDGETPU)
        from maskwatch.vision.runtimes.on_onnxruntime import OnnxSession

        return OnnxSession(path, threads, runtime)
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0].replace("_", "-")
        raise ModelError(f"cannot load {path} on {runtime}: run pip install {package}") from error
    except Exception as error:  # the runtimes' errors share no narrower base
        raise ModelError(f"cannot load {path} on {runtime}: {str(error).strip().splitlines()[-1]}") from error


@dataclass(frozen=True)
class Backend:
    """Where and how models run. What is not named follows from each role's files."""

    runtime: Runtime | None
    precision: Precision | None
    threads: int
    networks: list[Network] = field(default_factory=list, compare=False)
    """What it has loaded."""

    @classmethod
    def choose(cls, runtime: str | None = None, precision: str | None = None, threads: int = 1) -> "Backend":
        """Checks what a user named."""
        if threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        return cls(Runtime(runtime) if runtime else None, Precision(precision) if precision else None, threads)

    def load(self, folder: Path | None, role: str, needs: tuple[str, ...]) -> tuple[Network, dict[str, Any]]:
        """A role's model from a model folder, and its record, which must have the keys `needs`."""
        owner = folder_for(folder, role)
        # A bundled model that works beside a folder's need not have that folder's format.
        lenient = owner == BUNDLED and {folder or BUNDLED, *(each.path.parent for each in self.networks)} != {BUNDLED}
        usual = _ON_GPU if self.runtime in GPUS else _ON_CPU
        present = [form for form in (self.precision, *usual) if form and form in read_manifest(owner)[role]]
        lenient |= role == "embedder"  # it is bundled as int8 alone
        precision = self.precision if self.precision and not lenient else [*present, *usual][0]
        path = model_file(owner, role, precision)
        able = runtimes_for(path)
        if self.runtime not in (None, *able) and not lenient:
            raise ModelError(f"{self.runtime} cannot run {path}; {able[0]} can, or see `maskwatch export`")
        runtime = self.runtime if self.runtime and self.runtime in able else able[0]
        session = open_session(path, runtime, self.threads)
        record = json.loads(session.record or "{}")
        if record.get("role") != role or not all(key in record for key in needs):
            raise ModelError(f"{path} is not a maskwatch {role}")
        network = Network(role, path, runtime, precision, session, session.record)
        self.networks.append(network)
        return network, record

    def running(self) -> dict[str, str]:
        """The `runtime` and `precision` of what it has loaded; where networks differ, each, joined by a plus."""
        keys = ("runtime", "precision")
        return {key: "+".join(dict.fromkeys(getattr(each, key) for each in self.networks)) for key in keys}
