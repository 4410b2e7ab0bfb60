"""`maskwatch train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from maskwatch.cli import options
from maskwatch.core.words import Word


class System(Word):
    FINDER = "finder"
    READER = "reader"


def train(
    system: Annotated[System, Argument(help="What to train. The reader learns from the finder's mistakes.")],
    data: Annotated[
        Path, Option(metavar="DIR", exists=True, file_okay=False, help="Holds scenes/train.json and val.json.")
    ],
    out: Annotated[Path, Option(metavar="DIR", file_okay=False, help="The model folder to write.")] = Path(
        "runs/model"
    ),
    steps: Annotated[int | None, Option(min=1, metavar="N", help="[default: as the bundled weights had]")] = None,
    fine_tune: Annotated[
        bool, Option("--fine-tune", help="Start from the bundled weights. Their terms then apply.")
    ] = False,
    device: Annotated[str | None, Option(metavar="cpu|cuda", help="[default: cuda where there is one]")] = None,
    threads: options.Threads = None,
) -> None:
    """Train the finder or the reader.

    Run the same command again to resume. The result serves as `--model DIR`.
    """
    with options.needs_extra("lab"):
        from maskwatch.lab.training import run

    _, cores = options.share_cores(threads, 1)
    run(system, data, out, steps=steps, fine_tune=fine_tune, device=device, threads=cores)
    print(f"Wrote the {system} to {out}. Use it with --model {out}")
