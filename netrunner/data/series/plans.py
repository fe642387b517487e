"""The values of known columns in the rows being forecast, from the data or from `--future`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netrunner.data.columns.column import Column
from netrunner.data.series.timeline import Timeline
from netrunner.support.errors import DataError
from netrunner.support.wording import counted, listed, shortened
from netrunner.tables.frame import Frame
from netrunner.tables.labels import Labels, id_key
from netrunner.tables.times.spelling import spell_times
from netrunner.tables.times.values import Times

_NAMED = 5  # series in a note


@dataclass
class Plan:
    timeline: Timeline
    known: Sequence[Column]
    series: np.ndarray  # those being forecast
    rows: np.ndarray  # [series, steps]

    def take_from(self, future: Frame) -> None:
        """A file that lacks an id's column gives its values to all the series that it could."""
        frame, rows = self.timeline.frame, self.rows.ravel()
        ours, theirs = self._keys(future)
        self._note_new_series(future)
        order = np.argsort(theirs, kind="stable")
        if len(repeats := np.flatnonzero(np.diff(theirs[order]) == 0)):
            first, second = order[repeats[0] : repeats[0] + 2]
            lacking = listed(name for name in self.timeline.ids if name not in future.columns)
            fix = f"add the column {lacking}" if lacking else "keep one of them"
            cause = f"this row is for the same time as {future.where(first)}"
            raise DataError(cause, fix, future.where(second))
        matches = order[np.searchsorted(theirs[order], ours).clip(max=len(order) - 1)]
        matched = theirs[matches] == ours
        for column in self.known:
            name, sources = column.name, np.arange(frame.rows)
            given = matched & ~future.absent(name)[matches]
            sources[rows[given]] = frame.rows + matches[given]
            if column.kind == "label":
                joined = Labels.joined([frame.labels(name), future.labels(name)])
                frame.columns[name] = joined[sources]
            else:
                frame.columns[name] = np.append(frame.numbers(name), future.numbers(name))[sources]
        used = np.isin(np.arange(future.rows), matches[matched])
        if not used.all():
            unused = f"the first of {counted(int(np.sum(~used)), 'row')} that no forecast is for"
            frame.notes.append(f"{future.where(used.argmin())}: {unused}")

    def complete_series(self, origins: np.ndarray) -> np.ndarray:
        """Without those that ended before the others, and have no plan. Other lacks are refused."""
        timeline, frame = self.timeline, self.timeline.frame
        lacking = np.array([self._lacking(column, origins) for column in self.known])
        # With gaps=zero an item's sales run on as 0, and only its known columns stop.
        stopped = np.all([frame.absent(x.name)[self.rows[:, 0] - 1] for x in self.known], axis=0)
        stopped &= lacking.all((0, 2)) & ~stopped.all()
        earlier = timeline.ended_early(origins, only_dates=False)[self.series]
        ended = stopped | (earlier & lacking[..., -1].all(0))
        ended &= ~ended.all()
        if ended.any():
            names = listed(map(timeline.name_of, self.series[ended][:_NAMED]))
            frame.notes.append(
                f"no forecast for {counted(int(ended.sum()), 'series')} that ended earlier, with "
                f"no plan for the rows just after: {names}{_and_more(int(ended.sum()))}"
            )
        lacking[:, ended] = False
        if lacking.any():
            place, step, column = np.argwhere(lacking.transpose(1, 2, 0))[0]
            raise self._missing(self.known[column], place, step, int(lacking.sum()))
        for column in self.known:
            self._note_unfamiliar_values(column)
        return self.series[~ended]

    def _lacking(self, column: Column, origins: np.ndarray) -> np.ndarray:
        """An empty label is a plan only if the history has some too, as for days with no offer."""
        frame = self.timeline.frame
        absent = frame.absent(column.name)
        if column.kind == "label":
            labels = frame.labels(column.name)
            places = [column.place_of(name, frame.missing_marks) for name in labels.names]
            empty = np.isin(labels.codes, np.flatnonzero(np.isnan(places)))
            if not empty[self.timeline.before(origins)].any():
                absent = absent | empty
        return absent[self.rows]

    def _missing(self, column: Column, place: int, step: int, count: int) -> DataError:
        timeline, row = self.timeline, self.rows[place, step]
        when = f"step {step + 1}"
        if timeline.time and timeline.times.ticks[row] > timeline.times.ticks[row - 1]:
            when = timeline.spell(row)
        if timeline.ids:
            when += f" of '{shortened(timeline.name_of(self.series[place]))}'"
        more = f", and {counted(count - 1, 'more value')} missing" * (count > 1)
        return DataError(
            f"the forecast needs '{shortened(column.name)}' for {when}: it has no value{more}",
            f"give {listed(each.name for each in self.known)} for the next "
            f"{counted(self.rows.shape[1], 'row')}, in rows without a target, or --future FILE",
            timeline.frame.source,
        )

    def _note_unfamiliar_values(self, column: Column) -> None:
        if column.training_range is None:
            return
        frame, name, (low, high) = self.timeline.frame, column.name, column.training_range
        values = frame.numbers(name)[self.rows]
        if not (far := (values < 2 * low - high) | (values > 2 * high - low)).any():
            return
        if low == high:
            never = f"'{shortened(name)}' was always {low:g} in training"
            frame.notes.append(f"{never}, so the model ignores its plan")
        else:
            planned = f"the plan has {values[far][0]:g} in '{shortened(name)}'"
            trained = f"far outside the {low:g} to {high:g} of training"
            frame.notes.append(f"{planned}, {trained}; check its unit")

    def _note_new_series(self, future: Frame) -> None:
        """Those that the plan has, and the data has no history for."""
        keys = self._series_keys(future, self.rows[:, 0])
        ours, theirs = np.split(keys, [len(self.rows)])
        distinct, firsts = np.unique(theirs, return_index=True)
        if len(new := np.sort(firsts[~np.isin(distinct, ours)])):
            ids = filter(future.columns.__contains__, self.timeline.ids)
            columns = [future.labels(name)[new[:_NAMED]].spelled() for name in ids]
            names = listed(map(", ".join, zip(*columns, strict=True))) + _and_more(len(new))
            series = f"{counted(len(new), 'series')} with no history"
            self.timeline.notes.append(f"{future.where(new[0])}: no forecast for {series}: {names}")

    def _series_keys(self, future: Frame, rows: np.ndarray) -> np.ndarray:
        """For these rows and then the file's: whole numbers that are equal where the ids are."""
        keys = np.zeros(len(rows) + future.rows, np.int64)
        for name in filter(future.columns.__contains__, self.timeline.ids):
            labels = Labels.joined([self.timeline.frame.labels(name)[rows], future.labels(name)])
            keys = _refined(keys, labels.merged(id_key).codes)
        return keys

    def _keys(self, future: Frame) -> tuple[np.ndarray, np.ndarray]:
        """Whole numbers that are equal where a row being forecast is one of the file's."""
        timeline, rows = self.timeline, self.rows.ravel()
        keys = self._series_keys(future, rows)
        if timeline.time and timeline.time in future.columns:
            given = future.times(timeline.time)
            if given.absent.any() or given.form.dated != timeline.times.form.dated:
                example = spell_times(timeline.times[rows[:1]])[0]
                cause = f"'{shortened(timeline.time)}' needs a time like {example}"
                raise DataError(cause, "correct it", future.where(given.absent.argmax()))
            keys = _refined(keys, Times.joined(timeline.times[rows], given).ticks)
        else:  # each series' rows are its steps, in order
            theirs = keys[len(rows) :]
            order, steps = np.argsort(theirs, kind="stable"), np.empty_like(theirs)
            steps[order] = np.arange(len(order)) - np.searchsorted(theirs[order], theirs[order])
            keys = _refined(keys, np.append(np.arange(len(rows)) % self.rows.shape[1], steps))
        return keys[: len(rows)], keys[len(rows) :]


def _refined(keys: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Whole numbers that are equal where both of these are."""
    ranks = np.unique(codes, return_inverse=True)[1]
    return np.unique(keys * (ranks.max() + 1) + ranks, return_inverse=True)[1]


def _and_more(count: int) -> str:
    return f" and {count - _NAMED:,} more" * (count > _NAMED)


def ignored_plans(frame: Frame, rows: np.ndarray | slice, features: Sequence[Column]) -> list[str]:
    """Of features whose past alone is read, but which have values in these rows."""
    names = [each.name for each in features if each.name in frame.columns]
    if not (ignored := [name for name in names if not frame.absent(name)[rows].all()]):
        return []
    return [
        f"{frame.source}: the forecast ignores the future values of {listed(ignored)}; "
        "to use them, list those columns in known= in [data] and train again"
    ]
