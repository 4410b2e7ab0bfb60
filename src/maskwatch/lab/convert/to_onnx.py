"""ONNX files: float, as TensorRT and other programs take them, or int8."""

import json
from pathlib import Path

import onnx

from maskwatch.core.words import Precision
from maskwatch.lab.convert.sources import Source
from maskwatch.vision.models import RECORD_KEY

PERCENTILE = 99.99


def graph(source: Source, precision: Precision) -> onnx.ModelProto:
    """A network's graph. The int8 one is that which training wrote, if it wrote one."""
    if precision is not Precision.INT8:
        return source.widened()
    if source.int8:
        return onnx.load(source.int8)
    from maskwatch.lab.quantise import quantise

    pictures = max(source.by_size().values(), key=len)  # ONNX Runtime's calibration takes one shape
    model = quantise(source.widened(), [picture[None] for picture in pictures], PERCENTILE, False)
    onnx.helper.set_model_props(model, {RECORD_KEY: json.dumps(source.record)})
    return model


def write(source: Source, precision: Precision, folder: Path) -> Path:
    """Writes a network's file into a folder."""
    path = folder / source.file_name(precision, ".onnx")
    onnx.save(graph(source, precision), path)
    return path
