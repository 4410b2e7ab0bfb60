"""Converting a whole model folder, and checking the result against its source."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np

from maskwatch.core.boxes import Pixels
from maskwatch.core.errors import ModelError
from maskwatch.core.results import Face
from maskwatch.core.words import Format, Precision
from maskwatch.lab.convert.sources import Source
from maskwatch.lab.datasets import Label
from maskwatch.lab.figures import match
from maskwatch.media.photos import SAMPLE, read_photo
from maskwatch.media.progress import track
from maskwatch.media.resample import resize
from maskwatch.vision import models
from maskwatch.vision.checker import Checker
from maskwatch.vision.runtimes import Network

PRECISIONS = {
    Format.ONNX: (Precision.FLOAT, Precision.INT8),
    Format.OPENVINO: (Precision.FLOAT, Precision.FLOAT16, Precision.INT8),
    Format.LITERT: (Precision.FLOAT, Precision.DYNAMIC, Precision.INT8),
}
MOST_ERROR = {Precision.FLOAT: 0.001, Precision.FLOAT16: 0.01, Precision.DYNAMIC: 0.5, Precision.INT8: 0.5}
MOST_CHANGED = 0.1
"""Of the faces, besides one: a face near a threshold may fall on either side of it."""
MARGIN = 0.05
"""A face that scores so little above the least may be found or not."""
COMPARED = 40


@dataclass(frozen=True)
class Converted:
    """One network. `error` is the RMS distance of its outputs from the source's, over their RMS or 1 if more."""

    role: str
    file: str
    bytes: int
    error: float


@dataclass(frozen=True)
class Report:
    """`faces` are those that either model finds; `changed` are found by one only, or given another wear."""

    networks: list[Converted]
    photos: int
    faces: int
    changed: int


def _roles(checker: Checker, model: Path | None) -> list[Network]:
    """The networks that fill the folder's roles. A reader may also borrow the bundled one, for landmarks."""
    return [
        each for each in checker.backend.networks if each.path == models.model_file(model, each.role, Precision.FLOAT)
    ]


def _listen(model: Path | None, network: Network) -> Source:
    has_int8 = Precision.INT8 in models.read_manifest(models.folder_for(model, network.role))[network.role]
    int8 = models.model_file(model, network.role, Precision.INT8) if has_int8 else None
    source = Source(network.role, network.path, int8, network.session)
    network.session = source  # type: ignore[assignment]
    return source


def _error(source: Source, network: Network) -> float:
    """The largest of any output."""
    side = source.record.get("side") or source.record.get("sides", [256])[0]
    pictures = source.pictures[:: len(source.pictures) // COMPARED + 1] or [resize(read_photo(SAMPLE), side, side)]
    answers = [zip(source.session(picture[None]), network(picture[None]), strict=True) for picture in pictures]
    sums = [[(np.square(b - a).sum(), np.square(a).sum(), a.size) for a, b in pairs] for pairs in answers]
    apart, size, count = np.sum(sums, 0).T
    return float(np.sqrt(apart / np.maximum(size, count)).max())


def _changes(before: Sequence[Face], after: Sequence[Face], sure: float) -> tuple[int, int]:
    pairs, new = match([Label(np.array(face.box, float)) for face in before], after)
    both = [(was, face) for was, (_, face) in zip(before, pairs, strict=True)]
    changed = sum(face.wear is not was.wear if face else was.score >= sure for was, face in both)
    return len(both) + len(new), changed + sum(face.score >= sure for face in new)


def _judge(report: Report, precision: Precision) -> None:
    for network in report.networks:
        if not network.error <= MOST_ERROR[precision]:
            raise ModelError(
                f"nothing written: in {precision}, the {network.role}'s outputs are {network.error:.1%} from the "
                f"source's, and {MOST_ERROR[precision]:.1%} is the limit"
            )
    if report.changed > 1 + MOST_CHANGED * report.faces:
        raise ModelError(f"nothing written: in {precision}, {report.changed} of {report.faces} faces change their wear")


def _carry_embedder(model: Path | None, folder: Path) -> None:
    """It goes as it is. Without it, the new folder would recognise people with the bundled one."""
    if model and (forms := models.read_manifest(model).get("embedder")):
        files = {form: models.model_file(model, "embedder", form) for form in forms if form != "weights"}
        for path in files.values():
            shutil.copyfile(path, folder / path.name)
        models.add_to_manifest(folder, "embedder", {form: path.name for form, path in files.items()})


def convert(
    model: Path | None, out: Path, format: Format, precision: Precision, photos: Sequence[Callable[[], Pixels]]
) -> Report:
    """Writes every network that `model` runs to the new model folder `out`, if they all give the source's answers.

    The `photos` serve for that check, and set any int8 ranges.
    """
    if precision not in PRECISIONS[format]:
        raise ModelError(f"{format} has no {precision} form, only {', '.join(PRECISIONS[format])}")
    if out.exists() and any(out.iterdir()):
        raise ModelError(f"{out} is not empty; choose another --out")
    write = import_module(f"maskwatch.lab.convert.to_{format}").write
    original = Checker(model=model, runtime="onnxruntime", precision="float")
    sources = {network.role: _listen(model, network) for network in _roles(original, model)}
    expected = [original.check(read()).faces for read in track(photos, "Running the source")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for role, source in track(sources.items(), "Converting"):
            models.add_to_manifest(folder, role, {precision: write(source, precision, folder).name})
        checker = Checker(model=folder)
        networks = [
            Converted(each.role, each.path.name, each.bytes, _error(sources[each.role], each))
            for each in checker.backend.networks
            if each.path.parent == folder
        ]
        found = (checker.check(read()).faces for read in track(photos, "Checking the result"))
        counts = [_changes(*pair, original.min_score + MARGIN) for pair in zip(expected, found, strict=True)]
        faces, changed = np.sum(counts, 0).tolist()
        report = Report(networks, len(photos), faces, changed)
        _judge(report, precision)
        _carry_embedder(model, folder)
        out.mkdir(parents=True, exist_ok=True)
        for path in folder.iterdir():
            shutil.copyfile(path, out / path.name)
    return report
