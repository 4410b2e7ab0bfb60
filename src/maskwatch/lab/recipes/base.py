"""What the training loop asks of a recipe."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.optim import Optimizer

from maskwatch.core.boxes import Pixels

Batch = dict[str, Any]
"""`pixels`, the network's input, and whatever targets the recipe's loss needs."""


class Recipe(ABC):
    """One trainable system: its network, pictures, loss and measure."""

    name: ClassVar[str]
    steps: ClassVar[int]
    """The schedule that the bundled weights had."""
    outputs: ClassVar[tuple[str, ...]]
    percentile: ClassVar[float]
    """How much of each layer's values the int8 range takes in."""
    net: nn.Module

    @abstractmethod
    def batch(self, rng: Generator) -> dict[str, np.ndarray]:
        """One step's pictures and targets."""

    @abstractmethod
    def loss(self, outputs: tuple[Tensor, ...], batch: Batch) -> Tensor:
        """What to minimise, given the network's outputs in float32."""

    @abstractmethod
    def optimizers(self) -> list[Optimizer]:
        """Optimisers at their peak learning rates, together covering the network."""

    @abstractmethod
    def validate(self, net: nn.Module) -> dict[str, float]:
        """Figures on the `val` split, for the log."""

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """Labels, input size and thresholds, to be stored in the model file."""

    def calibration(self) -> Iterator[Pixels]:
        """Training batches that set the int8 ranges."""
        rng = np.random.default_rng(0)
        return (self.batch(rng)["pixels"] for _ in range(6))
