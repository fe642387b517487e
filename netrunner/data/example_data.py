"""Training on shuffled examples, which every type of data but text does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from netrunner.config import Config
from netrunner.config.data_options import DataOptions
from netrunner.data.base import Codec, Share, TrainingData, data_files
from netrunner.data.columns import Column
from netrunner.data.examples import Examples
from netrunner.data.sampling import Jitter, Order, held_back
from netrunner.data.scaling import Scaling
from netrunner.data.scores import score
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch
from netrunner.graph.builder import Capacity
from netrunner.layers.recurrent import Recurrent
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError, DataError
from netrunner.support.wording import counted


class TargetCodec(Codec):
    """For data whose targets are all numbers, or all classes."""

    targets: tuple[Column, ...]

    @property
    def classes(self) -> bool:
        return bool(self.targets[0].labels)

    @property
    def groups(self) -> int:
        """The values that one output row predicts."""
        return len(self.targets)

    @property
    def outputs(self) -> int:
        return self.groups * max(column.width for column in self.targets)

    def scalings(self) -> list[Scaling]:
        """What an export needs in order to take and give the user's units: see `scaling`."""
        raise NotImplementedError

    def model_post_init(self, context: Any) -> None:
        if len({bool(column.labels) for column in self.targets}) != 1:
            raise ValueError("there are targets, and they are all numbers or all classes")

    def check(self, network: Network) -> None:
        """Refuse a network whose last layers don't suit the targets."""
        softmax, last = network.objective.softmax, len(network.layers) - 1
        where = network.config.where(last)
        if self.classes and not softmax:
            fix = "add [softmax], or set task=regress if the targets are amounts"
            raise ConfigError(
                "the targets are classes, but no [softmax] ends the network", fix, where
            )
        if softmax and not self.classes:
            fix = "remove it, or set task=classify if the targets are labels"
            raise ConfigError(
                "the targets are numbers, but [softmax] gives probabilities", fix, where
            )
        if softmax and softmax.groups != self.groups:
            cause = f"[softmax] needs a group for each of {counted(self.groups, 'class target')}"
            raise ConfigError(cause, f"set groups={self.groups}", where)
        if network.outputs != self.outputs:
            cause = (
                f"the network has {network.outputs:,} outputs, but the data needs {self.outputs:,}"
            )
            raise ConfigError(cause, "end with [connected] and output=auto", where)
        if self.shape.static and not any(
            name.endswith("static.weights") for name in network.parameters
        ):
            fix = "add a recurrent layer, or list those columns as features"
            where = network.config.where("data", "static")
            raise ConfigError("no layer reads the static columns", fix, where)


class ExampleData(TrainingData):
    codec: TargetCodec

    def __init__(
        self,
        config: Config,
        share: Share,
        codec: TargetCodec,
        parts: tuple[Examples, Examples | None],
        notes: Sequence[str],
        noun: str = "row",
    ) -> None:
        """`parts` are the training and the validation examples."""
        options, net = options_of(config), config.net
        self.codec, self.files, self._training, held = codec, data_files(config), *parts
        count, held_count = self._training.count, held.count if held else 0
        if not count:
            fix = "add rows, or lower valid_fraction"
            raise DataError("there is nothing to train on", fix, self.files[0])
        self.notes = [*dict.fromkeys(notes), f"{counted(count, noun)} to train on"]
        self.notes[-1] += f", {held_count:,} to validate"
        self._held = held.thinned(options.max_validation) if held and held_count else None
        if self._held and self._held.count < held_count:
            self.notes[-1] += f", of which {self._held.count:,} evenly spaced ones are scored"
        self._size = net.streams
        if self._size > max(count, 2, share.ranks):
            self._size = max(count, 2, share.ranks)
            net = net.model_copy(update={"batch": self._size * net.subdivisions})
            self.notes.append(f"that is less than a batch, so using batch={net.batch}")
        self.config, self.has_validation = replace(config, net=net), self._held is not None
        self.calls_per_epoch = count / self._size
        self._own, self._order = share.of(self._size), Order(count, net.seed)
        streams = max(self._own.stop - self._own.start, 1)
        self.capacity = Capacity(max(self._training.most_rows(streams), streams), streams)
        self._jitter = None
        if options.noise or options.shift:
            if codec.shape.symbols:
                fix = "remove it, and use symbol_dropout in [embedding]"
                where = config.where("data", "noise" if options.noise else "shift")
                raise ConfigError("noise can't be added to symbols", fix, where)
            self._jitter = Jitter(options.noise, options.shift, codec.shape.inputs or 0, net.seed)

    def check(self, network: Network) -> None:
        self.codec.check(network)

    def batch(self, call: int) -> Batch:
        start, stop = call * self._size + self._own.start, call * self._size + self._own.stop
        batch = self._training.batch(self._order.take(start, stop))
        if self._jitter:
            self._jitter.add(batch, np.arange(start, stop))
        return batch

    def validation(self) -> Iterator[Batch]:
        if self._held:
            yield from map(self._held.batch, self._held.chunks())

    def final_report(self, weights: Arena) -> dict[str, Any]:
        return score(weights, self._held, self.codec.targets, self.files[-1]) if self._held else {}


def options_of(config: Config) -> DataOptions:
    assert config.data is not None
    return config.data


def pools(config: Config) -> bool:
    """Whether the network gives one output row for a whole sequence."""
    return any(
        layer.section == "pool" or (isinstance(layer, Recurrent) and layer.last)
        for layer in config.layers
    )


def wants_classes(config: Config) -> bool:
    """What numbers in a target mean."""
    task = options_of(config).task
    ends_in_softmax = any(layer.section == "softmax" for layer in config.layers[-2:])
    return task == "classify" if task else ends_in_softmax


def split(
    config: Config, usable: np.ndarray, strata: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """True for the training examples, and for the validation ones. Both are among the usable."""
    held, own = np.zeros(len(usable), bool), None if strata is None else strata[usable]
    held[usable] = held_back(int(usable.sum()), held_fraction(config), config.net.seed, own)
    return usable & ~held, held


def held_fraction(config: Config) -> float:
    return 0.0 if options_of(config).valid else options_of(config).valid_fraction
