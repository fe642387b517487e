"""Finds the table among the first rows of a file or a sheet: its header, and its first row."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from netrunner.support.errors import DataError, Location
from netrunner.support.wording import listed
from netrunner.tables.names import distinct_names
from netrunner.tables.numbers import is_missing, parse_number
from netrunner.tables.options import ReadingOptions
from netrunner.tables.sources.base import check_size
from netrunner.tables.time_headers import FEWEST_TIMES, are_calendar_times
from netrunner.tables.times.text import is_clock, is_date

PROBED_ROWS = 200

_MOST_TITLE_ROWS = 40
_MOST_HEADER_ROWS = 4
_PROBED_CELLS = 10_000


class Record(NamedTuple):
    line: int
    cells: list[str]
    after_blank: bool


class TableStart(NamedTuple):
    names: list[str]
    first_line: int  # of the data
    notes: list[str]


def find_start(rows: Sequence[Record], options: ReadingOptions, source: str) -> TableStart:
    """From the first rows that are not blank."""
    if not rows:
        raise DataError("the file is empty", "check that the file is complete", source)
    width, notes = usual_width(rows), []
    check_size(source, len(rows), width)
    body = [row.cells for row in rows[len(rows) // 2 :] if len(row.cells) == width]
    body = body[-max(_PROBED_CELLS // width, 5) :]
    typed = [at for at in range(width) if _mostly_values([cells[at] for cells in body])]
    if options.header is None:
        at = _header_index(rows, body, typed)
        named = not _is_data(rows[at].cells, typed) or _times_above_numbers(rows[at:], typed)
        named &= bool(typed) or not _holds_a_label(rows[at:])
        if at:
            notes.append(f"{source}: the table starts on line {rows[at].line}")
    else:
        at = next((at for at, row in enumerate(rows) if row.line >= options.header), len(rows) - 1)
        named = options.header > 0
    if not named:
        notes.append(f"{source}: there is no header, so the columns are column1 to column{width}")
        return TableStart(distinct_names([""] * width), rows[at].line, notes)
    names, data = _names(rows[at:], typed)
    dashes = bool(data) and width > 1 and {*map(str.strip, data[0].cells)} <= {"", "-"}
    if len(data) > 1 and (dashes or _is_words(data[0].cells, typed)):
        if options.units_row is None:
            raise DataError(
                f"this row looks like units, not data: {listed(filter(None, data[0].cells))}",
                "set units_row=skip in [data], or delete the line; "
                f"if it holds the column names, set header={data[0].line}",
                Location(source, data[0].line),
            )
        data = data[1:]
    if not data:
        raise DataError("there is a header but no rows", "check that the file is complete", source)
    return TableStart(distinct_names(names), data[0].line, notes)


def usual_width(rows: Sequence[Record]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def _names(rows: Sequence[Record], typed: list[int]) -> tuple[list[str], Sequence[Record]]:
    """And the rows below them. pandas writes a row for each level of names, then the index's."""
    for at, row in enumerate(rows[1:_MOST_HEADER_ROWS], 1):
        if at > 1 and not any(map(str.strip, row.cells[1:])) and not is_value(row.cells[0]):
            levels = zip(*(each.cells[1:] for each in rows[:at]), strict=False)
            names = rows[0].cells[1:]
            names = names if len(set(names)) == len(names) else list(map(" ".join, levels))
            return [row.cells[0], *names], rows[at + 1 :]
        if not _is_words(row.cells, typed):
            break
    return rows[0].cells, rows[1:]


def is_value(cell: str) -> bool:
    return parse_number(cell) is not None or is_date(cell) or is_clock(cell)


def _mostly_values(cells: list[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_value, present)) > len(present)


def _typed_cells(cells: list[str], typed: list[int]) -> list[str]:
    return [cells[at].strip() for at in typed if at < len(cells) and not is_missing(cells[at])]


def _is_data(cells: list[str], typed: list[int]) -> bool:
    """Names may be numbers too, but then they count: 0, 1, 2 or 2000, 2005, 2010."""
    values = _typed_cells(cells, typed)
    if len(values) > 2 and all(cell.isdecimal() and len(cell) < 9 for cell in values):
        steps = {int(later) - int(earlier) for earlier, later in pairwise(values)}
        even = len(steps) == 1 and steps != {0}
        return not (steps == {1} or (even and are_calendar_times(values)))
    return bool(values) and all(map(is_value, values))


def _is_words(cells: list[str], typed: list[int]) -> bool:
    values = _typed_cells(cells, typed)
    return bool(values) and not any(map(is_value, values))


def _times_above_numbers(rows: Sequence[Record], typed: list[int]) -> bool:
    """As in a wide table, which has a column for each time."""
    names = [cell for cell in _typed_cells(rows[0].cells, typed) if is_value(cell)]
    numbers = [name for name in names if name.isdecimal()]
    in_order = sorted(set(numbers)) in (numbers, numbers[::-1])
    if len(names) < max(FEWEST_TIMES, len(typed) / 2) or not in_order:
        return False
    below = [cell for row in rows[1:6] for cell in _typed_cells(row.cells, typed)[:12]]
    return are_calendar_times(names) and 2 * sum(
        are_calendar_times([cell]) for cell in below
    ) < len(below)


def _holds_a_label(rows: Sequence[Record]) -> bool:
    """In a table of text alone, a first row is data if one of its cells keeps coming back below."""
    first = rows[0].cells
    below = [row.cells for row in rows[1:] if len(row.cells) == len(first) and row.cells != first]
    columns = zip(first, zip(*below, strict=True), strict=False)
    return any(cell.strip() and column.count(cell) > 2 for cell, column in columns)


def _header_index(rows: Sequence[Record], body: list[list[str]], typed: list[int]) -> int:
    """Titles, export details and group names fill fewer cells, or end in a blank line."""
    used = sum(any(map(str.strip, column)) for column in zip(*body, strict=True))
    leading = range(min(len(rows) - 1, _MOST_TITLE_ROWS))

    def filled(at: int) -> int:
        return len({cell.strip() for cell in rows[at].cells} - {""})

    for at in leading:
        if rows[at].after_blank and _is_words(rows[at].cells, typed) and filled(at) >= used:
            if sum(_is_data(row.cells, typed) for row in rows[:at]) <= 2:
                return at
            break
    for at in leading:
        cells, unnamed_first = rows[at].cells, not rows[at].cells[0].strip()
        if len(cells) < used:
            continue
        if _is_data(cells, typed) and 2 * sum(map(bool, map(str.strip, cells))) > used:
            return at
        outdone = (
            _is_words(rows[at + 1].cells, typed) and filled(at + 1) > filled(at) + unnamed_first
        )
        index_only = used == len(cells) == 2 and unnamed_first
        if _names(rows[at:], typed)[0] is not cells:
            return at
        if (2 * filled(at) > used or index_only) and not outdone:
            return at
    return 0
