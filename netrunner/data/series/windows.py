"""Windows on series. None is stored: a batch gathers its rows from views of the columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from netrunner.data.batching.examples import EvaluationBatch, Examples, as_targets
from netrunner.data.columns.column import Column
from netrunner.data.columns.encoding import OneHot, scaler_of
from netrunner.data.scaling import ArrayPooling, scale_window
from netrunner.data.series.calendar import Calendar
from netrunner.data.series.splitting import window_blocks
from netrunner.engine.batch import Batch, even_packing
from netrunner.support.stored import Stored

_NEW_LEVEL = 6  # deviations from the training mean

Bounds = tuple[np.ndarray, np.ndarray]  # for each series, a first row and the row after the last


class WindowShape(Stored):
    """The keys of the same names in [data], and `time_steps`."""

    look_back: int = Field(ge=1, le=1 << 30)
    horizon: int = Field(ge=0, le=100_000)
    rows_per_step: int = Field(1, ge=1)
    center: Literal["last", "mean", "none"] = "none"
    separate: bool = False
    calendar: tuple[Literal["day", "week", "year"], ...] = ()
    season: int | None = Field(None, ge=1)
    # With rescale, the least deviation of each target, then of each feature.
    floors: tuple[float, ...] | None = None

    @property
    def steps(self) -> int:
        return self.look_back // self.rows_per_step

    @property
    def ahead(self) -> int:
        """Rows that a window predicts."""
        return max(self.horizon, 1)

    def input_columns(self, targets: int, features: int) -> np.ndarray:
        """For each series that a window position gives, its inputs among targets + features."""
        others = list(range(targets, targets + features))
        if self.separate:
            return np.array([[target, *others] for target in range(targets)])
        return np.array([[*range(targets if self.horizon else 0), *others]])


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
    blocks: np.ndarray | None = None  # of each series, if whole ones are held back
    _views: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)

    def select(self, bounds: Bounds | None) -> "Windows":
        """The windows whose targets lie within the bounds; or none, if no target there is known.

        A series' first look-back is only history, unless that is over half of it. Windows with
        part of a horizon are used only where no whole one fits.
        """
        shape, starts = self.shape, self.edges[:-1]
        begins, ends = bounds or (starts, self.edges[1:])
        if self.absent is not None:
            known = np.append(np.flatnonzero(~self.absent.all(0)), self.edges[-1])
            ends = ends if (known[np.searchsorted(known, begins)] < ends).any() else begins
        history = np.clip((ends - starts) // 2, 1, shape.look_back) if shape.horizon else 0
        firsts = np.where(begins > starts, begins, starts + history)
        stops = ends - (shape.ahead - 1)
        return Windows(self, firsts, np.where(stops > firsts, stops, ends), ends)

    def gather(
        self,
        store: np.ndarray,
        columns: np.ndarray,
        first: np.ndarray,
        length: int,
        low: np.ndarray,
    ) -> np.ndarray:
        """[windows, columns, length]. Rows before `low` repeat it; so do those past the last."""
        if (first >= low).all() and first.max() + length <= store.shape[1]:
            if (key := (id(store), length)) not in self._views:
                self._views[key] = sliding_window_view(store, length, axis=1)
            return self._views[key][columns, first[:, None]]
        rows = np.clip(first[:, None] + np.arange(length), low[:, None], store.shape[1] - 1)
        return store[columns[..., None], rows[:, None]]


class _Places(NamedTuple):
    series: np.ndarray
    origins: np.ndarray  # the first row that each window predicts
    lows: np.ndarray  # where its series starts
    inputs: np.ndarray  # [windows or 1, columns]
    targets: np.ndarray


class Windows(Examples):
    """Series s has one for each origin from firsts[s] to stops[s], with targets below limits[s].

    A network that gives a row for every step is scored on the last one only, so none can see a
    value that it must predict.
    """

    def __init__(
        self, series: Series, firsts: np.ndarray, stops: np.ndarray, limits: np.ndarray
    ) -> None:
        self._series, self._limits = series, limits
        self._shape = shape = series.shape
        counts = np.maximum(stops - firsts, 0)
        self._ends = np.cumsum(counts)
        self._to_origin = firsts - (self._ends - counts)
        targets = series.target_count
        self._inputs = shape.input_columns(targets, len(series.columns) - targets)
        self._targets = np.arange(targets).reshape(len(self._inputs), -1)
        self.group, self.count = len(self._inputs), int(self._ends[-1]) * len(self._inputs)
        self.blocks = np.repeat(window_blocks(counts, shape.ahead, series.blocks), self.group)
        read = [series.columns[index] for index in self._inputs[0]]
        self._one_hot, self._calendar = OneHot(read), Calendar(shape.calendar)
        is_number = np.array([column.kind == "number" for column in read])
        self._pooling = ArrayPooling(None if is_number.all() else is_number)
        self._floors = None if shape.floors is None else np.array(shape.floors, series.values.dtype)
        self._classes = bool(series.columns[0].labels)
        self._familiar = _familiar_levels(series.columns[:targets])
        self._step_ends = np.arange(1, shape.steps + 1)[:, None] * shape.rows_per_step - 1

    def most_rows(self, streams: int) -> int:
        return streams * self._shape.steps

    def batch(self, picks: np.ndarray) -> Batch:
        places = self._places(picks)
        batch, level, deviation = self._inputs_at(places)
        targets = _as_rows((self._truth(places) - level) / deviation).astype(np.float32, copy=False)
        batch.targets = targets = as_targets(targets, self._classes)
        if not self._series.pooled:
            shape = (len(batch.inputs), targets.shape[1])
            batch.targets = np.full(shape, -1 if self._classes else np.nan, targets.dtype)
            batch.targets[-len(picks) :] = targets
        return batch

    def evaluation_batch(self, picks: np.ndarray) -> EvaluationBatch:
        places = self._places(picks)
        batch, level, deviation = self._inputs_at(places)
        truth, ahead = self._truth(places), self._shape.ahead
        naive = self._naive(places, truth.shape)
        baselines = {name: _as_rows((guess - level) / deviation) for name, guess in naive.items()}
        targets = _as_rows((truth - level) / deviation)

        def restore(rows: np.ndarray) -> np.ndarray:
            if self._classes:
                return rows
            restored = rows.reshape(len(picks), ahead, -1).swapaxes(1, 2) * deviation + level
            return _as_rows(restored.reshape(len(picks) // self.group, -1, ahead))

        return EvaluationBatch(batch, targets, slice(-len(picks), None), baselines, restore)

    def _places(self, picks: np.ndarray) -> _Places:
        inputs, targets = self._inputs, self._targets
        if self.group > 1:
            picks, which = np.divmod(picks, self.group)
            inputs, targets = inputs[which], targets[which]
        series = np.searchsorted(self._ends, picks, "right")
        origins = picks + self._to_origin[series]
        return _Places(series, origins, self._series.edges[series], inputs, targets)

    def _first_rows(self, places: _Places) -> np.ndarray:
        return places.origins - (self._shape.look_back - (not self._shape.horizon))

    def _history(self, places: _Places) -> np.ndarray:
        series, first = self._series, self._first_rows(places)
        return series.gather(
            series.values, places.inputs, first, self._shape.look_back, places.lows
        )

    def _inputs_at(self, places: _Places) -> tuple[Batch, np.ndarray, np.ndarray]:
        """With the level and the deviation that each window's targets are measured in."""
        shape, series, count = self._shape, self._series, len(places.origins)
        history, level, deviation = self._scaled(self._history(places), places)
        rows = history.reshape(count, -1, shape.steps, shape.rows_per_step).transpose(2, 0, 3, 1)
        inputs = self._one_hot(rows).reshape(shape.steps * count, -1)
        if series.ticks is not None:
            at = np.maximum(self._first_rows(places) + self._step_ends, places.lows)
            seconds = series.ticks[at.ravel()] / series.resolution
            inputs = np.concatenate([inputs, self._calendar(seconds)], axis=1)
        batch = Batch(even_packing(count, shape.steps), np.ascontiguousarray(inputs, np.float32))
        if series.static is not None:
            batch.static = series.one_hot_static(series.static[places.series])
        return batch, level, deviation

    def _scaled(
        self, history: np.ndarray, places: _Places
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shape, targets = self._shape, self._targets.shape[1]
        forecasts_numbers = shape.horizon and not self._classes  # then the targets are inputs too
        level, deviation = np.zeros((1, 1), np.float32), None
        if shape.center != "none":
            floors = None if self._floors is None else self._floors[places.inputs]
            history, level, deviation = scale_window(history, self._pooling, shape.center, floors)
        elif forecasts_numbers:
            level = _new_levels(history[:, :targets], *self._familiar[:, places.targets])
            history[:, :targets] -= level[..., None]
        if deviation is None or not forecasts_numbers:
            deviation = np.ones((1, 1), np.float32)
        level = level if forecasts_numbers else np.zeros((1, 1), np.float32)
        return history, level[:, :targets, None], deviation[:, :targets, None]

    def _truth(self, places: _Places) -> np.ndarray:
        """[windows, targets, ahead], with NaN for what is missing or lies past the limit."""
        series, ahead = self._series, self._shape.ahead
        where = (places.targets, places.origins, ahead, places.lows)
        truth = series.gather(series.values, *where)
        if series.absent is not None:
            truth[series.gather(series.absent, *where)] = np.nan
        room = self._limits[places.series] - places.origins
        if room.min() < ahead:
            np.copyto(truth, np.nan, where=np.arange(ahead) >= room[:, None, None])
        return truth

    def _naive(self, places: _Places, size: tuple[int, ...]) -> dict[str, np.ndarray]:
        series, shape, guesses = self._series, self._shape, {}
        lags = {"last value": 1, "last season": shape.season} if shape.horizon else {}
        for name, lag in lags.items():
            if lag:
                first, length = places.origins - lag, min(lag, shape.ahead)
                past = series.gather(series.values, places.targets, first, length, places.lows)
                guesses[name] = past[..., np.arange(shape.ahead) % lag]
        if not self._classes:
            targets = series.columns[: series.target_count]
            means = scaler_of(targets).transform().apply(np.array([each.mean for each in targets]))
            guesses["training mean"] = np.broadcast_to(means[places.targets][..., None], size)
        return guesses


def _familiar_levels(targets: Sequence[Column]) -> np.ndarray:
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


def _as_rows(values: np.ndarray) -> np.ndarray:
    """[windows, targets, ahead] as the network lays them out: row by row of the forecast."""
    return values.swapaxes(1, 2).reshape(len(values), -1)
