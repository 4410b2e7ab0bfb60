"""MTCNN's three networks, with the usual layers, and batch norms that export folds away."""

from torch import Tensor, nn

from maskwatch.lab.nets import channels_first


def _conv(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, bias=False), nn.BatchNorm2d(outputs), nn.PReLU(outputs))


class _Net(nn.Module):
    """Gives a face's logit, its box and perhaps its landmarks, as `vision.mtcnn.encode` has them."""

    def __init__(self, body: nn.Sequential, width: int, landmarks: bool = False) -> None:
        super().__init__()
        self.body = body
        self.heads = nn.ModuleList(nn.Conv2d(width, values, 1) for values in (1, 4, 10)[: 2 + landmarks])

    def maps(self, pixels: Tensor) -> list[Tensor]:
        features = self.body(channels_first(pixels) / 127.5 - 1)
        return [head(features) for head in self.heads]

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(each.flatten(1) for each in self.maps(pixels))


class PNet(_Net):
    """Answers for every 12-pixel window of a picture of any size, as maps (n, rows, columns, values)."""

    def __init__(self) -> None:
        super().__init__(nn.Sequential(_conv(3, 10), nn.MaxPool2d(2), _conv(10, 16), _conv(16, 32)), 32)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(each.permute(0, 2, 3, 1) for each in self.maps(pixels))


class RNet(_Net):
    """For crops of 24 pixels. Here and in O-Net, the dense layer is a convolution as large as its input."""

    def __init__(self) -> None:
        early = _conv(3, 28), nn.MaxPool2d(3, 2, 1), _conv(28, 48), nn.MaxPool2d(3, 2)
        super().__init__(nn.Sequential(*early, _conv(48, 64, 2), _conv(64, 128)), 128)


class ONet(_Net):
    """For crops of 48 pixels."""

    def __init__(self) -> None:
        early = _conv(3, 32), nn.MaxPool2d(3, 2, 1), _conv(32, 64), nn.MaxPool2d(3, 2), _conv(64, 64), nn.MaxPool2d(2)
        super().__init__(nn.Sequential(*early, _conv(64, 128, 2), _conv(128, 256)), 256, landmarks=True)
