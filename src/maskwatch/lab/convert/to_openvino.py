"""OpenVINO IR: an XML file and its weights."""

from pathlib import Path

from maskwatch.core.words import Precision
from maskwatch.lab.convert import to_onnx
from maskwatch.lab.convert.sources import Source
from maskwatch.vision.runtimes.on_openvino import openvino  # with its telemetry off


def write(source: Source, precision: Precision, folder: Path) -> Path:
    """Writes a network's two files into a folder, and gives the XML one."""
    path = folder / source.file_name(precision, ".xml")
    model = openvino.Core().read_model(to_onnx.graph(source, precision).SerializeToString())
    openvino.save_model(model, path, compress_to_fp16=precision is Precision.FLOAT16)
    return path
