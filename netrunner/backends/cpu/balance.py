"""Shares work among cores of unequal speed. Results don't depend on the shares: see layouts.py."""

import numpy as np

from netrunner.backends.base import Extent
from netrunner.backends.cpu.layouts import LINE_WORDS, SLICES
from netrunner.backends.host import aligned_zeros

_WINDOW_COST = 10**9  # the work between judgements, in the units of sharing.py: about 10 ms
_AGREEING_WINDOWS = 3  # a core that is held up once is not a slow core


class Balance:
    """Moves slices, one at a time, from the thread that takes longest to one with time to spare."""

    def __init__(self, threads: int) -> None:
        self.cuts = np.arange(threads + 1, dtype=np.int64) * SLICES
        self.busy = aligned_zeros(threads * LINE_WORDS, np.int64)
        self._cost = self._agreeing = 0

    def count(self, cost: int) -> None:
        """Call after each run, with each thread's share of its cost."""
        self._cost += cost
        if self._cost >= _WINDOW_COST:
            self._rebalance(self.busy[::LINE_WORDS])
            self._cost = self.busy[:] = 0

    def _rebalance(self, busy: np.ndarray) -> None:
        shares = np.diff(self.cuts)
        with_one_more = busy * (shares + 1) / shares
        slowest, taker = busy.argmax(), with_one_more.argmin()
        worthwhile = shares[slowest] > 1 and with_one_more[taker] < busy[slowest]
        self._agreeing = self._agreeing + 1 if worthwhile else 0
        if self._agreeing == _AGREEING_WINDOWS:
            self.cuts[slowest + 1 :] -= 1
            self.cuts[taker + 1 :] += 1
            self._agreeing = 0


def stream_edges(extent: Extent, slices: int) -> np.ndarray:
    """Where each slice's streams start, so that all slices have about as many rows."""
    counts, shares = extent.counts, np.arange(slices + 1, dtype=np.int64)
    if not len(counts) or counts[0] == counts[-1]:
        return shares * (counts[0] if len(counts) else 0) // slices
    lengths = np.searchsorted(-counts, -np.arange(counts[0]))
    rows_before = np.cumsum(lengths) - lengths
    return np.searchsorted(rows_before * slices, shares * extent.rows).astype(np.int64)
