"""A whole training run: from a data folder to a model folder."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

from maskwatch.core.errors import MaskwatchError
from maskwatch.lab.export import export
from maskwatch.lab.loop import Settings, train
from maskwatch.lab.plans import Plan, Setup
from maskwatch.lab.recipes.base import Recipe
from maskwatch.lab.trained import load_weights, parts, read_record
from maskwatch.media.progress import stderr
from maskwatch.vision.models import BUNDLED, MANIFEST, roles_of

Stage = tuple[type[Recipe], Plan]


def _device(name: str | None) -> str:
    present = ["cpu"] + ["cuda"] * torch.cuda.is_available() + [f"cuda:{i}" for i in range(torch.cuda.device_count())]
    if name and name not in present:
        raise MaskwatchError(f"PyTorch finds no device {name!r} here, only {', '.join(present)}")
    return name or ("cuda" if "cuda" in present else "cpu")


def stages(system: str, budget: str, changes: Mapping[str, object], only: str | None = None) -> list[Stage]:
    """A system's networks with their settings. A change is for each that has its key, or for one as `name.key`."""
    recipes = [recipe for recipe in parts(system) if only in (None, recipe.name)]
    if not recipes:
        raise MaskwatchError(f"{system} has no part {only!r}, only {', '.join(r.name for r in parts(system))}")
    found, used, idle = [], set(), dict[str, str]()
    for recipe in recipes:
        if budget not in recipe.budgets:
            raise MaskwatchError(f"{system} has no {budget} budget: it is not from a paper")
        plan = recipe.budgets[budget]
        keys = {given: key for key, _ in plan for given in (key, f"{recipe.name}.{key}") if given in changes}
        plan = plan.changed({key: changes[given] for given, key in keys.items()})
        found.append((recipe, plan))
        reasons = plan.unused()
        used |= {given for given, key in keys.items() if key not in reasons}
        idle |= {given: reasons[key] for given, key in keys.items() if key in reasons}
    if (left := min(set(changes) - used, default=None)) is not None:
        if left in idle:
            raise MaskwatchError(f"{left} would have no effect on {system}: {idle[left]}")
        known = dict.fromkeys(key for _, plan in found for key, _ in plan)
        raise MaskwatchError(f"{system} has no setting {left!r}, only {', '.join(known)}")
    return found


def _origin(data: Path, start: Path | None) -> dict[str, str]:
    """What a run learns from, besides its settings."""
    labels = b"".join(path.read_bytes() for form in ("json", "csv") for path in sorted(data.glob(f"*/train.{form}")))
    weights = "no trained weights" if not start else "the bundled weights" if start == BUNDLED else str(start.resolve())
    return {"labels": hashlib.sha256(labels).hexdigest(), "start": weights}


def _check_folder(recipe: type[Recipe], plan: Plan, origin: dict[str, str], start: Path | None, out: Path) -> None:
    """Refuses to overwrite another model, or to resume a run that had other settings, labels or first weights."""
    resumed, notes = (out / f"{recipe.name}.checkpoint").exists(), out / f"{recipe.name}.plan.json"
    held = (out / MANIFEST).exists() and recipe.role in roles_of(out)
    before = json.loads(notes.read_bytes()) if resumed and notes.exists() else {}
    if held and not (before and read_record(out, recipe.role)["recipe"] == recipe.name):
        raise MaskwatchError(f"{out} already holds a {recipe.role}, with no checkpoint to resume; choose another --out")
    for key, value in (plan.model_dump(mode="json", exclude=plan.free) | origin).items():
        if before.get(key, value) != value:
            began = {"labels": "other labels", "start": before[key]}.get(key, f"{key}={before[key]}")
            raise MaskwatchError(f"the run in {out} began with {began}; repeat that, or change --out")


def run(todo: Sequence[Stage], data: Path, out: Path, *, start: Path | None, device: str | None, threads: int) -> None:
    """Trains or resumes each network, and exports it to the model folder `out`. `start` has weights to begin with."""
    device, origin = _device(device), _origin(data, start)
    for kind, plan in todo:
        _check_folder(kind, plan, origin, start, out)
        if start and (kind.role not in roles_of(start) or read_record(start, kind.role)["recipe"] != kind.name):
            raise MaskwatchError(f"{start} holds no {kind.name} to start from")
    torch.set_num_threads(threads)
    shared: dict[str, object] = {}
    for kind, plan in todo:
        stderr.print(f"{kind.name}: {plan}")
        torch.manual_seed(0)
        earlier = out if (out / MANIFEST).exists() else None
        recipe = kind(data, Setup(plan.model_dump(), earlier, not start, shared))
        if start:
            load_weights(recipe.net, start, recipe.role)
        out.mkdir(parents=True, exist_ok=True)
        (out / f"{recipe.name}.plan.json").write_text(json.dumps(plan.model_dump(mode="json") | origin, indent=2))
        net = train(recipe, out, Settings(recipe.steps, device, workers=0 if device == "cpu" else threads - 1))
        recipe.finish(net, out)
        export(net, recipe, out)
        del recipe  # with its photos, before the next part reads its own
    if others := sorted(roles_of(out) - {kind.role for kind, _ in todo}):
        stderr.print(f"{out} also holds an earlier {' and '.join(others)}, which will run with it")
