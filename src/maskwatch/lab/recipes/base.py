"""What the training loop asks of a recipe."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.optim import Optimizer

from maskwatch.core.boxes import Pixels
from maskwatch.lab.optimizers import optimizers
from maskwatch.lab.plans import Plan, Setup

Batch = dict[str, Any]
"""`pixels`, the network's input, and whatever targets the recipe's loss needs."""


class Recipe(ABC):
    """One trainable network, with its pictures, loss and measure."""

    name: ClassVar[str]
    role: ClassVar[str]
    """Its place in a model folder."""
    budgets: ClassVar[dict[str, Plan]]
    """Settings for `cpu`, and for `paper` if it has one."""
    outputs: ClassVar[tuple[str, ...]]
    percentile: float | None = None
    """How much of each layer's values the int8 range takes in. Without one, no int8 file is written."""
    raw_pixels: ClassVar[bool] = False
    """Whether the first layer reads the pixels as they are, and each hidden convolution has a batch norm."""
    examples: int = 1
    """How many make an epoch."""

    def __init__(self, data: Path, setup: Setup | None = None) -> None:
        self.setup = setup or Setup()
        self.plan: Any = self.budgets["cpu"].changed(self.setup.changes)
        self.load(data)
        self.net = self.build(self.plan, self.setup.fresh)

    @abstractmethod
    def build(self, plan: Any, fresh: bool) -> nn.Module:
        """The network, once the data is loaded. Only a `fresh` one may download weights to start from."""

    @abstractmethod
    def load(self, data: Path) -> None:
        """Reads what it needs of a data folder."""

    @property
    def steps(self) -> int:
        return int(self.plan.steps or math.ceil(self.plan.epochs * self.examples / self.plan.batch))

    @abstractmethod
    def batch(self, rng: Generator) -> dict[str, np.ndarray]:
        """One step's pictures and targets."""

    @abstractmethod
    def loss(self, outputs: tuple[Tensor, ...], batch: Batch) -> Tensor:
        """What to minimise, given the network's outputs in float32."""

    def optimizers(self) -> list[Optimizer]:
        """Optimisers at their peak learning rates, together covering the network."""
        return optimizers(self.net, self.plan)

    @abstractmethod
    def validate(self, net: nn.Module) -> dict[str, float]:
        """Figures on the `val` split, for the log."""

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """Labels, input size and thresholds, to be stored in the model file."""

    def finish(self, net: nn.Module, folder: Path) -> None:  # noqa: B027 (most have nothing to do)
        """Whatever needs the trained network before it is exported, such as choosing a threshold on `val`."""

    def calibration(self) -> Iterator[Pixels]:
        """Training batches that set the int8 ranges."""
        rng = np.random.default_rng(0)
        return (self.batch(rng)["pixels"] for _ in range(6))
