"""From a trained network to the files of a model folder."""

import copy
import io
import json
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from safetensors.torch import save
from torch import Tensor, nn

from maskwatch.core.boxes import Pixels
from maskwatch.lab.quantise import LEVELS, quantise
from maskwatch.lab.recipes.base import Recipe
from maskwatch.vision.models import RECORD_KEY, add_to_manifest


def _trace(net: nn.Module, sample: Pixels, outputs: Sequence[str], any_size: bool) -> onnx.ModelProto:
    file = io.BytesIO()
    axes = {"pixels": {0: "n", 1: "height", 2: "width"} if any_size else {0: "n"}}
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        warnings.filterwarnings("ignore", "Converting a tensor to a Python float")  # a learnt range is a constant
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


@torch.no_grad()
def _round_weights(net: nn.Module, pixels: Pixels) -> nn.Module:
    """A copy whose kernels are already rounded, with the mean error of each made up in the batch norm after it."""
    net = copy.deepcopy(net).eval()
    errors: list[Tensor] = []

    def after_conv(conv: nn.Conv2d, inputs: tuple[Tensor], exact: Tensor) -> None:
        step = conv.weight.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / LEVELS
        conv.weight.copy_((conv.weight / step).round() * step)
        errors.append((conv.forward(*inputs) - exact).mean((0, 2, 3)))

    def after_norm(norm: nn.BatchNorm2d, *_: object) -> None:
        assert norm.running_mean is not None
        norm.running_mean += errors.pop()

    # The only convolutions with a bias are output layers, which stay float.
    hooks = [m.register_forward_hook(after_conv) for m in net.modules() if isinstance(m, nn.Conv2d) and m.bias is None]
    hooks += [m.register_forward_hook(after_norm) for m in net.modules() if isinstance(m, nn.BatchNorm2d)]
    net(torch.from_numpy(pixels))
    for hook in hooks:
        hook.remove()
    return net


def export(net: nn.Module, recipe: Recipe, folder: Path) -> None:
    """Writes the ONNX files and the weights for further training, and names them in the manifest."""
    role, batches = recipe.role, recipe.calibration()
    origin = {"role": role, "recipe": recipe.name, "plan": recipe.plan.model_dump(), "outputs": recipe.outputs}
    record, sample = origin | recipe.record(), next(batches)
    trace = partial(_trace, sample=sample, outputs=recipe.outputs, any_size="side" not in record)
    models = {"float": trace(net)}
    if recipe.percentile:
        pictures = [sample, *batches]
        rounded = _round_weights(net, np.concatenate(pictures[:3])) if recipe.raw_pixels else net
        models["int8"] = quantise(trace(rounded), pictures, recipe.percentile, recipe.raw_pixels)
    _store_halved(models["float"])
    names = {"int8": f"{role}.int8.onnx", "float": f"{role}.onnx"}
    files = {form: name for form, name in names.items() if form in models} | {"weights": f"{role}.safetensors"}
    for form, model in models.items():
        helper.set_model_props(model, {RECORD_KEY: json.dumps(record)})
        onnx.save(model, folder / files[form])
    weights = {key: (value.half() if value.ndim > 1 else value).contiguous() for key, value in net.state_dict().items()}
    (folder / files["weights"]).write_bytes(save(weights))
    add_to_manifest(folder, role, files)
