"""Series in time order, with one row for each moment, and where to cut them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from netrunner.data.codec import first_row
from netrunner.support.errors import DataError
from netrunner.support.wording import counted, shortened
from netrunner.tables.frame import Frame
from netrunner.tables.options import ReadingOptions
from netrunner.tables.table import Table
from netrunner.tables.times.spelling import spell_times
from netrunner.tables.times.values import Times


@dataclass
class Timeline:
    """Series s is the frame's rows from edges[s] to edges[s + 1]."""

    frame: Frame
    edges: np.ndarray
    ids: Sequence[str]
    time: str | None
    utc_offset: int | None = None  # see the codec's field
    added: np.ndarray | None = None  # true for the rows that stand in gaps

    def __post_init__(self) -> None:
        self._file_length = self.frame.rows

    @property
    def notes(self) -> list[str]:
        return self.frame.notes

    @property
    def times(self) -> Times:
        assert self.time is not None
        return self.frame.times(self.time)

    @property
    def clock(self) -> Times:
        """The times, with the offsets that make their local time the one that the model knows."""
        times = self.times
        if self.utc_offset is None:
            return Times(times.ticks, times.form)
        if self.utc_offset and times.in_utc:
            return Times(times.ticks, times.form, np.broadcast_to(self.utc_offset, len(times)))
        return times

    @property
    def starts(self) -> np.ndarray:
        return self.edges[:-1]

    @property
    def ends(self) -> np.ndarray:
        return self.edges[1:]

    def series_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges, rows, "right") - 1

    def name_of(self, series: int) -> str:
        rows = self.starts[series : series + 1]
        return ", ".join(self.frame.labels(name)[rows].spelled()[0] for name in self.ids)

    def spell(self, row: int) -> str:
        return str(spell_times(self.times[row : row + 1])[0])

    def before(self, cuts: np.ndarray) -> np.ndarray:
        """True for the rows that come before their series' cut."""
        runs = np.stack([cuts - self.starts, self.ends - cuts], axis=1).ravel()
        return np.repeat(np.tile([True, False], len(cuts)), runs)

    def value_starts(self, names: Sequence[str]) -> np.ndarray:
        """Each series' first row with a value in any of these columns, or else its end."""
        present = self._present(names)
        opens = np.append(np.flatnonzero(present[1:] > present[:-1]) + 1, self.frame.rows)
        first = opens[np.searchsorted(opens, self.starts, "right")]
        return np.where(present[self.starts], self.starts, np.minimum(first, self.ends))

    def value_ends(self, names: Sequence[str]) -> np.ndarray:
        """The row after each series' last value in any of these columns, or else its first row."""
        present = self._present(names)
        closes = np.append(0, np.flatnonzero(present[:-1] > present[1:]) + 1)
        last = closes[np.searchsorted(closes, self.ends, "right") - 1]
        return np.where(present[self.ends - 1], self.ends, np.maximum(last, self.starts))

    def ended_early(self, ends: np.ndarray, only_dates: bool = True) -> np.ndarray:
        """Whether each series' rows before `ends` stop at an earlier time than another's do.

        Times that are plain numbers may be each series' own count.
        """
        if not self.time or (only_dates and not self.times.form.dated):
            return np.zeros(len(ends), bool)
        lasts, live = self.times.ticks[ends - 1], ends > self.starts
        return live & (lasts < lasts[live].max())

    def _present(self, names: Sequence[str]) -> np.ndarray:
        return ~np.logical_and.reduce(list(map(self.frame.absent, names)))

    def cuts_at(self, tick: int) -> np.ndarray:
        """Each series' first row at or after this time."""
        reached = self.times.ticks >= tick
        crossings = np.append(np.flatnonzero(reached[1:] > reached[:-1]) + 1, self.frame.rows)
        first = np.minimum(crossings[np.searchsorted(crossings, self.starts, "right")], self.ends)
        return np.where(reached[self.starts], self.starts, first)

    def tail(self, fraction: float) -> np.ndarray:
        """Where each series' validation rows begin: at one time for all, if there are times."""
        if self.time is None or len(self.starts) == 1 or not fraction:
            return self.ends - np.ceil((self.ends - self.starts) * fraction - 1e-9).astype(np.int64)
        times = self.times.ticks[:: ceil(self.frame.rows / 1e6)]
        return self.cuts_at(np.sort(times)[len(times) - ceil(len(times) * fraction - 1e-9)])

    def cuts_from(self, start: str) -> np.ndarray:
        """For `--from`: a time if it reads as one within the file's, or else a row of the file."""
        if self.time and (time := self._time_in(start)) is not None:
            return self.cuts_at(time)
        row, file_rows = (
            first_row(start, self._file_length, self.frame.source),
            self.frame.file_rows,
        )
        later = np.arange(self.frame.rows) >= row if file_rows is None else file_rows >= row
        if self.time:
            nearest = row if file_rows is None else np.where(later, file_rows, np.inf).argmin()
            return self.cuts_at(self.times.ticks[nearest])
        return self.ends - np.add.reduceat(later, self.starts, dtype=np.int64)

    def _time_in(self, text: str) -> int | None:
        times, form = self.times, self.times.form
        first, last = int(times.ticks.argmin()), int(times.ticks.argmax())
        options = ReadingOptions(date_order=form.date_order, time_format=form.number_format)
        try:
            given = Table({"time": [text]}, options).read({"time": "time"}).times("time")
        except DataError:
            given = None
        if given is not None and given.form.dated == form.dated and not given.absent[0]:
            tick = int(given.ticks[0]) * form.resolution // given.form.resolution
            if given.offsets is None and times.offsets is not None:  # then it is local time
                tick -= int(times.offsets[np.abs(times.local - tick).argmin()]) * form.resolution
            if tick <= times.ticks[last] and (tick >= times.ticks[first] or not text.isdecimal()):
                return tick
        if text.isdecimal():
            return None
        fix = f"give a row number, or a time from {self.spell(first)} to {self.spell(last)}"
        raise DataError(f"can't score from '{shortened(text)}'", fix, self.frame.source)

    def merge_duplicates(self, rule: str | None, targets: Sequence[str]) -> None:
        """Only targets are summed: a price or a temperature beside them is averaged."""
        if self.time is None:
            return
        frame, ticks = self.frame, self.times.ticks
        repeats = np.append(False, ticks[1:] == ticks[:-1])
        repeats[self.starts] = False
        if not repeats.any():
            return
        if rule is None:
            row = int(repeats.argmax())
            fix = "set duplicates=mean, sum, first or last in [data] to merge such rows"
            raise DataError(
                f"the time {self.spell(row)} is also at {frame.where(row - 1)}",
                fix if self.ids else f"if the file holds several series, set id=COLUMN; or {fix}",
                frame.where(row),
            )
        firsts = np.flatnonzero(~repeats)
        merged = {}
        for name, column in frame.columns.items():
            if rule in ("mean", "sum") and isinstance(column, np.ndarray):
                counts = np.add.reduceat(~np.isnan(column), firsts, dtype=np.int64)
                sums = np.add.reduceat(np.nan_to_num(column), firsts)
                summed = rule == "sum" and name in targets
                merged[name] = sums / np.where(counts, 1 if summed else counts, np.nan)
                if not summed:  # a static value must not drift by rounding
                    highest = np.fmax.reduceat(column, firsts)
                    merged[name] = merged[name].clip(np.fmin.reduceat(column, firsts), highest)
        rows = counted(frame.rows - len(firsts), "row")
        frame.notes.append(f"{frame.source}: merged {rows} with a repeated time, by {rule}")
        frame.reorder(firsts if rule == "first" else np.append(firsts[1:], frame.rows) - 1)
        frame.columns |= merged
        self.edges = np.searchsorted(firsts, self.edges)
