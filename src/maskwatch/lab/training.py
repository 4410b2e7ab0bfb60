"""A whole training run: from a data folder to a model folder."""

from pathlib import Path

import torch
from safetensors.torch import load_file

from maskwatch.core.errors import MaskwatchError
from maskwatch.lab.export import export
from maskwatch.lab.loop import Settings, train
from maskwatch.lab.recipes.base import Recipe
from maskwatch.lab.recipes.finder import FinderRecipe
from maskwatch.lab.recipes.reader import ReaderRecipe
from maskwatch.vision.models import MANIFEST, model_file, read_manifest


def _device(name: str | None) -> str:
    present = ["cpu"] + ["cuda"] * torch.cuda.is_available() + [f"cuda:{i}" for i in range(torch.cuda.device_count())]
    if name and name not in present:
        raise MaskwatchError(f"PyTorch finds no device {name!r} here, only {', '.join(present)}")
    return name or ("cuda" if "cuda" in present else "cpu")


def run(
    system: str, data: Path, out: Path, *, steps: int | None, fine_tune: bool, device: str | None, threads: int
) -> None:
    """Trains or resumes the `finder` or the `reader`, and exports it to the model folder `out`."""
    device = _device(device)
    known = read_manifest(out) if (out / MANIFEST).exists() else {}
    if system in known and not (out / f"{system}.checkpoint").exists():
        raise MaskwatchError(f"{out} already holds a {system}, with no checkpoint to resume; choose another --out")
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    recipe: Recipe = (
        FinderRecipe(data) if system == "finder" else ReaderRecipe(data, out if known else None, not fine_tune)
    )
    if fine_tune:
        recipe.net.load_state_dict(load_file(model_file(None, system, "weights")))
    out.mkdir(parents=True, exist_ok=True)
    net = train(recipe, out, Settings(steps or recipe.steps, device, workers=0 if device == "cpu" else threads - 1))
    export(net, recipe, out)
