"""How the lines of a text file are cut into cells: its separator, and what its quotes mean."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from netrunner.support.errors import DataError, Location
from netrunner.tables.numbers import is_missing, parse_number
from netrunner.tables.sources.header import PROBED_ROWS, Record, usual_width

# On a tie the earlier wins, since a comma may also be a decimal mark.
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
MAX_LINE = 1 << 21

_WHOLLY_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_PROBED_CHARACTERS = 1 << 18


class Dialect(NamedTuple):
    separator: str  # by its name
    # Whether a cell in quotes may hold separators and line ends. Tab-separated files are often
    # written with no quoting at all, and then a cell may start with a quote that it never closes.
    quoting: bool

    def records(self, lines: Iterable[str], source: str) -> Iterator[Record]:
        """Without code fences. A blank line is a record with no cells."""
        csv.field_size_limit(MAX_LINE)
        reader = csv.reader(
            map(str.strip, lines) if self.separator == "space" else lines,
            delimiter=SEPARATORS[self.separator],
            quotechar='"' if self.quoting else None,
            skipinitialspace=True,
            strict=True,
        )
        line, after_blank = 1, False
        try:
            for cells in reader:
                if not (len(cells) == 1 and cells[0].startswith("```")):
                    yield Record(line, cells if self.quoting else unquoted(cells), after_blank)
                line, after_blank = reader.line_num + 1, is_blank(cells)
        except csv.Error as error:
            fix = 'close each quoted cell just before the separator, and write a quote in one as ""'
            raise DataError(f"can't read this row: {error}", fix, Location(source, line)) from None


def is_blank(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))


def unquoted(cells: list[str]) -> list[str]:
    """A cell that is wholly in quotes reads the same with quoting and without."""
    if '"' not in "".join(cells):
        return cells
    matches = zip(cells, map(_WHOLLY_QUOTED.fullmatch, cells), strict=True)
    return [match[1].replace('""', '"') if match else cell for cell, match in matches]


def find_dialect(
    lines: Sequence[str], separator: str | None, source: str
) -> tuple[Dialect, list[Record]]:
    """The one that gives the most rows of one width, and its first rows that are not blank."""
    count = min(max(_PROBED_CHARACTERS // max(map(len, lines[:50]), default=1), 50), PROBED_ROWS)
    dialects = [Dialect("tab", False), *(Dialect(name, True) for name in SEPARATORS)]
    best, best_share, single_column, failure = None, 0.0, None, None
    for dialect in dialects:
        if separator not in (None, dialect.separator):
            continue
        try:
            records = dialect.records(lines, source)
            rows = list(islice((row for row in records if not is_blank(row.cells)), count))
        except DataError as error:
            if dialect.separator != "space" and SEPARATORS[dialect.separator] in lines[0]:
                failure = error
            continue
        width = usual_width(rows) if rows else 1
        if width == 1:
            single_column = single_column or (dialect, rows)
        if width > 1 and (separator or not _splits_a_value(rows, dialect.separator)):
            share = sum(len(row.cells) >= width for row in rows) / len(rows)
            same_separator = best is not None and best[0].separator == dialect.separator
            if best is None or share > best_share + (0 if same_separator else 0.3):
                best, best_share = (dialect, rows), share
    if best:
        return best
    if failure or not single_column:
        raise failure or DataError("can't find a table in it", "check its quotes", source)
    return single_column


def _splits_a_value(rows: list[Record], separator: str) -> bool:
    """Spaces separate only numbers, and a comma under a one-word header is a decimal mark."""
    if separator == "space":
        return not all(map(parse_number, rows[-1].cells[1:])) or len(rows[0].cells) == 1
    pieces = (cell for row in rows[1:] for cell in row.cells)
    one_name = separator == "comma" and len(rows[0].cells) == 1
    return one_name and all(parse_number(cell) or is_missing(cell) for cell in pieces)
