"""The networks to convert, and the pictures that each sees as the engine checks photos."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from maskwatch.core.boxes import Floats, Pixels
from maskwatch.core.errors import DataError
from maskwatch.core.words import Precision
from maskwatch.vision.runtimes import Session

LEAST_PICTURES, MOST_PICTURES = 20, 400
"""For setting int8 ranges."""


@dataclass
class Source:
    """A role's float ONNX file. It stands in for its session, to keep a fair sample of what that is given."""

    role: str
    path: Path
    int8: Path | None
    session: Session
    pictures: list[Pixels] = field(default_factory=list)
    seen: int = 0
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def __call__(self, pixels: Pixels) -> list[Floats]:
        for picture in pixels:
            self.seen += 1
            place = self.seen - 1 if self.seen <= MOST_PICTURES else int(self.rng.integers(self.seen))
            if place < MOST_PICTURES:
                self.pictures[place : place + 1] = [picture.copy()]
        return self.session(pixels)

    @property
    def record(self) -> dict[str, Any]:
        return dict(json.loads(self.session.record or "{}"))

    def by_size(self) -> dict[tuple[int, ...], list[Pixels]]:
        """The pictures of each shape, if they are enough to set int8 ranges by."""
        if len(self.pictures) < LEAST_PICTURES:
            raise DataError(
                f"int8 takes its ranges from photos like those that the model will see, and the {self.role} got "
                f"{len(self.pictures)} of the {LEAST_PICTURES} pictures it needs; name more with --photos DIR"
            )
        sizes = defaultdict(list)
        for picture in self.pictures:
            sizes[picture.shape].append(picture)
        return sizes

    def widened(self) -> onnx.ModelProto:
        """The graph with float32 weights: the file keeps them as float16, each before a cast."""
        model = onnx.load(self.path)
        halves = {w.name: w for w in model.graph.initializer if w.data_type == onnx.TensorProto.FLOAT16}
        for cast in [node for node in model.graph.node if node.op_type == "Cast" and node.input[0] in halves]:
            weight = halves[cast.input[0]]
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype(np.float32), cast.output[0]))
            model.graph.node.remove(cast)
        return model

    def file_name(self, precision: Precision, ending: str) -> str:
        return self.role + ("" if precision is Precision.FLOAT else f".{precision}") + ending
