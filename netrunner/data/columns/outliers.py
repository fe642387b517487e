"""Values that lie far from all the others, such as a sensor's glitch."""

import numpy as np

_SAMPLE = 200_000
_RARE = 0.02  # the most that may be far, at either end
_FAR = 20  # in widths of the bulk of the values
REAL_RUN = 8


def plausible_range(values: np.ndarray) -> tuple[float, float] | None:
    """None if the values are too few, or too much alike, to tell."""
    sample = values[:: len(values) // _SAMPLE + 1]
    sample = np.sort(sample[~np.isnan(sample)])
    if len(sample) < 1 / _RARE:
        return None
    low, high = (float(sample[round(at * (len(sample) - 1))]) for at in (_RARE, 1 - _RARE))
    return (low - _FAR * (high - low), high + _FAR * (high - low)) if high > low else None


def far_rows(values: np.ndarray, limits: tuple[float, float] | None) -> np.ndarray:
    low, high = limits or (-np.inf, np.inf)
    return np.flatnonzero((values < low) | (values > high))


def glitches(values: np.ndarray, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Those of the far rows that are no lasting change of level, judged by the past alone.

    A run of far values is real from its eighth row on, unless the sensor is stuck on one value.
    """
    opens_run = (np.diff(rows, prepend=-2) > 1) | np.isin(rows, starts)
    first = np.maximum.accumulate(np.where(opens_run, np.arange(len(rows)), 0))
    changes = np.cumsum(values[rows] != values[rows[first]])
    real = (np.arange(len(rows)) - first >= REAL_RUN - 1) & (changes > changes[first])
    return rows[~real]
