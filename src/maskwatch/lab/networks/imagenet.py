"""Networks on timm's ImageNet bodies: ResNet, DenseNet, Inception and MobileNetV3."""

from typing import Any, Self

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from maskwatch.core.errors import MaskwatchError
from maskwatch.lab.nets import Trunk, channels_first

MOBILENET = "mobilenetv3_small_100.lamb_in1k"
SPP_GRIDS = (4, 2, 1)


class _Normalise(nn.Module):
    """Of BGR pixels, channels first."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, body: Any) -> None:
        super().__init__()
        for name, key in (("mean", "mean"), ("deviation", "std")):
            self.register_buffer(name, 255 * torch.tensor(body.pretrained_cfg[key][::-1]).view(3, 1, 1), False)

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.deviation


def _body(name: str, pretrained: bool) -> Any:
    """Without its classifier, and reading BGR."""
    try:
        body: Any = timm.create_model(name, pretrained=pretrained, num_classes=0)
    except (OSError, RuntimeError) as error:
        raise MaskwatchError(f"cannot download timm's {name}; --set pretrained=no starts without it") from error
    if hasattr(body, "conv_head"):
        del body.conv_head
    first = next(module for module in body.modules() if isinstance(module, nn.Conv2d))
    first.weight.data = first.weight.data.flip(1)
    return body


def pyramid_pool(x: Tensor) -> Tensor:
    """The maxima over 4 x 4, 2 x 2 and 1 x 1 bins of maps of any size, (n, 21 channels).

    They are `adaptive_max_pool2d`'s, which ONNX lacks.
    """

    def bins(maps: Tensor, axis: int, count: int) -> Tensor:
        size = maps.shape[axis]
        spans = [(i * size // count, ((i + 1) * size + count - 1) // count) for i in range(count)]
        parts = [maps[:, :, a:b] if axis == 2 else maps[:, :, :, a:b] for a, b in spans]
        return torch.cat([part.amax(axis, keepdim=True) for part in parts], axis)

    return torch.cat([bins(bins(x, 2, count), 3, count).flatten(1) for count in SPP_GRIDS], 1)


class Transfer(nn.Module):
    """A body whose first `frozen` convolutions keep their weights and norms, then pooling, dropout and one layer."""

    def __init__(self, name: str, outputs: int, pretrained: bool, frozen: int, spp: bool, dropout: float) -> None:
        super().__init__()
        self.body, self.spp, self.dropout = _body(name, pretrained), spp, dropout
        self.normalise = _Normalise(self.body)
        self.frozen: list[nn.Module] = []
        for module in self.body.modules():
            if (frozen := frozen - isinstance(module, nn.Conv2d)) < 0:
                break
            if isinstance(module, nn.Conv2d | nn.BatchNorm2d):
                self.frozen.append(module.requires_grad_(False))
        self.bins = sum(count**2 for count in SPP_GRIDS) if spp else 1
        self.logits = nn.Linear(self.body.num_features * self.bins, outputs)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.frozen:
            module.eval()
        return self

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        maps = self.body.forward_features(self.normalise(channels_first(pixels)))
        # Undivided, 21 times the inputs would move the logits 21 times as far in each step.
        pooled = pyramid_pool(maps) / self.bins if self.spp else maps.mean((2, 3))
        return (self.logits(functional.dropout(pooled, self.dropout, self.training)),)


def mobilenet_trunk(pretrained: bool) -> Trunk:
    """MobileNetV3-Small under a finder. Its stem and depthwise kernels, whose gradients are dear, stay as they are."""
    body = _body(MOBILENET, pretrained)
    for module in body.modules():
        if isinstance(module, nn.Conv2d) and module.groups > 1:
            module.requires_grad_(not pretrained)
    stem = nn.Sequential(_Normalise(body), body.conv_stem, body.bn1, body.blocks[0]).requires_grad_(not pretrained)
    return stem, [body.blocks[1], body.blocks[2:4], body.blocks[4]], (24, 48, 96)
