"""The level and unit of a series' window: run on NumPy arrays, and traced for the exports."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from netrunner.data.scaling import Center, Maths, Values, squashed


class Pooling(Protocol):
    """Takes a window's values to one for each of its columns, and back."""

    def mean(self, x: Values) -> Values: ...

    def last(self, x: Values) -> Values: ...

    def for_each_value(self, by_column: Values, others: float) -> Values:
        """`others` is for the values that are not scaled, such as categories."""


def scale_window(
    x: Values, pooling: Pooling, center: Center, floors: Values | None, maths: Maths = np
) -> tuple[Values, Values, Values | None]:
    """The window less its level and over its deviation; and those two, for each column."""
    mean = pooling.mean(x) if center == "mean" or floors is not None else None
    level = mean if center == "mean" else pooling.last(x)
    centred = x - pooling.for_each_value(level, 0)
    if floors is None:
        return centred, level, None
    swings = centred if center == "mean" else x - pooling.for_each_value(mean, 0)
    deviation = maths.sqrt(pooling.mean(swings * swings) + floors * floors)
    return centred / pooling.for_each_value(deviation, 1), level, deviation


class ArrayPooling(NamedTuple):
    """For windows as [windows, columns, rows]."""

    is_scaled: np.ndarray | None = None  # for each column, unless all are

    def mean(self, x: np.ndarray) -> np.ndarray:
        return np.einsum("...l->...", x) / x.shape[-1]

    def last(self, x: np.ndarray) -> np.ndarray:
        return x[..., -1]

    def for_each_value(self, by_column: np.ndarray, others: float) -> np.ndarray:
        if self.is_scaled is not None:
            by_column = np.where(self.is_scaled, by_column, others)
        return by_column[..., None]


class Rows(Protocol):
    """Works along one column's history, oldest first."""

    def total(self, x: Values) -> Values: ...

    def part(self, x: Values, rows: slice) -> Values: ...


class ArrayRows:
    def total(self, x: np.ndarray) -> np.ndarray:
        return np.einsum("...l->...", x)[..., None]

    def part(self, x: np.ndarray, rows: slice) -> np.ndarray:
        return x[..., rows]


def seasonal_level_and_unit(
    x: Values, observed: Values, season: int, floor: Values, rows: Rows, maths: Maths = np
) -> tuple[Values, Values]:
    """The last season's mean; and the mean change over a season, with some of the distance from it.

    `observed` is 0 for the rows that are only filled in, and otherwise 1.
    """

    def mean(values: Values, weights: Values) -> Values:
        return rows.total(values * weights) / (rows.total(weights) + 1e-9)

    recent, later, earlier = slice(-season, None), slice(season, None), slice(None, -season)
    last = rows.part(x, slice(-1, None))
    x = x - last  # which keeps the digits of a small change
    level = mean(rows.part(x, recent), rows.part(observed, recent))
    changes = abs(rows.part(x, later) - rows.part(x, earlier))
    unit = mean(changes, rows.part(observed, later) * rows.part(observed, earlier))
    unit = unit + 0.25 * mean(abs(x - level), observed) + floor
    level = level + last
    # One or two rows say nothing of how far a series moves, except by their size.
    return level, maths.where(rows.total(observed) < 2.5, unit + 0.1 * abs(level), unit)


def seasonal_differences(x: Values, observed: Values, season: int, rows: Rows) -> Values:
    """0 where either of the two rows is only filled in."""
    later, earlier = slice(season, None), slice(None, -season)
    both = rows.part(observed, later) * rows.part(observed, earlier)
    return (rows.part(x, later) - rows.part(x, earlier)) * both


def level_input(level: Values, unit: Values, maths: Maths = np) -> Values:
    """Tells the network how far away 0 is, which centring would hide."""
    return squashed(level / unit, maths) / 6


def proportion_gain(level: Values, unit: Values, maths: Maths = np) -> Values:
    """Known inputs are also given times this, since an offer adds a share of a series' level."""
    ratio = level / unit / 16
    return 4 * ratio / maths.sqrt(1 + ratio * ratio)


def stretched(quantiles: Sequence[Values], median: Values, factor: float) -> list[Values]:
    return [median + (quantile - median) * factor for quantile in quantiles]
