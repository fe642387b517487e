"""Windows on series. None is stored: a batch gathers its own from views of the columns."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from netrunner.data.cadence import Calendar
from netrunner.data.columns import Column, OneHot, Stored
from netrunner.data.examples import Examples, Outcome, as_targets, run
from netrunner.engine.batch import Batch, even_packing
from netrunner.engine.predictor import Predictor


class WindowShape(Stored):
    """The keys of the same names in [data], and `time_steps`."""

    look_back: int = Field(ge=1, le=1 << 30)
    horizon: int = Field(ge=0, le=100_000)
    rows_per_step: int = Field(1, ge=1)
    center: Literal["last", "mean", "none"] = "none"
    separate: bool = False
    calendar: tuple[Literal["day", "week", "year"], ...] = ()
    season: int | None = Field(None, ge=1)
    # With rescale, the least spread of each target, then of each feature.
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

    columns: tuple[Column, ...]  # the targets, then the features
    target_count: int
    values: np.ndarray  # [columns, rows], with missing values filled in
    absent: np.ndarray | None  # [targets, rows], if any target is missing
    edges: np.ndarray
    times: np.ndarray | None
    static: np.ndarray | None
    spread_static: OneHot
    _views: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)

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
        self,
        series: Series,
        shape: WindowShape,
        bounds: tuple[np.ndarray, np.ndarray, np.ndarray],
        pooled: bool,
    ) -> None:
        self._series, self._shape, self._pooled = series, shape, pooled
        firsts, stops, self._limits = bounds
        counts = np.maximum(stops - firsts, 0)
        self._ends = np.cumsum(counts)
        self._to_origin = firsts - (self._ends - counts)
        targets = series.target_count
        self._inputs = shape.input_columns(targets, len(series.columns) - targets)
        self._targets = np.arange(targets).reshape(len(self._inputs), -1)
        self.group, self.count = len(self._inputs), int(self._ends[-1]) * len(self._inputs)
        read = [series.columns[index] for index in self._inputs[0]]
        self._spread, self._calendar = OneHot(read), Calendar(shape.calendar)
        self._is_number = np.array([not column.labels for column in read], np.float32)
        self._floors = None if shape.floors is None else np.square(shape.floors, dtype=np.float32)
        self._classes = bool(series.columns[0].labels)
        self._step_ends = np.arange(1, shape.steps + 1)[:, None] * shape.rows_per_step - 1

    def most_rows(self, streams: int) -> int:
        return streams * self._shape.steps

    def batch(self, picks: np.ndarray) -> Batch:
        places = self._places(picks)
        batch, level, spread = self._inputs_at(places)
        targets = as_targets(_as_rows((self._truth(places) - level) / spread), self._classes)
        if not self._pooled:
            shape = (len(batch.inputs), targets.shape[1])
            batch.targets = np.full(shape, -1 if self._classes else np.nan, targets.dtype)
            batch.targets[-len(picks) :] = targets
        else:
            batch.targets = targets
        return batch

    def outcome(self, predictor: Predictor, picks: np.ndarray) -> Outcome:
        places = self._places(picks)
        batch, level, spread = self._inputs_at(places)
        outputs = run(predictor, batch)[-len(picks) :].copy()
        truth, ahead = self._truth(places), self._shape.ahead
        naive = self._naive(places, truth.shape)
        baselines = {name: _as_rows((guess - level) / spread) for name, guess in naive.items()}
        outcome = Outcome(outputs, _as_rows((truth - level) / spread), baselines)

        def restore(rows: np.ndarray) -> np.ndarray:
            own = rows.reshape(len(picks), ahead, -1).swapaxes(1, 2) * spread + level
            return _as_rows(own.reshape(len(picks) // self.group, -1, ahead))

        if not self._classes:
            outcome.restore = restore
        return outcome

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
        """With the level and the spread that each window's targets are measured in."""
        shape, series, count = self._shape, self._series, len(places.origins)
        history = self._history(places)
        level, spread = self._normalise(history, places)
        rows = history.reshape(count, -1, shape.steps, shape.rows_per_step).transpose(2, 0, 3, 1)
        inputs = self._spread(rows).reshape(shape.steps * count, -1)
        if shape.calendar and series.times is not None:
            at = np.maximum(self._first_rows(places) + self._step_ends, places.lows)
            inputs = np.concatenate([inputs, self._calendar(series.times[at.ravel()])], axis=1)
        batch = Batch(even_packing(count, shape.steps), np.ascontiguousarray(inputs))
        if series.static is not None:
            batch.static = series.spread_static(series.static[places.series])
        return batch, level, spread

    def _normalise(self, history: np.ndarray, places: _Places) -> tuple[np.ndarray, np.ndarray]:
        shape = self._shape
        level, spread = np.zeros((1, 1), np.float32), np.ones((1, 1), np.float32)
        if shape.center != "none":
            level = history[..., -1] if shape.center == "last" else _means(history)
            level = level * self._is_number
            history -= level[..., None]
        if self._floors is not None:
            squares = np.einsum("bcl,bcl->bc", history, history) / shape.look_back
            variance = np.maximum(squares - np.square(_means(history)), 0)
            spread = np.sqrt(variance + self._floors[places.inputs])
            spread = np.where(self._is_number, spread, np.float32(1))
            history /= spread[..., None]
        if self._classes or not shape.horizon:  # the targets are not among the inputs
            return np.zeros((), np.float32), np.ones((), np.float32)
        own = self._targets.shape[1]
        return level[:, :own, None], spread[:, :own, None]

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
            means = np.array([column.scaled_mean for column in series.columns], np.float32)
            guesses["training mean"] = np.broadcast_to(means[places.targets][..., None], size)
        return guesses


def _means(history: np.ndarray) -> np.ndarray:
    return np.einsum("bcl->bc", history) / history.shape[-1]


def _as_rows(values: np.ndarray) -> np.ndarray:
    """[windows, targets, ahead] as the network lays them out: row by row of the forecast."""
    return values.swapaxes(1, 2).reshape(len(values), -1)
