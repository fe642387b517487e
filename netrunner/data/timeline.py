"""A series file with one row for each moment: sorted, duplicates merged and gaps opened."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, isnan

import numpy as np

from netrunner.data.cadence import Cadence
from netrunner.data.column_codec import first_row
from netrunner.data.columns import blocks
from netrunner.data.grouping import group_rows
from netrunner.data.reading import numbers
from netrunner.data.reading.frame import Frame
from netrunner.data.reading.labels import Labels
from netrunner.data.reading.times import ISO, fitting_patterns, seconds, spell_times
from netrunner.support.errors import DataError
from netrunner.support.wording import counted, shortened

_MOST_GROWTH = 20  # rows after opening gaps, for each row of the file


@dataclass
class Timeline:
    """Series s is the frame's rows from edges[s] to edges[s + 1]."""

    frame: Frame
    edges: np.ndarray
    time: str | None
    file_length: int
    added: np.ndarray | None = None  # true for the rows that stand in gaps

    @classmethod
    def of(
        cls,
        frame: Frame,
        ids: Sequence[str],
        time: str | None,
        duplicates: str | None,
        targets: Sequence[str],
    ) -> "Timeline":
        timeline = cls(frame, group_rows(frame, ids, time), time, frame.rows)
        if time:
            timeline._merge_duplicates(duplicates, bool(ids), targets)
        return timeline

    @property
    def times(self) -> np.ndarray:
        assert self.time is not None
        return self.frame.numbers(self.time)

    @property
    def starts(self) -> np.ndarray:
        return self.edges[:-1]

    @property
    def ends(self) -> np.ndarray:
        return self.edges[1:]

    def cadence(self) -> Cadence | None:
        dated = self.frame.time_pattern is not None
        return Cadence.fit(self.times, self.edges, dated) if self.time else None

    def spell(self, times: np.ndarray) -> np.ndarray:
        return spell_times(times, self.frame.time_pattern, self.frame.zoned)

    def before(self, cuts: np.ndarray) -> np.ndarray:
        """True for the rows that come before their series' cut."""
        runs = np.stack([cuts - self.starts, self.ends - cuts], axis=1).ravel()
        return np.repeat(np.tile([True, False], len(cuts)), runs)

    def cuts_at(self, time: float) -> np.ndarray:
        """Each series' first row at or after this time."""
        earlier = np.flatnonzero((self.times[1:] >= time) & (self.times[:-1] < time)) + 1
        earlier = np.append(earlier, self.frame.rows)
        crossing = np.minimum(earlier[np.searchsorted(earlier, self.starts, "right")], self.ends)
        return np.where(self.times[self.starts] >= time, self.starts, crossing)

    def tail(self, fraction: float) -> np.ndarray:
        """Where each series' validation rows begin: at one time for all, if there are times."""
        if self.time is None or len(self.starts) == 1 or not fraction:
            return self.ends - np.ceil((self.ends - self.starts) * fraction - 1e-9).astype(np.int64)
        times = self.times[:: ceil(self.frame.rows / 1e6)]
        return self.cuts_at(np.sort(times)[len(times) - ceil(len(times) * fraction - 1e-9)])

    def cuts_from(self, start: str) -> np.ndarray:
        """For `--from`: a time if it reads as one within the file's, or else a row of the file."""
        if self.time and (time := self._time_in(start)) is not None:
            return self.cuts_at(time)
        row, file_rows = first_row(start, self.file_length, self.frame.source), self.frame.file_rows
        later = np.arange(self.frame.rows) >= row if file_rows is None else file_rows >= row
        if self.time:
            nearest = row if file_rows is None else np.where(later, file_rows, np.inf).argmin()
            return self.cuts_at(self.times[nearest])
        return self.ends - np.add.reduceat(later, self.starts, dtype=np.int64)

    def _time_in(self, text: str) -> float | None:
        pattern, time = self.frame.time_pattern, None
        first, last = self.times[self.starts].min(), self.times[self.ends - 1].max()
        if pattern is None:
            time = number.value("point") if (number := numbers.written(text)) else None
        else:
            readings = (seconds(text, each) for each in [pattern, ISO, *fitting_patterns([text])])
            time = next((each for each in readings if each is not None), None)
        if text.isdecimal() and (time is None or not first <= time <= last):
            return None
        if time is None or isnan(time) or time > last:
            span = " to ".join(self.spell(np.array([first, last])))
            fix = f"give a row number, or a time from {span}"
            raise DataError(f"can't score from '{shortened(text)}'", fix, self.frame.source)
        return time

    def _merge_duplicates(self, rule: str | None, has_ids: bool, targets: Sequence[str]) -> None:
        """Only targets are summed: a price or a temperature beside them is averaged."""
        frame = self.frame
        repeats = np.append(False, self.times[1:] == self.times[:-1])
        repeats[self.starts] = False
        if not repeats.any():
            return
        if rule is None:
            row = int(repeats.argmax())
            fix = "set duplicates=mean, sum, first or last in [data] to merge such rows"
            raise DataError(
                f"the time {self.spell(self.times[[row]])[0]} is also at {frame.where(row - 1)}",
                fix if has_ids else f"if the file holds several series, set id=COLUMN; or {fix}",
                frame.where(row),
            )
        firsts = np.flatnonzero(~repeats)
        merged = {}
        for name, column in frame.columns.items():
            if rule in ("mean", "sum") and name != self.time and not isinstance(column, Labels):
                counts = np.add.reduceat(~np.isnan(column), firsts, dtype=np.int64)
                sums = np.add.reduceat(np.nan_to_num(column), firsts)
                summed = rule == "sum" and name in targets
                merged[name] = sums / np.where(counts, 1 if summed else counts, np.nan)
                if not summed:  # a static value must not drift by rounding
                    highest = np.fmax.reduceat(column, firsts)
                    merged[name] = merged[name].clip(np.fmin.reduceat(column, firsts), highest)
        found = counted(frame.rows - len(firsts), "row")
        frame.notes.append(f"{frame.source}: merged {found} with a repeated time, by {rule}")
        frame.reorder(firsts if rule == "first" else np.append(firsts[1:], frame.rows) - 1)
        frame.columns |= merged
        self.edges = np.searchsorted(firsts, self.edges)

    def open_gaps(self, cadence: Cadence, longest: int, kept: Sequence[str]) -> None:
        """Add a row without values for each moment that is skipped, up to `longest` in a row.

        The new rows repeat the `kept` columns.
        """
        frame = self.frame
        if cadence.dated != (frame.time_pattern is not None):
            kind = "dates" if cadence.dated else "plain numbers"
            cause = f"the model was trained with {kind} in '{shortened(self.time or '')}'"
            raise DataError(cause, "write the times in the same way", frame.where(0))
        if not cadence.regular:
            frame.notes.append(
                f"{frame.source}: the times are uneven, but rows count as even steps"
            )
            return
        before, skipped = self._gaps(cadence, longest)
        if not len(before):
            return
        if frame.rows + skipped.sum() > _MOST_GROWTH * frame.rows + 100 * longest:
            cause = f"nearly all of its rows would be gaps, at a row every {cadence}"
            raise DataError(
                cause, "remove time from [data] to take the rows as they come", frame.source
            )
        gaps, rows = counted(len(before), "gap"), counted(int(skipped.sum()), "row")
        place = frame.where(before[0] + 1)
        frame.notes.append(f"{place}: the first of {gaps} in time, read as {rows} without values")
        copies = np.ones(frame.rows, np.int32)
        copies[before] += skipped
        self.edges = (
            self.edges + np.append(0, np.cumsum(skipped))[np.searchsorted(before, self.edges)]
        )
        ahead = np.arange(skipped.sum()) - np.repeat(np.cumsum(skipped) - skipped, skipped) + 1
        new = np.repeat(before + np.cumsum(skipped) - skipped, skipped) + ahead
        frame.reorder(np.repeat(np.arange(frame.rows, dtype=np.int32), copies))
        self.times[new] = cadence.after(self.times[new], ahead)
        for name in set(frame.columns) - {self.time, *kept}:
            frame.comparable(name)[new] = -1 if isinstance(frame.columns[name], Labels) else np.nan
        self.added = np.zeros(frame.rows, bool)
        self.added[new] = True

    def _gaps(self, cadence: Cadence, longest: int) -> tuple[np.ndarray, np.ndarray]:
        """The row before each gap, and how many rows it lacks."""
        found, single = [], 0
        for rows in blocks(self.frame.rows):
            steps = np.rint(np.diff(cadence.position(self.times[rows.start : rows.stop + 1])))
            uneven = np.flatnonzero(steps != 1)
            found.append((rows.start + uneven, steps[uneven]))
            single += len(steps) - len(uneven)
        before, steps = map(np.concatenate, zip(*found, strict=True))
        within = ~np.isin(before + 1, self.edges)
        before, steps = before[within], steps[within]
        if len(steps) > 4 and (not single or np.sum(steps == 0) > 0.4 * self.frame.rows):
            cause = (
                f"the model was trained on a row every {cadence}, and these are spaced otherwise"
            )
            raise DataError(cause, "resample the file, or train on it", self.frame.source)
        return before[steps > 1], np.minimum(steps[steps > 1] - 1, longest).astype(np.int32)
