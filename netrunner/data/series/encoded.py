"""Series as numbers, from which windows are cut."""

from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netrunner.data.columns.column import UNSEEN, Column
from netrunner.data.columns.encoding import ColumnEncoder, OneHot, fill_missing, scaler_of
from netrunner.data.series.bands import TargetBounds
from netrunner.data.series.shape import WindowShape
from netrunner.data.series.timeline import Timeline
from netrunner.tables.labels import Labels

_FLOAT32_FLOOR = 1e-3  # smaller swings, beside a column's size, would be lost in float32


@dataclass
class Series:
    """Encoded rows of several series, each from edges[s] to edges[s + 1]."""

    shape: WindowShape
    pooled: bool  # whether the network gives one row for a window
    columns: tuple[Column, ...]  # the targets, then the features
    target_count: int
    values: np.ndarray  # [columns, rows], with missing values filled in
    absent: np.ndarray | None  # [targets, rows], if any target is missing
    edges: np.ndarray
    ticks: np.ndarray | None  # of the local time, if the calendar is an input
    resolution: int
    static: np.ndarray | None
    one_hot_static: OneHot
    holidays: np.ndarray | None = None  # [1, rows]
    bounds: tuple[TargetBounds | None, ...] = ()  # of each target, if any has some
    ids: tuple[Labels, ...] = ()  # with a row for each series
    static_ids: tuple[int, ...] = ()  # the static columns that are ids too
    blocks: np.ndarray | None = None  # of each series, if whole ones are held back
    _views: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)
    _changes: tuple[np.ndarray, np.ndarray] | None = None

    def gather(
        self,
        store: np.ndarray,
        columns: np.ndarray,
        first: np.ndarray,
        length: int,
        low: np.ndarray,
        high: np.ndarray | None = None,
    ) -> np.ndarray:
        """[windows, columns, length]. Rows before `low` repeat it, and those past `high` that."""
        high = np.full(len(first), store.shape[1] - 1) if high is None else high
        clipped = (first < low) | (first + length - 1 > high)
        if clipped.all():
            rows = np.clip(first[:, None] + np.arange(length), low[:, None], high[:, None])
            return store[columns[..., None], rows[:, None]]
        if (key := (id(store), length)) not in self._views:
            self._views[key] = sliding_window_view(store, length, axis=1)
        windows = self._views[key][columns, np.where(clipped, 0, first)[:, None]]
        if clipped.any():
            columns = columns[clipped] if len(columns) > 1 else columns
            ends = (low[clipped], high[clipped])
            windows[clipped] = self.gather(store, columns, first[clipped], length, *ends)
        return windows

    def static_inputs(self, series: np.ndarray, lows: np.ndarray) -> np.ndarray:
        """A window that was cut short stands for a new series, whose id is unknown."""
        assert self.static is not None
        encoded = self.static[series]
        encoded[np.ix_(lows > self.edges[series], self.static_ids)] = UNSEEN
        return self.one_hot_static(encoded)

    def usual_changes(
        self, targets: np.ndarray, lows: np.ndarray, origins: np.ndarray
    ) -> np.ndarray:
        """[windows, targets]: MASE's scale, the mean change over a season from low to origin.

        It is in the user's units, and 0 for a history that never changes.
        """
        ends = origins[:, None]
        starts = np.minimum(lows[:, None] + (self.shape.season or 1), ends)
        sizes, counts = (each[targets, ends] - each[targets, starts] for each in self.sum_changes())
        return sizes / np.maximum(counts, 1)

    def sum_changes(self) -> tuple[np.ndarray, np.ndarray]:
        """The sizes and the number of such changes before each row. They are summed only once."""
        if self._changes:
            return self._changes
        lag, count, rows = self.shape.season or 1, self.target_count, self.values.shape[1]
        sizes, counts = np.zeros((count, rows + 1)), np.zeros((count, rows + 1), np.int32)
        opening = (self.edges[:-1, None] + np.arange(min(lag, np.diff(self.edges).max()))).ravel()
        for at, column in enumerate(self.columns[:count]):
            values = scaler_of([column]).transform().undo(self.values[at], exact=True)
            counted = np.ones(rows, bool)
            counted[opening[opening < rows]] = False
            if self.absent is not None:
                counted[lag:] &= ~(self.absent[at, lag:] | self.absent[at, :-lag])
            sizes[at, lag + 1 :] = np.abs(values[lag:] - values[:-lag]) * counted[lag:]
            np.cumsum(counted, out=counts[at, 1:])
        self._changes = np.cumsum(sizes, axis=1, out=sizes), counts
        return self._changes


def encode_values(
    timeline: Timeline, columns: tuple[Column, ...], targets: int, window: WindowShape
) -> tuple[np.ndarray, np.ndarray, int]:
    """A Series' `values` and `absent`, and how many targets are missing before the last.

    The frame gives those columns up.
    """
    frame, forecasts = timeline.frame, bool(window.horizon)
    if columns[0].name not in frame.columns:
        for column in columns[:targets]:
            nothing = np.full(frame.rows, np.nan)
            labels = Labels(np.full(frame.rows, -1), [])
            frame.columns[column.name] = labels if column.labels else nothing
    waiting = np.zeros(0, np.intp)
    if forecasts:  # rows after a series' last target wait for a forecast, and lack nothing
        lasts = timeline.value_ends([column.name for column in columns[:targets]])
        waiting = np.flatnonzero(~timeline.before(lasts))
    sizes = [
        1.0 if each.offset or each.log else 1 + abs(each.mean) / each.scale for each in columns
    ]
    finest = min(np.divide(window.floors or 1, sizes))
    dtype = np.float64 if finest < _FLOAT32_FLOOR else np.float32
    values = ColumnEncoder(columns).encode(frame, timeline.starts, "F", dtype)
    absent = np.isnan(values[:, :targets].T)
    if len(waiting):
        _fill_quietly(values, columns, waiting, timeline)
    first = 0 if forecasts else targets
    fill_missing(values[:, first:], columns[first:], frame.notes, timeline.starts)
    return values.T, absent, int(absent.sum()) - len(waiting) * targets


def _fill_quietly(
    values: np.ndarray, columns: tuple[Column, ...], rows: np.ndarray, timeline: Timeline
) -> None:
    """`rows` are the last of their series, and go on from the row before them."""
    read = np.union1d(rows, np.maximum(rows - 1, timeline.starts[timeline.series_of(rows)]))
    part, series = values[read], timeline.series_of(read)
    fill_missing(part, columns, [], np.flatnonzero(np.diff(series, prepend=-1)))
    values[rows] = part[np.searchsorted(read, rows)]
