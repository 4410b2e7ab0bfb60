"""The improved YOLO-v4. At full width and depth, its three parts have the sizes that the paper's Table 7 gives."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from maskwatch.lab.nets import channels_first, conv_norm
from maskwatch.vision.anchors import PER_CELL


def _conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    return conv_norm(inputs, outputs, kernel, stride).append(nn.Hardswish())


class _Unit(nn.Module):
    def __init__(self, width: int, residual: bool) -> None:
        super().__init__()
        self.convs, self.residual = nn.Sequential(_conv(width, width), _conv(width, width, 3)), residual

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.convs(x)
        return x + y if self.residual else y


class Csp(nn.Module):
    """Half of the channels pass through X units and half go round them: CSP1_X if `residual`, else CSP2_X."""

    def __init__(self, inputs: int, outputs: int, units: int, residual: bool) -> None:
        super().__init__()
        half = outputs // 2
        self.trunk = nn.Sequential(
            _conv(inputs, half), *(_Unit(half, residual) for _ in range(units)), nn.Conv2d(half, half, 1, bias=False)
        )
        self.edge = nn.Conv2d(inputs, half, 1, bias=False)
        self.join = nn.Sequential(nn.BatchNorm2d(outputs), nn.Hardswish(), _conv(outputs, outputs))

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.join(torch.cat([self.trunk(x), self.edge(x)], 1))
        return y


class _Spp(nn.Module):
    """Maxima over 5, 9 and 13 cells, each taken from the one before."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow, self.join = _conv(width, width // 2), _conv(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        pooled = [self.narrow(x)]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, 1, 2))
        y: Tensor = self.join(torch.cat(pooled, 1))
        return y


class _PaNet(nn.Module):
    """SPP, then a path down the strides and one back up, with a CSP2_X block at each of the five meetings."""

    def __init__(self, widths: list[int], units: int) -> None:
        super().__init__()
        fine, middle, coarse = widths
        self.top = nn.Sequential(
            _conv(middle, coarse, 3, 2), _Spp(coarse), Csp(coarse, coarse, units, False), _conv(coarse, middle)
        )
        self.to_middle = nn.Sequential(Csp(2 * middle, middle, units, False), _conv(middle, fine))
        self.to_fine = Csp(2 * fine, fine, units, False)
        self.shrink = nn.ModuleList(_conv(width, width, 3, 2) for width in (fine, middle))
        self.back = nn.ModuleList(Csp(2 * a, b, units, False) for a, b in ((fine, middle), (middle, coarse)))

    def forward(self, fine: Tensor, middle: Tensor) -> list[Tensor]:
        top = self.top(middle)
        middle = self.to_middle(torch.cat([functional.interpolate(top, scale_factor=2.0), middle], 1))
        levels = [self.to_fine(torch.cat([functional.interpolate(middle, scale_factor=2.0), fine], 1))]
        for shrink, back, lateral in zip(self.shrink, self.back, (middle, top), strict=True):
            levels.append(back(torch.cat([shrink(levels[-1]), lateral], 1)))
        return levels


class YoloNet(nn.Module):
    """Gives logits (n, priors, 1 + classes), the first for any object, and offsets (n, priors, 4).

    `vision.anchors` has their layout.
    """

    def __init__(self, classes: int, width: float, depth: float) -> None:
        super().__init__()
        widths = [8 * max(1, round(full * width / 8)) for full in (64, 128, 256, 512, 1024)]
        few, many = (max(1, round(full * depth)) for full in (3, 9))
        stages = [
            nn.Sequential(_conv(before, after, 3, 2), Csp(after, after, units, True))
            for before, after, units in zip(widths, widths[1:], (few, many, many), strict=False)
        ]
        self.backbone = nn.ModuleList([nn.Sequential(_conv(3, widths[0], 3, 2), *stages[:2]), stages[2]])
        self.neck = _PaNet(widths[2:], few)
        self.values = 5 + classes
        heads = [nn.Conv2d(level, PER_CELL * self.values, 1) for level in widths[2:]]
        for head in heads:
            assert head.bias is not None
            head.bias.data.view(PER_CELL, -1)[:, 4] = -5  # few priors hold a face
        self.prediction = nn.ModuleList(heads)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.backbone[0](channels_first(pixels) / 255)
        levels = self.neck(fine, self.backbone[1](fine))
        maps = [head(level).permute(0, 2, 3, 1) for head, level in zip(self.prediction, levels, strict=True)]
        rows = torch.cat([each.reshape(each.shape[0], -1, self.values) for each in maps], 1)
        return rows[..., 4:], rows[..., :4]
