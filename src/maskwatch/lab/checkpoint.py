"""A training run's whole state in one safetensors file."""

from collections import defaultdict
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer


def save(path: Path, step: int, nets: dict[str, nn.Module], optimizers: list[Optimizer]) -> None:
    """Replaces the checkpoint in one move, so that a killed run leaves the one before."""
    tensors = {f"{name}/{key}": value for name, net in nets.items() for key, value in net.state_dict().items()}
    for i, optimizer in enumerate(optimizers):
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{i}/{index}/{key}": value for key, value in state.items()}
    partial = path.with_suffix(".partial")
    save_file({key: value.cpu().contiguous() for key, value in tensors.items()}, partial, {"step": str(step)})
    partial.replace(path)


def restore(path: Path, nets: dict[str, nn.Module], optimizers: list[Optimizer]) -> int:
    """Loads what `save` wrote, and returns the number of steps taken."""
    parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
    with safe_open(path, "pt") as file:
        step = int(file.metadata()["step"])
        for name in file.keys():  # noqa: SIM118 (not a dict)
            owner, key = name.rsplit("/", 1)
            parts[owner][key] = file.get_tensor(name)
    for name, net in nets.items():
        net.load_state_dict(parts[name])
    for i, optimizer in enumerate(optimizers):
        parameters = [p for group in optimizer.param_groups for p in group["params"]]
        # Fused optimisers walk raw memory, so each moment must be laid out as its parameter is.
        state = {
            index: {
                k: p.detach().clone().copy_(v) if v.shape == p.shape else v for k, v in parts[f"{i}/{index}"].items()
            }
            for index, p in enumerate(parameters)
        }
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return step
