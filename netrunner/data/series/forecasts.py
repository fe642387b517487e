"""The rows that `predict` writes: from the end of each series, or as a backtest from earlier."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netrunner.data.columns.column import Column
from netrunner.data.series.gaps import add_rows, times_after
from netrunner.data.series.plans import Plan, ignored_plans
from netrunner.data.series.shape import WindowShape
from netrunner.data.series.timeline import Timeline
from netrunner.data.series.windows import origin_counts
from netrunner.support.errors import DataError
from netrunner.support.wording import counted, listed
from netrunner.tables.frame import Frame
from netrunner.tables.labels import Labels
from netrunner.tables.times.frequency import Frequency
from netrunner.tables.times.values import Times

_MOST_ROWS = 200_000_000
_FEWEST_ROWS_FOR_A_BAND = 4
_FEWEST_MISSED_SALES = 14  # chance gives such a run of zeros about once in a million times


@dataclass
class ForecastRows:
    """Series s is forecast from every so many rows, from firsts[s] to stops[s]."""

    timeline: Timeline
    window: WindowShape
    frequencies: Sequence[Frequency]
    targets: Sequence[Column]
    features: Sequence[Column]
    statics: Sequence[Column]

    def __post_init__(self) -> None:
        timeline, names = self.timeline, [column.name for column in self.targets]
        self.lengths = timeline.value_ends(names) - timeline.starts  # up to the last target value
        if not self.lengths.any():
            fix = "give some history to forecast from"
            raise DataError(f"there is no value of {listed(names)}", fix, timeline.frame.source)
        self.every, self.is_backtest = 1, False

    def from_the_end(self, future: Frame | None) -> None:
        """Rows at the end that wait for their targets are the very ones to forecast."""
        timeline, known = self.timeline, [self.features[place] for place in self.window.known]
        others = [column for column in self.features if column not in known]
        self._note_short_histories()
        for target in self.targets:
            self._note_stopped_series(target)
        waiting = np.flatnonzero(~timeline.before(self._ends))
        timeline.notes.extend(ignored_plans(timeline.frame, waiting, others))
        live = np.flatnonzero(self.lengths)
        self._make_room(np.where(self.lengths, self.lengths + self.window.horizon, 0))
        if known:
            plan = Plan(timeline, known, live, self._ends[live, None] + self._steps - 1)
            if future is not None:
                timeline.notes.extend(future.notes + ignored_plans(future, slice(None), others))
                plan.take_from(future)
            live = plan.complete_series(self._ends)
        if ended := int(timeline.ended_early(self._ends)[live].sum()):
            series = f"{counted(ended, 'series')} ended before the latest time"
            timeline.notes.append(f"{series}: each forecast goes on from its own series' end")
        self.firsts = self._ends
        self.stops = self._ends + np.isin(np.arange(len(self.lengths)), live)

    def from_earlier(self, start: str, every: int | None) -> None:
        timeline, horizon = self.timeline, self.window.horizon
        self.every, self.is_backtest = min(every or horizon, timeline.frame.rows), True
        cuts = timeline.cuts_from(start)
        firsts = cuts - timeline.starts - self._rows_since(cuts)
        # A series that began later waits for the first origin at which it has some history.
        needed = timeline.value_starts([each.name for each in self.targets]) - timeline.starts + 1
        firsts += origin_counts(firsts, needed, self.every) * self.every
        counts = origin_counts(firsts, self.lengths, self.every)
        if not 0 < counts.sum() * horizon <= _MOST_ROWS:
            cause = f"the backtest would have {counts.sum() * horizon:,} rows"
            fix = "raise --every" if counts.any() else "give --from a row or time that has a target"
            raise DataError(cause, fix, timeline.frame.source)
        reaches = np.where(counts, firsts + (counts - 1) * self.every + horizon, 0)
        self._make_room(reaches)
        lasts = (timeline.starts + reaches - 1)[reaches > self.lengths]
        known = [self.features[place].name for place in self.window.known]
        if lacking := [name for name in known if timeline.frame.absent(name)[lasts].any()]:
            past = f"the last forecast reaches past the values of {listed(lacking)}"
            timeline.notes.append(f"{past}, so their last ones are repeated")
        self.firsts, self.stops = np.minimum(timeline.starts + firsts, self._ends), self._ends

    def keys(self) -> dict[str, np.ndarray]:
        """The columns that stand before the forecasts. It also settles each one's row and time."""
        timeline, frame, time = self.timeline, self.timeline.frame, self.timeline.time
        counts = origin_counts(self.firsts, self.stops, self.every)
        series = np.repeat(np.arange(len(counts)), counts)
        within = np.arange(len(series)) - (np.cumsum(counts) - counts)[series]
        origins = self.firsts[series] + within * self.every
        rows = origins[:, None] + self._steps - 1
        self.kept = (rows < self._ends[series, None]).ravel() if self.is_backtest else None
        kept = slice(None) if self.kept is None else self.kept
        self.series, self.rows = series.repeat(len(self._steps))[kept], rows.ravel()[kept]
        self.steps = np.tile(self._steps, len(origins))[kept]
        lasts = self.rows - self.steps
        keys = {name: frame.copied(name, lasts) for name in timeline.ids}
        self.times: Times | None = None
        if self.is_backtest and time:
            self.times = timeline.times[self.rows]
        elif time and self.frequencies:
            self.times = times_after(timeline, self.frequencies, lasts, self.steps)
        if time and self.times is not None:
            keys[time] = frame.in_form_of(time, self.times)
        numbering = {} if self.times is not None and not self.is_backtest else {"step": self.steps}
        if self.is_backtest:
            origin = frame.copied(time, lasts) if time else frame.in_file(lasts)
            numbering = {"origin": origin} | numbering
        return keys | {name + "_" * (name in keys): each for name, each in numbering.items()}

    def actuals(self) -> dict[str, np.ndarray]:
        columns = self.timeline.frame.columns
        chosen = {f"{x.name}_actual": columns[x.name][self.rows] for x in self.targets}
        return {k: x.spelled() if isinstance(x, Labels) else x for k, x in chosen.items()}  # type: ignore[misc]

    @property
    def _ends(self) -> np.ndarray:
        return self.timeline.starts + self.lengths

    @property
    def _steps(self) -> np.ndarray:
        return np.arange(1, self.window.horizon + 1)

    def _make_room(self, lengths: np.ndarray) -> None:
        """Series get at least this many rows, if the network reads anything from them."""
        timeline = self.timeline
        short = np.flatnonzero((lacking := lengths - np.diff(timeline.edges)) > 0)
        if self.window.reads_ahead and len(short):
            kept = [*timeline.ids, *(column.name for column in self.statics)]
            add_rows(timeline, self.frequencies, timeline.ends[short] - 1, lacking[short], kept, ())

    def _rows_since(self, cuts: np.ndarray) -> np.ndarray | int:
        """How long after the first of the cuts each series begins, so that origins line up."""
        timeline, inside = self.timeline, cuts < self.timeline.ends
        if len(self.frequencies) != 1 or not inside.any():
            return 0
        ticks, resolution = timeline.clock.local, timeline.times.form.resolution
        first = np.full(len(cuts), ticks[cuts[inside]].min())
        steps = self.frequencies[0].steps(first, ticks[timeline.starts], resolution)
        return np.maximum(steps, 0)

    def _note_short_histories(self) -> None:
        timeline, lengths, look_back = self.timeline, self.lengths, self.window.look_back
        if empty := int(np.sum(lengths == 0)):
            place = timeline.frame.where(timeline.starts[lengths.argmin()])
            series = f"the first of {counted(empty, 'series')} with no target value to go by"
            timeline.notes.append(f"{place}: {series}")
        if (self._ends < timeline.ends)[lengths > 0].any() and not self.window.known:
            timeline.notes.append("each forecast starts after the last row that has a target value")
        least, effect = look_back, "the first row is repeated to fill the look-back"
        if self.window.center == "season":
            seasons = 0 if self.window.truncate else 2 * self.window.lag
            least = min(max(seasons, _FEWEST_ROWS_FOR_A_BAND), look_back)
            effect = "with so little history, a band may be too narrow"
        if short := int(np.sum((lengths > 0) & (lengths < least))):
            series = f"{counted(short, 'series')} with fewer than {least:,} rows"
            timeline.notes.append(f"{series}: {effect}")

    def _note_stopped_series(self, target: Column) -> None:
        """Without `stockouts`, a network may never have seen one, and expect it to come back."""
        if target.kind != "number" or self.window.stockouts:
            return
        timeline, window = self.timeline, self.window
        values = timeline.frame.numbers(target.name)
        live = np.flatnonzero((self.lengths > 0) & (values[self._ends - 1] == 0))
        if not len(live):
            return
        starts, ends = timeline.starts[live], self._ends[live]
        sold = np.append(-1, np.flatnonzero(np.abs(values) > 0))
        before, up_to = np.searchsorted(sold, [starts, ends])
        after_last = sold[up_to - 1] + 1
        share, zeros = (up_to - before) / np.maximum(after_last - starts, 1), ends - after_last
        stopped = (share * zeros >= _FEWEST_MISSED_SALES) & (zeros < window.look_back)
        stopped &= zeros > (window.season or 0)  # or it may be a night, or the closed season
        if stopped.any():
            place = timeline.frame.where(after_last[stopped][0] - 1)
            series = f"the first of {counted(int(stopped.sum()), 'series')}"
            timeline.notes.append(
                f"{place}: {series} where {listed([target.name])} has long been 0 after this row; "
                "a forecast may still be well above 0, unless the model trains with stockouts=0.1"
            )
