"""Seeded choices: the order of examples, and the noise on them."""

from functools import lru_cache
from math import gcd

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netrunner.engine.batch import Batch
from netrunner.layers.parts.data_shape import DataShape

_ORDER, _NOISE = 1, 2  # keep these draws apart from each other and from the split's
_LONGEST_PERMUTATION = 1 << 20
_POOL_BITS = 17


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


class Jitter:
    """Noise on each step, and a shift of each sequence.

    Rows are cut from one pool of normal draws, at a hash of call, example and step. That is
    cheaper than drawing them, and the same however many processes share a batch.
    """

    def __init__(self, noise: float, shift: float, shape: DataShape, seed: int) -> None:
        self._ids = [each.position for each in shape.label_columns if each.feed == "input"]
        width = shape.inputs or 0
        random = np.random.default_rng([seed, _NOISE])
        pool = random.standard_normal((1 << _POOL_BITS) + width, np.float32)
        self._noise = sliding_window_view(pool * np.float32(noise), width) if noise else None
        self._shift = sliding_window_view(pool[::-1] * np.float32(shift), width) if shift else None

    def add(self, batch: Batch, places: np.ndarray) -> None:
        """`places` are the examples' places in the run's order, which never repeat."""
        sequences, steps = batch.packing.positions
        ids = batch.inputs[:, self._ids]
        if self._noise is not None:
            batch.inputs += self._noise[_hashed((places << 20)[sequences] + steps)]
        if self._shift is not None:
            batch.inputs += self._shift[_hashed(places)[sequences]]
        batch.inputs[:, self._ids] = ids


def _hashed(keys: np.ndarray) -> np.ndarray:
    mixed = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(32)
    return (mixed * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(64 - _POOL_BITS)).astype(np.intp)
