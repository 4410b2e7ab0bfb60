"""DeepMaskNet: six convolutional and four dense layers."""

import torch
from torch import Tensor, nn

from maskwatch.lab.nets import channels_first

CONVOLUTIONS = (
    (128, 4, 0, True),
    (512, 1, 2, True),
    (384, 1, 1, True),
    (256, 1, 1, False),
    (256, 1, 1, False),
    (256, 1, 1, True),
)
"""Filters, stride, padding, and whether a pooling layer follows. All are 3 x 3."""
DENSE = (1024, 1024, 512)
LEAST_SIDE = 115


class DeepMaskNet(nn.Module):
    def __init__(self, classes: int, side: int, width: float, dropout: float) -> None:
        super().__init__()
        self.features, self.dense, before = nn.Sequential(), nn.Sequential(nn.Flatten()), 3
        for full, stride, padding, pooled in CONVOLUTIONS:
            filters = max(1, round(full * width))
            self.features.append(nn.Conv2d(before, filters, 3, stride, padding, bias=False))
            self.features.extend([nn.BatchNorm2d(filters), nn.LeakyReLU(0.01), *[nn.MaxPool2d(3, 2)] * pooled])
            before = filters
        with torch.no_grad():
            before = self.features.eval()(torch.zeros(1, 3, side, side)).numel()
        for full in DENSE:
            units = max(1, round(full * width))
            self.dense.extend([nn.Linear(before, units), nn.LeakyReLU(0.01), nn.Dropout(dropout)])
            before = units
        self.logits = nn.Linear(before, classes)

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.logits(self.dense(self.features(channels_first(pixels) / 127.5 - 1))),)
