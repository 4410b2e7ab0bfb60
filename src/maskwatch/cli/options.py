"""What several commands share."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

from maskwatch.core import words
from maskwatch.core.errors import MaskwatchError

Json = Annotated[bool, Option("--json", help="Write JSON, one object a line.")]
Model = Annotated[Path | None, Option(metavar="DIR", help="A model folder, in place of the bundled weights.")]
Crowd = Annotated[bool, Option("--crowd", help="Look closer, for small faces in large pictures. Slower.")]
Threads = Annotated[int | None, Option(min=1, metavar="N", help="How many cores to use.  [default: all]")]
Runtime = Annotated[
    words.Runtime | None, Option(help="What runs the models.  [default: as the files need; openvino for ONNX]")
]
Precision = Annotated[
    words.Precision | None, Option(help="Which model files run.  [default: int8 on a CPU, if there is one]")
]
Classes = Annotated[
    list[str] | None,
    Option("--class", metavar="NAME=WORD", help="What a class name means, as in good=mask. May be repeated."),
]
Split = Annotated[words.Split | None, Option(help="Which photos to score.  [default: test, else val, else all]")]
SkipBad = Annotated[bool, Option("--skip-bad", help="Leave out photos with faulty labels, and go on.")]
Identify = Annotated[bool, Option("--identify", help="Name the people whom `maskwatch people add` has enrolled.")]
Embedder = Annotated[
    Path | None,
    Option(metavar="FILE", exists=True, dir_okay=False, help="An ArcFace-style ONNX model to recognise people with."),
]
Data = Annotated[
    Path | None,
    Option(metavar="DIR", file_okay=False, help="Holds visits and people.  [default: ~/.local/share/maskwatch]"),
]


def data_folder(given: Path | None) -> Path:
    """By default, the system's place for a user's application data."""
    from platformdirs import user_data_path

    return given or user_data_path("maskwatch", appauthor=False)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turns a failed import into advice."""
    try:
        yield
    except ModuleNotFoundError as error:
        # A bare `pip` may be another environment's, and without -e it would replace an editable install with a copy.
        install, clone = [sys.executable, "-m", "pip", "install"], Path(__file__).parents[3]
        if (clone / "src" / "maskwatch").is_dir():
            advice = f"run: {shlex.join([*install, '-e', f'{clone}[{extra}]'])}"
        else:
            advice = f"in maskwatch's source folder, run: {shlex.join([*install, f'.[{extra}]'])}"
        raise MaskwatchError(f"this needs {error.name}, which the {extra} extra brings; {advice}") from error


def share_cores(threads: int | None, jobs: int) -> tuple[int, int]:
    """How many jobs to run at once, and how many threads each gets. Keeps OpenCV from adding threads of its own."""
    import cv2

    from maskwatch.core.cores import usable_cores

    cv2.setNumThreads(0)
    cores = min(threads or usable_cores(), usable_cores())
    workers = max(1, min(cores, jobs))
    return workers, cores // workers
