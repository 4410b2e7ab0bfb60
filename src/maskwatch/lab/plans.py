"""A recipe's settings: those of its budget, and what the user changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError

from maskwatch.core.errors import MaskwatchError

Share = Annotated[float, Field(ge=0, le=1)]


class Plan(BaseModel):
    """What every recipe has. Each adds its own settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    free: ClassVar[set[str]] = {"steps", "epochs"}
    """What a resumed or finished run may change."""

    steps: PositiveInt | None = None
    epochs: PositiveInt = 1
    """The length of a run without `steps`."""
    batch: Annotated[int, Field(ge=2)] = 32
    optimizer: Literal["sgd", "adam", "muon"] = "adam"
    rate: PositiveFloat = 1e-3
    momentum: Share = 0.9
    """Of SGD."""
    decay: NonNegativeFloat = 0

    def changed(self, changes: Mapping[str, object]) -> Self:
        """A copy with other values, which may be given as text."""
        length = {"steps": None} if "epochs" in changes else {}  # or the budget's steps would overrule them
        try:
            return self.model_validate({**self.model_dump(), **length, **changes})
        except ValidationError as error:
            first = error.errors()[0]
            raise MaskwatchError(f"cannot set {first['loc'][0]} to {first['input']!r}: {first['msg']}") from error

    def unused(self) -> dict[str, str]:
        """The settings that have no effect on this plan, each with the reason."""
        length = {"epochs": "steps sets the length"} if self.steps else {}
        return length | ({} if self.optimizer == "sgd" else {"momentum": "only optimizer=sgd takes it"})

    def __str__(self) -> str:
        shown = self.model_dump(exclude={*self.unused(), *(() if self.steps else ("steps",))})
        return " ".join(f"{key}={value}" for key, value in shown.items())


@dataclass(frozen=True)
class Setup:
    """How a recipe is to run."""

    changes: Mapping[str, object] = field(default_factory=dict)
    """Where the settings differ from its `cpu` budget."""
    earlier: Path | None = None
    """The model folder being written, if it holds a model already."""
    fresh: bool = True
    """False where trained weights will be loaded, so that none need be downloaded."""
    shared: dict[str, Any] = field(default_factory=dict)
    """What the parts of one run leave for each other, such as decoded photos."""
