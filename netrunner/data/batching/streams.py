"""Where each training stream reads, as a function of the seed and the call alone."""

from functools import lru_cache

import numpy as np

from netrunner.data.training_data import Share
from netrunner.engine.batch import Packing

_FEWEST_CALLS, _MOST_CALLS = 4, 256  # in a stretch


class StreamPositions:
    """An epoch cuts the rows, as a ring, into stretches from a random place and deals them out.

    So every row is read about once an epoch. The streams jump at different calls, so that every
    batch has a like mix of fresh and carried state.
    """

    def __init__(
        self,
        length: int,
        streams: int,
        steps: int,
        seed: int,
        share: Share,
        stretch: int,
        warm_up: int = 0,
    ) -> None:
        """A stream reads about `stretch` rows between jumps, and always well past `warm_up`."""
        self._length, self._streams, self._steps, self._seed = length, streams, steps, seed
        calls = min(stretch // steps, length // (streams * steps), _MOST_CALLS)
        self._calls = max(calls, _FEWEST_CALLS, -(-_FEWEST_CALLS * warm_up // steps))
        self._stretches = max(round(length / (self._calls * steps)), 1)
        self._streams_here = np.arange(streams)[share.of(streams)]
        self.packing = Packing.of(len(self._streams_here), steps)
        self._round = lru_cache(1)(self._plan_round)
        self._epoch = lru_cache(4)(self._plan_epoch)

    def at(self, call: int) -> tuple[np.ndarray, np.ndarray]:
        """Each stream's first row in this call, and how many it has read since it jumped."""
        number, turn = divmod(call, self._calls)
        starts, read = self._round(number)
        return starts[turn], read[turn]

    def _plan_round(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """For each call of a round, in which every stream jumps once."""
        calls = self._calls
        head_start = self._streams_here * calls // self._streams
        numbers = number * calls + np.arange(calls)[:, None]
        jumps, read = np.divmod(numbers + head_start, calls)
        epochs, dealt = np.divmod(jumps * self._streams + self._streams_here, self._stretches)
        starts = read * self._steps
        for epoch in range(epochs.min(), epochs.max() + 1):
            chosen = epochs == epoch
            starts[chosen] += self._epoch(epoch)[dealt[chosen]]
        return starts % self._length, np.minimum(read, numbers) * self._steps

    def _plan_epoch(self, epoch: int) -> np.ndarray:
        random, length = np.random.default_rng([self._seed, epoch]), self._length
        order = random.permutation(self._stretches)
        return random.integers(length) + (order * (length / self._stretches)).astype(np.int64)
