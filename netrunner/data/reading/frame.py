"""Columns in memory, which still know the line that each row came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from netrunner.data.reading.labels import Labels
from netrunner.support.errors import Location


@dataclass
class Frame:
    """Numbers and times are floats, with NaN for missing."""

    source: str
    rows: int
    columns: dict[str, np.ndarray | Labels]
    locate: Callable[[int], Location]
    notes: list[str] = field(default_factory=list)
    file_rows: np.ndarray | None = None  # if the rows are no longer the file's, in its order
    time_pattern: str | None = None  # None if times are plain numbers
    zoned: bool = False
    units: dict[str, str] = field(default_factory=dict)  # as written beside a column's numbers

    def numbers(self, name: str) -> np.ndarray:
        column = self.columns[name]
        assert isinstance(column, np.ndarray)
        return column

    def labels(self, name: str) -> Labels:
        column = self.columns[name]
        assert isinstance(column, Labels)
        return column

    def comparable(self, name: str) -> np.ndarray:
        """A column's numbers, or its labels' codes."""
        column = self.columns[name]
        return column.codes if isinstance(column, Labels) else column

    def absent(self, name: str) -> np.ndarray:
        column = self.columns[name]
        return column.codes < 0 if isinstance(column, Labels) else np.isnan(column)

    def where(self, row: int | np.integer) -> Location:
        return self.locate(int(row if self.file_rows is None else self.file_rows[row]))

    def take(self, rows: np.ndarray) -> "Frame":
        columns = {name: column[rows] for name, column in self.columns.items()}
        file_rows = rows if self.file_rows is None else self.file_rows[rows]
        return replace(self, rows=len(rows), columns=columns, file_rows=file_rows)

    def reorder(self, rows: np.ndarray) -> None:
        """As `take`, but in place and a column at a time, to spare memory."""
        for name, column in self.columns.items():
            self.columns[name] = column[rows]
        self.file_rows = rows if self.file_rows is None else self.file_rows[rows]
        self.rows = len(rows)

    def followed_by(self, other: "Frame") -> "Frame":
        columns: dict[str, np.ndarray | Labels] = {}
        for name, column in self.columns.items():
            if isinstance(column, Labels):
                columns[name] = _joined_labels(column, other.labels(name))
            else:
                columns[name] = np.concatenate([column, other.numbers(name)])

        def locate(row: int) -> Location:
            return self.where(row) if row < self.rows else other.where(row - self.rows)

        rows, notes = self.rows + other.rows, self.notes + other.notes
        return replace(self, rows=rows, columns=columns, locate=locate, notes=notes, file_rows=None)

    def spelled(self, names: Sequence[str], rows: np.ndarray) -> dict[str, np.ndarray]:
        """The labels in these rows, as text."""
        return {name: self.labels(name)[rows].spelled() for name in names}


def _joined_labels(first: Labels, second: Labels) -> Labels:
    names = list(dict.fromkeys([*first.names, *second.names]))
    place = {name: index for index, name in enumerate(names)}
    moved = np.array([*map(place.__getitem__, second.names), -1], np.int32)
    return Labels(np.concatenate([first.codes, moved[second.codes]]), names)
