"""Encoded data as numbered examples, any choice of which makes a batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from netrunner.engine.batch import Batch, Packing, even_packing
from netrunner.engine.predictor import Predictor
from netrunner.support.errors import WeightsError

Spread = Callable[[np.ndarray], np.ndarray]
_ROWS_A_CALL = 4096


def _unchanged(values: np.ndarray) -> np.ndarray:
    return values


@dataclass
class Outcome:
    """A network's output rows beside their targets, in the order of the examples."""

    outputs: np.ndarray
    targets: np.ndarray  # NaN where missing, also for classes
    baselines: dict[str, np.ndarray] = field(default_factory=dict)  # guesses at `targets`
    restore: Spread = _unchanged  # undoes what was done to each window; the last axis is the target


class Examples(ABC):
    count: int
    group = 1  # this many in a row belong together when scored

    @abstractmethod
    def batch(self, picks: np.ndarray) -> Batch: ...

    @abstractmethod
    def outcome(self, predictor: Predictor, picks: np.ndarray) -> Outcome: ...

    @abstractmethod
    def most_rows(self, streams: int) -> int:
        """In a batch of this many examples."""

    def chunks(self) -> Iterator[np.ndarray]:
        """Every example, in order, in batches that stay in cache."""
        length = max(self.most_rows(self.count) // max(self.count, 1), 1)
        size = max(_ROWS_A_CALL // length // self.group, 1) * self.group
        for start in range(0, self.count, size):
            yield np.arange(start, min(start + size, self.count))

    def thinned(self, most: int) -> "Examples":
        """At most this many, evenly spaced."""
        if self.count <= most:
            return self
        groups = np.linspace(0, self.count // self.group - 1, max(most // self.group, 1))
        firsts = groups.astype(np.int64)[:, None] * self.group
        return Subset(self, (firsts + np.arange(self.group)).ravel())


class Subset(Examples):
    def __init__(self, whole: Examples, members: np.ndarray) -> None:
        self._whole, self._members = whole, members
        self.count, self.group = len(members), whole.group

    def batch(self, picks: np.ndarray) -> Batch:
        return self._whole.batch(self._members[picks])

    def outcome(self, predictor: Predictor, picks: np.ndarray) -> Outcome:
        return self._whole.outcome(predictor, self._members[picks])

    def most_rows(self, streams: int) -> int:
        return self._whole.most_rows(streams)


def as_targets(values: np.ndarray, classes: bool) -> np.ndarray:
    """Classes become ids, with -1 for those that can't be scored."""
    return np.fmax(values, -1).astype(np.int32) if classes else values


def run(predictor: Predictor, batch: Batch) -> np.ndarray:
    batch.targets = None
    outputs = predictor(batch)
    if not np.isfinite(outputs).all():
        fix = "look for huge values among the inputs, and check the weights with inspect"
        raise WeightsError("the network's output is not finite", fix)
    return outputs


@dataclass
class RowExamples(Examples):
    """Each row is a sequence of one step."""

    inputs: np.ndarray
    targets: np.ndarray
    classes: bool
    spread: Spread = _unchanged

    def __post_init__(self) -> None:
        self.count = len(self.inputs)

    def batch(self, picks: np.ndarray) -> Batch:
        inputs, targets = self.inputs.take(picks, 0), self.targets.take(picks, 0)
        packing = even_packing(len(picks), 1)
        return Batch(packing, self.spread(inputs), as_targets(targets, self.classes))

    def outcome(self, predictor: Predictor, picks: np.ndarray) -> Outcome:
        return Outcome(run(predictor, self.batch(picks)).copy(), self.targets[picks])

    def most_rows(self, streams: int) -> int:
        return streams


@dataclass
class SequenceExamples(Examples):
    """Sequences of any lengths that lie in one array, each from its start."""

    inputs: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray  # in rows of `inputs`
    targets: np.ndarray  # a row for each sequence, or with `per_step` for each row of `inputs`
    classes: bool
    per_step: bool
    spread: Spread = _unchanged
    static: np.ndarray | None = None
    spread_static: Spread = _unchanged
    rows_per_step: int = 1

    def __post_init__(self) -> None:
        self.count = len(self.starts)
        self._steps = -(-self.lengths // self.rows_per_step)
        self._most_rows = np.cumsum(np.sort(self._steps)[::-1])

    def batch(self, picks: np.ndarray) -> Batch:
        packing = Packing(self._steps[picks])
        sequences, steps = packing.positions
        firsts, ordered = self.starts[picks][sequences], picks[packing.order]
        rows = firsts + steps * self.rows_per_step
        targets = self.targets.take(rows if self.per_step else ordered, 0)
        if self.rows_per_step > 1:  # a last step that falls short repeats its last row
            lasts = firsts + self.lengths[picks][sequences] - 1
            rows = np.minimum(rows[:, None] + np.arange(self.rows_per_step), lasts[:, None])
        inputs = self.spread(self.inputs.take(rows, 0))
        if inputs.ndim > 2:
            inputs = inputs.reshape(len(inputs), -1)
        static = None if self.static is None else self.spread_static(self.static[ordered])
        return Batch(packing, inputs, as_targets(targets, self.classes), static)

    def outcome(self, predictor: Predictor, picks: np.ndarray) -> Outcome:
        batch = self.batch(picks)
        outputs = run(predictor, batch)
        if not self.per_step:
            return Outcome(batch.packing.unsort(outputs), self.targets[picks])
        sequences, steps = batch.packing.positions
        order = np.argsort(sequences, kind="stable")
        return Outcome(outputs[order], self.targets[(self.starts[picks][sequences] + steps)[order]])

    def most_rows(self, streams: int) -> int:
        return int(self._most_rows[min(streams, self.count) - 1])
