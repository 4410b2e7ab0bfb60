"""From a recipe's name to its code, and from a model folder back to trained weights."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from maskwatch.core.errors import ModelError
from maskwatch.lab.recipes import SYSTEMS
from maskwatch.lab.recipes.base import Recipe
from maskwatch.vision.models import RECORD_KEY, model_file


def parts(system: str) -> list[type[Recipe]]:
    """The recipes of a system's networks, in the order of training."""
    paths = (part.split(".") for part in SYSTEMS[system].parts.split())
    return [getattr(import_module(f"maskwatch.lab.recipes.{module}"), name) for module, name in paths]


def read_record(folder: Path | None, role: str) -> dict[str, Any]:
    """What a role's float ONNX file says of itself."""
    path = model_file(folder, role, "float")
    try:
        entries = {entry.key: entry.value for entry in onnx.load(path).metadata_props}
        return {"recipe": role, **json.loads(entries[RECORD_KEY])}
    except (DecodeError, KeyError, ValueError) as error:
        raise ModelError(f"{path} is not a maskwatch {role}") from error


def load_weights(net: nn.Module, folder: Path | None, role: str) -> None:
    """Gives a network the weights of a role in a model folder, or the bundled ones."""
    path = model_file(folder, role, "weights")
    try:
        net.load_state_dict(load_file(path))
    except (RuntimeError, SafetensorError) as error:
        raise ModelError(f"{path} does not hold weights for this network: is it of another recipe or size?") from error
