"""Reads some of a source's columns in one pass, and says what is wrong with the first bad cell."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np

from netrunner.support.errors import DataError
from netrunner.tables import number_column, number_errors, time_column
from netrunner.tables.cells import tidy
from netrunner.tables.frame import FrameColumn
from netrunner.tables.labels import Labels
from netrunner.tables.number_column import LARGEST, NumberCells, NumberCollector
from netrunner.tables.numbers import (
    UNITS_OR_MULTIPLIERS,
    decimal_shown,
    has_mark,
    is_missing,
    parse_number,
)
from netrunner.tables.options import ReadingOptions, entries_for
from netrunner.tables.sources.base import Request, Source, as_array, labels_of, texts_of
from netrunner.tables.times import numeric
from netrunner.tables.times.days import NO_TIME
from netrunner.tables.times.text import is_date
from netrunner.tables.times.values import Times

Kind = Literal["number", "time", "text"]

_LONG_WHOLE_NUMBER = re.compile(r"-?[0-9]{16,19}")


class ReadColumn(NamedTuple):
    values: FrameColumn
    unit: str = ""
    # The first row that can't be read, and its error. A last row of totals is forgiven.
    bad_row: int | None = None
    error: Callable[[], DataError] | None = None


Plan = tuple[Request, Callable[[Any], ReadColumn]]


class ColumnReader:
    def __init__(self, source: Source, options: ReadingOptions, earlier: ReadingOptions) -> None:
        """`earlier` is how the training file was read, which settles any doubt."""
        self._source, self._options, self._earlier = source, options, earlier
        self.marks = frozenset(tidy(mark).lower() for mark in options.missing)
        self.decimal: str | None = None  # the mark that the numbers read so far have shown

    def read(self, wanted: Sequence[tuple[int, Kind, str | None]]) -> list[ReadColumn]:
        """Each column by its place, with the unit that its numbers had in training, if any."""
        ready = self._typed_numbers([column for column, kind, _ in wanted if kind == "number"])
        others = iter(
            self._read([each for each in wanted if each[1] != "number" or each[0] not in ready])
        )
        return [
            (kind == "number" and ready.get(column)) or next(others) for column, kind, _ in wanted
        ]

    def _typed_numbers(self, columns: list[int]) -> dict[int, ReadColumn]:
        """A caller's few rows of numbers are checked all at once, which is much quicker."""
        given = self._source.given
        if given is None or self._options.missing:
            return {}
        arrays = {column: as_array(given[column]) for column in columns if column < len(given)}
        arrays = {
            at: each for at, each in arrays.items() if each.dtype.kind in "fiu" and len(each) < 1000
        }
        values = np.array(list(arrays.values()), np.float64)
        if (np.abs(values) > LARGEST).any():
            return {}
        return dict(zip(arrays, map(ReadColumn, values), strict=True))

    def _read(self, wanted: Sequence[tuple[int, Kind, str | None]]) -> list[ReadColumn]:
        plans = [self._plan(*each) for each in wanted]
        blocks = self._source.read([request for request, _ in plans])
        return [finish(parts) for (_, finish), parts in zip(plans, blocks, strict=True)]

    def sample(self, column: int) -> list[str]:
        """Some of the column's cells, in order, without the missing ones."""
        cells, marks = texts_of(self._source.sample(column)), self._marks_of(column)
        missing = {cell for cell in set(cells) if len(cell) < 40 and is_missing(cell, marks)}
        return [cell.strip() for cell in cells if cell not in missing]

    def cell(self, column: int, row: int) -> str:
        for block in self._source.read([Request(column, labels_of)])[0]:
            if row < len(block):
                return block[row : row + 1].spelled()[0]
            row -= len(block)
        return ""

    def _marks_of(self, column: int) -> frozenset[str]:
        """The user's marks for no value that hold in this column, in lower case."""
        if not self.marks:
            return self.marks
        name, options = self._source.names[column], self._options
        missing, real = (
            frozenset(tidy(mark).lower() for mark in entries_for(name, entries))
            for entries in (options.missing, options.not_missing)
        )
        return missing - real

    def _texts(self, column: int, blocks: list[Labels]) -> ReadColumn:
        """The marks of this column alone become empty cells, which are missing for any reader."""
        labels = Labels.joined(blocks)
        if self.marks and (marks := self._marks_of(column) - self.marks):
            names = ["" if tidy(name).lower() in marks else name for name in labels.names]
            labels = labels.renamed(names)
        return ReadColumn(labels)

    def _plan(self, column: int, kind: Kind, unit: str | None) -> Plan:
        if kind == "text":
            return Request(column, labels_of), partial(self._texts, column)
        return self._plan_numbers(column, unit) if kind == "number" else self._plan_times(column)

    def _plan_numbers(self, column: int, unit: str | None) -> Plan:
        sample = self._source.sample(column)
        typed = isinstance(sample, np.ndarray) and sample.dtype.kind in "fiub"
        shown = None if typed else self._decimal_in([column], 3)
        settled = "point" if typed else shown or self._usual_decimal
        expected = settled or (None if self._source.separator == "semicolon" else "point")
        self.decimal = self.decimal or shown

        def finish(collected: NumberCollector) -> ReadColumn:
            cells, decimal = collected.cells(), expected
            written = cells.written()
            if marked := [each for each in written if each and has_mark(each.digits)]:
                decimal = decimal_shown(marked) or settled or self._conventional(marked[0].digits)
                if decimal != expected and expected:  # the plain cells have a say too
                    (again,) = self._source.read([number_column.number_request(column, None)])
                    cells = again.cells()
                    written = cells.written()
                    decimal = decimal_shown(filter(None, written)) or settled
                if decimal is None:
                    raise number_errors.ask_decimal(self._source, column, cells)
            return self._numbers(column, cells, written, decimal or "point", unit)

        return number_column.number_request(column, expected), finish

    def _numbers(
        self, column: int, cells: NumberCells, written: list, decimal: str, trained_unit: str | None
    ) -> ReadColumn:
        values, marks = cells.values, self._marks_of(column)
        unit = trained_unit or self._unit(column, cells, written, trained_unit is not None)
        bad = number_column.read_others(cells, written, decimal, unit, marks)
        for mark in filter(None, map(parse_number, marks)):  # -999 is -999.0 too
            readings = (mark.value(each, mark.unit) for each in (decimal, "point"))
            values[values == next((each for each in readings if each is not None), np.nan)] = np.nan
        if bad is None and (np.fmax.reduce(values) > LARGEST or np.fmin.reduce(values) < -LARGEST):
            row = int(np.nanargmax(np.abs(values)))
            bad = row, f"{values[row]:g}"
        if bad is None:
            return ReadColumn(values, unit)
        place = self._source, self._options, column, *bad
        error = partial(number_errors.not_a_number, *place, unit, trained_unit is not None)
        return ReadColumn(values, unit, bad[0], error)

    def _unit(self, column: int, cells: NumberCells, written: list, trained: bool) -> str:
        """`trained` says that the column held plain numbers in training."""
        unit = number_column.unit_of(cells, written)
        if unit in UNITS_OR_MULTIPLIERS:
            name, options = self._source.names[column], self._options
            if unit in entries_for(name, options.units):
                return unit
            if not (trained or unit in entries_for(name, options.multipliers)):
                raise number_errors.ask_suffix(self._source, options, column, cells, unit)
            return ""
        return "" if trained and unit.endswith("%") else unit

    def _decimal_in(self, columns: Sequence[int], most: int) -> str | None:
        samples = (texts_of(self._source.sample(column)[:300]) for column in columns)
        cells = (cell for sample in samples for cell in islice(filter(has_mark, sample), most))
        return decimal_shown(filter(None, map(parse_number, cells)))

    @cached_property
    def _usual_decimal(self) -> str | None:
        """For a column that shows none itself."""
        source, earlier = self._source, self._earlier
        saved_alike = earlier.separator in (None, source.separator) or source.given is not None
        remembered = earlier.decimal if saved_alike else None
        if self._options.decimal or remembered:
            return self._options.decimal or remembered
        # The numbers of a typed column have no mark, so only text in a file has a say.
        return self._decimal_in(range(len(source.names))[:100], 5) if source.is_text else None

    def _conventional(self, digits: str) -> str | None:
        separator = self._source.separator
        return (
            "point"
            if separator == "comma" or (separator != "semicolon" and "," not in digits)
            else None
        )

    def _plan_times(self, column: int) -> Plan:
        sample = self.sample(column)
        sample = sample[:: len(sample) // 100 + 1]
        dates = list(filter(is_date, sample))
        if sample and 2 * sum(parse_number(cell) is not None for cell in sample) > len(
            sample
        ) > 2 * len(dates):
            if any(map(_LONG_WHOLE_NUMBER.fullmatch, sample)):
                request = time_column.whole_number_request(column)
                return request, lambda blocks: self._numbered(column, ReadColumn(blocks.array()))
            request, finish = self._plan_numbers(column, None)
            return request, lambda blocks: self._numbered(column, finish(blocks))

        def finish_dates(collected: time_column.DateCollector) -> ReadColumn:
            order = self._options.date_order or self._earlier.date_order
            times, problem = collected.finish(order)
            if problem is None:
                return ReadColumn(times)
            return ReadColumn(
                times, "", problem.row, lambda: self._time_error(column, times, problem)
            )

        return time_column.date_request(
            column, dates[0] if dates else "", self._marks_of(column)
        ), finish_dates

    def _numbered(self, column: int, numbers: ReadColumn) -> ReadColumn:
        values = np.asarray(numbers.values)
        present = np.isfinite(values) if values.dtype.kind == "f" else values != NO_TIME
        given = self._options.time_format or self._earlier.time_format
        known, name = values if present.all() else values[present], self._source.names[column]
        formats = [given] if given else numeric.likely_formats(known, name)
        times = numeric.times_of(values, formats[0])
        rows = [*np.flatnonzero(present & times.absent)[:1].tolist(), numbers.bad_row]
        if (row := min((each for each in rows if each is not None), default=None)) is not None:
            problem = time_column.Unreadable(row)
        elif len(formats) > 1:
            problem = time_column.Unreadable(int(present.argmax()), formats)
        else:
            return ReadColumn(times)
        return ReadColumn(times, "", problem.row, lambda: self._time_error(column, times, problem))

    def _time_error(self, column: int, times: Times, problem: time_column.Unreadable) -> DataError:
        cell, name = self.cell(column, problem.row).strip(), self._source.names[column]
        return DataError(*problem.explained(cell, name, times), self._source.where(problem.row))
