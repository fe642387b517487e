"""Encoded data as numbered examples, any choice of which makes a batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from netrunner.engine.batch import Batch, Packing, even_packing

RowMap = Callable[[np.ndarray], np.ndarray]


def unchanged(values: np.ndarray) -> np.ndarray:
    return values


@dataclass
class EvaluationBatch:
    """A batch to predict, with what it takes to compare its outputs with the truth."""

    batch: Batch
    targets: np.ndarray  # in the order of the examples, with NaN where missing, also for classes
    output_rows: np.ndarray | slice  # picks the network's output rows in that order
    baselines: dict[str, np.ndarray] = field(default_factory=dict)  # naive guesses at `targets`
    restore: RowMap = unchanged  # undoes what was done to each window; the last axis is the target
    weights: np.ndarray | None = None  # of each row's loss, in the order of the examples


class Examples(ABC):
    count: int
    group = 1  # this many in a row belong together when scored
    # A number for each. Errors in different blocks are independent, and so give a score its range.
    blocks: np.ndarray | None = None

    @abstractmethod
    def batch(self, picks: np.ndarray) -> Batch: ...

    @abstractmethod
    def evaluation_batch(self, picks: np.ndarray) -> EvaluationBatch: ...

    @abstractmethod
    def most_rows(self, streams: int) -> int:
        """In a batch of this many examples."""

    def select(self, chosen: np.ndarray | None) -> "Examples":
        """Those for which `chosen` is true, or with None all."""
        if chosen is None:
            return self
        return Subset(self, np.arange(self.count, dtype=np.min_scalar_type(-self.count))[chosen])

    def chunks(self, rows: int) -> Iterator[np.ndarray]:
        """Every example, in order, in batches of about this many rows."""
        length = max(self.most_rows(self.count) // max(self.count, 1), 1)
        size = max(rows // length // self.group, 1) * self.group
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
        self.blocks = None if whole.blocks is None else whole.blocks[members]

    def batch(self, picks: np.ndarray) -> Batch:
        return self._whole.batch(self._members[picks])

    def evaluation_batch(self, picks: np.ndarray) -> EvaluationBatch:
        return self._whole.evaluation_batch(self._members[picks])

    def most_rows(self, streams: int) -> int:
        return self._whole.most_rows(streams)


def as_targets(values: np.ndarray, classes: bool) -> np.ndarray:
    """Classes become ids, with -1 for those that can't be scored."""
    return np.fmax(values, -1).astype(np.int32) if classes else values


@dataclass
class RowExamples(Examples):
    """Each row is a sequence of one step."""

    inputs: np.ndarray
    targets: np.ndarray
    classes: bool
    one_hot: RowMap = unchanged

    def __post_init__(self) -> None:
        self.count = len(self.inputs)

    def batch(self, picks: np.ndarray) -> Batch:
        batch = self._inputs(picks)
        batch.targets = as_targets(self.targets.take(picks, 0), self.classes)
        return batch

    def evaluation_batch(self, picks: np.ndarray) -> EvaluationBatch:
        return EvaluationBatch(self._inputs(picks), self.targets.take(picks, 0), slice(None))

    def most_rows(self, streams: int) -> int:
        return streams

    def _inputs(self, picks: np.ndarray) -> Batch:
        return Batch(even_packing(len(picks), 1), self.one_hot(self.inputs.take(picks, 0)))


@dataclass
class SequenceExamples(Examples):
    """Sequences of any lengths that lie in one array, each from its start."""

    inputs: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray  # in rows of `inputs`
    targets: np.ndarray  # a row for each sequence, or with `per_step` for each row of `inputs`
    classes: bool
    per_step: bool
    one_hot: RowMap = unchanged
    static: np.ndarray | None = None
    one_hot_static: RowMap = unchanged
    rows_per_step: int = 1
    max_steps: int | None = None  # for these three, see the keys of the same names
    window: int | None = None
    stride: int | None = None

    def __post_init__(self) -> None:
        self.count = len(self.starts)
        self._steps = -(-self.lengths // self.rows_per_step)
        self._strides = np.ones(self.count, np.int64)
        if self.max_steps and not self.per_step:
            self._strides = -(-self._steps // self.max_steps)
            self._steps = -(-self._steps // self._strides)
        self._most_rows = np.cumsum(np.sort(self._steps)[::-1])
        alike = self.count and self._steps.min() == self._steps.max()
        self._length = int(self._steps[0]) if alike else None  # if all have the same

    def batch(self, picks: np.ndarray) -> Batch:
        lengths = self._steps[picks]
        packing = even_packing(len(picks), self._length) if self._length else Packing(lengths)
        sequences, steps = packing.positions
        firsts, ordered = self.starts[picks][sequences], picks[packing.order]
        if self.max_steps:
            steps = steps * self._strides[picks][sequences]
        rows = firsts + steps * self.rows_per_step
        targets = self.targets.take(rows if self.per_step else ordered, 0)
        if self.rows_per_step > 1:  # a last step that falls short repeats its last row
            lasts = firsts + self.lengths[picks][sequences] - 1
            rows = np.minimum(rows[:, None] + np.arange(self.rows_per_step), lasts[:, None])
        inputs = self.one_hot(self.inputs.take(rows, 0))
        if inputs.ndim > 2:
            inputs = inputs.reshape(len(inputs), -1)
        static = None if self.static is None else self.one_hot_static(self.static[ordered])
        return Batch(packing, inputs, as_targets(targets, self.classes), static)

    def evaluation_batch(self, picks: np.ndarray) -> EvaluationBatch:
        batch = self.batch(picks)
        batch.targets = None
        if not self.per_step:
            return EvaluationBatch(batch, self.targets[picks], np.argsort(batch.packing.order))
        sequences, steps = batch.packing.positions
        order = np.argsort(sequences, kind="stable")
        rows = (self.starts[picks][sequences] + steps)[order]
        return EvaluationBatch(batch, self.targets[rows], order)

    def most_rows(self, streams: int) -> int:
        return int(self._most_rows[min(streams, self.count) - 1]) if self.count else 0

    def in_pieces(self, chosen: np.ndarray | None) -> Examples:
        """As `select`, but with a target at each step none is longer than `max_steps`."""
        if not (self.per_step and self.max_steps):
            return self.select(chosen)
        pieces = -(-self.lengths // self.max_steps) * (True if chosen is None else chosen)
        owners, places = numbered_parts(pieces)
        skipped = places * self.max_steps
        lengths = np.minimum(self.lengths[owners] - skipped, self.max_steps)
        return self._stretches(owners, self.starts[owners] + skipped, lengths)

    def in_windows(self, chosen: np.ndarray | None) -> Examples:
        """The stretches of the chosen sequences that hold a target. A sequence's last ends it."""
        if not (self.per_step and (window := self.window)):
            return self.in_pieces(chosen)
        stride = self.stride or max(window // 8, 1)
        spare = np.maximum(self.lengths - window, 0)
        counts = (1 - (-spare // stride)) * (True if chosen is None else chosen)
        owners, places = numbered_parts(counts)
        starts = self.starts[owners] + np.minimum(places * stride, spare[owners])
        lengths = np.minimum(self.lengths[owners], window)
        known = np.concatenate([[0], np.cumsum(~np.isnan(self.targets).all(1))])
        kept = known[starts + lengths] > known[starts]
        return self._stretches(owners[kept], starts[kept], lengths[kept])

    def _stretches(self, owners: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> Examples:
        static = None if self.static is None else self.static[owners]
        stretches = replace(self, starts=starts, lengths=lengths, static=static)
        stretches.blocks = None if self.blocks is None else self.blocks[owners]
        return stretches


def numbered_parts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For so many parts of each sequence: whose each part is, and its place among them."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
