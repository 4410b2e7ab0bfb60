"""The optimisers that a plan can name."""

from typing import Any

from torch import Tensor, nn
from torch.optim import SGD, AdamW, Optimizer

from maskwatch.lab.muon import KernelMuon
from maskwatch.lab.plans import Plan


def optimizers(net: nn.Module, plan: Plan) -> list[Optimizer]:
    """For every parameter that is not frozen. Norms and biases do not decay."""
    learning: list[Tensor] = [p for p in net.parameters() if p.requires_grad]
    if plan.optimizer == "muon":  # its rule suits hidden kernels; the stem, output layers and norms stay with AdamW
        kernels = [p for p in learning if p.ndim == 4 and min(p.shape[:2]) >= 16]
        rest = [p for p in learning if not any(p is kernel for kernel in kernels)]
        adam = AdamW(rest, lr=plan.rate, weight_decay=0, fused=True)
        return [KernelMuon(kernels, plan.rate, plan.decay), adam] if kernels else [adam]
    groups: list[dict[str, Any]] = [
        {"params": [p for p in learning if p.ndim > 1]},
        {"params": [p for p in learning if p.ndim <= 1], "weight_decay": 0},
    ]
    if plan.optimizer == "sgd":
        return [SGD(groups, plan.rate, plan.momentum, weight_decay=plan.decay)]
    return [AdamW(groups, lr=plan.rate, weight_decay=plan.decay, fused=True)]
