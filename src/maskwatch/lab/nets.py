"""The engine's networks. They take uint8 BGR pixels, (n, height, width, 3), and normalise them themselves."""

import itertools
import math
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from maskwatch.core.words import KINDS, SEEN_WEARS


def channels_first(pixels: Tensor) -> Tensor:
    return pixels.permute(0, 3, 1, 2).float()


def conv_norm(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    padding = (kernel - stride + 1) // 2
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs))


def conv_relu(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return conv_norm(inputs, outputs, kernel, stride).append(nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = conv_norm(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.conv(x))


class _Head(nn.Module):
    """Scores and offsets have a layer each, so that each gets its own int8 range."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = conv_relu(width, width)
        self.logits = nn.Conv2d(width, 1, 1)
        self.offsets = nn.Conv2d(width, 4, 1)
        assert self.logits.bias is not None
        nn.init.constant_(self.logits.bias, -4.5)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = self.mix(x)
        return self.logits(x).flatten(1), self.offsets(x).permute(0, 2, 3, 1).flatten(1, 2)


Trunk = tuple[nn.Module, list[nn.Module], tuple[int, ...]]
"""A stem, the stages that end at strides 8, 16 and 32, and their widths."""


def _plain_trunk() -> Trunk:
    widths = (16, 32, 64, 96)
    stem = nn.Sequential(conv_relu(3, widths[0], 4, 4), conv_relu(widths[0], widths[0]))
    stages: list[nn.Module] = [
        nn.Sequential(conv_relu(before, width, stride=2), Residual(width), Residual(width))
        for before, width in itertools.pairwise(widths)
    ]
    return stem, stages, widths[1:]


class FinderNet(nn.Module):
    """An anchor-free face detector of plain convolutions, which CPUs run faster in int8 than depthwise ones.

    Gives logits (n, cells) and offsets (n, cells, 4), laid out as `vision.grid` says.
    """

    def __init__(self, trunk: Trunk | None = None) -> None:
        super().__init__()
        self.stem, stages, widths = trunk or _plain_trunk()
        self.stages, neck = nn.ModuleList(stages), 24
        self.laterals = nn.ModuleList(conv_norm(width, neck, 1) for width in widths)
        self.heads = nn.ModuleList(_Head(neck) for _ in widths)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        # The stem has no padding and a batch norm, so raw pixels serve as they are: int8 reads them with no conversion.
        x = self.stem(channels_first(pixels))
        levels = []
        for stage, lateral in zip(self.stages, self.laterals, strict=True):
            x = stage(x)
            levels.append(lateral(x))
        levels[2] = torch.relu(levels[2])
        for i in (1, 0):
            levels[i] = torch.relu(levels[i] + functional.interpolate(levels[i + 1], scale_factor=2.0))
        logits, offsets = zip(*(head(level) for head, level in zip(self.heads, levels, strict=True)), strict=True)
        return torch.cat(logits, 1), torch.cat(offsets, 1)


class _Depthwise(nn.Module):
    """Keeps a depthwise convolution out of bfloat16, in which a CPU takes its gradient ten times slower."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            y: Tensor = self.conv(x.float())
        return y.to(x.dtype)


class ReaderNet(nn.Module):
    """MobileNetV4-Conv-Small, whose plain ReLUs suit int8, on one face's crop.

    Gives logits for face (n, 1), wear (n, 4) and kind (n, 3), and five landmarks (n, 10) as x, y offsets from the
    crop's centre, in crop sides.
    """

    SIDE = 80
    BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        backbone: Any = timm.create_model(self.BACKBONE, pretrained=pretrained, drop_path_rate=0.05)
        del backbone.blocks[3][4:]  # a tenth of the time and a fifth of the weights
        # ImageNet's filters take RGB. Their normalisation needs no step: the batch norm after them relearns it.
        backbone.conv_stem.weight.data = backbone.conv_stem.weight.data.flip(1)
        for module in list(backbone.modules()):
            for name, child in module.named_children():
                if isinstance(child, nn.Conv2d) and child.groups > 1:
                    setattr(module, name, _Depthwise(child.requires_grad_(child.kernel_size[0] < 5)))
        # The first layers and the 5 x 5 depthwise ones stay as they are: their gradients cost 40% of a CPU's step.
        for module in (backbone.conv_stem, backbone.bn1, backbone.blocks[0]):
            module.requires_grad_(False)
        self.body = nn.Sequential(backbone.conv_stem, backbone.bn1, backbone.blocks)
        width = backbone.num_features
        self.dropout = nn.Dropout(0.2)
        self.face = nn.Linear(width, 1)
        self.wear = nn.Linear(width, len(SEEN_WEARS))
        self.kind = nn.Linear(width, len(KINDS))
        self.landmarks = nn.Sequential(
            conv_relu(width, 32, 1), nn.Flatten(), nn.Linear(32 * math.ceil(self.SIDE / 32) ** 2, 10)
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        features = self.body(channels_first(pixels))
        pooled = self.dropout(features.mean((2, 3)))
        return self.face(pooled), self.wear(pooled), self.kind(pooled), self.landmarks(features) / 8


class GlanceNet(nn.Module):
    """The reader's input and outputs from a few plain convolutions, in a third of its time or less."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv_relu(3, 24, 4, 4),
            *(conv_relu(24, 32, stride=2), Residual(32), Residual(32)),
            *(conv_relu(32, 64, stride=2), Residual(64), Residual(64)),
            conv_relu(64, 80, stride=2),
            nn.Conv2d(80, 128, math.ceil(ReaderNet.SIDE / 32), bias=False),  # spans the map, so it can place landmarks
            *(nn.BatchNorm2d(128), nn.ReLU(inplace=True), nn.Flatten()),
        )
        self.heads = nn.ModuleList(nn.Linear(128, width) for width in (1, len(SEEN_WEARS), len(KINDS), 10))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        features = self.body(channels_first(pixels))
        face, wear, kind, landmarks = (head(features) for head in self.heads)
        return face, wear, kind, landmarks / 8
