"""OpenVINO IR: an XML file and its weights."""

from pathlib import Path

from maskwatch.core.words import Precision
from maskwatch.lab.convert import to_onnx
from maskwatch.lab.convert.sources import Source
from maskwatch.vision.runtimes.on_openvino import save_ir


def write(source: Source, precision: Precision, folder: Path) -> Path:
    """Writes a network's two files into a folder, and gives the XML one."""
    path = folder / source.file_name(precision, ".xml")
    save_ir(to_onnx.graph(source, precision).SerializeToString(), path, halve=precision is Precision.FLOAT16)
    return path
