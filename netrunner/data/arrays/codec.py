"""How arrays are split, described and batched. They reach the network as they are."""

from typing import Self

import numpy as np
from pydantic import Field

from netrunner.config import Config
from netrunner.data.arrays.files import Arrays, load_arrays
from netrunner.data.batching.examples import SequenceExamples
from netrunner.data.batching.facts import Classes, ExampleFacts
from netrunner.data.batching.hashing import array_hashes, content_hashes
from netrunner.data.batching.overlap import keep_windows_together
from netrunner.data.codec import DataSplit, first_row
from netrunner.data.columns.column import UNSEEN, Column, moments
from netrunner.data.scaling import Scaling
from netrunner.data.sources import DataSource
from netrunner.data.target_codec import TargetCodec, wants_classes
from netrunner.layers.cost import MASKED_TRUTH
from netrunner.layers.parts.data_shape import DataShape
from netrunner.support.errors import ConfigError, DataError
from netrunner.support.wording import counted, listed


class ArrayCodec(TargetCodec):
    kind = "arrays"

    inputs: int = Field(ge=1)
    symbols: bool = False
    steps: int = Field(1, ge=1)  # in training, which matters only to [linear_path]

    @classmethod
    def decide(cls, config: Config, source: DataSource) -> tuple[Self, Arrays]:
        options, classes = config.data_options, wants_classes(config)
        if options.symbols not in (None, "ids"):
            where = config.where("data", "symbols")
            raise ConfigError("arrays can hold only ids as symbols", "set symbols=ids", where)
        symbols = bool(options.symbols) or config.topology.takes_symbols
        group = None if (options.group or "none").lower() == "none" else options.group
        pooled = config.topology.per_sequence
        arrays = Arrays.of(source, load_arrays(source, group), symbols, classes, pooled)
        missing = np.isnan(arrays.targets)
        if classes and missing.any() and np.unique(arrays.targets[~missing]).tolist() == [1]:
            cause = "y has only the class 1, since a negative class marks a missing target"
            raise DataError(cause, "number the classes from 0", source)
        if group and arrays.groups is None:
            fix = f"save one with a value for each example, as in numpy.savez(..., {group}=ids)"
            raise DataError(f"there is no array '{group}'", fix, source)
        _mask(arrays, config)
        count = arrays.targets.shape[1]
        names = [f"y{index}" if count > 1 else "y" for index in range(count)]
        targets = [Column(name=name, kind="label" if classes else "number") for name in names]
        width = (
            config.net.inputs or int(arrays.inputs.max()) + 1 if symbols else arrays.inputs.shape[1]
        )
        sizes = {"inputs": width, "symbols": symbols, "steps": arrays.steps}
        return cls(targets=tuple(targets), group=group, **sizes), arrays

    def read(self, source: DataSource, config: Config) -> Arrays:
        stored, pooled = load_arrays(source, self.group), config.topology.per_sequence
        return _mask(Arrays.of(source, stored, self.symbols, self.classes, pooled), config)

    def example_facts(self, data: Arrays) -> ExampleFacts:
        inputs, targets = (
            each.reshape(len(data.lengths), -1) for each in (data.inputs, data.targets)
        )
        facts = ExampleFacts(
            array_hashes(inputs), ~np.isnan(targets).all(1), columns=list(inputs.T)
        )
        if self.classes and not data.per_step:
            codes = np.fmax(targets[:, 0], -1).astype(np.int32)
            facts.classes = Classes(codes, list(map(str, range(codes.max() + 1))))
        if data.groups is not None:
            distinct, places = np.unique(data.groups, return_inverse=True)
            facts.groups = content_hashes(map(str, distinct))[places]
        keep_windows_together(facts, inputs, data.inputs[0].size if data.steps > 1 else 1)
        return facts

    def fit(self, config: Config, split: DataSplit) -> Self:
        arrays = split.data
        rows = np.repeat(split.training, arrays.steps if arrays.per_step else 1)
        columns = zip(self.targets, arrays.targets.T, strict=True)
        return self.updated(targets=[_fitted(column, values, rows) for column, values in columns])

    def part_from(self, data: Arrays, start: str | None) -> np.ndarray:
        count = len(data.lengths)
        return np.arange(count) >= first_row(start, count, data.path, "example")

    def encode(self, data: Arrays, config: Config) -> SequenceExamples:
        inputs, targets, path = data.inputs, data.targets, data.path
        fits = inputs.max() < self.inputs if self.symbols else inputs.shape[1] == self.inputs
        if not fits or targets.shape[1] != len(self.targets):
            cause = f"the model expects {self.describe()['expects']}"
            raise DataError(
                f"{cause}, and {counted(len(self.targets), 'target')}", "check x and y", path
            )
        rows = int(data.lengths.sum()) if data.per_step else len(targets)
        if missing := rows * targets.shape[1] - int(np.sum(~np.isnan(targets))):
            values = counted(missing, "missing target value")
            data.notes.append(f"{path}: {values}, left out of the loss and the score")
        if self.classes and (new := targets >= [column.width for column in self.targets]).any():
            names = listed(f"{each:.0f}" for each in np.unique(targets[new]))
            data.notes.append(f"{path}: classes that the model doesn't know: {names}")
            targets[new] = UNSEEN
        starts = np.arange(len(data.lengths)) * data.steps
        return SequenceExamples(inputs, starts, data.lengths, targets, self.classes, data.per_step)

    @property
    def shape(self) -> DataShape:
        sizes = (self.inputs, self.outputs, self.symbols)
        return DataShape(*sizes, steps=self.steps, class_counts=self.class_counts)

    def describe(self) -> dict[str, str]:
        expects = f"ids below {self.inputs:,}" if self.symbols else counted(self.inputs, "number")
        predicts = f"{self.outputs:,} class probabilities"
        return {
            "expects": f"arrays with {expects} a step",
            "predicts": predicts if self.classes else counted(self.outputs, "number"),
        }

    def scalings(self) -> list[Scaling]:
        return [
            Scaling(None, None, None, tuple(each.labels for each in self.targets if self.classes))
        ]


CODEC = ArrayCodec


def _mask(arrays: Arrays, config: Config) -> Arrays:
    """What `[cost] type=masked` skips is missing to the scores too."""
    if any(vars(loss).get("type") == "masked" for loss in config.topology.losses):
        arrays.targets[arrays.targets == MASKED_TRUTH] = np.nan
    return arrays


def _fitted(column: Column, values: np.ndarray, training: np.ndarray) -> Column:
    if column.kind == "number":
        mean, deviation = moments(values, training)
        return column.updated(mean=mean, deviation=deviation)
    width = int(np.fmax.reduce(values, initial=1)) + 1
    counts = np.bincount(values[training & (values >= 0)].astype(np.intp), minlength=width)
    return column.updated(labels=list(map(str, range(width))), counts=counts.tolist())
