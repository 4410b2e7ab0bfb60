"""LiteRT files: float, dynamic-range, or full-integer as a Coral needs."""

import io
import json
import warnings
from collections import defaultdict
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from ai_edge_litert.interpreter import Interpreter
from ai_edge_quantizer import Quantizer, qtyping

from maskwatch.core.errors import ModelError
from maskwatch.core.words import Precision
from maskwatch.lab.convert.flatbuffer import with_metadata
from maskwatch.lab.convert.operators import Translation
from maskwatch.lab.convert.sources import Source
from maskwatch.vision.models import RECORD_KEY
from maskwatch.vision.runtimes.on_litert import SIZES_KEY, resized

ANY_SIZE, ANOTHER_SIZE = (352, 416), (416, 544)
"""What a network for any size is written for, and a size that shows which of its constants follow."""
CLIPPED = 0.25
"""The share of pictures whose extremes a hidden layer's int8 range leaves out: rare ones would waste most steps."""
Sizes = dict[str, dict[int, list[int]] | None]


def _for_any_size(model: onnx.ModelProto) -> tuple[Translation, Sizes]:
    made, other = (Translation(model, *size) for size in (ANY_SIZE, ANOTHER_SIZE))
    users = {index: name for name, operator in made.graph.makers.values() for index in operator.inputs}
    following: Sizes = {}
    for index, values in made.graph.constants.items():
        if (differs := values != other.graph.constants[index]).any():
            if users[index] == "RESIZE_NEAREST_NEIGHBOR":
                following[made.graph.tensors[index].name] = None
            elif users[index] == "RESHAPE" and differs.sum() == 1:
                values[differs] = -1
            else:
                raise ModelError(f"LiteRT export does not cover a {users[index]} that follows the input's size")
    return made, following


def _for_sides(model: onnx.ModelProto, sides: list[int]) -> tuple[Translation, Sizes]:
    each = {side: Translation(model, side, side) for side in sides}
    made = each[sides[0]]
    return made, {
        made.graph.tensors[index].name: {side: one.graph.constants[index].tolist() for side, one in each.items()}
        for index, values in made.graph.constants.items()
        if any((values != one.graph.constants[index]).any() for one in each.values())
    }


def _ranges(content: bytes, made: Translation, source: Source) -> dict[str, dict[str, Any]]:
    """The least and the most that each tensor's int8 form must hold, by its name."""
    ends = defaultdict(list)
    for shape, pictures in source.by_size().items():
        with warnings.catch_warnings(action="ignore"):  # that keeping every tensor takes memory
            interpreter = Interpreter(
                model_content=resized(content, *shape[:2]), experimental_preserve_all_tensors=True
            )
        interpreter.resize_tensor_input(0, [1, *shape])
        interpreter.allocate_tensors()
        for picture in pictures:
            interpreter.set_tensor(0, picture[None].astype(np.float32))
            interpreter.invoke()
            for index in made.graph.makers:
                values = interpreter.get_tensor(index)
                ends[index].append((values.min(), values.max()))
    ranges = {0: (0.0, 255.0)}
    for index, seen in ends.items():
        least, most = np.transpose(seen)
        if index in made.outputs.values():  # photos without a false box must not leave a reader unable to say no
            ranges[index] = min(least.min(), -most.max()), most.max()
        else:
            ranges[index] = np.quantile(least, CLIPPED), np.quantile(most, 1 - CLIPPED)
    return {
        made.graph.tensors[index].name: {
            key: np.array(end, np.float32, ndmin=len(made.graph.shape(index)))
            for key, end in zip(("min", "max"), both, strict=True)
        }
        for index, both in ranges.items()
    }


def _quantise(content: bytes, ranges: dict[str, dict[str, Any]] | None) -> bytes:
    """To full-integer with `ranges`, else to dynamic-range."""
    quantizer, layers = Quantizer(bytearray(content)), qtyping.TFLOperationName
    if ranges:
        quantizer.add_static_config(".*", layers.ALL_SUPPORTED, 8, 8)
        # An Edge TPU takes one scale for all of a dense layer's weights.
        quantizer.add_static_config(".*", layers.FULLY_CONNECTED, 8, 8, qtyping.QuantGranularity.TENSORWISE)
    else:  # depthwise layers have few weights, and would nearly double the error
        for layer in (layers.CONV_2D, layers.FULLY_CONNECTED):
            quantizer.add_dynamic_config(".*", layer, 8)
    # It warns of its own interpreter, and has a progress bar that cannot be turned off.
    with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
        return bytes(quantizer.quantize(ranges, enable_progress_report=False).quantized_model)


def write(source: Source, precision: Precision, folder: Path) -> Path:
    """Writes a network's file into a folder."""
    model, record = source.widened(), source.record
    following: Sizes | None = None
    if "side" in record:
        made = Translation(model, record["side"], record["side"])
    else:
        made, following = _for_sides(model, record["sides"]) if "sides" in record else _for_any_size(model)
    metadata = {RECORD_KEY: json.dumps(record), SIZES_KEY: json.dumps(following)}
    content = with_metadata(made.graph.pack(made.outputs), metadata)
    if precision is not Precision.FLOAT:
        content = _quantise(content, _ranges(content, made, source) if precision is Precision.INT8 else None)
    path = folder / source.file_name(precision, ".tflite")
    path.write_bytes(with_metadata(content, {}))  # packed anew, since the quantiser may put weights after the end
    return path
