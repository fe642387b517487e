"""Sequences packed time-major, longest first, so that no padding is computed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from netrunner.backends.base import Extent
from netrunner.backends.host import copy_rows
from netrunner.support.errors import ShapeError


class Packing:
    """The mapping between sequences in the caller's order and packed rows."""

    def __init__(self, lengths: Sequence[int] | np.ndarray) -> None:
        given = np.asarray(lengths, np.int64)
        self.order = np.argsort(-given, kind="stable")  # the caller's index of each stream
        self.lengths = given[self.order]
        longest = int(self.lengths[0]) if len(given) else 0
        counts = len(given) - np.cumsum(np.bincount(given, minlength=1))[:longest]
        self.extent = Extent(counts, len(given), int(given.sum()))
        self.even = self.extent.rows == longest * len(given)

    @classmethod
    def of(cls, streams: int, steps: int) -> Self:
        """For equal lengths, where packed rows are a [steps, streams] array. Worth keeping."""
        return cls(np.full(streams, steps))

    @cached_property
    def stream_positions(self) -> tuple[np.ndarray, np.ndarray]:
        """The stream, and the step, of each packed row."""
        counts = self.extent.counts
        steps = np.repeat(np.arange(len(counts)), counts)
        return np.arange(self.extent.rows) - (np.cumsum(counts) - counts)[steps], steps

    @cached_property
    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """The caller's sequence, and the step, of each packed row."""
        streams, steps = self.stream_positions
        return self.order[streams], steps

    @cached_property
    def last_rows(self) -> np.ndarray:
        """The packed row of each stream's last step. Empty streams, which come last, have none."""
        counts, lengths = self.extent.counts, self.lengths[self.lengths > 0]
        return (np.cumsum(counts) - counts)[lengths - 1] + np.arange(len(lengths))

    def pack(self, padded: np.ndarray) -> np.ndarray:
        """[sequences, steps, ...] to [rows, ...]."""
        if self.even:
            steps = len(self.extent.counts)
            return padded[:, :steps].swapaxes(0, 1).reshape(self.extent.rows, *padded.shape[2:])
        return padded[self.positions]

    def pack_joined(self, joined: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """From sequences that lie in one array, each from its start."""
        sequences, steps = self.positions
        return joined[starts[sequences] + steps]

    def unpack(self, rows: np.ndarray, steps: int | None = None) -> np.ndarray:
        """[rows, ...] to a new [sequences, steps, ...], zero past each sequence's end."""
        longest, streams = len(self.extent.counts), self.extent.streams
        if self.even and steps in (None, longest):
            by_stream = rows.reshape(longest, streams, *rows.shape[1:]).swapaxes(0, 1)
            return copy_rows(np.empty(by_stream.shape, rows.dtype), by_stream)
        padded = np.zeros((streams, steps or longest, *rows.shape[1:]), rows.dtype)
        padded[self.positions] = rows
        return padded

    def sort(self, per_sequence: np.ndarray) -> np.ndarray:
        return per_sequence[self.order]

    def unsort(self, per_stream: np.ndarray) -> np.ndarray:
        restored = np.empty_like(per_stream)
        restored[self.order] = per_stream
        return restored


even_packing = lru_cache(16)(Packing.of)


@dataclass
class Batch:
    """Arrays with a row for each step are packed; those with one for each stream are sorted."""

    packing: Packing
    # Whole-number ids [rows], or floats [rows, features]. For equal lengths also a view of floats
    # as [steps, streams, features], which saves a copy.
    inputs: np.ndarray
    # For each output row: class ids [n] or [n, groups], or floats [n, outputs].
    # A negative id or a NaN is not scored.
    targets: np.ndarray | None = None
    static: np.ndarray | None = None  # [streams, features]
    carry: np.ndarray | None = None  # [streams]: 1 goes on from the last call's state; None is 0
    continues: np.ndarray | None = None  # [rows]: 0 zeroes the state before that step
    weights: np.ndarray | None = None  # [n]: multiplies each output row's loss; None is 1

    @property
    def lengths(self) -> np.ndarray:
        return self.packing.lengths

    def in_pieces(self, steps: int) -> Iterator["Batch"]:
        """So many steps at a time, each piece going on from the state that the last one left."""
        counts, first = self.packing.extent.counts, 0
        inputs = self.inputs.reshape(self.packing.extent.rows, *self.inputs.shape[1:][-1:])
        for step in range(0, len(counts), steps):
            streams = slice(counts[step])
            packing = Packing(np.minimum(self.lengths[streams] - step, steps))
            rows = slice(first, first := first + packing.extent.rows)
            yield Batch(
                packing,
                inputs[rows],
                _part(self.targets, rows),
                _part(self.static, streams),
                np.ones(counts[step], np.float32) if step else self.carry,
                _part(self.continues, rows),
                _part(self.weights, rows),
            )

    @property
    def window(self) -> np.ndarray:
        """Each stream's whole input as one row."""
        if not self.packing.even:
            raise ShapeError("[linear_path] and `window` need sequences of one length")
        rows = self.inputs.reshape(self.packing.extent.rows, -1)
        return self.packing.unpack(rows).reshape(self.packing.extent.streams, -1)

    @property
    def continues_backward(self) -> np.ndarray:
        """Going backward, a break between two steps is met at the earlier one."""
        assert self.continues is not None
        counts = self.packing.extent.counts
        later = np.arange(counts[:1].sum(), len(self.continues))
        flags = np.ones(len(self.continues))
        flags[later - np.repeat(counts[:-1], counts[1:])] = self.continues[later]
        return flags


def _part(values: np.ndarray | None, index: slice) -> np.ndarray | None:
    return None if values is None else values[index]
