"""From a trained network to the files of a model folder."""

import io
import json
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quant_pre_process, quantize_static
from safetensors.torch import save
from torch import nn

from maskwatch.core.boxes import Pixels
from maskwatch.vision.models import RECORD_KEY, add_to_manifest


class _Feed(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, batches: Iterable[Pixels]) -> None:
        self.feeds = ({"pixels": batch} for batch in batches)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self.feeds, None)


def _trace(net: nn.Module, sample: Pixels, outputs: Sequence[str], any_size: bool) -> onnx.ModelProto:
    file = io.BytesIO()
    axes = {"pixels": {0: "n", 1: "height", 2: "width"} if any_size else {0: "n"}}
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            net.eval(),
            (torch.from_numpy(sample[:2]),),
            file,  # type: ignore[arg-type]
            input_names=["pixels"],
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def _quantise(model: onnx.ModelProto, batches: Iterable[Pixels]) -> onnx.ModelProto:
    """Static int8, with 7-bit weights: full-range ones saturate on CPUs without VNNI. Output layers stay float."""
    last = [node.name for node in model.graph.node if node.op_type == "Conv" and _output_layer(node)]
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        quant_pre_process(model, source, skip_optimization=True, skip_symbolic_shape=True)
        quantize_static(
            source,
            target,
            _Feed(batches),
            op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
            nodes_to_exclude=last,
            per_channel=True,
            reduce_range=True,
            activation_type=QuantType.QUInt8,
        )
        return onnx.load(target)


def _output_layer(node: onnx.NodeProto) -> bool:
    return "/logits/" in node.name or "/offsets/" in node.name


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
    if not np.isclose(numpy_helper.to_array(stored[restore.input[1]]), 1):
        return  # calibration saw no white
    for name, factor in ((restore.input[1], 0.5), (kernel.input[1], 2)):
        stored[name].CopyFrom(numpy_helper.from_array(np.asarray(numpy_helper.to_array(stored[name]) * factor), name))
    first = helper.make_node("DequantizeLinear", ["pixels", *restore.input[1:]], ["halved"])
    transpose.input[0], conv.input[0] = "halved", transpose.output[0]
    for node in (cast, quantise, restore):
        nodes.remove(node)
    nodes.insert(0, first)
    del model.graph.value_info[:]


def _store_halved(model: onnx.ModelProto) -> None:
    """Stores weights as float16, which halves the file; runtimes widen them again on loading."""
    for weight in model.graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT and len(weight.dims) > 1:
            name = weight.name
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))


def export(net: nn.Module, outputs: Sequence[str], record: dict[str, Any], batches: list[Pixels], folder: Path) -> None:
    """Writes float and int8 ONNX files and the weights for further training, and names them in the manifest."""
    role = record["role"]
    files = {"int8": f"{role}.int8.onnx", "float": f"{role}.onnx", "weights": f"{role}.safetensors"}
    exact = _trace(net, batches[0], outputs, any_size="side" not in record)
    small = _quantise(exact, batches)
    _feed_pixels_directly(small)
    _store_halved(exact)
    for model, name in ((exact, files["float"]), (small, files["int8"])):
        helper.set_model_props(model, {RECORD_KEY: json.dumps(record)})
        onnx.save(model, folder / name)
    weights = {key: (value.half() if value.ndim > 1 else value).contiguous() for key, value in net.state_dict().items()}
    (folder / files["weights"]).write_bytes(save(weights))
    add_to_manifest(folder, role, files)
