"""MaskDetect: five blocks of 16 to 256 channels and three dense layers, which can train as they will run in int8."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from maskwatch.lab.nets import channels_first
from maskwatch.lab.quantise import LEVELS

SIDE = 128


def _rounded(x: Tensor, step: Tensor) -> Tensor:
    """To whole steps, with the gradient passed straight through."""
    return x + ((x / step).round() * step - x).detach()


class _Layer(nn.Module):
    """A convolution or a dense layer, and its ReLU. It keeps a running average of its largest output.

    An `aware` one clips there, so that calibration finds that same range, and trains with weights and outputs rounded.
    """

    top: Tensor

    def __init__(self, layer: nn.Conv2d | nn.Linear, aware: bool) -> None:
        super().__init__()
        self.layer, self.aware = layer, aware
        self.register_buffer("top", torch.zeros(()))
        nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")

    def forward(self, x: Tensor) -> Tensor:
        weight, rounds = self.layer.weight, self.aware and self.training
        if rounds:
            largest = weight.detach().abs().amax(tuple(range(1, weight.ndim)), keepdim=True)
            weight = _rounded(weight, largest.clamp(min=1e-12) / LEVELS)
        y = (functional.conv2d if weight.ndim == 4 else functional.linear)(x, weight, self.layer.bias)
        if weight.ndim == 4:  # pooling first gives the same, and leaves a quarter of the work
            y = functional.max_pool2d(y, 2)
        if self.training:
            self.top.lerp_(y.detach().max().float().clamp(min=1e-3), 0.02 if self.top else 1)
        if not self.aware:
            return y.relu()
        y = functional.hardtanh(y, 0, float(self.top))
        return _rounded(y.float(), self.top / 255) if rounds else y


class MaskDetect(nn.Module):
    def __init__(self, aware: bool) -> None:
        super().__init__()
        widths = itertools.pairwise((3, 16, 32, 64, 128, 256))
        self.blocks = nn.Sequential(*(_Layer(nn.Conv2d(before, after, 3), aware) for before, after in widths))
        self.dense = nn.Sequential(_Layer(nn.Linear(1024, 512), aware), _Layer(nn.Linear(512, 128), aware))
        self.classes = nn.Linear(128, 2)

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.classes(self.dense(self.blocks(channels_first(pixels) / 127.5 - 1).flatten(1))),)
