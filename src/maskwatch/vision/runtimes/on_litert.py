"""LiteRT, on a CPU or a Coral's Edge TPU."""

import json
import sys
import threading
from collections import deque
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, load_delegate

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import ModelError
from maskwatch.vision.models import RECORD_KEY

SIZES_KEY = "maskwatch.sizes"
"""A file is made for one input size, as a Coral needs. This entry is JSON on the constants that follow that size.

It is null for a network of one size. Else it gives, by tensor name, either the values for each square's side, or null
for a height and width that grow with the input's.
"""
MOST_IDLE = 12
_EDGE_TPU = {"darwin": "libedgetpu.1.dylib", "win32": "edgetpu.dll"}.get(sys.platform, "libedgetpu.so.1")


def _metadata(content: bytes) -> dict[str, str]:
    model = schema.Model.GetRootAs(content)
    entries = {(entry := model.Metadata(i)).Name().decode(): entry.Buffer() for i in range(model.MetadataLength())}
    return {
        key: bytes(model.Buffers(entries[key]).DataAsNumpy()).decode()
        for key in entries.keys() & {RECORD_KEY, SIZES_KEY}
    }


def resized(content: bytes, height: int, width: int) -> bytes:
    """A file's content, with its constants set for another input size."""
    following, changed = json.loads(_metadata(content)[SIZES_KEY]), bytearray(content)
    if not following:
        return content
    model = schema.Model.GetRootAs(changed)
    graph = model.Subgraphs(0)
    made_for = graph.Tensors(graph.Inputs(0)).ShapeAsNumpy()[1:3]
    for tensor in map(graph.Tensors, range(graph.TensorsLength())):
        if (name := tensor.Name().decode()) in following:
            values, listed = model.Buffers(tensor.Buffer()).DataAsNumpy().view(np.int32), following[name]
            values[:] = listed[str(height)] if listed else values * (height, width) // made_for
    return bytes(changed)


class _Runner:
    """An interpreter for one input size. It runs one picture at a time."""

    def __init__(self, content: bytes, shape: tuple[int, ...], threads: int, delegates: list[Any]) -> None:
        self.shape = shape
        self.interpreter = Interpreter(model_content=content, num_threads=threads, experimental_delegates=delegates)
        [self.input] = self.interpreter.get_input_details()
        if tuple(self.input["shape"][1:]) != shape:
            self.interpreter.resize_tensor_input(self.input["index"], [1, *shape])
        self.interpreter.allocate_tensors()
        self.outputs = self.interpreter.get_output_details()

    def run(self, picture: Pixels) -> list[Floats]:
        # A full-integer file's input has the scale 1 and the zero point -128.
        is_int8 = self.input["dtype"] is np.int8
        given = (picture ^ 128).view(np.int8) if is_int8 else picture.astype(np.float32)
        self.interpreter.set_tensor(self.input["index"], given[None])
        self.interpreter.invoke()
        answers = []
        for output in self.outputs:
            scale, zero = output["quantization"]
            answers.append((self.interpreter.get_tensor(output["index"]).astype(np.float32) - zero) * (scale or 1))
        return answers


class LiteRtSession:
    """Keeps a few interpreters, for the sizes last seen and for threads that call at once."""

    def __init__(self, path: Path, threads: int, edge_tpu: bool = False) -> None:
        self.content, self.threads = path.read_bytes(), threads
        Interpreter(model_content=self.content)  # verifies the file
        metadata = _metadata(self.content)
        self.record = metadata.get(RECORD_KEY)
        self.one_size = json.loads(metadata.get(SIZES_KEY, "null")) is None
        self.delegates = []
        if edge_tpu and self.one_size:  # the others stay on the CPU
            compiled = path.with_name(f"{path.stem}_edgetpu.tflite")
            if not compiled.is_file():
                raise ModelError(f"{compiled.name} is missing: run edgetpu_compiler -o {path.parent} {path}")
            self.content, self.delegates = compiled.read_bytes(), [load_delegate(_EDGE_TPU)]
        self.idle: deque[_Runner] = deque(maxlen=MOST_IDLE)
        self.lock, self.device = threading.Lock(), threading.Lock() if self.delegates else nullcontext()

    def _take(self, shape: tuple[int, ...]) -> _Runner:
        with self.lock:
            if runner := next((runner for runner in self.idle if runner.shape == shape), None):
                self.idle.remove(runner)
                return runner
        content = self.content if self.one_size else resized(self.content, *shape[:2])
        return _Runner(content, shape, self.threads, self.delegates)

    def __call__(self, pixels: Pixels) -> list[Floats]:
        with self.device:
            runner = self._take(pixels.shape[1:])
            answers = [runner.run(picture) for picture in pixels]
            with self.lock:
                self.idle.append(runner)
        return list(map(np.concatenate, zip(*answers, strict=True)))
