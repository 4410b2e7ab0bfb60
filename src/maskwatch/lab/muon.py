"""The Muon optimiser (Jordan et al., 2024) for convolution kernels.

PyTorch's own takes matrices only and works in bfloat16, which on a CPU without it costs as much as the backward pass.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95


def _orthogonalise(x: Tensor) -> Tensor:
    """Brings every singular value near 1, by the paper's five Newton-Schulz steps."""
    if len(x) > x.shape[1]:  # the same result from the smaller Gram matrix
        return _orthogonalise(x.T).T.contiguous()
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x


class KernelMuon(torch.optim.Optimizer):
    """Steps are scaled to be as large as AdamW's, so the two share learning rates."""

    def __init__(self, kernels: list[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                last = kernel.permute(0, 2, 3, 1)
                gradient = kernel.grad.permute(0, 2, 3, 1).flatten(1)
                mean = self.state[kernel].setdefault("momentum_buffer", torch.zeros_like(gradient))
                update = _orthogonalise(gradient.lerp(mean.lerp_(gradient, 1 - MOMENTUM), MOMENTUM))
                last.mul_(1 - group["lr"] * group["weight_decay"])
                last.sub_(update.view_as(last), alpha=0.2 * group["lr"] * max(update.shape) ** 0.5)
