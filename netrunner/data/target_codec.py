"""What the codecs of examples with targets share, which is all of them but that of text."""

from functools import cached_property
from itertools import groupby
from typing import Any, ClassVar, Self

import numpy as np

from netrunner.config import Config
from netrunner.data.batching.example_data import ExampleData
from netrunner.data.batching.examples import EvaluationBatch, Examples, RowMap
from netrunner.data.batching.facts import ExampleFacts
from netrunner.data.batching.split_notes import flattering, overlap_notes, split_notes
from netrunner.data.batching.splitting import (
    blocks_of,
    estimate_trained,
    held_fraction,
    split_by_seed,
    split_examples,
    trained_examples,
)
from netrunner.data.batching.stream_data import Segments, StreamData
from netrunner.data.codec import Codec, DataSplit
from netrunner.data.columns.column import Column
from netrunner.data.columns.encoding import ColumnEncoder
from netrunner.data.sources import DataSource
from netrunner.data.split_record import SplitRecord
from netrunner.data.target_checks import check_losses
from netrunner.data.training_data import Share, TrainingData
from netrunner.layers.loss import Loss
from netrunner.network.objective import Objective
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError
from netrunner.support.wording import counted


class TargetCodec(Codec):
    """For data with targets: numbers, classes or both. What it reads has `notes`."""

    noun: ClassVar[str] = "example"

    targets: tuple[Column, ...]
    group: str | None = None
    split_record: SplitRecord | None = None  # format versions 1 and 2 have none

    def model_post_init(self, context: Any) -> None:
        if len(list(groupby(column.kind for column in self.targets))) not in (1, 2):
            raise ValueError("there are targets, and those of a kind stand together")

    def example_facts(self, data: Any) -> ExampleFacts:
        raise NotImplementedError

    def split(self, config: Config, data: Any, validation: Any, trained: bool) -> DataSplit:
        facts = self.example_facts(data)
        if trained and self.split_record is None:
            held = split_by_seed(config, facts)
            return DataSplit(data, facts.usable & ~held, held, validation, blocks_of(facts, held))
        training, held, blocks, record = split_examples(config, facts, self.split_record)
        if validation is not None:
            other = self.example_facts(validation)
            blocks = blocks_of(other, other.usable)
            data.notes.extend(overlap_notes(facts, other, self.noun))
        data.notes.extend(split_notes(facts, held, self.group, held_fraction(config) > 0))
        return DataSplit(data, training, held, validation, blocks, record)

    def describe_scored(self, data: Any, part: Any) -> tuple[np.ndarray | None, str | None]:
        """The blocks of a file that `eval` scores, and how much of it trained, if any did."""
        facts, record = self.example_facts(data), self.split_record
        count = int(np.sum(trained_examples(record, facts) & part)) if record else 0
        estimate = estimate_trained(record, facts, part) if record and not count else 0
        scored = counted(int(np.sum(part & facts.usable)), self.noun)
        trained = f"{count:,} of the {scored}" if count else f"about {estimate:,} of the {scored}"
        return blocks_of(facts, part), trained if count or estimate else None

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

    def validation_examples(self, encoded: Any, part: Any) -> Examples:
        return self.training_examples(encoded, part)

    def refit(self, config: Config, split: DataSplit) -> Self:
        """Balanced weights must follow the rows being trained on, not an earlier run's."""
        if not any(loss.balances_classes for loss in config.topology.losses):
            return self
        recounted = self.fit(config, split).with_classes_of(self).targets
        pairs = zip(self.targets, recounted, strict=True)
        return self.updated(targets=[new if old.labels else old for old, new in pairs])

    def with_classes_of(self, other: Self) -> Self:
        """They keep this one's counts."""
        targets = []
        for old, new in zip(other.targets, self.targets, strict=True):
            counts = [0] * len(old.labels)
            for label, count in zip(new.labels, new.counts, strict=True):
                if (place := old.place_of(label, frozenset())) >= 0:
                    counts[int(place)] += count
            targets.append(old.updated(counts=counts) if old.labels else new)
        return self.updated(targets=targets)

    def training_data(self, config: Config, split: DataSplit, share: Share) -> TrainingData:
        encoded, notes = self.encode(split.data, config), split.data.notes
        training, part = self.training_examples(encoded, split.training), split.held_back
        segments = self.stream_segments(config, encoded, split.training)
        if split.validation is not None:
            encoded, part = self.encode(split.validation, config), None
            notes = notes + split.validation.notes
        encoded.blocks = split.blocks
        held = self.validation_examples(encoded, part)
        sizes = self.describe_sizes(config, training.count, held.count)
        data = ExampleData(config, share, self, (training, held), notes, sizes)
        if segments is None:
            return data
        return StreamData(
            config, share, self, segments, data.held_back, data.validation, data.notes
        )

    def stream_segments(self, config: Config, encoded: Any, part: Any) -> Segments | None:
        """The training part, if it trains as streams rather than as shuffled examples."""
        return None

    def describe_sizes(self, config: Config, training: int, held: int) -> str:
        return f"{counted(training, self.noun)} to train on, {held:,} to validate"

    def scored_data(
        self, source: DataSource, config: Config, start: str | None
    ) -> tuple[Examples, list[str]]:
        data = self.read_to_score(source, config)
        part = self.part_from(data, start)
        blocks, trained = self.describe_scored(data, part)
        encoded = self.encode(data, config)
        encoded.blocks = blocks
        return encoded.select(part), data.notes + ([flattering(trained)] if trained else [])

    @cached_property
    def target_encoder(self) -> ColumnEncoder:
        return ColumnEncoder(self.targets)

    @cached_property
    def class_targets(self) -> tuple[Column, ...]:
        return tuple(column for column in self.targets if column.kind == "label")

    @cached_property
    def number_targets(self) -> tuple[Column, ...]:
        return tuple(column for column in self.targets if column.kind == "number")

    @property
    def classes(self) -> bool:
        """Whether every target is a class."""
        return not self.number_targets

    @property
    def groups(self) -> int:
        """The values that one output row predicts."""
        return len(self.targets)

    @property
    def class_counts(self) -> tuple[tuple[int, ...], ...]:
        """For each of those values that is a class."""
        repeats = max(self.groups // len(self.targets), 1)
        return (tuple(column.counts for column in self.class_targets) * repeats)[: self.groups]

    @property
    def outputs(self) -> int:
        """With one for each number, and for each class target as many as the widest has labels."""
        widest = max(column.width for column in self.targets)
        return self.groups + len(self.class_counts) * (widest - 1)

    def probabilities(self, outputs: np.ndarray, loss: Loss) -> list[np.ndarray]:
        """[rows, labels] for each class target, without the outputs that pad its group."""
        targets = self.class_targets
        if loss.target_kind == "labels":  # each output is the probability of the second label
            outputs = np.stack([1 - outputs, outputs], -1)
        groups = outputs.reshape(-1, len(targets), max(column.width for column in targets))
        used = (groups[:, at, : column.width] for at, column in enumerate(targets))
        shares = [each.astype(float) + 1e-38 for each in used]
        return [each / each.sum(1, keepdims=True) for each in shares]

    def chosen_classes(self, chances: list[np.ndarray], cases: EvaluationBatch) -> list[np.ndarray]:
        """What `predict` writes and `eval` scores, from each class target's `probabilities`."""
        return [each.argmax(1) for each in chances]

    def amounts(self, outputs: np.ndarray, loss: Loss, restore: RowMap) -> np.ndarray:
        """A [cost]'s outputs in the user's units: the number targets, for each estimate in turn."""
        count, unscaled = len(self.number_targets), self.target_encoder.unscaled
        if loss.estimates == 1:
            return unscaled(restore(outputs).reshape(-1, count))
        estimates = np.split(outputs, loss.estimates, 1)
        return np.hstack([unscaled(restore(each).reshape(-1, count)) for each in estimates])

    def decode(
        self, outputs: np.ndarray, objective: Objective, cases: EvaluationBatch, probabilities: bool
    ) -> dict[str, np.ndarray]:
        """Columns by name: the best guesses, then any quantiles and probabilities."""
        guesses, details = dict[str, np.ndarray](), dict[str, np.ndarray]()
        for loss, span, _ in objective.parts():
            if loss.target_kind == "numbers":
                values = self.amounts(outputs[:, span], loss, cases.restore)
                names = [column.name for column in self.number_targets]
                guesses |= dict(zip(names, loss.decode(values).T, strict=True))
                for at, name in enumerate(names if loss.levels else ()):
                    levels = zip(loss.levels, values[:, at :: len(names)].T, strict=False)
                    details |= {f"{name}_q{level:g}": column for level, column in levels}
                continue
            chances = self.probabilities(outputs[:, span], loss)
            chosen = self.chosen_classes(chances, cases)
            for column, shares, ids in zip(self.class_targets, chances, chosen, strict=True):
                guesses[column.name] = column.typed_labels[ids]
                if probabilities:
                    prefix = f"{column.name}=" * (len(self.targets) > 1)
                    names = [f"P({prefix}{each})" for each in column.labels]
                    details.update(zip(names, shares.T, strict=True))
        for name, column_values in details.items():
            while name in guesses:
                name += "_"
            guesses[name] = column_values
        return guesses

    def check(self, network: Network) -> None:
        """Refuse a network whose last layers don't suit the targets."""
        check_losses(network, self.targets, self.groups)
        gated = any(name.endswith("static.weights") for name in network.parameters)
        if self.shape.static and not (gated or network.topology.readers("static")):
            fix = "add a recurrent layer, [route] from `static`, or list those columns as features"
            where = network.config.where("data", "static")
            raise ConfigError("no layer reads the static columns", fix, where)
        trains_mean = any(loss.trains_mean for loss in network.topology.losses)
        if trains_mean and any(each.log for each in self.targets):
            cause = "with log, mean=1 in [cost] would give the mean of the logarithms"
            raise ConfigError(cause, "remove one of the two", network.config.where("data", "log"))


def wants_classes(config: Config) -> bool:
    """What numbers in a target mean."""
    task = config.data_options.task
    return task == "classify" if task else "numbers" not in config.topology.target_kinds
