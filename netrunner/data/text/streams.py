"""Where each training stream reads, as a function of the seed and the call alone."""

from functools import lru_cache

import numpy as np

from netrunner.data.text.symbol_array import SymbolArray
from netrunner.data.training_data import Share
from netrunner.engine.batch import Batch, Packing

_STRETCH = 2048  # symbols that a stream reads between jumps
_FEWEST_CALLS, _MOST_CALLS = 4, 256  # in a stretch


class TextStreams:
    """An epoch cuts the text, as a ring, into stretches from a random place and deals them out.

    So every symbol is read about once an epoch. The streams jump at different calls, so that every
    batch has a like mix of fresh and carried state.
    """

    def __init__(
        self, text: SymbolArray, streams: int, steps: int, seed: int, share: Share
    ) -> None:
        self._text, self._streams, self._seed = text, streams, seed
        calls = min(_STRETCH // steps, len(text) // (streams * steps), _MOST_CALLS)
        self._calls = max(calls, _FEWEST_CALLS)
        self._stretches = max(round(len(text) / (self._calls * steps)), 1)
        self._streams_here = np.arange(streams)[share.of(streams)]
        self._steps, self._offsets = steps, np.arange(steps + 1)[:, None]
        self.packing = Packing.of(len(self._streams_here), steps)
        self._round = lru_cache(1)(self._plan_round)
        self._epoch = lru_cache(4)(self._plan_epoch)

    def batch(self, call: int) -> Batch:
        number, turn = divmod(call, self._calls)
        starts, carry, wraps = self._round(number)
        positions = starts[turn] + self._offsets
        if wraps[turn]:
            positions %= len(self._text)
        ids = self._text.take(positions)
        targets = ids[1:].ravel()
        if wraps[turn]:  # the text's first symbol does not follow its last
            targets = np.where(positions[1:].ravel() > 0, targets.astype(np.int32), -1)
        return Batch(self.packing, ids[:-1].ravel(), targets, carry=carry[turn])

    def _plan_round(self, number: int) -> tuple[np.ndarray, np.ndarray, list[bool]]:
        """For each call of a round, in which every stream jumps once."""
        calls, length = self._calls, len(self._text)
        head_start = self._streams_here * calls // self._streams
        jumps, read = np.divmod(number * calls + np.arange(calls)[:, None] + head_start, calls)
        epochs, dealt = np.divmod(jumps * self._streams + self._streams_here, self._stretches)
        starts = read * self._steps
        for epoch in range(epochs.min(), epochs.max() + 1):
            chosen = epochs == epoch
            starts[chosen] += self._epoch(epoch)[dealt[chosen]]
        starts %= length
        carry = (read > 0).astype(np.float32)
        carry[0] *= number > 0
        return starts, carry, (starts.max(1) + self._steps >= length).tolist()

    def _plan_epoch(self, epoch: int) -> np.ndarray:
        random, length = np.random.default_rng([self._seed, epoch]), len(self._text)
        order = random.permutation(self._stretches)
        return random.integers(length) + (order * (length / self._stretches)).astype(np.int64)
