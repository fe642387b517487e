"""What every source of cells offers."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, NamedTuple

import numpy as np

from netrunner.support.errors import DataError, Location
from netrunner.tables.cells import text_of
from netrunner.tables.labels import Labels

MAX_COLUMNS = 10_000
SAMPLE_ROWS = 3000
UNREAD_WHOLE = np.iinfo(np.int64).max


@dataclass(frozen=True)
class PartlyRead:
    """The plain cells as numbers, and the text of the others, in order.

    Those others are +infinity among the values, or UNREAD_WHOLE among whole numbers.
    """

    values: np.ndarray
    others: list[str]

    @property
    def unread(self) -> np.ndarray:
        return self.values == (np.inf if self.values.dtype.kind == "f" else UNREAD_WHOLE)


@dataclass(frozen=True)
class ZonedTimes:
    """A typed column of times that has a time zone."""

    utc: np.ndarray  # datetime64
    zone: tzinfo

    def __getitem__(self, rows: np.ndarray | slice) -> "ZonedTimes":
        return ZonedTimes(self.utc[rows], self.zone)


# Some rows of one column: texts or Python values, or a typed column.
Cells = Sequence[Any] | np.ndarray | ZonedTimes | Labels
Block = Cells | PartlyRead


class Request(NamedTuple):
    """A column to read, a block of rows at a time."""

    column: int
    convert: Callable[[Any], Any]  # from a Block
    # An SQL expression for the cells that `convert` would read just as a cast does, with `{0}`
    # for the cell. Any other gives NULL or no finite number. Only long files use it.
    plain_sql: str | None = None
    sql_type: str = "DOUBLE"
    collector: Callable[[], Any] = list  # whose `append` gets each converted block


class Source:
    name: str
    names: list[str]
    notes: list[str]
    separator: str | None = None  # by its name in [data], for delimited text
    is_text = False  # whether every cell is text, so that all numbers show their decimal mark
    added_names: Collection[str] = ()  # of columns that are in no file, such as each file's name
    sheet: str | None = None
    index_columns: Collection[int] = ()  # those that were a pandas index
    given: Sequence[np.ndarray | ZonedTimes] | None = None  # a caller's own columns
    rows: int = 0  # at least; a long text file counts only its head

    def sample(self, column: int) -> Cells:
        """Some of the column's cells, in order, from all through the part that has been read."""
        raise NotImplementedError

    def read(self, requests: Sequence[Request]) -> list[Any]:
        """For each request, its collector with what it has made of each block of rows."""
        raise NotImplementedError

    def last_row(self) -> Sequence[object]:
        """Empty if it is not at hand."""
        return ()

    def where(self, row: int) -> Location:
        return Location(f"{self.name}, row {row}")


class ColumnsInMemory(Source):
    """A source that holds all of its cells."""

    columns: Sequence[Cells]

    def sample(self, column: int) -> Cells:
        return self.columns[column][:: self.rows // SAMPLE_ROWS + 1]

    def read(self, requests: Sequence[Request]) -> list[Any]:
        return convert_blocks([[self.columns[each.column] for each in requests]], requests)

    def last_row(self) -> Sequence[object]:
        return [texts_of(column[-1:])[0] for column in self.columns]


def as_array(column: np.ndarray | ZonedTimes) -> np.ndarray:
    return column.utc if isinstance(column, ZonedTimes) else column


def labels_of(cells: Cells) -> Labels:
    if isinstance(cells, Labels):
        return cells
    return Labels.of(cells.utc if isinstance(cells, ZonedTimes) else cells)


def texts_of(cells: Cells) -> Sequence[str]:
    if isinstance(cells, Sequence):
        return cells if set(map(type, cells)) <= {str} else list(map(text_of, cells))
    return labels_of(cells).spelled().tolist()


def convert_blocks(blocks: Iterable[Sequence[Block]], requests: Sequence[Request]) -> list[Any]:
    """From blocks that hold a column for each request."""
    converted = [request.collector() for request in requests]
    for block in blocks:
        for parts, request, cells in zip(converted, requests, block, strict=True):
            parts.append(request.convert(cells))
    return converted


def check_size(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise DataError(f"a table may have {MAX_COLUMNS:,} columns", "use type=arrays", name)
    if not rows:
        raise DataError("there are no rows", "check that the file is complete", name)
