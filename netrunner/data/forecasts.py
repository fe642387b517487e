"""Forecasts from the end of each series, and what a plot of them shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netrunner.data.cadence import Cadence
from netrunner.data.columns import Column, unscaled
from netrunner.data.predictions import Forecast, Predictions
from netrunner.data.reading.times import as_datetimes
from netrunner.data.timeline import Timeline
from netrunner.data.windows import Series, WindowShape
from netrunner.support.errors import DataError
from netrunner.support.wording import counted, listed


def forecast_origins(timeline: Timeline, targets: Sequence[Column], look_back: int) -> np.ndarray:
    """The row after each series' last target value, or its first row if it has none.

    Rows at the end that wait for their targets are the very ones to forecast.
    """
    frame, names = timeline.frame, [column.name for column in targets]
    known = np.append(-1, np.flatnonzero(~np.logical_and.reduce(list(map(frame.absent, names)))))
    origins = np.maximum(known[np.searchsorted(known, timeline.ends) - 1] + 1, timeline.starts)
    lengths = origins - timeline.starts
    if not lengths.any():
        fix = "give some history to forecast from"
        raise DataError(f"there is no value of {listed(names)}", fix, frame.source)
    if empty := int(np.sum(lengths == 0)):
        place = frame.where(timeline.starts[lengths.argmin()])
        found = f"the first of {counted(empty, 'series')} with no target value to forecast from"
        frame.notes.append(f"{place}: {found}")
    if (origins < timeline.ends)[lengths > 0].any():
        frame.notes.append("each forecast starts after the last row that has a target value")
    if short := int(np.sum((lengths > 0) & (lengths < look_back))):
        found = f"{counted(short, 'series')} with fewer than {look_back:,} rows"
        frame.notes.append(f"{found}: the first row is repeated to fill the look-back")
    return origins


@dataclass
class Forecasts:
    """`values` has a horizon of rows for each series that has a history."""

    timeline: Timeline
    series: Series
    window: WindowShape
    cadence: Cadence | None
    ids: Sequence[str]
    origins: np.ndarray
    values: dict[str, np.ndarray]

    def __post_init__(self) -> None:
        horizon = self.window.horizon
        self._live = np.flatnonzero(self.origins > self.timeline.starts)
        self._lasts = np.repeat(self.origins[self._live] - 1, horizon)
        self._times: np.ndarray = np.tile(np.arange(1, horizon + 1), len(self._live))
        if self.cadence:
            self._times = self.cadence.after(self.timeline.times[self._lasts], self._times)

    def predictions(self) -> Predictions:
        timeline, time = self.timeline, self.timeline.time
        times = {time: timeline.spell(self._times)} if time else {"step": self._times}
        predictions = Predictions(timeline.frame.spelled(self.ids, self._lasts), times, self.values)
        predictions.panels, predictions.time_label = self._panels, time or "rows after the last"
        return predictions

    def _panels(self) -> list[Forecast]:
        timeline, series, horizon = self.timeline, self.series, self.window.horizon
        targets, panels = series.columns[: series.target_count], list[Forecast]()
        shown = max(self.window.look_back, 4 * horizon)
        axis = as_datetimes if self.cadence and self.cadence.dated else np.asarray
        for place, index in enumerate(self._live):
            end, own = self.origins[index], slice(place * horizon, (place + 1) * horizon)
            rows = np.arange(max(timeline.starts[index], end - shown), end)
            history = unscaled(targets, series.values[: len(targets), rows].T)
            if series.absent is not None:
                history[series.absent[:, rows].T] = np.nan
            past = axis(timeline.times[rows] if timeline.time else rows - end + 1)
            columns = map(timeline.frame.labels, self.ids)
            ids = [column.names[column.codes[end - 1]] for column in columns]
            for column, known in zip(targets, history.T, strict=True):
                title, values = ", ".join([*ids, column.name]), self.values[column.name][own]
                panels.append(Forecast(title, past, known, axis(self._times[own]), values))
        return panels
