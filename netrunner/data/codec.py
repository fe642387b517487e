"""What a type of data supplies to the pipeline, and what a weight file remembers of it."""

from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from netrunner.config import Config
from netrunner.data.batching.augmentation import Augmentation, BatchChanger
from netrunner.data.scaling import Scaling
from netrunner.data.sources import DataSource
from netrunner.data.split_record import SplitRecord
from netrunner.data.training_data import Share, TrainingData
from netrunner.layers.parts.data_shape import DataShape
from netrunner.network.wiring import Network
from netrunner.support.errors import DataError
from netrunner.support.stored import Stored
from netrunner.support.wording import shortened


class DataSplit(NamedTuple):
    """Data as a codec's `read` gives it, and which part of it trains and which validates."""

    data: Any
    training: Any
    held_back: Any
    validation: Any = None  # a file of its own, in place of the part that is held back
    blocks: np.ndarray | None = None  # for each example or series: see `Examples.blocks`
    record: SplitRecord | None = None


class Codec(Stored):
    """Decisions, vocabulary, columns and scalers: all that turns users' data into numbers and back.

    `decide` makes one, and `fit` gives it what it learns from the training rows. From then on it
    only applies what it holds, so a row's result depends on no other row.
    """

    kind: ClassVar[str]  # the [data] type

    @classmethod
    def decide(cls, config: Config, source: DataSource) -> tuple[Self, Any]:
        """A codec that knows how to read such data but is not yet fitted, and the data."""
        raise NotImplementedError

    def with_settings(self, config: Config) -> Self:
        """An unfitted codec, for the same data under other keys that only shape its examples."""
        return self

    def adopt(self, config: Config) -> Self:
        """For fine-tuning or resuming. It refuses keys that contradict what it holds."""
        return self

    def read(self, source: DataSource, config: Config) -> Any:
        raise NotImplementedError

    def split(self, config: Config, data: Any, validation: Any, trained: bool) -> DataSplit:
        """If the codec is a `trained` model's, what trained that model must not validate."""
        raise NotImplementedError

    def fit(self, config: Config, split: DataSplit) -> Self:
        """From the training part alone."""
        raise NotImplementedError

    def refit(self, config: Config, split: DataSplit) -> Self:
        """In place of `fit` for a trained model's codec, whose labels and scalers must stay."""
        return self

    def with_classes_of(self, other: Self) -> Self:
        """So that the scores of folds add up, although a fold may lack a class."""
        return self

    def calibrated(self, held_back: Iterable[tuple[Any, np.ndarray]], network: Network) -> Self:
        """From each held-back `EvaluationBatch` and its outputs, which are computed on demand."""
        return self

    @property
    def is_calibrated(self) -> bool:
        """Whether `calibrated` changed its outputs."""
        return False

    def with_calibration_of(self, other: Self) -> Self:
        """For a model that trained on all rows, and so has none to calibrate on."""
        return self

    def training_data(self, config: Config, split: DataSplit, share: Share) -> TrainingData:
        raise NotImplementedError

    def augmentation(self, config: Config) -> BatchChanger:
        return Augmentation(config, self.shape)

    def scored_data(
        self, source: DataSource, config: Config, start: str | None
    ) -> tuple[Any, list[str]]:
        """Encoded for evaluation from `start`, which is `--from`; and notes for the user."""
        raise NotImplementedError

    def check(self, network: Network) -> None:
        """Refuse a network that can't learn this data, or that could see its own target."""
        raise NotImplementedError

    @property
    def shape(self) -> DataShape:
        raise NotImplementedError

    def describe(self) -> dict[str, str]:
        """A few lines for `inspect`, such as what the model `expects` and `predicts`."""
        raise NotImplementedError

    def scalings(self) -> list[Scaling]:
        """What an export needs in order to take and give the user's units."""
        return []


def takes_symbols(network: Network, codec: Codec | None) -> bool:
    """Whether whole numbers in its input are ids."""
    return codec.shape.symbols if codec else network.topology.takes_symbols


def first_row(start: str | None, rows: int, source: object, noun: str = "row") -> int:
    """`--from` as a row number."""
    digits = (start or "0").strip().replace(",", "").replace("_", "")
    if not (digits.isdecimal() and len(digits) < 19 and int(digits) < rows):
        fix = f"give the position of a {noun}, from 0 to {rows - 1}"
        raise DataError(f"can't score from '{shortened(start or '')}'", fix, source)
    return int(digits)
