"""A few values that lie far from all the others, such as a sensor's 6553.5 or a -999."""

import numpy as np

_SAMPLE = 200_000
_RARE = 0.02  # the most that may be outliers, at either end
# In widths of the bulk of the values: all others lie within the first, and they beyond the second.
_NEAR, _FAR = 2, 20


def plausible_range(values: np.ndarray, widths: int = _FAR) -> tuple[float, float] | None:
    """None if the values are too few, or too much alike, to tell."""
    sample = values[:: len(values) // _SAMPLE + 1]
    sample = sample[~np.isnan(sample)]
    if len(sample) < 1 / _RARE:
        return None
    low, high = np.quantile(sample, [_RARE, 1 - _RARE], method="nearest").tolist()
    return (low - widths * (high - low), high + widths * (high - low)) if high > low else None


def stray_rows(values: np.ndarray) -> np.ndarray:
    """Those out of the plausible range, unless they are only the end of a long tail."""
    far, near = (
        np.flatnonzero(outside(values, plausible_range(values, widths))) for widths in (_FAR, _NEAR)
    )
    return far if len(far) == len(near) else far[:0]


def outside(values: np.ndarray, limits: tuple[float, float] | None) -> np.ndarray:
    low, high = np.array(limits or (-np.inf, np.inf))
    return (values < low) | (values > high)
