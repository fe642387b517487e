"""Forecasts from the end of each series: where they start, their times, and their plot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from netrunner.data.columns.column import Column
from netrunner.data.series.gaps import times_after
from netrunner.data.series.timeline import Timeline
from netrunner.data.series.windows import WindowShape
from netrunner.support.errors import DataError
from netrunner.support.wording import counted, listed
from netrunner.tables.times.frequency import Frequency
from netrunner.tables.times.numeric import numbers_of
from netrunner.tables.times.spelling import as_datetimes
from netrunner.tables.times.values import Times


@dataclass(frozen=True)
class Forecast:
    """One column of one series, to plot. Times are numbers or datetime64."""

    title: str
    history_times: np.ndarray
    history: np.ndarray
    times: np.ndarray
    values: np.ndarray
    time_label: str = "rows after the last"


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
        series = f"the first of {counted(empty, 'series')} with no target value to forecast from"
        frame.notes.append(f"{place}: {series}")
    if (origins < timeline.ends)[lengths > 0].any():
        frame.notes.append("each forecast starts after the last row that has a target value")
    if short := int(np.sum((lengths > 0) & (lengths < look_back))):
        series = f"{counted(short, 'series')} with fewer than {look_back:,} rows"
        frame.notes.append(f"{series}: the first row is repeated to fill the look-back")
    return origins


class ForecastRows:
    """A horizon of rows for each series that has a history."""

    def __init__(
        self,
        timeline: Timeline,
        targets: Sequence[Column],
        window: WindowShape,
        frequencies: Sequence[Frequency],
    ) -> None:
        self.origins = forecast_origins(timeline, targets, window.look_back)
        self._timeline, self._window = timeline, window
        self._histories = {each.name: timeline.frame.columns[each.name] for each in targets}
        self._live = np.flatnonzero(self.origins > timeline.starts)
        lasts = np.repeat(self.origins[self._live] - 1, window.horizon)
        self._steps = np.tile(np.arange(1, window.horizon + 1), len(self._live))
        self.keys = {name: timeline.frame.copied(name, lasts) for name in timeline.ids}
        self._times = None
        if timeline.time and frequencies:
            self._times = times_after(timeline, frequencies, lasts, self._steps)
            self.keys[timeline.time] = timeline.frame.in_form_of(timeline.time, self._times)
        else:
            self.keys["step_" if "step" in self.keys else "step"] = self._steps

    def panels(self, values: Mapping[str, np.ndarray]) -> list[Forecast]:
        """From the forecast values of each target."""
        timeline, horizon, panels = self._timeline, self._window.horizon, []
        for place, series in enumerate(self._live.tolist()):
            end, ahead = self.origins[series], slice(place * horizon, (place + 1) * horizon)
            rows = np.arange(
                max(timeline.starts[series], end - max(self._window.look_back, 4 * horizon)), end
            )
            past, future, label = rows - end + 1, self._steps[ahead], Forecast.time_label
            if self._times is not None:
                past, future, label = (
                    _axis(timeline.times[rows]),
                    _axis(self._times[ahead]),
                    str(timeline.time),
                )
            for name, history in self._histories.items():
                title = ", ".join(filter(None, [timeline.name_of(series), name]))
                panels.append(
                    Forecast(
                        title, past, np.asarray(history[rows]), future, values[name][ahead], label
                    )
                )
        return panels


def _axis(times: Times) -> np.ndarray:
    return as_datetimes(times) if times.form.dated else numbers_of(times)
