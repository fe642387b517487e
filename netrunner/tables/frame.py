"""Typed columns in memory, which still know the line that each row came from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from netrunner.support.errors import Location
from netrunner.tables.labels import Labels
from netrunner.tables.times.spelling import spell_times, typed_like
from netrunner.tables.times.values import Times

FrameColumn = np.ndarray | Labels | Times  # numbers are float64, with NaN for missing


@dataclass
class Frame:
    source: str
    rows: int
    columns: dict[str, FrameColumn]
    locate: Callable[[int], Location]
    notes: list[str] = field(default_factory=list)
    file_rows: np.ndarray | None = None  # if the rows are no longer the file's, in its order
    units: dict[str, str] = field(default_factory=dict)  # as written beside a column's numbers
    missing_marks: frozenset[str] = frozenset()  # the user's own, in lower case
    given: dict[str, np.ndarray] = field(default_factory=dict)  # a caller's columns, as they came

    def __getstate__(self) -> dict[str, object]:
        """A copy leaves the open file behind, so its errors name no line."""
        return vars(self) | {"locate": partial(_in_the_file, self.source)}

    def numbers(self, name: str) -> np.ndarray:
        column = self.columns[name]
        assert isinstance(column, np.ndarray)
        return column

    def labels(self, name: str) -> Labels:
        column = self.columns[name]
        assert isinstance(column, Labels)
        return column

    def times(self, name: str) -> Times:
        column = self.columns[name]
        assert isinstance(column, Times)
        return column

    def comparable(self, name: str) -> np.ndarray:
        """A column's numbers, its labels' codes or its times' ticks."""
        column = self.columns[name]
        if isinstance(column, Times):
            return column.ticks
        return column.codes if isinstance(column, Labels) else column

    def absent(self, name: str) -> np.ndarray:
        column = self.columns[name]
        if isinstance(column, Times):
            return column.absent
        return column.codes < 0 if isinstance(column, Labels) else np.isnan(column)

    def in_file(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.file_rows is None else self.file_rows[rows]

    def where(self, row: int | np.integer) -> Location:
        return self.locate(int(self.in_file(np.asarray(row))))

    def reorder(self, rows: np.ndarray) -> None:
        """In place and a column at a time, to spare memory. Rows may be repeated or left out."""
        for name, column in self.columns.items():
            self.columns[name] = column[rows]
        self.file_rows, self.rows = self.in_file(rows), len(rows)

    def followed_by(self, other: "Frame") -> "Frame":
        columns: dict[str, FrameColumn] = {}
        for name, column in self.columns.items():
            if isinstance(column, Labels):
                joined = Labels.joined([column, other.labels(name)])
                columns[name] = joined.renamed(joined.names)
            elif isinstance(column, Times):
                columns[name] = Times.joined(column, other.times(name))
            else:
                columns[name] = np.concatenate([column, other.numbers(name)])

        def locate(row: int) -> Location:
            return self.where(row) if row < self.rows else other.where(row - self.rows)

        rows, notes = self.rows + other.rows, self.notes + other.notes
        return replace(self, rows=rows, columns=columns, locate=locate, notes=notes, file_rows=None)

    def copied(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Labels or times for a result: in a caller's own type, or as text if a file held them."""
        column = self.columns[name]
        if isinstance(column, Times):
            return self.in_form_of(name, column[rows])
        if name in self.given:
            return self.given[name][self.in_file(rows)]
        return self.labels(name)[rows].spelled()

    def in_form_of(self, name: str, times: Times) -> np.ndarray:
        """Any times, in the type or the spelling of this column's."""
        return typed_like(times, self.given[name]) if name in self.given else spell_times(times)


def _in_the_file(source: str, row: int) -> Location:
    return Location(source)
