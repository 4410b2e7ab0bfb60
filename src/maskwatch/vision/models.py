"""Model folders: a manifest that names the files of each role."""

import json
import os
from pathlib import Path

from maskwatch.core.errors import ModelError

BUNDLED = Path(__file__).with_name("weights")
MANIFEST = "manifest.json"
FORMAT = 1
ROLES = ("finder", "reader", "glance", "refiner", "marker", "screen", "namer", "embedder")
"""`glance` goes ahead of the engine's own reader, and `screen` ahead of a cascade's. `refiner` and `marker` are MTCNN's
R-Net and O-Net. `namer` knows a closed set of people."""
RECORD_KEY = "maskwatch"
"""The ONNX metadata entry in which a model file keeps its labels, input size and thresholds, as JSON."""

Files = dict[str, str]


def read_manifest(folder: Path) -> dict[str, Files]:
    """The file names that a folder's manifest gives for each role."""
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
    except OSError as error:
        raise ModelError(f"{folder} is not a model folder: cannot read its {MANIFEST} ({error.strerror})") from error
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(manifest, dict) or manifest.pop("format", None) != FORMAT:
        raise ModelError(f'{path} needs "format": {FORMAT}, the only format that this version of maskwatch reads')
    for role, files in manifest.items():
        if role not in ROLES:
            raise ModelError(f"{path} has an unknown key {role!r}; it may name {', '.join(ROLES)}")
        if not isinstance(files, dict) or not all(isinstance(name, str) for name in files.values()):
            raise ModelError(f'{path}: {role!r} must look like {{"int8": "{role}.int8.onnx", "float": "{role}.onnx"}}')
    if not manifest:
        raise ModelError(f"{path} names no model")
    return manifest


def roles_of(folder: Path | None) -> set[str]:
    """The roles that a folder fills itself."""
    return set() if folder is None else set(read_manifest(folder))


def folder_for(folder: Path | None, role: str) -> Path:
    """The folder that fills a role: this one, or the bundled one if this leaves the role out."""
    if folder is not None and role in read_manifest(folder):
        return folder
    if role not in read_manifest(BUNDLED):
        raise ModelError(f"{folder or 'the bundled model'} has no {role}")
    return BUNDLED


def model_file(folder: Path | None, role: str, form: str) -> Path:
    """A role's file of one precision, or its `weights`."""
    folder = folder_for(folder, role)
    files = read_manifest(folder)[role]
    if form not in files:
        raise ModelError(f"{folder / MANIFEST} names no {form} file for the {role}")
    path = folder / files[form]
    if not os.path.isfile(path):  # which, unlike `Path.is_file`, takes any name
        raise ModelError(f"{path}, named in {MANIFEST}, is missing")
    return path


def files_of(path: Path) -> list[Path]:
    """A model file, and the second file in which OpenVINO's format keeps the weights."""
    return [path, *[path.with_suffix(".bin")] * (path.suffix == ".xml")]


def add_to_manifest(folder: Path, role: str, files: Files) -> None:
    """Names a role's files in a folder's manifest, keeping its other entries."""
    known = read_manifest(folder) if (folder / MANIFEST).exists() else {}
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT, **known, role: files}, indent=2) + "\n")
