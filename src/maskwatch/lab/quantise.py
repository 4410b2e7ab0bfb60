"""Static int8, with 7-bit weights: full-range ones saturate on CPUs without VNNI."""

import io
import tempfile
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import (
    CalibrationDataReader,
    CalibrationMethod,
    QuantType,
    quant_pre_process,
    quantize_static,
)

from maskwatch.core.boxes import Pixels

LEVELS = 64
"""Steps on each side of zero in ONNX Runtime's reduced range."""


class _Feed(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, batches: Iterable[Pixels]) -> None:
        self.feeds = ({"pixels": batch} for batch in batches)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self.feeds, None)


def quantise(model: onnx.ModelProto, batches: Iterable[Pixels], percentile: float, raw_pixels: bool) -> onnx.ModelProto:
    """Each layer's range takes in `percentile` of its values on the batches: rare extremes would waste most steps."""
    last = [node.name for node in model.graph.node if "/logits/" in node.name or "/offsets/" in node.name]
    pixels = next(node.output[0] for node in model.graph.node if node.op_type == "Cast")
    whole_range = {pixels: [{"rmin": np.float32(0), "rmax": np.float32(255)}]} if raw_pixels else {}
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        quant_pre_process(model, source, skip_optimization=True, skip_symbolic_shape=True)
        quantize_static(
            source,
            target,
            _Feed(batches),
            op_types_to_quantize=["Conv", "Add", "Relu", "Resize"]
            + ([] if raw_pixels else ["Clip", "MaxPool", "Gemm"]),
            nodes_to_exclude=last,
            per_channel=True,
            reduce_range=True,
            activation_type=QuantType.QUInt8,
            calibrate_method=CalibrationMethod.Percentile if percentile < 100 else CalibrationMethod.MinMax,
            extra_options={"CalibPercentile": percentile, "TensorQuantOverrides": whole_range},
        )
        small = onnx.load(target)
    if raw_pixels:
        _feed_pixels_directly(small)
    return small


def _feed_pixels_directly(model: onnx.ModelProto) -> None:
    """The quantiser turns the uint8 pixels into floats and back, though they are their own int8 form.

    OpenVINO runs the first layer in int8 only if the pixels are dequantised before they are transposed, and at a scale
    other than 1. So their scale is halved and the layer's doubled.
    """
    nodes = model.graph.node
    chain = [next(node for node in nodes if node.input[:1] == ["pixels"])]
    while chain[-1].op_type != "Conv":
        chain.append(next(node for node in nodes if node.input[:1] == chain[-1].output))
    transpose, cast, quantise, restore, conv = chain
    kernel = next(node for node in nodes if node.output == conv.input[1:2])
    stored = {weight.name: weight for weight in model.graph.initializer}
    for name, factor in ((restore.input[1], 0.5), (kernel.input[1], 2)):
        stored[name].CopyFrom(numpy_helper.from_array(np.asarray(numpy_helper.to_array(stored[name]) * factor), name))
    first = helper.make_node("DequantizeLinear", ["pixels", *restore.input[1:]], ["halved"])
    transpose.input[0], conv.input[0] = "halved", transpose.output[0]
    for node in (cast, quantise, restore):
        nodes.remove(node)
    nodes.insert(0, first)
    del model.graph.value_info[:]
