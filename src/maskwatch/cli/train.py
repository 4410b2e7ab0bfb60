"""`maskwatch train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from maskwatch.cli import evaluate, options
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
    recipe: Annotated[
        str | None, Argument(metavar="RECIPE", help="What to train; see the list below. --fine-tune needs none.")
    ] = None,
    data: Annotated[
        Path | None,
        Option(metavar="DIR", exists=True, help="COCO, Pascal VOC, YOLO or a folder for each class.  [required]"),
    ] = None,
    classes: options.Classes = None,
    skip_bad: options.SkipBad = False,
    out: Annotated[Path, Option(metavar="DIR", file_okay=False, help="The model folder to write.")] = Path(
        "runs/model"
    ),
    budget: Annotated[Budget, Option(help="A paper's own settings, or smaller ones that fit two cores.")] = Budget.CPU,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated.")
    ] = None,
    show: Annotated[bool, Option("--show", help="Print the settings, and do not train.")] = False,
    steps: Annotated[int | None, Option(min=1, metavar="N", help="How long to train.  [default: the budget's]")] = None,
    part: Annotated[str | None, Option(metavar="NAME", help="Train only this one of a recipe's networks.")] = None,
    start: Annotated[
        Path | None, Option(metavar="DIR", exists=True, file_okay=False, help="Start from this model folder's weights.")
    ] = None,
    fine_tune: Annotated[
        bool, Option("--fine-tune", help="Fit the bundled weights to the data, and compare. Their terms then apply.")
    ] = False,
    device: Annotated[
        str | None, Option(metavar="cpu|cuda", help="What trains.  [default: cuda where there is one]")
    ] = None,
    threads: options.Threads = None,
) -> None:
    """Train the engine's own networks, or a paper's.

    Run the same command again to resume. The result serves as `--model DIR`.
    """
    if recipe not in SYSTEMS and (recipe or not fine_tune):
        raise BadParameter(f"name one of {', '.join(SYSTEMS)}; or give only --fine-tune", param_hint="RECIPE")
    if not (data or show):
        raise BadParameter("name the folder of labelled photos", param_hint="--data")
    if fine_tune and (start or budget is Budget.PAPER):
        raise BadParameter("give either this or --fine-tune", param_hint="--start" if start else "--budget")
    if fine_tune and recipe and part not in (None, recipe):
        raise BadParameter("with --fine-tune, name one network, or none for both", param_hint="--part")
    with options.needs_extra("lab"):
        from maskwatch.lab import finetuning, training
        from maskwatch.lab.staging import staged
        from maskwatch.vision.models import BUNDLED

    changes = _changes(settings or [], steps)
    todo = (
        finetuning.stages(recipe or part, changes) if fine_tune else training.stages(str(recipe), budget, changes, part)
    )
    if show or not data:
        print("\n".join(f"{kind.name}: {plan}" for kind, plan in todo))
        return
    _, cores = options.share_cores(threads, 1)
    with staged(data, classes or (), skip_bad, cores) as folder:
        training.run(todo, folder, out, start=BUNDLED if fine_tune else start, device=device, threads=cores)
        print(f"Wrote the {recipe or part or 'model'} to {out}. Use it with --model {out}")
        if fine_tune:
            evaluate.compare(*finetuning.before_and_after(folder, out, cores))
