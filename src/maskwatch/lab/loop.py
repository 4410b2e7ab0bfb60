"""The one training loop."""

import copy
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

from maskwatch.lab import checkpoint
from maskwatch.lab.recipes.base import Recipe
from maskwatch.media.progress import stderr, track

SAVE_EVERY = 500
VALIDATE_EVERY = 2000
AVERAGE_EVERY = 8


@dataclass(frozen=True)
class Settings:
    """How long and on what to train."""

    steps: int
    device: str = "cpu"
    workers: int = 0


class _Batches(Dataset[dict[str, np.ndarray]]):
    """Each step's batch follows from the step's number, so a resumed run sees what an unbroken one would."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    def __getitem__(self, step: int) -> dict[str, np.ndarray]:
        return self.recipe.batch(np.random.default_rng([1, step]))


def _pace(step: int, steps: int) -> float:
    """Warm up, hold, then fall over the last 60%. Until the fall starts, a resumed run may change its length freely."""
    return min((step + 1) / min(300, steps / 10), 1, (steps - step) / (0.6 * steps))


def _has_bfloat16(device: torch.device) -> bool:
    return bool(torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported())


@torch.no_grad()
def _follow(average: nn.Module, net: nn.Module, step: int) -> None:
    share = max(0.01, min(1, 10 * AVERAGE_EVERY / (step + 1)))
    for mean, value in zip(average.state_dict().values(), net.state_dict().values(), strict=True):
        if mean.is_floating_point():
            mean.lerp_(value, share)


def train(recipe: Recipe, folder: Path, settings: Settings) -> nn.Module:
    """Trains, or resumes from the checkpoint in `folder`. Returns a running average of the weights, on the CPU."""
    device = torch.device(settings.device)
    net = recipe.net.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = copy.deepcopy(net).eval()
    nets, optimizers = {"net": net, "average": average}, recipe.optimizers()
    path = folder / f"{recipe.name}.checkpoint"
    first = checkpoint.restore(path, nets, optimizers) if path.exists() else 0
    if first:
        stderr.print(f"Resuming {path} after step {first}")
    peaks = [(group, group["lr"]) for optimizer in optimizers for group in optimizer.param_groups]
    steps = range(first, settings.steps)
    batches = DataLoader(_Batches(recipe), batch_size=None, sampler=steps, num_workers=settings.workers)
    net.train()
    losses, since = [], time.monotonic()
    for step, batch in enumerate(track(batches, f"Training the {recipe.name}", settings.steps, first), first):
        for group, peak in peaks:
            group["lr"] = peak * _pace(step, settings.steps)
        targets = {key: value.to(device) for key, value in batch.items()}
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            outputs = net(targets["pixels"])
        loss = recipe.loss(tuple(output.float() for output in outputs), targets)
        net.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        for optimizer in optimizers:
            optimizer.step()
        losses.append(loss.item())
        done, last = step + 1, step + 1 == settings.steps
        if done % AVERAGE_EVERY == 0 or last:
            _follow(average, net, step)
        if done % SAVE_EVERY == 0 or last:
            checkpoint.save(path, done, nets, optimizers)
            line = f"step {done}: loss {np.mean(losses):.4f}, {len(losses) / (time.monotonic() - since):.1f} steps/s"
            if done % VALIDATE_EVERY == 0 or last:
                with torch.no_grad():
                    figures = recipe.validate(copy.deepcopy(average).cpu())
                line += "".join(f"; val {name} {value:.4g}" for name, value in figures.items())
            stderr.print(line)
            losses, since = [], time.monotonic()
    trained: nn.Module = average.cpu()
    return trained
