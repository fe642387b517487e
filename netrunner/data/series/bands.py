"""What makes a forecast's quantiles fit to hand over: calibration, and the data's own bounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from netrunner.data.columns.column import Column
from netrunner.data.scaling import NO_BOUND, Limits
from netrunner.support.stored import Stored

_CEILINGS = (1, 100)  # of shares and percentages
_FEWEST_AT_A_CEILING = 5
_FEWEST_MISSES = 2  # that a band must expect in the held-back data, to be calibrated on it
_FEWEST_FREE_ENDS = 0.2
_LEAST_STRETCH, _MOST_STRETCH = 0.2, 20.0


class TargetBounds(Stored):
    """Of a target listed in `bounded`, which is never below 0."""

    highest: float | None = None
    counts: bool = False  # it is a whole number

    @classmethod
    def fit(cls, column: Column, values: np.ndarray) -> "TargetBounds":
        top = np.fmax.reduce(values)
        reached = top in _CEILINGS and np.count_nonzero(values == top) >= _FEWEST_AT_A_CEILING
        percentages = column.unit == "%" and top <= 100
        return cls(
            highest=100 if percentages else top if reached else None, counts=is_whole(values)
        )


def is_whole(values: np.ndarray) -> bool:
    return not np.any(values % 1 > 0)


def limits_of(bounds: Sequence[TargetBounds | None]) -> Limits:
    rows = [
        (0, each.highest or NO_BOUND, each.counts) if each else (-NO_BOUND, NO_BOUND, 0)
        for each in bounds
    ]
    return Limits(*np.array(rows, float).T)


@dataclass
class WindowUnits:
    """Undoes what was done to each window of a batch, as its `restore`."""

    level: np.ndarray  # [windows, targets, 1], or anything that broadcasts to it
    deviation: np.ndarray
    ahead: int
    group: int  # windows in a row that are one forecast's targets
    limits: Limits | None  # each [windows, targets]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        values = rows.reshape(len(rows), self.ahead, -1).swapaxes(1, 2) * self.deviation
        return self.by_step((values + self.level).swapaxes(1, 2).reshape(len(rows), -1))

    def by_step(self, rows: np.ndarray) -> np.ndarray:
        """A network's rows, unchanged, as a row of all targets for each step of each forecast."""
        values = rows.reshape(len(rows) // self.group, self.group, self.ahead, -1).swapaxes(1, 2)
        return values.reshape(len(values) * self.ahead, -1)

    def for_each_step(self, by_window: np.ndarray) -> np.ndarray:
        """[windows, targets] as a row of all targets for each step of each forecast."""
        return by_window.reshape(len(by_window) // self.group, -1).repeat(self.ahead, 0)


def fit_stretch(tail: float, ratios: np.ndarray) -> float:
    """By how much a band must grow for this share of values to pass each of its ends.

    A ratio is a held-back value's distance from the median, over that of one end. The ends share
    the factor, so that one period's drift is not learned for good. NaN marks a band that touches a
    bound. Where nearly all do, as for items that seldom sell, the others can't speak for them.
    """
    ends, ratios = len(ratios), ratios[~np.isnan(ratios)]
    if tail * len(ratios) < _FEWEST_MISSES or len(ratios) < _FEWEST_FREE_ENDS * ends:
        return 1.0
    rank = min(ceil((len(ratios) + 1) * (1 - tail)), len(ratios)) - 1  # as in conformal prediction
    return float(np.clip(np.partition(ratios, rank)[rank], _LEAST_STRETCH, _MOST_STRETCH))
