"""A tensor's mean, deviation, range and histogram, in one pass over its values."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import gcd, inf, isfinite, nan, sqrt

import numpy as np

BINS = 10
_BLOCK = 1 << 17  # values: few enough to stay in the cache from one reduction to the next
_SAMPLE = 1 << 13


@dataclass(frozen=True)
class Statistics:
    """All but the counts are of the finite values."""

    mean: float
    deviation: float
    min: float
    max: float
    not_finite: int
    histogram: list[float]  # the share in each equal bin from min to max, in a sample
    row_lengths: np.ndarray  # of a matrix

    @property
    def root_mean_square(self) -> float:
        return sqrt(self.mean**2 + self.deviation**2)


def measure(values: np.ndarray) -> Statistics:
    """Quickest if the last axis is contiguous."""
    rows = values.ravel() if values.ndim > 2 else np.atleast_1d(values)
    count, mean, scatter, low, high = 0, 0.0, 0.0, inf, -inf
    squares = []
    with np.errstate(all="ignore"):
        for block in _blocks(rows):
            squares.append(np.vecdot(block, block))
            part = _moments(block, float(squares[-1].sum(dtype=float)))
            if part is None:
                continue
            size, its_mean, its_scatter, its_low, its_high = part
            shift, share = its_mean - mean, size / (count + size)
            scatter += its_scatter + shift**2 * count * share
            count, mean = count + size, mean + shift * share
            low, high = min(low, its_low), max(high, its_high)
    lengths = np.sqrt(np.concatenate(squares)) if rows.ndim == 2 and squares else np.zeros(0)
    if not count:
        return Statistics(nan, nan, nan, nan, values.size, [0.0] * BINS, lengths)
    shares = _histogram(sample(rows), low, high)
    return Statistics(mean, sqrt(scatter / count), low, high, values.size - count, shares, lengths)


def sample(values: np.ndarray, count: int = _SAMPLE) -> np.ndarray:
    """All the finite values, or about `count` of them, spread over every row and column."""
    stride = max(1, values.size // count)
    while gcd(stride, values.size) > 1:
        stride += 1
    chosen = values[np.unravel_index(np.arange(0, values.size, stride), values.shape)]
    return chosen[np.isfinite(chosen)].astype(float)


def _blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    height = max(1, _BLOCK * len(rows) // max(1, rows.size))
    for start in range(0, len(rows) if rows.size else 0, height):
        yield np.ascontiguousarray(rows[start : start + height])


def _moments(block: np.ndarray, squares: float) -> tuple[int, float, float, float, float] | None:
    """Count, mean, summed squared distance from it, and range."""
    mean = float(np.einsum("i->", block.ravel())) / block.size
    scatter = squares - block.size * mean**2
    # Sums in float32 will do unless they overflowed, underflowed or mostly cancel.
    if not (isfinite(squares) and squares > 1e-20 and scatter > 0.1 * squares):
        block = block[np.isfinite(block)].astype(float)
        if not block.size:
            return None
        mean, scatter = float(block.mean()), float(block.var()) * block.size
    return block.size, mean, scatter, float(block.min()), float(block.max())


def _histogram(chosen: np.ndarray, low: float, high: float) -> list[float]:
    places = (chosen - low) / (high - low) if high > low else np.full(len(chosen), 0.5)
    counts = np.bincount(np.minimum(places * BINS, BINS - 1).astype(int), minlength=BINS)
    return (counts / max(1, len(chosen))).round(5).tolist()
