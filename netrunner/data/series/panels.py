"""What a plot of forecasts shows, series by series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from netrunner.data.series.forecasts import ForecastRows
from netrunner.support.errors import NetrunnerError, suggest
from netrunner.support.wording import shortened
from netrunner.tables.times.numeric import numbers_of
from netrunner.tables.times.spelling import as_datetimes
from netrunner.tables.times.values import Times


@dataclass(frozen=True)
class Forecast:
    """One column of one series, to plot. Times are numbers or datetime64."""

    title: str
    history_times: np.ndarray
    history: np.ndarray  # in a backtest, it goes on beside the forecasts
    times: np.ndarray
    values: np.ndarray
    time_label: str = "rows after the last"
    quantiles: Mapping[float, np.ndarray] = field(default_factory=dict)  # by level
    is_backtest: bool = False


class Panels:
    def __init__(self, rows: ForecastRows) -> None:
        """Make it while the frame still has its targets."""
        self._rows, frame = rows, rows.timeline.frame
        self._histories = {each.name: frame.columns[each.name] for each in rows.targets}

    def chosen(self, names: Sequence[str]) -> list[int]:
        """The series that `--series` names, or all. Several ids are joined by commas."""
        every = np.unique(self._rows.series).tolist()
        if not names:
            return every
        titles = {self._rows.timeline.name_of(series): series for series in every}
        by_key = {_key(title): series for title, series in titles.items()}
        for name in names:
            if name not in titles and _key(name) not in by_key:
                fix = suggest(name, titles) if any(titles) else "there are no ids: leave it out"
                raise NetrunnerError(f"no series '{shortened(name)}' is forecast", fix)
        return [titles[name] if name in titles else by_key[_key(name)] for name in names]

    def of(self, series: int, results: Mapping[str, np.ndarray]) -> list[Forecast]:
        """One for each target. Where a backtest's forecasts overlap, the latest is shown."""
        rows, timeline, window = self._rows, self._rows.timeline, self._rows.window
        places = np.flatnonzero(rows.series == series)[::-1]
        shown = places[np.unique(rows.rows[places], return_index=True)[1]]
        first, end = rows.rows[shown[0]], timeline.starts[series] + rows.lengths[series]
        before = window.horizon if rows.is_backtest else max(window.look_back, 4 * window.horizon)
        history = np.arange(max(timeline.starts[series], first - before), end)
        past, future, label = history - end + 1, rows.rows[shown] - end + 1, Forecast.time_label
        if rows.times is not None:
            past, future = _axis(timeline.times[history]), _axis(rows.times[shown])
            label = str(timeline.time)
        return [
            Forecast(
                ", ".join(filter(None, [timeline.name_of(series), name])),
                *(past, np.asarray(values[history]), future, results[name][shown], label),
                {level: each[shown] for level, each in _quantiles(results, name).items()},
                rows.is_backtest,
            )
            for name, values in self._histories.items()
        ]


def _quantiles(results: Mapping[str, np.ndarray], name: str) -> dict[float, np.ndarray]:
    parts = ((*key.rpartition("_q0."), values) for key, values in results.items())
    return {float(f".{x}"): each for target, _, x, each in parts if target == name and x.isdigit()}


def _key(name: str) -> str:
    return ",".join(part.strip() for part in name.casefold().split(","))


def _axis(times: Times) -> np.ndarray:
    return as_datetimes(times) if times.form.dated else numbers_of(times)
