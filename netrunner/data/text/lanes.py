"""A text cut into lanes that are scored side by side, each warmed up on the symbols before it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from netrunner.data.text.symbol_array import SymbolArray
from netrunner.engine.batch import Batch, Packing

LANES = 64
WARM_UP = 128


@dataclass(frozen=True)
class Lanes:
    """Each lane starts from zero state at `begin`, and scores the symbols from `first` to `end`."""

    begin: np.ndarray
    first: np.ndarray
    end: np.ndarray

    @classmethod
    def warmed(cls, start: int, stop: int, warm_up: int) -> Self:
        """One lane, which reads from the very beginning, if the text is too short for two."""
        count = min((stop - start) // (4 * warm_up), LANES)
        edges = np.linspace(start, stop, max(count, 1) + 1).astype(np.int64)
        begin = np.maximum(edges[:-1] - 1 - warm_up, 0) * (count > 1)
        return cls(begin, edges[:-1], edges[1:])

    def blocks(self, rows: int) -> Iterator[tuple[Packing, np.ndarray]]:
        """The positions that each call reads, [steps + 1, lanes]. They may run past `end`."""
        lanes, longest = len(self.begin), int((self.end - 1 - self.begin).max())
        calls = -(-longest // max(rows // lanes, 1))
        steps = -(-longest // calls)
        packing = Packing.of(lanes, steps)
        for step in range(0, longest, steps):
            yield packing, self.begin + np.arange(step, step + steps + 1)[:, None]

    def scored(self, positions: np.ndarray) -> np.ndarray:
        return (positions >= self.first) & (positions < self.end)

    def batch(self, text: SymbolArray, packing: Packing, positions: np.ndarray) -> Batch:
        ids = text.take(np.minimum(positions, len(text) - 1)).astype(np.int32)
        carry = positions[0] > self.begin
        return Batch(packing, ids[:-1].ravel(), ids[1:].ravel(), carry=carry)


def validation_batches(text: SymbolArray, rows: int) -> Iterator[Batch]:
    lanes = Lanes.warmed(1, len(text), WARM_UP)
    for packing, positions in lanes.blocks(rows):
        batch = lanes.batch(text, packing, positions)
        assert batch.targets is not None
        batch.targets = np.where(lanes.scored(positions[1:]).ravel(), batch.targets, -1)
        yield batch
