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
        lacking = np.array([frame.absent(column.name)[self.rows] for column in self.known])
        ended = lacking[..., -1].all(0) & timeline.ended_early(origins)[self.series]
        if ended.any():
            names = listed(map(timeline.name_of, self.series[ended][:4]), 3).split(" and ")[0]
            series = f"{counted(int(ended.sum()), 'series')} that ended earlier and have no plan"
            frame.notes.append(f"no forecast for {series}, such as {names}")
        lacking[:, ended] = False
        if lacking.any():
            place, step, column = np.argwhere(lacking.transpose(1, 2, 0))[0]
            raise self._missing(self.known[column], place, step, int(lacking.sum()))
        for column in self.known:
            self._note_if_never_varied(column)
        return self.series[~ended]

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

    def _note_if_never_varied(self, column: Column) -> None:
        frame = self.timeline.frame
        low, high = column.training_range or (0, 1)
        if low == high and (np.abs(frame.numbers(column.name)[self.rows] - low) > 0).any():
            never = f"'{shortened(column.name)}' was always {low:g} in training"
            frame.notes.append(f"{never}, so the model ignores its plan")

    def _keys(self, future: Frame) -> tuple[np.ndarray, np.ndarray]:
        """Whole numbers that are equal where a row being forecast is one of the file's."""
        timeline, rows = self.timeline, self.rows.ravel()
        keys = np.zeros(len(rows) + future.rows, np.int64)

        def refined(codes: np.ndarray) -> np.ndarray:
            ranks = np.unique(codes, return_inverse=True)[1]
            return np.unique(keys * (ranks.max() + 1) + ranks, return_inverse=True)[1]

        for name in filter(future.columns.__contains__, timeline.ids):
            labels = Labels.joined([timeline.frame.labels(name)[rows], future.labels(name)])
            keys = refined(labels.merged(id_key).codes)
        if timeline.time and timeline.time in future.columns:
            given = future.times(timeline.time)
            if given.absent.any() or given.form.dated != timeline.times.form.dated:
                example = spell_times(timeline.times[rows[:1]])[0]
                cause = f"'{shortened(timeline.time)}' needs a time like {example}"
                raise DataError(cause, "correct it", future.where(given.absent.argmax()))
            keys = refined(Times.joined(timeline.times[rows], given).ticks)
        else:  # each series' rows are its steps, in order
            theirs = keys[len(rows) :]
            order, steps = np.argsort(theirs, kind="stable"), np.empty_like(theirs)
            steps[order] = np.arange(len(order)) - np.searchsorted(theirs[order], theirs[order])
            keys = refined(np.append(np.arange(len(rows)) % self.rows.shape[1], steps))
        return keys[: len(rows)], keys[len(rows) :]


def ignored_plans(frame: Frame, rows: np.ndarray | slice, features: Sequence[Column]) -> list[str]:
    """Of features whose past alone is read, but which have values in these rows."""
    names = [each.name for each in features if each.name in frame.columns]
    if not (ignored := [name for name in names if not frame.absent(name)[rows].all()]):
        return []
    return [
        f"{frame.source}: the forecast ignores the future values of {listed(ignored)}; "
        "to use them, list those columns in known= in [data] and train again"
    ]
