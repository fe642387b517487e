"""The seeded order in which examples train."""

from functools import lru_cache
from math import gcd

import numpy as np

_ORDER = 1  # keeps these draws apart from the split's and the augmentation's
_LONGEST_PERMUTATION = 1 << 20


class Order:
    """An endless run of epochs, each a new shuffle, that can be entered at any place."""

    def __init__(self, count: int, seed: int) -> None:
        self._count, self._seed = count, seed
        self._shuffle = lru_cache(2)(self._draw)

    def take(self, start: int, stop: int) -> np.ndarray:
        epoch, first = divmod(start, self._count)
        last = min(first + stop - start, self._count)
        picks = self._shuffle(epoch)
        if self._count <= _LONGEST_PERMUTATION:
            picks = picks[first:last]
        else:
            stride, offset = picks.tolist()
            base = (first * stride + offset) % self._count
            picks = (base + np.arange(last - first) * stride) % self._count
        if len(picks) < stop - start:
            return np.concatenate([picks, self.take(start + len(picks), stop)])
        return picks

    def _draw(self, epoch: int) -> np.ndarray:
        """A permutation; or for many examples a stride and offset that visit each of them once."""
        random = np.random.default_rng([self._seed, _ORDER, epoch])
        if self._count <= _LONGEST_PERMUTATION:
            return random.permutation(self._count)
        # Near the golden section, the examples of one batch lie evenly all through the data.
        stride = int(self._count * 0.6180339887) + int(random.integers(1000))
        while gcd(stride, self._count) != 1:
            stride += 1
        return np.array([stride, random.integers(self._count)])
