"""What the codecs of examples with targets share, which is all of them but that of text."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from netrunner.config import Config
from netrunner.data.batching.example_data import ExampleData
from netrunner.data.batching.examples import Examples
from netrunner.data.codec import Codec, Split
from netrunner.data.columns.column import Column
from netrunner.data.columns.encoding import ColumnEncoder
from netrunner.data.sources import DataSource
from netrunner.data.training_data import Share
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError
from netrunner.support.wording import counted


class TargetCodec(Codec):
    """For data whose targets are all numbers, or all classes. What it reads has `notes`."""

    noun: ClassVar[str] = "example"

    targets: tuple[Column, ...]

    def model_post_init(self, context: Any) -> None:
        if len({column.kind for column in self.targets}) != 1:
            raise ValueError("there are targets, and they are all numbers or all classes")

    def encode(self, data: Any, config: Config) -> Any:
        """The data as numbers, with a `select` that takes any part that `split` gives."""
        raise NotImplementedError

    def part_from(self, data: Any, start: str | None) -> Any:
        """The part that `eval --from` scores."""
        raise NotImplementedError

    def read_to_score(self, source: DataSource, config: Config) -> Any:
        return self.read(source, config)

    def training_examples(self, encoded: Any, part: Any) -> Examples:
        return encoded.select(part)

    def training_data(self, config: Config, split: Split, share: Share) -> ExampleData:
        encoded, notes = self.encode(split.data, config), split.data.notes
        training = self.training_examples(encoded, split.training)
        if split.validation is None:
            held = self.training_examples(encoded, split.held_back)
        else:
            held = self.training_examples(self.encode(split.validation, config), None)
            notes = notes + split.validation.notes
        return ExampleData(config, share, self, (training, held), notes, self.noun)

    def scored_data(
        self, source: DataSource, config: Config, start: str | None
    ) -> tuple[Examples, list[str]]:
        data = self.read_to_score(source, config)
        part = self.part_from(data, start)
        return self.encode(data, config).select(part), data.notes

    @cached_property
    def target_encoder(self) -> ColumnEncoder:
        return ColumnEncoder(self.targets)

    @property
    def classes(self) -> bool:
        return self.targets[0].kind == "label"

    @property
    def groups(self) -> int:
        """The values that one output row predicts."""
        return len(self.targets)

    @property
    def outputs(self) -> int:
        return self.groups * max(column.width for column in self.targets)

    def probabilities(self, outputs: np.ndarray) -> list[np.ndarray]:
        """[rows, labels] for each target, without the outputs that pad its group."""
        groups = outputs.reshape(-1, len(self.targets), self.outputs // self.groups)
        used = (groups[:, at, : column.width] for at, column in enumerate(self.targets))
        shares = [each.astype(float) + 1e-38 for each in used]
        return [each / each.sum(1, keepdims=True) for each in shares]

    def decode(self, rows: np.ndarray, probabilities: bool = True) -> dict[str, np.ndarray]:
        """Columns by name, from rows of scaled numbers or of class probabilities."""
        if not self.classes:
            values = self.target_encoder.unscaled(rows.reshape(-1, len(self.targets)))
            return {column.name: values[:, at] for at, column in enumerate(self.targets)}
        chosen, chances = {}, dict[str, np.ndarray]()
        for column, shares in zip(self.targets, self.probabilities(rows), strict=True):
            chosen[column.name] = column.typed_labels[shares.argmax(1)]
            if probabilities:
                prefix = f"{column.name}=" * (len(self.targets) > 1)
                chances.update(
                    zip((f"P({prefix}{each})" for each in column.labels), shares.T, strict=True)
                )
        return chosen | chances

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


def wants_classes(config: Config) -> bool:
    """What numbers in a target mean."""
    task = config.data_options.task
    return task == "classify" if task else config.topology.classifies
