"""A column of cells to numbers, with one decimal mark and one unit for all of them."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import partial
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from netrunner.support.growing import GrowingArray
from netrunner.tables.cells import text_of
from netrunner.tables.labels import Labels
from netrunner.tables.numbers import WrittenNumber, is_missing, parse_number, shared_unit
from netrunner.tables.sources.base import (
    Block,
    PartlyRead,
    Request,
    ZonedTimes,
    texts_of,
)

LARGEST = 1e37  # leaves room for differences in float32

# A plain cell is one that `float`, SQL's cast and `parse_number` all read alike. With no decimal
# mark settled, only whole numbers are plain.
_MARKS = {"point": ".", "comma": ",", None: ""}
_PLAIN = {
    decimal: re.compile(rf"[-+]?[0-9]+{f'(?:[{mark}][0-9]+)?' * bool(mark)}(?:[eE][-+]?[0-9]+)?")
    for decimal, mark in _MARKS.items()
}
_NOT_PLAIN = {decimal: re.compile(f"[^-+0-9eE{mark}]") for decimal, mark in _MARKS.items()}
_SQL = {
    "point": "if(contains({0}, '_'), NULL, try_cast({0} AS DOUBLE))",
    "comma": "if(contains({0}, '_') OR contains({0}, '.'), NULL, "
    "try_cast(replace({0}, ',', '.') AS DOUBLE))",
    None: "if(contains({0}, '_') OR contains({0}, '.'), NULL, try_cast({0} AS DOUBLE))",
}


class NumberCells(NamedTuple):
    """A column whose plain cells have been read. The others are infinite, and wait as text."""

    values: np.ndarray
    others: Labels | None

    def written(self) -> list[WrittenNumber | None]:
        """Each distinct one of the others."""
        return list(map(parse_number, self.others.names)) if self.others else []


class NumberCollector:
    def __init__(self) -> None:
        self._values, self._others = GrowingArray(np.float64), list[Labels]()

    def append(self, block: NumberCells) -> None:
        self._values.append(block.values)
        if block.others is not None:
            self._others.append(block.others)

    def cells(self) -> NumberCells:
        return NumberCells(
            self._values.array(), Labels.joined(self._others) if self._others else None
        )


def number_request(column: int, decimal: str | None) -> Request:
    return Request(
        column, partial(read_plain, decimal=decimal), _SQL[decimal], "DOUBLE", NumberCollector
    )


def read_plain(cells: Block, decimal: str | None) -> NumberCells:
    if isinstance(cells, PartlyRead):
        return NumberCells(cells.values, Labels.of(cells.others) if cells.others else None)
    kind = cells.dtype.kind if isinstance(cells, np.ndarray) else "O"
    if isinstance(cells, Labels | ZonedTimes) or kind not in "fiubO":
        cells = texts_of(cells)
    values = np.array(cells, np.float64) if kind in "fiub" else _plain_values(cells, decimal)
    if not len(rows := np.isinf(values).nonzero()[0]):
        return NumberCells(values, None)
    values[rows] = inf
    return NumberCells(values, Labels.of([text_of(cells[row]) for row in rows.tolist()]))


def _plain_values(cells: Sequence[Any] | np.ndarray, decimal: str | None) -> np.ndarray:
    try:  # most columns hold nothing but plain cells
        if not _NOT_PLAIN[decimal].search("".join(cells)):
            texts = [cell.replace(",", ".") for cell in cells] if decimal == "comma" else cells
            return np.fromiter(map(float, texts), float, len(cells))
    except (TypeError, ValueError):
        pass
    is_plain = _PLAIN[decimal].fullmatch

    def value_of(cell: object) -> float:
        if isinstance(cell, str):
            return float(cell.replace(",", ".")) if is_plain(cell) else inf if cell else nan
        if isinstance(cell, int) and abs(cell) > LARGEST:
            return inf
        is_number = isinstance(cell, float | int | Decimal | np.number | np.bool_)
        return float(cell) if is_number else inf if text_of(cell) else nan  # type: ignore[arg-type]

    return np.fromiter(map(value_of, cells), float, len(cells))


def unit_of(cells: NumberCells, written: list[WrittenNumber | None]) -> str:
    if cells.others is None or not any(number and number.unit for number in written):
        return ""
    counts = zip(written, cells.others.counts().tolist(), strict=True)
    bare = int(np.count_nonzero(np.isfinite(cells.values) & (cells.values != 0)))
    return shared_unit(((number, rows) for number, rows in counts if number), bare)


def read_others(
    cells: NumberCells,
    written: list[WrittenNumber | None],
    decimal: str,
    unit: str,
    marks: Collection[str],
) -> tuple[int, str] | None:
    """Fills in their values. Gives the first row that holds no number, and its text, if any."""
    if cells.others is None:
        return None
    rows, names = np.flatnonzero(np.isinf(cells.values)), cells.others.names
    read = (number.value(decimal, unit) if number else None for number in written)
    distinct = [
        nan if is_missing(text, marks) else inf if value is None else value
        for text, value in zip(names, read, strict=True)
    ]
    cells.values[rows] = values = np.array(distinct)[cells.others.codes]
    if not np.isinf(values).any():
        return None
    first = int(np.isinf(values).argmax())
    return int(rows[first]), names[cells.others.codes[first]]
