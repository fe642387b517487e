"""What each type of data gives to training, and what a weight file remembers of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from netrunner.config import Config
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch
from netrunner.graph.builder import Capacity
from netrunner.layers.parts.scope import DataShape
from netrunner.network.wiring import Network
from netrunner.support.errors import DataError

FORWARD_COST = 0.4  # of a row that is only scored, beside one that is trained on


class Codec(BaseModel):
    """Vocabulary, columns and scalers: all that turns users' data into numbers and back.

    It is stored as JSON in the weight file, so its fields are part of the format.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
    kind: ClassVar[str]  # the [data] type

    @property
    def shape(self) -> DataShape:
        raise NotImplementedError

    def describe(self) -> dict[str, str]:
        """A few lines for `inspect`, such as what the model `expects` and `predicts`."""
        raise NotImplementedError

    def open(self, config: Config, share: "Share") -> "TrainingData":
        """The config's data, read through this codec: for fine-tuning and resuming."""
        raise NotImplementedError

    def evaluate(
        self, weights: Arena, path: Path, start: str | None = None, window: int | None = None
    ) -> dict[str, Any]:
        """What `eval --json` prints. `start` is `--from`."""
        raise NotImplementedError


@dataclass(frozen=True)
class Share:
    """One of several processes that divide each batch's sequences among them."""

    rank: int = 0
    ranks: int = 1

    def of(self, count: int) -> slice:
        return slice(count * self.rank // self.ranks, count * (self.rank + 1) // self.ranks)


class TrainingData(ABC):
    codec: Codec
    config: Config  # as given, or with a smaller batch if the data is too short for it
    notes: Sequence[str] = ()
    unit: str = "rows"  # what progress counts: symbols, say
    files: Sequence[Path]  # those read, so that a resumed run can tell if they changed
    calls_per_epoch: float  # an update is `subdivisions` calls
    capacity: Capacity  # of this share's largest call
    has_validation: bool

    @abstractmethod
    def check(self, network: Network) -> None:
        """Refuse a network that can't learn this data, or that could see its own target."""

    @abstractmethod
    def batch(self, call: int) -> Batch:
        """This share of a call's examples: a function of the seed and `call` alone."""

    @abstractmethod
    def validation(self) -> Iterator[Batch]:
        """All of the validation data, in order, to be run through one session."""

    @abstractmethod
    def final_report(self, weights: Arena) -> dict[str, Any]:
        """The validation scores beside a naive baseline, with the keys of `Codec.evaluate`."""


def validation_cost(valid_rows: float, update_rows: float) -> float:
    """Of one validation, in updates."""
    return 1 + FORWARD_COST * valid_rows / max(1, update_rows)


def takes_symbols(network: Network, codec: Codec | None) -> bool:
    """Whether whole numbers in its input are ids."""
    return codec.shape.symbols if codec else network.layers[0].section == "embedding"


def data_files(config: Config) -> list[Path]:
    """The training file, then any validation file."""
    files = []
    for key in ("train", "valid"):
        if name := getattr(config.data, key):
            files.append(config.folder / Path(name).expanduser())
            if not files[-1].is_file():
                fix = "check the path: in a config, it is relative to the config"
                raise DataError(f"there is no file {files[-1]}", fix, config.where("data", key))
    return files
