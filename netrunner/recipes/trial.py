"""Chooses the length and the normalisation of windows, by fitting a linear forecaster to each.

A level that wanders wants centring, and one that returns does not; swings that grow with the
level want logarithms. No rule of thumb tells these apart as well as a moment's least squares.
The trial fits the first of the training rows and scores the rest. The held-back rows can only rule
a choice out, since forecasts start from them: a zero there forbids logarithms, and a far value
forbids windows that are not rescaled.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from netrunner.data.columns.column import Column
from netrunner.data.columns.encoding import fill_missing
from netrunner.data.columns.roles import Roles
from netrunner.data.series.calendar import Calendar
from netrunner.data.series.timeline import Timeline
from netrunner.data.series.window_fitting import FLOOR_SHARE
from netrunner.data.window_scaling import ArrayPooling, scale_window
from netrunner.recipes.columns import has_far_values
from netrunner.recipes.draft import Commented, Keys

_WINDOWS = 4000
_LEAST_LAGS, _MOST_LAGS = 8, 192
_MOST_AHEAD = 24
_MOST_TARGETS = 8
_FITTED_SHARE = 0.7
# On a near tie: a level that returns is worth knowing, and the last value is the safer centre.
_HANDICAPS = {"none": 0.98, "last": 1.0, "mean": 1.01}


@dataclass(frozen=True)
class Choice:
    look_back: int
    center: Literal["last", "mean", "none"] = "last"
    rescale: bool = True
    logs: tuple[str, ...] = ()
    calendar: tuple[str, ...] = ()

    def keys(self) -> Keys:
        why = {"none": "the series keeps returning to its mean"}.get(
            self.center, "each window is centred, to follow a changing level"
        )
        return {
            "log": Commented(list(self.logs), "larger values vary more, so logarithms are used"),
            "center": Commented(self.center, why),
            "rescale": None if self.center == "none" else int(self.rescale),
        }


class Trial:
    def __init__(
        self, roles: Roles, timeline: Timeline, cuts: np.ndarray, look_back: int, horizon: int
    ) -> None:
        self._targets, self._lags = roles.targets, min(look_back, _MOST_LAGS)
        self._look_back, self._horizon = look_back, horizon
        random = np.random.default_rng(0)
        counts = np.maximum(cuts - timeline.starts - self._lags - horizon + 1, 0)
        names = roles.targets[:_MOST_TARGETS]
        size = min(counts.sum(), _WINDOWS // len(names))
        picks = np.sort(random.choice(counts.sum(), size, replace=False))
        series = np.searchsorted(np.cumsum(counts), picks, "right")
        within = picks - (np.cumsum(counts) - counts)[series]
        ahead = np.unique(np.linspace(0, horizon - 1, _MOST_AHEAD).astype(int))
        offsets = np.concatenate([np.arange(-self._lags, 0), ahead])
        origins = timeline.starts[series] + self._lags + within
        windows = []
        for name in names:
            column = timeline.frame.numbers(name)
            values = column[origins[:, None] + offsets].astype(float)
            flat, starts = values.reshape(-1, 1), np.arange(0, values.size, len(offsets))
            usable = ~np.isnan(values[:, 0]) & ~np.isnan(values[:, self._lags :]).all(1)
            fill_missing(flat, [Column(name=name)], [], starts)
            windows.append(np.where(usable[:, None], values, np.nan))
        stacked = np.stack(windows)
        usable = ~np.isnan(stacked).any((0, 2))
        self._windows = stacked[:, usable]
        self._fitted = (within < _FITTED_SHARE * counts[series])[usable]
        self._has_enough = min(self._fitted.sum(), (~self._fitted).sum()) >= 10
        self._series, self._times = series[usable], np.zeros(usable.sum())
        if timeline.time:
            self._times = timeline.clock[origins[usable]].local / timeline.times.form.resolution
        # Only rescaled windows suit several series, of any sizes, or one with a few far values.
        far = any(has_far_values(timeline.frame.numbers(name)) for name in names)
        self._one_scale = len(timeline.starts) == 1 and not far
        self._positive = all(np.fmin.reduce(timeline.frame.numbers(n)) > 0 for n in roles.targets)

    def choose_center(self, calendar: list[str]) -> Choice:
        default = Choice(self._look_back, calendar=tuple(calendar))
        if not self._has_enough:
            return default
        return min(self._choices(default), key=lambda x: self._error(x) * _HANDICAPS[x.center])

    def choose(self, calendar: list[str]) -> Choice:
        """The centre, and then the calendar and the look-back."""
        best = self.choose_center(calendar)
        if not self._has_enough:
            return best
        for cycle in calendar:  # one that explains nothing only gives the network more to overfit
            without = replace(best, calendar=tuple(each for each in best.calendar if each != cycle))
            best = min(without, best, key=self._error)
        # So does history that explains nothing.
        shorter = [self._look_back // part for part in (4, 2) if self._look_back <= _MOST_LAGS]
        shorter = [rows for rows in shorter if rows >= max(2 * self._horizon, _LEAST_LAGS)]
        return min([*(replace(best, look_back=rows) for rows in shorter), best], key=self._error)

    def _choices(self, default: Choice) -> Iterator[Choice]:
        # Logarithms only where the level has moved a lot, and stays well clear of zero.
        levels = self._windows.mean(2)
        moved = self._positive and (levels.max(1) > 1.5 * levels.min(1)).all()
        for center in ("last", "mean"):
            yield replace(default, center=center)
            if self._one_scale:
                yield replace(default, center=center, rescale=False)
            if moved and (self._windows.min(2) > 0.2 * levels).all():
                yield replace(default, center=center, rescale=False, logs=tuple(self._targets))
        if self._level_returns():
            yield replace(default, center="none", rescale=False)

    def _level_returns(self) -> bool:
        """Whether each target has about the same mean all along, and crosses it often.

        A random walk that passed for such a series would be forecast very badly.
        """
        values = self._windows[..., self._lags]
        deviations = values - values.mean(1, keepdims=True)
        parts = np.array([part.mean(1) for part in np.array_split(deviations, 4, axis=1)])
        steady = np.ptp(parts, axis=0) < 0.6 * values.std(1)
        sides = [each[np.abs(each) > 0.7 * each.std()] > 0 for each in deviations]
        swings = min(np.count_nonzero(np.diff(each)) for each in sides)
        return self._one_scale and bool(steady.all() and swings >= 12)

    def _error(self, choice: Choice) -> float:
        """The mean absolute error, in each series' own deviations."""
        values = np.log(self._windows) if choice.logs else self._windows
        mean, deviation = values.mean((1, 2), keepdims=True), _deviations(values)
        lags = min(choice.look_back, self._lags)
        scaled = (values[..., self._lags - lags :] - mean) / deviation
        level, size = self._level_and_size(scaled[..., :lags], choice)
        normalised = (scaled - level) / size
        known = np.column_stack([np.ones(len(self._times)), Calendar(choice.calendar)(self._times)])
        known = np.broadcast_to(known, (len(values), *known.shape))
        inputs = np.concatenate([normalised[..., :lags], known], axis=2)
        x = inputs[:, self._fitted].reshape(-1, inputs.shape[2])
        y = normalised[:, self._fitted, lags:].reshape(len(x), -1)
        gram = x.T @ x
        ridge = 0.003 * np.mean(np.diag(gram)[:lags]) + 1e-9
        weights = np.linalg.solve(gram + ridge * np.eye(len(gram)), x.T @ y)
        guesses = ((inputs @ weights) * size + level) * deviation + mean
        guesses = np.exp(np.minimum(guesses, 80)) if choice.logs else guesses
        errors = np.abs(guesses - self._windows[..., self._lags :]) / self._series_deviations
        return float(errors[:, ~self._fitted].mean())

    def _level_and_size(self, history: np.ndarray, choice: Choice) -> tuple[Any, Any]:
        if choice.center == "none":
            return 0, 1
        floor = FLOOR_SHARE * np.quantile(history.std(2), 0.25) or 1e-6
        floors = floor if choice.rescale else None
        _, level, deviation = scale_window(history, ArrayPooling(), choice.center, floors)
        return level[..., None], 1 if deviation is None else deviation[..., None]

    @cached_property
    def _series_deviations(self) -> np.ndarray:
        """For each window, so that a giant series counts no more than any other."""
        parts = np.split(self._windows, np.flatnonzero(np.diff(self._series)) + 1, axis=1)
        deviations = [_deviations(part).repeat(part.shape[1], 1) for part in parts]
        sizes = np.concatenate(deviations, axis=1)
        return np.where(sizes > 1e-20, sizes, _deviations(self._windows))


def _deviations(values: np.ndarray) -> np.ndarray:
    return values.std((1, 2), keepdims=True) + 1e-30
