"""From a model folder to the stages that run it. Each model file's record names its design."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from maskwatch.core.errors import ModelError
from maskwatch.core.words import Precision
from maskwatch.vision.classifier import Classifier, CropReader, Landmarker
from maskwatch.vision.finder import GridFinder
from maskwatch.vision.models import folder_for, read_manifest, roles_of
from maskwatch.vision.mtcnn import Mtcnn, Proposer, Refiner
from maskwatch.vision.reader import GlancingReader, HeadsReader
from maskwatch.vision.runtimes import Backend
from maskwatch.vision.stages import Finder, Reader
from maskwatch.vision.yolo import Yolo, YoloReader


@contextmanager
def _complete(folder: Path | None, role: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(f"the {role} of {folder} is not a maskwatch {role} that this version runs: {error}") from error


def load_finder(folder: Path | None, backend: Backend, crowd: bool = False) -> Finder:
    """The folder's finder, or the bundled one."""
    session, record = backend.load(folder, "finder", ())
    with _complete(folder, "finder"):
        if record.get("design") == "mtcnn":
            refiner, marker = (Refiner(*backend.load(folder, role, ())) for role in ("refiner", "marker"))
            return Mtcnn(Proposer(session, record, crowd), refiner, marker)
        designs: dict[str, type[GridFinder | Yolo]] = {"grid": GridFinder, "yolo": Yolo}
        return designs[record.get("design", "grid")](session, record, crowd)


def _landmarker(finder: Finder, backend: Backend) -> Landmarker:
    if isinstance(finder, Mtcnn):
        return finder.marker.landmarks
    bundled = HeadsReader(*backend.load(None, "reader", ()))
    return lambda image, xyxy: bundled.read(image, xyxy).landmarks


def _has_glance(folder: Path | None, precision: Precision) -> bool:
    """The bundled glance knows the bundled reader's answers, and must not overrule another's."""
    is_fit = "glance" in roles_of(folder) or "reader" not in roles_of(folder)
    return is_fit and precision in read_manifest(folder_for(folder, "glance"))["glance"]


def load_reader(folder: Path | None, backend: Backend, finder: Finder) -> Reader:
    """The folder's reader; without one, a YOLO's own classes, or else the bundled reader."""
    if isinstance(finder, Yolo) and "reader" not in roles_of(folder):
        return YoloReader(finder)
    session, record = backend.load(folder, "reader", ())
    with _complete(folder, "reader"):
        if record.get("design") != "classifier":
            if _has_glance(folder, session.precision):
                return GlancingReader(session, record, *backend.load(folder, "glance", ("bare",)))
            return HeadsReader(session, record)
        landmarker = _landmarker(finder, backend) if record["aligned"] else None
        return CropReader(Classifier(session, record), record, load_classifier(folder, backend, "screen"), landmarker)


def load_classifier(folder: Path | None, backend: Backend, role: str) -> Classifier | None:
    """A `screen` or a `namer`, which few folders have."""
    with _complete(folder, role):
        return Classifier(*backend.load(folder, role, ())) if role in roles_of(folder) else None
