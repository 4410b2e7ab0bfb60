"""Tells who wears a mask, whether it is worn properly, and what kind it is."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from maskwatch.core.errors import MaskwatchError, MediaError, ModelError, PersonError, StoreError
from maskwatch.core.events import CameraChange, GateChange, Visit
from maskwatch.core.policy import Policy
from maskwatch.core.results import Face, Result
from maskwatch.core.words import Kind, Verdict, Wear

if TYPE_CHECKING:
    from maskwatch.media.drawing import draw
    from maskwatch.media.photos import read_photo
    from maskwatch.people.gallery import Gallery
    from maskwatch.streams.watching import watch
    from maskwatch.vision.checker import Checker

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads it on import, wherever in the package that happens

__all__ = [
    "CameraChange",
    "Checker",
    "Face",
    "Gallery",
    "GateChange",
    "Kind",
    "MaskwatchError",
    "MediaError",
    "ModelError",
    "PersonError",
    "Policy",
    "Result",
    "StoreError",
    "Verdict",
    "Visit",
    "Wear",
    "draw",
    "read_photo",
    "watch",
]

# These need NumPy and OpenCV, which `maskwatch --help` should not wait for.
_LAZY = {
    "Checker": "vision.checker",
    "Gallery": "people.gallery",
    "draw": "media.drawing",
    "read_photo": "media.photos",
    "watch": "streams.watching",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
