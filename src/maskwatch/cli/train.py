"""`maskwatch train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from maskwatch.cli import options
from maskwatch.core.words import Word
from maskwatch.lab.recipes import SYSTEMS


class Budget(Word):
    CPU = "cpu"
    PAPER = "paper"


LISTING = "\b\nRecipes:\n" + "\n".join(f"  {name:20}{system.summary}" for name, system in SYSTEMS.items())


def _changes(settings: list[str], steps: int | None) -> dict[str, object]:
    pairs = [setting.partition("=") for setting in settings]
    if not all(key and value for key, _, value in pairs):
        raise BadParameter("write each as KEY=VALUE", param_hint="--set")
    return {key.strip(): value.strip() for key, _, value in pairs} | ({"steps": steps} if steps else {})


def train(
    recipe: Annotated[str, Argument(metavar="RECIPE", help="What to train; see the list below.")],
    data: Annotated[
        Path | None,
        Option(metavar="DIR", exists=True, file_okay=False, help="Holds scenes/train.json and val.json.  [required]"),
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", file_okay=False, help="The model folder to write.")] = Path(
        "runs/model"
    ),
    budget: Annotated[Budget, Option(help="A paper's own settings, or smaller ones that fit two cores.")] = Budget.CPU,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated.")
    ] = None,
    show: Annotated[bool, Option("--show", help="Print the settings, and do not train.")] = False,
    steps: Annotated[int | None, Option(min=1, metavar="N", help="[default: the budget's]")] = None,
    part: Annotated[str | None, Option(metavar="NAME", help="Train only this one of a recipe's networks.")] = None,
    start: Annotated[
        Path | None, Option(metavar="DIR", exists=True, file_okay=False, help="Start from this model folder's weights.")
    ] = None,
    fine_tune: Annotated[
        bool, Option("--fine-tune", help="Start from the bundled weights. Their terms then apply.")
    ] = False,
    device: Annotated[str | None, Option(metavar="cpu|cuda", help="[default: cuda where there is one]")] = None,
    threads: options.Threads = None,
) -> None:
    """Train the engine's own networks, or a paper's.

    Run the same command again to resume. The result serves as `--model DIR`.
    """
    if recipe not in SYSTEMS:
        raise BadParameter(f"{recipe!r} is not one of {', '.join(SYSTEMS)}", param_hint="RECIPE")
    if not (data or show):
        raise BadParameter("name the folder of labelled photos", param_hint="--data")
    if start and fine_tune:
        raise BadParameter("give either this or --fine-tune", param_hint="--start")
    with options.needs_extra("lab"):
        from maskwatch.lab import training
        from maskwatch.vision.models import BUNDLED

    todo = training.stages(recipe, budget, _changes(settings or [], steps), part)
    if show or not data:
        print("\n".join(f"{kind.name}: {plan}" for kind, plan in todo))
        return
    _, cores = options.share_cores(threads, 1)
    training.run(todo, data, out, start=BUNDLED if fine_tune else start, device=device, threads=cores)
    print(f"Wrote the {recipe} to {out}. Use it with --model {out}")
