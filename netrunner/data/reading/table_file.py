"""A table file: its columns by name, read as numbers, times, labels or text."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Literal

import numpy as np

from netrunner.config.data_options import ReadingOptions
from netrunner.data.reading import numbers, time_parts, times
from netrunner.data.reading.frame import Frame
from netrunner.data.reading.labels import Labels, id_key, label_key, missing_labels, name_key, tidy
from netrunner.data.reading.loading import Loaded, load
from netrunner.data.reading.sources import TableSource, open_cells
from netrunner.data.reading.spellings import NumberSpelling, Spelling, TimeSpelling
from netrunner.data.reading.totals import ends_in_totals
from netrunner.support.errors import DataError, suggest
from netrunner.support.wording import listed, shortened

# Spellings of one label or id are merged, and NA is missing only among labels.
Kind = Literal["number", "time", "label", "id", "text"]

_LARGEST = 1e37  # leaves room for differences in float32


class TableFile:
    def __init__(self, source: TableSource, options: ReadingOptions) -> None:
        self.cells = open_cells(source, options)
        self.name, self.names, self.options = self.cells.name, self.cells.names, options
        self._index = {name_key(name): index for index, name in enumerate(self.names)}
        for index, name in enumerate(self.names):  # "Body mass" also answers to body_mass
            self._index.setdefault(name_key(name).replace("_", ""), index)
        self._marks = frozenset(tidy(mark).lower() for mark in options.missing)

    def has(self, name: str) -> bool:
        return not self._index.keys().isdisjoint(_keys(name))

    def index(self, name: str) -> int:
        if not self.has(name):
            fix = suggest(name, map(shortened, self.names[:50]))
            raise DataError(f"there is no column '{shortened(name)}'", fix, self.name)
        return next(self._index[key] for key in _keys(name) if key in self._index)

    def find(self, pieces: Sequence[str]) -> list[str]:
        """The file's own names for a list that was cut at commas, which names may hold too."""
        found, start = [], 0
        while start < len(pieces):
            ends = range(min(start + 8, len(pieces)), start, -1)
            end = next((end for end in ends if self.has(",".join(pieces[start:end]))), start + 1)
            found.append(self.names[self.index(",".join(pieces[start:end]))])
            start = end
        return list(dict.fromkeys(found))

    def sample(self, name: str) -> list[str]:
        """Some of the column's cells, in order, without the missing ones."""
        index = self.index(name)
        cells = (row[index].strip() for row in self.cells.sample)
        return [cell for cell in cells if not numbers.is_missing(cell, self._marks)]

    def read(self, kinds: Mapping[str, Kind]) -> Frame:
        """The frame's columns have the names given here."""
        time = next((name for name, kind in kinds.items() if kind == "time"), None)
        own = {name: self.parts(name)[0] if name == time else name for name in kinds}
        spellings = {name: self._spelling(own[name], kind) for name, kind in kinds.items()}
        # The first of a time's parts may also be read on its own, in another way.
        apart = time if time and not self.has(time) else None
        wanted = {self.index(name): each for name, each in spellings.items() if name != apart}
        loaded = load(self.cells, wanted) if wanted else {}
        columns = {name: loaded.pop(self.index(name)) for name in kinds if name != apart}
        if apart:
            columns[apart] = self._load(own[apart], spellings[apart])
        rows = len(next(iter(columns.values())).values)
        amounts = [columns[name].values for name, kind in kinds.items() if kind == "number"]
        rows -= ends_in_totals(self.cells, amounts, rows, self.options.totals_row)
        frame = Frame(self.name, rows, {}, self.cells.where, list(self.cells.notes))
        for name, spelling in spellings.items():
            values, texts = columns.pop(name)
            column = Loaded(values[:rows], texts)
            if spelling is None:
                frame.columns[name] = self._labels(name, column, kinds[name], frame.notes)
            else:
                frame.columns[name] = self._checked(own[name], column, spelling)
            if isinstance(spelling, TimeSpelling):
                frame.time_pattern, frame.zoned = spelling.pattern, spelling.zoned
            elif spelling:
                frame.units[name] = spelling.unit
        if time:
            self._join_parts(frame, time)
        return frame

    def parts(self, time: str) -> list[str]:
        """The file's own names for a time's column, or for those in `year+month+day`."""
        return self.find([time] if self.has(time) else time.split(time_parts.JOINER))

    def part_beside(self, unit: str) -> str | None:
        """The column that has the name of this part of a time, and holds it."""
        for name in self.names:
            cells = set(self.sample(name)[:400]) if time_parts.unit_of(name) == unit else set()
            if cells and all(time_parts.part_value(unit, cell) is not None for cell in cells):
                return name
        return None

    def clock_beside(self) -> str | None:
        """Loggers often write the time of day in a column of its own."""
        hour = self.part_beside("hour")
        spelt = hour and times.seconds_of_day(self.sample(hour)[0]) is not None
        return hour if spelt else self.part_beside("clock")

    def _join_parts(self, frame: Frame, time: str) -> None:
        (first, *finer), values = self.parts(time), frame.numbers(time)
        dated = frame.time_pattern is not None
        if dated and not (finer or (values[:1000] % times.DAY > 0).any()):
            finer = list(filter(None, [self.clock_beside()]))
            frame.notes += [
                f"'{shortened(name)}' is read as the time of day of '{shortened(time)}'"
                for name in finer
            ]
        if not finer:
            return
        parts = [("day", values) if dated else ("year", self._part(frame, first, "year"))]
        for name in finer:
            unit = time_parts.unit_of(name)
            if unit is None or unit not in time_parts.FINER.get(parts[-1][0], ()):
                fix = "name the columns, and order them, like year+month+day+hour or date+hour"
                raise DataError(f"can't make a time of '{shortened(time)}'", fix, self.name)
            parts.append((unit, self._part(frame, name, unit)))
        frame.columns[time] = values = time_parts.joined(parts)
        if np.isinf(values).any():
            place = frame.where(np.isinf(values).argmax())
            raise DataError("there is no such day", "correct it, or delete the line", place)
        if not dated or frame.time_pattern in [*times.MONTHS, times.QUARTER]:
            frame.time_pattern = time_parts.pattern_of(parts[-1][0])

    def _part(self, frame: Frame, name: str, unit: str) -> np.ndarray:
        codes, texts = self._load(name)
        known = [
            np.nan if numbers.is_missing(text, self._marks) else time_parts.part_value(unit, text)
            for text in texts
        ]
        if (unread := np.array([each is None for each in known])[codes[: frame.rows]]).any():
            row = int(unread.argmax())
            wanted = "a time of day like the others" if unit == "clock" else f"a valid {unit}"
            cause = f"'{shortened(texts[codes[row]])}' is not {wanted}"
            raise DataError(cause, "correct it, or delete the line", frame.where(row))
        return np.array(known, float)[codes[: frame.rows]]

    def _load(self, name: str, spelling: Spelling | None = None) -> Loaded:
        return load(self.cells, {self.index(name): spelling})[self.index(name)]

    def _spelling(self, name: str, kind: Kind) -> Spelling | None:
        if kind not in ("number", "time"):
            return None
        cells = self.sample(name)
        patterns = times.fitting_patterns(cells) if kind == "time" else []
        if patterns:
            pattern = patterns[0] if len(patterns) == 1 else self._date_order(name, *patterns)
            return TimeSpelling(self._marks, pattern, any(map(times.has_zone, cells[:50])))
        return self._number_spelling(name, cells, precise=kind == "time")

    def _number_spelling(self, name: str, cells: list[str], precise: bool) -> NumberSpelling:
        found = [number for number in map(numbers.written, cells) if number]
        decimal = "point"
        if marked := [each for each in found if "," in each.digits or "." in each.digits]:
            decimal = numbers.decimal_shown(marked) or self._decimal(name, marked[0].digits)
        precise |= self.cells.small
        if not precise:
            sizes = np.array([number.value(decimal) or 0 for number in found] or [0])
            # Readings that differ only in their later digits would merge in float32.
            precise = bool(np.abs(sizes).max() > 1000 * np.ptp(sizes))
        sql_type = "DOUBLE" if precise else "FLOAT"
        return NumberSpelling(self._marks, decimal, numbers.shared_unit(found), sql_type)

    def _decimal(self, name: str, digits: str) -> str:
        """For a column whose only marks are as in 1,234."""
        if settled := self.options.decimal or self._decimal_elsewhere:
            return settled
        if self.cells.separator == "," or (self.cells.separator != ";" and "." in digits):
            return "point"
        raise DataError(
            f"'{digits}' in column '{shortened(name)}' could hold a decimal or a thousands mark",
            "save it without thousands marks, or set decimal=point or decimal=comma in [data]",
            self._first(name, digits),
        )

    @cached_property
    def _decimal_elsewhere(self) -> str | None:
        cells = (cell for row in self.cells.sample[:300] for cell in row[:100])
        return numbers.decimal_shown(filter(None, map(numbers.written, cells)))

    def _date_order(self, name: str, day_first: str, month_first: str) -> str:
        if self.options.date_order:
            return day_first if self.options.date_order == "dmy" else month_first
        if not self.cells.complete:  # a day after the 12th may come later than the sample
            texts = self._load(name).texts
            for late in {text.strip()[:8]: text for text in texts}.values():
                fits = [each for each in (day_first, month_first) if times.seconds(late, each)]
                if len(fits) == 1:
                    return fits[0]
        cells = self.sample(name)
        unclear = (c for c in cells if times.seconds(c, day_first) != times.seconds(c, month_first))
        if (cell := next(unclear, None)) is None:
            return day_first
        raise DataError(
            f"'{cell}' in column '{shortened(name)}' could have the day or the month first",
            "write the dates like 2024-01-31, or set date_order=dmy or date_order=mdy in [data]",
            self._first(name, cell),
        )

    def _first(self, name: str, text: str) -> object:
        """Where the column first holds this text."""
        codes, texts = self._load(name)
        holds = np.array([text in each for each in texts])
        return self.cells.where(int(holds[codes].argmax()))

    def _labels(self, name: str, column: Loaded, kind: Kind, notes: list[str]) -> Labels:
        if kind == "text":
            return Labels(column.values, [unicodedata.normalize("NFC", t) for t in column.texts])
        missing = {text for text in column.texts if not text.strip()}
        if kind == "label":
            missing = missing_labels(column.texts, self._marks)
        labels = Labels.merged(*column, missing, id_key if kind == "id" else label_key)
        used = np.zeros(len(column.texts), bool)
        used[column.values] = True  # not the label of a totals row
        merged = set(map(tidy, compress(column.texts, used))) - {*labels.names, *map(tidy, missing)}
        if merged:
            others = listed(sorted(merged))
            notes.append(f"'{shortened(name)}': {others} read as other spellings of its labels")
        return labels

    def _checked(self, name: str, column: Loaded, spelling: Spelling) -> np.ndarray:
        values = column.values
        for mark in self.options.missing:  # -999 also stands for -999.0
            if (value := replace(spelling, marks=frozenset()).value(mark)) is not None:
                values[values == values.dtype.type(value)] = np.nan
        bad = (values > _LARGEST) | (values < -_LARGEST)
        if not bad.any():
            return values
        row = int(bad.argmax())
        cell = shortened(column.texts[0]) if np.isinf(values[row]) else f"{values[row]:g}"
        fix = f'correct it, or set missing="{cell}" in [data] if it means no value'
        wanted = "a time like the others"
        if isinstance(spelling, NumberSpelling):
            wanted = "a number that can be used"
            fix += "; if the column holds labels, list it in categorical"
        cause = f"'{cell}' in column '{shortened(name)}' is not {wanted}"
        raise DataError(cause, fix, self.cells.where(row))


def _keys(name: str) -> tuple[str, str]:
    return name_key(name), name_key(name).replace("_", "")
