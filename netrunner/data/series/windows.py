"""Windows on series. None is stored: a batch gathers its rows from views of the columns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netrunner.data.batching.examples import EvaluationBatch, Examples, as_targets, unchanged
from netrunner.data.columns.encoding import OneHot, scaler_of
from netrunner.data.series.bands import WindowUnits
from netrunner.data.series.calendar import Calendar
from netrunner.data.series.centring import Centring
from netrunner.data.series.encoded import Series
from netrunner.data.series.known import KnownInputs
from netrunner.data.series.splitting import window_blocks
from netrunner.data.window_scaling import ArrayRows, level_input, seasonal_differences
from netrunner.engine.batch import Batch, even_packing
from netrunner.tables.labels import Labels

_MOST_WEIGHT, _MOST_STOCKOUT_WEIGHT = 8.0, 2.5
_LEAST_OF_OVERALL = 0.05
_FEWEST_RECENT_ROWS = 4


@dataclass(kw_only=True)
class ForecastBatch(EvaluationBatch):
    """Of forecasts of numbers."""

    units: WindowUnits
    series: np.ndarray  # of each window
    usual_changes: np.ndarray  # [windows, targets]
    ids: tuple[Labels, ...]  # with a row for each series


class Places(NamedTuple):
    series: np.ndarray
    origins: np.ndarray  # the first row that each window predicts
    lows: np.ndarray  # the first row that it may read
    inputs: np.ndarray  # [windows or 1, columns]
    targets: np.ndarray
    zeros: np.ndarray | None = None  # how many of its last rows are set to 0
    ended: np.ndarray | None = None  # whether the rows that it predicts are too


class Windows(Examples):
    """Series s has one for each origin from firsts[s] to stops[s], with targets below limits[s].

    A network that gives a row for every step is scored on the last one only, so none can see a
    value that it must predict.
    """

    def __init__(
        self,
        series: Series,
        firsts: np.ndarray,
        stops: np.ndarray,
        limits: np.ndarray,
        every: int = 1,
        scored: bool = True,
    ) -> None:
        self._series, self._firsts, self._limits = series, firsts, limits
        self._shape = shape = series.shape
        self._every, self._scored = every, scored
        self._counts = counts = origin_counts(firsts, stops, every)
        self._ends = np.cumsum(counts)
        targets = series.target_count
        self._inputs = shape.input_columns(targets, len(series.columns) - targets)
        self._targets = np.arange(targets).reshape(len(self._inputs), -1)
        self.group, self.count = len(self._inputs), int(self._ends[-1]) * len(self._inputs)
        self.blocks = np.repeat(window_blocks(counts, shape.ahead, series.blocks), self.group)
        read = [series.columns[index] for index in self._inputs[0]]
        self._one_hot, self._calendar = OneHot(read), Calendar(shape.calendar)
        self._centring, self._known = Centring(series, read), KnownInputs(series)
        self._classes = bool(series.columns[0].labels)
        self._transform = scaler_of(series.columns[:targets]).transform()
        self._step_ends = np.arange(1, shape.steps + 1)[:, None] * shape.rows_per_step - 1

    def most_rows(self, streams: int) -> int:
        return streams * self._shape.steps

    def batch(self, picks: np.ndarray) -> Batch:
        places = self._places(picks)
        batch, units = self._inputs_at(places)
        targets = _in_units(self._truth(places), units).astype(np.float32, copy=False)
        batch.targets = targets = as_targets(targets, self._classes)
        if self._shape.balance:
            batch.weights = self._weights(places, units, self._usual_changes(places))
        if not self._series.pooled:
            shape = (len(batch.inputs), targets.shape[1])
            batch.targets = np.full(shape, -1 if self._classes else np.nan, targets.dtype)
            batch.targets[-len(picks) :] = targets
            if batch.weights is not None:
                batch.weights = np.tile(batch.weights, self._shape.steps)
        return batch

    def evaluation_batch(self, picks: np.ndarray) -> EvaluationBatch:
        places, last_rows = self._places(picks), slice(-len(picks), None)
        batch, units = self._inputs_at(places)
        restore = unchanged if self._classes else units
        if not self._scored:
            return EvaluationBatch(batch, np.zeros((len(picks), 0)), last_rows, {}, restore)
        truth = self._truth(places)
        naive = {name: _in_units(x, units) for name, x in self._naive(places, truth.shape).items()}
        cases = EvaluationBatch(batch, _in_units(truth, units), last_rows, naive, restore)
        if self._classes or not self._shape.horizon:
            return cases
        changes = self._usual_changes(places)
        cases.weights = self._weights(places, units, changes) if self._shape.balance else None
        details = {"series": places.series, "usual_changes": changes, "ids": self._series.ids}
        return ForecastBatch(**vars(cases), units=units, **details)  # type: ignore[arg-type]

    def _origins_of(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The series and the origin of each forecast, by its number."""
        series = np.searchsorted(self._ends, positions, "right")
        within = positions - self._ends[series] + self._counts[series]
        return series, self._firsts[series] + within * self._every

    def _places(self, picks: np.ndarray) -> Places:
        inputs, targets = self._inputs, self._targets
        if self.group > 1:
            picks, which = np.divmod(picks, self.group)
            inputs, targets = inputs[which], targets[which]
        series, origins = self._origins_of(picks)
        return Places(series, origins, self._series.edges[series], inputs, targets)

    def _inputs_at(self, places: Places) -> tuple[Batch, WindowUnits]:
        """With the units that each window's targets are measured in."""
        shape, series, count = self._shape, self._series, len(places.origins)
        first = places.origins - (shape.look_back - (not shape.horizon))
        where = (places.inputs, places.targets, first, places.lows, places.zeros)
        history, observed, units = self._centring(*where)
        units.group = self.group
        rows = history.reshape(count, -1, shape.steps, shape.rows_per_step).transpose(2, 0, 3, 1)
        parts = [self._one_hot(rows).reshape(shape.steps, count, -1)]
        if observed is not None:
            parts.append(observed.reshape(count, shape.steps, -1).swapaxes(0, 1))
        if shape.calendar:
            assert series.ticks is not None
            at = np.maximum(first + self._step_ends, places.lows)
            parts.append(self._calendar(series.ticks[at] / series.resolution))
        inputs = np.empty((shape.steps, count, sum(each.shape[2] for each in parts)), np.float32)
        np.concatenate(parts, axis=2, out=inputs)
        batch = Batch(even_packing(count, shape.steps), inputs.reshape(shape.steps * count, -1))
        ahead = (places.series, places.origins, places.lows)
        static, derived = self._known(*ahead, units) if shape.reads_ahead else ([], [])
        if series.static is not None:
            static.insert(0, series.static_inputs(places.series, places.lows))
        if shape.center == "season":
            derived.append(level_input(units.level[..., 0], units.deviation[..., 0]))
        if shape.differences and observed is not None:
            targets = history[:, : places.targets.shape[1]]
            changes = seasonal_differences(targets, observed[:, None], shape.lag, ArrayRows())
            derived.append(changes.reshape(count, -1))
        if static or derived:
            batch.static = np.concatenate(static + derived, axis=1, dtype=np.float32)
        return batch, units

    def _usual_changes(self, places: Places) -> np.ndarray:
        return self._series.usual_changes(places.targets, places.lows, places.origins)

    def _weights(self, places: Places, units: WindowUnits, changes: np.ndarray) -> np.ndarray:
        """They turn errors in a window's own units into those of MASE."""
        transform = self._transform.of(places.targets)
        level, deviation = units.level[..., 0], units.deviation[..., 0]
        size = transform.undo(level + deviation, exact=True) - transform.undo(level, exact=True)
        scales = np.where(changes > 0, changes / size, 1)
        # Or the jump from a flat start, as when an item is launched, would swamp all other errors.
        whole = (self._series.edges[places.series], self._limits[places.series])
        overall = self._series.usual_changes(places.targets, *whole)
        scales = np.maximum(scales, _LEAST_OF_OVERALL * overall / size)
        if self._shape.added_scale and (floors := self._shape.floors):
            scales += self._shape.added_scale * np.take(floors, places.targets) / deviation
        if places.zeros is not None:
            scales[places.zeros > 0] = scales[places.zeros > 0].clip(1 / _MOST_STOCKOUT_WEIGHT)
        return np.minimum(1 / scales, _MOST_WEIGHT).mean(1, dtype=np.float32)

    def _truth(self, places: Places) -> np.ndarray:
        """[windows, targets, ahead], with NaN for what is missing or lies past the limit."""
        series, ahead = self._series, self._shape.ahead
        where = (places.targets, places.origins, ahead, places.lows)
        truth = series.gather(series.values, *where)
        if places.ended is not None:
            truth[places.ended] = 0
        if series.absent is not None:
            truth[series.gather(series.absent, *where)] = np.nan
        room = self._limits[places.series] - places.origins
        if room.min() < ahead:
            np.copyto(truth, np.nan, where=np.arange(ahead) >= room[:, None, None])
        return truth

    def _naive(self, places: Places, size: tuple[int, ...]) -> dict[str, np.ndarray]:
        series, shape, guesses = self._series, self._shape, {}

        def past(lag: int, length: int) -> np.ndarray:
            first = places.origins - lag
            return series.gather(series.values, places.targets, first, length, places.lows)

        lags = {"last value": 1, "last season": shape.season} if shape.horizon else {}
        for name, lag in lags.items():
            if lag:
                guesses[name] = past(lag, min(lag, shape.ahead))[..., np.arange(shape.ahead) % lag]
        if self._classes:
            return guesses
        if shape.horizon:
            recent = max(shape.season or 1, shape.horizon, _FEWEST_RECENT_ROWS)
            # Where most values are 0, absolute errors are least for a guess of 0.
            for name, average in [("recent mean", np.mean), ("recent median", np.median)]:
                guesses[name] = np.broadcast_to(average(past(recent, recent), 2)[..., None], size)  # type: ignore[operator]
        means = self._transform.apply(
            np.array([x.mean for x in series.columns[: series.target_count]])
        )
        return guesses | {"training mean": np.broadcast_to(means[places.targets][..., None], size)}


def origin_counts(firsts: np.ndarray, stops: np.ndarray, every: int) -> np.ndarray:
    return np.maximum(-((firsts - stops) // every), 0)


def _in_units(values: np.ndarray, units: WindowUnits) -> np.ndarray:
    """[windows, targets, ahead] as the network gives them: row by row of the forecast."""
    return ((values - units.level) / units.deviation).swapaxes(1, 2).reshape(len(values), -1)
