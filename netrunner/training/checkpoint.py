"""All that a run needs, beside its weights, to go on as if it had never stopped.

The data's position, dropout and the rate follow from the seed and the step, so they need no saving.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from netrunner.network.members import Arrays
from netrunner.support.errors import WeightsError
from netrunner.weights import Checkpoint

_PARTS = ("weights", "optimizer", "carried", "best")


def all_finite(arrays: Arrays) -> bool:
    return all(np.isfinite(array).all() for array in arrays.values())


class Setup(BaseModel):
    """How the run was started."""

    model_config = ConfigDict(defer_build=True)

    overrides: list[str]  # with paths relative to the config
    dialect: str | None  # of the darknet file that it started from, which shaped the config
    device: str
    threads: int
    ranks: int
    data_digests: list[str]


class Progress(BaseModel):
    model_config = ConfigDict(defer_build=True)

    step: int = 0
    seen: int = 0
    optimizer_updates: int = 0
    seconds: float = 0
    loss_sum: float = 0  # since the last record
    scored: float = 0
    first_loss: float | None = None
    loss: float | None = None  # the last record's
    valid_loss: float | None = None
    valid_step: int | None = None
    best_loss: float | None = None
    best_step: int = 0
    best_seen: int = 0
    since_best: int = 0  # validations

    def is_finished(self, total: int, patience: int) -> bool:
        return self.step >= total or 0 < patience <= self.since_best


@dataclass
class TrainingState:
    """Parts that are empty start afresh."""

    progress: Progress
    setup: Setup | None = None
    weights: Arrays = field(default_factory=dict)  # in a file, only if it holds their average
    optimizer: Arrays = field(default_factory=dict)
    carried: Arrays = field(default_factory=dict)  # for the whole batch, whatever the ranks
    best: Arrays = field(default_factory=dict)

    def to_checkpoint(self) -> Checkpoint:
        assert self.setup is not None
        values: dict[str, Any] = {
            "setup": self.setup.model_dump(),
            "progress": self.progress.model_dump(),
        }
        arrays = {
            f"{part}/{name}": array
            for part in _PARTS
            for name, array in getattr(self, part).items()
        }
        return Checkpoint(values, arrays)

    @classmethod
    def of(cls, checkpoint: Checkpoint, path: Path) -> Self:
        try:
            setup = Setup.model_validate(checkpoint.values.get("setup"))
            state = cls(Progress.model_validate(checkpoint.values.get("progress")), setup)
        except ValidationError:
            cause = "its training state is not one that this netrunner wrote"
            raise WeightsError(cause, "leave out --resume to fine-tune from it", path) from None
        for key, array in checkpoint.arrays.items():
            part, _, name = key.partition("/")
            if part in _PARTS:
                getattr(state, part)[name] = array
        return state
