"""What is known of the rows being forecast: planned columns, holidays and the calendar.

It follows the static columns in the network's static input.
"""

from collections.abc import Sequence

import numpy as np

from netrunner.data.columns.column import Column
from netrunner.data.columns.encoding import OneHot
from netrunner.data.scaling import squashed
from netrunner.data.series.bands import WindowUnits
from netrunner.data.series.calendar import Calendar
from netrunner.data.series.encoded import Series
from netrunner.data.series.shape import WindowShape
from netrunner.data.window_scaling import proportion_gain

HOLIDAYS = Column(name="holidays", scale=0.2)  # a rare 1 then stands out as a standardised one does


def known_columns(window: WindowShape, features: Sequence[Column]) -> list[Column]:
    """What each row holds, from `known_history` before a forecast to its end."""
    return [features[place] for place in window.known] + [HOLIDAYS] * bool(window.holidays)


def known_steps(window: WindowShape) -> range:
    """Those rows, where 1 is the first being forecast."""
    return range(1 - window.known_history, window.horizon + 1)


def calendar_steps(window: WindowShape) -> range:
    """The rows of a forecast whose calendar is an input."""
    return range(1, window.horizon + 1, window.rows_per_step)


def amounts_ahead(window: WindowShape, columns: Sequence[Column]) -> np.ndarray:
    """1 for each input of the rows being forecast, but for the ids of embedded labels."""
    row = [not column.embedding for column in columns for _ in range(column.width)]
    return np.array(row * window.horizon, np.float32)


class KnownInputs:
    def __init__(self, series: Series) -> None:
        self._series, shape = series, series.shape
        columns = known_columns(shape, series.columns[series.target_count :])
        self._places = series.target_count + np.array([shape.known], np.intp)
        self._one_hot, self._calendar = OneHot(columns), Calendar(shape.future_calendar)
        self._numbers = [at for at, column in enumerate(columns) if column.kind == "number"]
        self._is_amount = amounts_ahead(shape, columns)

    def __call__(
        self, series: np.ndarray, origins: np.ndarray, lows: np.ndarray, units: WindowUnits
    ) -> tuple[list[np.ndarray], ...]:
        """The inputs that an export's caller would give, and those that follow from them.

        Numbers are measured from their mean before the forecast, so that a price cut looks alike
        for a cheap item and a dear one. That mean is an input too.
        """
        encoded, shape, given, derived = self._series, self._series.shape, [], []
        highs = encoded.edges[series + 1] - 1
        span = (origins - shape.known_history, len(known_steps(shape)), lows, highs)
        parts = [encoded.gather(encoded.values, self._places, *span)] if shape.known else []
        if encoded.holidays is not None:
            holidays = encoded.gather(encoded.holidays, np.zeros((1, 1), np.intp), *span)
            parts.append(holidays / HOLIDAYS.scale)
        if parts:
            rows = np.concatenate(parts, axis=1)
            if shape.known_history and self._numbers:
                mean = rows[:, self._numbers, : shape.known_history].mean(2)
                rows[:, self._numbers] -= mean[..., None]
                derived.append(squashed(mean))
            given.append(self._one_hot(rows.swapaxes(1, 2)).reshape(len(rows), -1))
            if shape.center == "season":
                gain = proportion_gain(units.level[:, 0], units.deviation[:, 0])
                derived.append(
                    given[0][:, -shape.horizon * self._one_hot.width :] * gain * self._is_amount
                )
        if shape.future_calendar:
            assert encoded.ticks is not None
            at = np.minimum(origins[:, None] + np.array(calendar_steps(shape)) - 1, highs[:, None])
            phases = self._calendar(encoded.ticks[at] / encoded.resolution)
            given.append(phases.reshape(len(at), -1))
        return given, derived
