"""A table from any source: its columns by name, read as numbers, times or text."""

from collections.abc import Container, Mapping, Sequence
from functools import lru_cache

import numpy as np

from netrunner.support.errors import DataError, suggest
from netrunner.support.wording import shortened
from netrunner.tables.frame import Frame
from netrunner.tables.labels import Labels, label_key
from netrunner.tables.names import name_key, named_like_a_time
from netrunner.tables.numbers import is_missing
from netrunner.tables.options import ReadingOptions
from netrunner.tables.profiles import Profile, profile_column
from netrunner.tables.reader import ColumnReader, Kind, ReadColumn
from netrunner.tables.sources.base import as_array, texts_of
from netrunner.tables.sources.opening import TableLike, open_source
from netrunner.tables.time_column import REWRITE_OR_KEEP_ORDER
from netrunner.tables.times import parts as time_parts
from netrunner.tables.times.days import DAY
from netrunner.tables.times.text import is_clock
from netrunner.tables.totals import ends_in_totals, is_totals_word
from netrunner.tables.wide import VALUE_COLUMN, WideTable

NO_OPTIONS = ReadingOptions()


class Table:
    def __init__(
        self,
        table: TableLike,
        options: ReadingOptions = NO_OPTIONS,
        earlier: ReadingOptions = NO_OPTIONS,
        name_files: bool = False,
    ) -> None:
        """`earlier` is how the training file was read, which decides where this one leaves doubt.

        With `name_files`, a lone file has a column that holds its name, as a folder's files do.
        """
        self.options, self._earlier = options, earlier
        self.source = open_source(table, options, earlier.sheet, name_files)
        self.is_wide = False
        self._take_source()

    def _take_source(self) -> None:
        self.name, self.names = self.source.name, self.source.names
        self.reader = ColumnReader(self.source, self.options, self._earlier)
        self._places, self._profiles = _places_of(tuple(self.names)), dict[int, Profile]()

    def read_as_wide(self, value_name: str = VALUE_COLUMN) -> None:
        """From here on, it has a row for each value, with columns for its series and its time."""
        decimal = self.reader.decimal
        self.source, self.is_wide = WideTable(self.source, self.reader, value_name), True
        decimal = decimal or self.reader.decimal
        self._take_source()
        self.reader.decimal = decimal

    def has(self, name: str) -> bool:
        return self._place(name) is not None

    def index(self, name: str) -> int:
        if (place := self._place(name)) is None:
            fix = suggest(name, map(shortened, self.names[:50]))
            raise DataError(f"there is no column '{shortened(name)}'", fix, self.name)
        return place

    def _place(self, name: str) -> int | None:
        place = self._places.get(key := name_key(name))
        return self._places.get(key.replace("_", "")) if place is None else place

    def find(self, pieces: Sequence[str]) -> list[str]:
        """The table's names for a list that was cut at commas, which names may hold too."""
        names, start = [], 0
        most = 8 if any("," in name for name in self.names) else 1
        while start < len(pieces):
            ends = range(min(start + most, len(pieces)), start, -1)
            end = next((end for end in ends if self.has(",".join(pieces[start:end]))), start + 1)
            names.append(self.names[self.index(",".join(pieces[start:end]))])
            start = end
        return list(dict.fromkeys(names))

    def sample(self, name: str) -> list[str]:
        return self.reader.sample(self.index(name))

    def first_cells(self, name: str) -> Sequence[str]:
        return texts_of(self.source.sample(self.index(name))[:20])

    def profile(self, name: str) -> Profile:
        if (place := self.index(name)) not in self._profiles:
            self._profiles[place] = profile_column(self.source, self.reader, place)
        return self._profiles[place]

    def parts(self, time: str) -> list[str]:
        """The table's names for a time's column, or for those in `year+month+day`."""
        return self.find([time] if self.has(time) else time.split(time_parts.JOINER))

    def part_named(self, unit: str) -> str | None:
        """The column that holds this part of a time, and says so by its name or its cells."""
        for name in self.names:
            named = time_parts.unit_of(name)
            if named == unit and time_parts.mostly_hold(unit, self.sample(name)[:400]):
                return name
            spellable = (
                not named and unit in ("quarter", "month", "week") and named_like_a_time(name)
            )
            if spellable and time_parts.spell_out(unit, self.sample(name)[:400]):
                return name
        return None

    def clock_column(self) -> str | None:
        """Loggers often write the time of day beside the date, in a column named `Time`."""
        hour = self.part_named("hour")
        return hour if hour and is_clock(self.sample(hour)[0]) else self.part_named("clock")

    def read(
        self,
        kinds: Mapping[str, Kind],
        units: Mapping[str, str] | None = None,
        known_labels: Container[str] = (),
    ) -> Frame:
        """The frame's columns have the names given here, and text is as it was written.

        A trained model gives its columns' `units`, and the keys of its labels.
        """
        places = {
            name: self.index(self.parts(name)[0] if kind == "time" else name)
            for name, kind in kinds.items()
        }
        units = units or {}
        wanted = [(places[name], kind, units.get(name)) for name, kind in kinds.items()]
        read = dict(zip(kinds, self.reader.read(wanted), strict=True))
        rows = len(next(iter(read.values())).values)
        kept = rows - self._ends_in_totals(read, places, rows, known_labels)
        frame = Frame(self.name, kept, {}, self.source.where, list(self.source.notes))
        given, frame.missing_marks = self.source.given or (), self.reader.marks
        for name, column in read.items():
            if column.error and (column.bad_row or 0) < kept:
                raise column.error()
            frame.columns[name] = column.values if kept == rows else column.values[:kept]
            frame.units[name] = column.unit
            if kinds[name] != "number" and places[name] < len(given) and self.has(name):
                frame.given[name] = as_array(given[places[name]])
            if kinds[name] == "time":
                self._join_parts(frame, name)
        return frame

    def _ends_in_totals(
        self,
        read: dict[str, ReadColumn],
        places: dict[str, int],
        rows: int,
        known_labels: Container[str],
    ) -> bool:
        """Such a row is refused unless `totals_row` is set. A caller's own rows are all data."""
        rule, source = self.options.totals_row, self.source
        if rule == "keep" or rows < 2 or source.given is not None or self.is_wide:
            return False
        last = dict(enumerate(source.last_row()))
        unreadable = [places[name] for name, each in read.items() if each.bad_row == rows - 1]
        last |= {at: self.reader.cell(at, rows - 1) for at in unreadable if at not in last}
        for name, column in read.items():
            if isinstance(column.values, Labels):
                last[places[name]] = column.values[-1:].spelled()[0]
        words = {
            at: cell
            for at, cell in last.items()
            if isinstance(cell, str)
            and is_totals_word(cell)
            and label_key(cell) not in known_labels
            if self.reader.sample(at)[:-1].count(cell.strip()) == 0
        }
        amounts = [each.values for each in read.values() if isinstance(each.values, np.ndarray)]
        if not ends_in_totals(words.values(), amounts, not words.keys().isdisjoint(unreadable)):
            return False
        if rule is None:
            fix = "delete the line, or set totals_row=skip in [data]; totals_row=keep if it is data"
            raise DataError("the last row looks like totals", fix, source.where(rows - 1))
        return True

    def _join_parts(self, frame: Frame, time: str) -> None:
        (first, *finer), times = self.parts(time), frame.times(time)
        whole_days = times.form.dated and not np.any(
            times[:1000].ticks[~times[:1000].absent] % (DAY * times.form.resolution)
        )
        if whole_days and not finer and (clock := self.clock_column()) and clock != first:
            finer = [clock]
            frame.notes.append(
                f"'{shortened(clock)}' is read as the time of day of '{shortened(time)}'"
            )
        if not finer:
            return
        names, unit, parts = [first, *finer][times.form.dated :], "day", []
        columns = self.reader.read([(self.index(name), "text", None) for name in names])
        for name, (texts, *_) in zip(names, columns, strict=True):
            assert isinstance(texts, Labels)
            cells = [cell for cell in texts.names if not is_missing(cell, self.reader.marks)]
            unit = "year" if name == first else time_parts.unit_after(unit, name, cells) or ""
            if not unit:
                fix = "name the columns, and order them, like year+month+day+hour or date+hour"
                fix += "; or put the oldest row first and set time=none in [data]"
                raise DataError(
                    f"can't join the columns '{shortened(time)}' into a time", fix, self.name
                )
            parts.append((unit, self._part_values(frame, unit, texts)))
        start = times if times.form.dated else parts.pop(0)[1]
        frame.columns[time] = joined = time_parts.joined(start, parts)
        frame.given.pop(time, None)
        present = np.logical_and.reduce([~times.absent, *(~np.isnan(each) for _, each in parts)])
        if (impossible := present & joined.absent).any():
            cause = f"there is no such {'week' if unit == 'week' else 'day'} in that year"
            fix = "correct it; or to take the rows in the file's order, set time=none in [data]"
            raise DataError(cause, fix, frame.where(impossible.argmax()))

    def _part_values(self, frame: Frame, unit: str, texts: Labels) -> np.ndarray:
        values = [
            np.nan if is_missing(text, self.reader.marks) else time_parts.part_value(unit, text)
            for text in texts.names
        ]
        codes = texts.codes[: frame.rows]
        if (unread := np.array([each is None for each in values])[codes]).any():
            row = int(unread.argmax())
            wanted = "a time of day like the others" if unit == "clock" else f"a valid {unit}"
            cause = f"'{shortened(texts.names[codes[row]])}' is not {wanted}"
            fix = "correct it, or delete the line" if unread.mean() < 0.2 else REWRITE_OR_KEEP_ORDER
            raise DataError(cause, fix, frame.where(row))
        return np.array(values, float)[codes]


@lru_cache(16)
def _places_of(names: tuple[str, ...]) -> dict[str, int]:
    places = {name_key(name): at for at, name in enumerate(names)}
    for at, name in enumerate(names):  # "Body mass" also answers to body_mass
        places.setdefault(name_key(name).replace("_", ""), at)
    return places
