"""Finds a season in the values of series whose times don't suggest one."""

import numpy as np

_MOST_VALUES, _MOST_SERIES, _LONGEST_SEASON = 40_000, 200, 400
_FEWEST_CYCLES = 3
_FAINTEST = 0.05


def find_season(values: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> int | None:
    """The shortest lag at which values differ clearly less than at the lags around it."""
    order = np.flatnonzero(ends - starts >= 3 * _FEWEST_CYCLES)
    if not len(order):
        return None
    length = min(int(np.median((ends - starts)[order])), 10 * _LONGEST_SEASON)
    order = order[(ends - starts)[order] >= length]
    order = order[:: -(-len(order) // min(_MOST_VALUES // length, _MOST_SERIES))]
    rows = np.ma.masked_invalid(values[ends[order, None] - length + np.arange(length)])
    longest = min(length // _FEWEST_CYCLES, _LONGEST_SEASON)
    lags = range(1, longest + longest // 8 + 2)
    variances = np.ma.array([(rows[:, lag:] - rows[:, :-lag]).var(1) for lag in lags]).filled(0)
    variances = variances[:, variances.max(0) > 0]
    if not variances.size:
        return None
    curve = np.append(np.inf, np.log(variances / variances.max(0) + 1e-3).mean(1))  # by lag
    count, depths = variances.shape[1] * length, {}
    for lag in range(2, longest + 1):
        near = max(lag // 8, 1)
        depth = curve[(lag + 1) // 2 : lag].max() - curve[lag]
        # Noise makes dips of the first size by chance, and a random walk of the second.
        chance = max(8 / np.sqrt(count), 3.5 * np.sqrt(lag / count), _FAINTEST)
        if depth > chance and curve[lag] <= curve[lag - near : lag + near + 1].min():
            depths[lag] = depth
    if not depths:
        return None
    rough = next(lag for lag, depth in depths.items() if depth > max(depths.values()) / 2)
    # A smooth wave has a broad dip, but its later cycles tell its length exactly.
    nearby = range(rough - rough // 16, rough + rough // 16 + 1)
    cycles = np.arange(1, min((len(curve) - 1) // nearby[-1], 8) + 1)
    return min(nearby, key=lambda lag: curve[lag * cycles].mean())
