"""From a trained network to the files of a model folder."""

import io
import json
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from safetensors.torch import save
from torch import nn

from maskwatch.core.boxes import Pixels
from maskwatch.lab.quantise import quantise, round_weights
from maskwatch.lab.recipes.base import Recipe
from maskwatch.vision.models import RECORD_KEY, add_to_manifest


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


def _store_halved(model: onnx.ModelProto) -> None:
    """Stores weights as float16, which halves the file; runtimes widen them again on loading."""
    for weight in model.graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT and len(weight.dims) > 1:
            name = weight.name
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))


def export(net: nn.Module, recipe: Recipe, folder: Path) -> None:
    """Writes float and int8 ONNX files and the weights for further training, and names them in the manifest."""
    role, record, batches = recipe.name, recipe.record(), list(recipe.calibration())
    files = {"int8": f"{role}.int8.onnx", "float": f"{role}.onnx", "weights": f"{role}.safetensors"}
    exact, rounded = (
        _trace(each, batches[0], recipe.outputs, any_size="side" not in record)
        for each in (net, round_weights(net, np.concatenate(batches[:3])))
    )
    small = quantise(rounded, batches, recipe.percentile)
    _store_halved(exact)
    for model, name in ((exact, files["float"]), (small, files["int8"])):
        helper.set_model_props(model, {RECORD_KEY: json.dumps(record)})
        onnx.save(model, folder / name)
    weights = {key: (value.half() if value.ndim > 1 else value).contiguous() for key, value in net.state_dict().items()}
    (folder / files["weights"]).write_bytes(save(weights))
    add_to_manifest(folder, role, files)
