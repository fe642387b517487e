"""Measures each window from its own level and in its own unit, as `center` says."""

from collections.abc import Sequence

import numpy as np

from netrunner.data.columns.column import Column
from netrunner.data.columns.encoding import scaler_of
from netrunner.data.scaling import Limits
from netrunner.data.series.bands import WindowUnits, limits_of
from netrunner.data.series.encoded import Series
from netrunner.data.window_scaling import (
    ArrayPooling,
    ArrayRows,
    scale_window,
    seasonal_level_and_unit,
)

_NEW_LEVEL = 6  # deviations from the training mean


class Centring:
    def __init__(self, series: Series, read: Sequence[Column]) -> None:
        """`read` are the columns of a window."""
        self._series, self._shape = series, series.shape
        is_number = np.array([column.kind == "number" for column in read])
        self._pooling = ArrayPooling(None if is_number.all() else is_number)
        floors, targets = series.shape.floors, series.columns[: series.target_count]
        self._floors = None if floors is None else np.array(floors, series.values.dtype)
        self._forecasts_numbers = bool(series.shape.horizon) and not targets[0].labels
        self._familiar = familiar_levels(targets)
        self._transform = scaler_of(targets).transform()
        self._limits = limits_of(series.bounds) if series.bounds else None

    def __call__(
        self,
        columns: np.ndarray,
        targets: np.ndarray,
        first: np.ndarray,
        lows: np.ndarray,
        zeros: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray | None, WindowUnits]:
        """[windows, columns, rows]; with `center=season`, which rows are real; and the units.

        The targets are set to 0 in each window's last `zeros` rows.
        """
        series, shape, count = self._series, self._shape, targets.shape[1]
        history = series.gather(series.values, columns, first, shape.look_back, lows)
        if zeros is not None:
            history[:, :count] *= np.arange(shape.look_back, 0, -1) > zeros[:, None, None]
        limits, observed = self._limits_for(history[:, :count], targets), None
        floors = None if self._floors is None else self._floors[columns]
        level, deviation = np.zeros((1, 1), np.float32), None
        if shape.center == "season":
            assert floors is not None
            observed = self._observed(targets, first, lows)
            history, level, deviation = self._by_season(history, observed, floors, count)
        elif shape.center != "none":
            history, level, deviation = scale_window(history, self._pooling, shape.center, floors)
        elif self._forecasts_numbers:
            level = _new_levels(history[:, :count], *self._familiar[:, targets])
            history[:, :count] -= level[..., None]
        if deviation is None or not self._forecasts_numbers:
            deviation = np.ones((1, 1), np.float32)
        level = level if self._forecasts_numbers else np.zeros((1, 1), np.float32)
        level, deviation = level[:, :count, None], deviation[:, :count, None]
        return history, observed, WindowUnits(level, deviation, shape.ahead, 1, limits)

    def _observed(self, targets: np.ndarray, first: np.ndarray, lows: np.ndarray) -> np.ndarray:
        series, rows = self._series, self._shape.look_back
        observed = np.arange(rows) >= (lows - first)[:, None]
        if series.absent is not None:
            observed &= ~series.gather(series.absent, targets, first, rows, lows).all(1)
        return observed.astype(np.float32)

    def _by_season(
        self, history: np.ndarray, observed: np.ndarray, floors: np.ndarray, targets: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        weights = observed[:, None]
        if history.shape[1] > targets:  # a feature may well have a value where no target does
            weights = np.where(np.arange(history.shape[1])[:, None] < targets, weights, 1)
        arguments = (history, weights, self._shape.lag, floors[..., None], ArrayRows())
        level, unit = (each[..., 0] for each in seasonal_level_and_unit(*arguments))
        history -= self._pooling.for_each_value(level, 0)
        history *= weights / self._pooling.for_each_value(unit, 1)
        return history, level, unit

    def _limits_for(self, history: np.ndarray, targets: np.ndarray) -> Limits | None:
        if self._limits is None:
            return None
        limits, transform = Limits(*(each[targets] for each in self._limits)), self._transform
        low, high = (each[..., None] for each in limits.scaled(transform.of(targets)))
        return limits.unless((history < low).any(2), (history > high).any(2))


def familiar_levels(targets: Sequence[Column]) -> np.ndarray:
    """[lowest and highest, targets], scaled. Without a stored range, any level is familiar."""
    ranges = np.array([each.training_range or each.limits or (-1e30, 1e30) for each in targets])
    low, high = scaler_of(targets).transform().apply(ranges.T)
    return np.array([np.minimum(low, -_NEW_LEVEL), np.maximum(high, _NEW_LEVEL)])


def _new_levels(history: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """A series that has moved far from all of training is forecast around its new level."""
    moved = ((history[..., -1] < low) | (history[..., -1] > high)) & (history.shape[-1] > 2)
    levels = np.zeros(moved.shape, history.dtype)
    if moved.any():
        levels[moved] = np.median(history[moved], 1)
    return levels * ((levels < low) | (levels > high))
