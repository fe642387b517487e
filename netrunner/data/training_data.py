"""What every type of data gives to training."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from netrunner.config import Config
from netrunner.engine.batch import Batch
from netrunner.graph.builder import Capacity

FORWARD_COST = 0.4  # of a row that is only scored, beside one that is trained on


@dataclass(frozen=True)
class Share:
    """One of several processes that divide each batch's sequences among them."""

    rank: int = 0
    ranks: int = 1

    def of(self, count: int) -> slice:
        return slice(count * self.rank // self.ranks, count * (self.rank + 1) // self.ranks)


class TrainingData(ABC):
    codec: Any  # the Codec that made it
    config: Config  # as given, or with a smaller batch if the data is too short for it
    notes: Sequence[str] = ()
    unit: str = "rows"  # what progress counts: symbols, say
    calls_per_epoch: float  # an update is `subdivisions` calls
    capacity: Capacity  # of this share's largest call
    held_back: Any = None  # the validation data, as `Codec.scored_data` would give it
    with_config: Callable[[Config], "TrainingData"]  # the same examples, for another seed, say

    @property
    def has_validation(self) -> bool:
        return self.held_back is not None

    @abstractmethod
    def batch(self, call: int) -> Batch:
        """This share of a call's examples: a function of the seed and `call` alone."""

    @abstractmethod
    def validation(self) -> Iterator[Batch]:
        """All of the validation data, in order, to be run through one session."""


def validation_cost(valid_rows: float, update_rows: float) -> float:
    """Of one validation, in updates."""
    return 1 + FORWARD_COST * valid_rows / max(1, update_rows)
