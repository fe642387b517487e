"""Long series as streams: a forecast at every row, with the state carried from call to call."""

import numpy as np

from netrunner.config.data_options import DataOptions
from netrunner.data.batching.examples import as_targets
from netrunner.data.batching.stream_data import Segments
from netrunner.data.columns.encoding import OneHot
from netrunner.data.columns.roles import KeyConflict
from netrunner.data.series.calendar import Calendar
from netrunner.data.series.encoded import Series
from netrunner.engine.batch import Batch, even_packing

_FOR_WINDOWS = {"rows_per_step", "separate", "known", "holidays", "future_calendar"}
_FOR_WINDOWS |= {"balance", "recency", "noise"}


def check_stream_keys(options: DataOptions) -> None:
    used = options.model_dump(include=_FOR_WINDOWS, exclude_defaults=True)
    for key in [*used, *["center"] * (options.center not in (None, "none"))]:
        cause = f"{key} acts on each window, and warm_up trains on streams, which have none"
        raise KeyConflict(cause, "remove one of them", key)


class SeriesRows:
    """Series s trains on the rows from starts[s] up to ends[s]."""

    def __init__(self, series: Series, starts: np.ndarray, ends: np.ndarray) -> None:
        self._series, self._starts, self._ends = series, starts, ends
        shape, targets = series.shape, series.target_count
        (self._inputs,) = shape.input_columns(targets, len(series.columns) - targets)
        self._one_hot = OneHot([series.columns[index] for index in self._inputs])
        self._calendar, self._leads = Calendar(shape.calendar), np.arange(shape.ahead)
        self._leads += bool(shape.horizon)

    def segments(self, warm_up: int) -> Segments:
        return Segments(self._ends - self._starts, self, warm_up)

    def __call__(self, segments: np.ndarray, firsts: np.ndarray, steps: int) -> Batch:
        series, starts, lasts = self._series, self._starts[segments], self._ends[segments] - 1
        rows = np.minimum(starts + firsts + np.arange(steps)[:, None], lasts)
        parts = [self._one_hot(series.values[self._inputs, rows[..., None]])]
        if series.shape.calendar:
            assert series.ticks is not None
            parts.append(self._calendar(series.ticks[rows] / series.resolution))
        inputs = np.concatenate(parts, axis=2, dtype=np.float32).reshape(rows.size, -1)
        ahead, lasts = (rows[..., None] + self._leads)[..., None], lasts[:, None, None]
        places = np.arange(series.target_count), np.minimum(ahead, lasts)
        unknown = (
            ahead > lasts if series.absent is None else (ahead > lasts) | series.absent[places]
        )
        targets = np.where(unknown, np.nan, series.values[places]).astype(np.float32)
        targets = as_targets(targets.reshape(rows.size, -1), bool(series.columns[0].labels))
        static = None if series.static is None else series.static_inputs(segments, starts)
        return Batch(even_packing(len(segments), steps), inputs, targets, static)
