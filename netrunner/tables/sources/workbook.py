"""One sheet of an Excel workbook, whose numbers and dates keep their types."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any

from netrunner.support.errors import DataError, Location, suggest
from netrunner.support.wording import listed, shortened
from netrunner.tables.cells import text_of
from netrunner.tables.names import name_key
from netrunner.tables.options import ReadingOptions
from netrunner.tables.sources.base import ColumnsInMemory
from netrunner.tables.sources.content import Content
from netrunner.tables.sources.dialect import is_blank
from netrunner.tables.sources.footnotes import MOST_FOOTNOTE_LINES, without_footnotes
from netrunner.tables.sources.header import PROBED_ROWS, Record, find_start

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .xls
MAX_WORKBOOK_BYTES = 512 << 20  # once unpacked
MAX_SHEET_CELLS = 20_000_000  # in the rectangle from A1 to the last value

_CELL_WITH_A_VALUE = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>/]*>""")
_TO_CSV = "delete stray cells far from the table, or save it as CSV, which has no limit"


class Sheet(ColumnsInMemory):
    def __init__(self, content: Content, options: ReadingOptions, earlier: str | None) -> None:
        """`earlier` is the sheet to prefer if the workbook has it: the one used in training."""
        raw, self.name = content.read_at_most(MAX_WORKBOOK_BYTES, "a workbook"), content.name
        self.sheet, grid, several = _read_sheet(raw, options.sheet, earlier, self.name)
        self.name += f", sheet '{shortened(self.sheet)}'" * several
        used = [any(cell != "" for cell in column) for column in zip(*grid, strict=True)]
        grid = [row[used.index(True) :] for row in grid] if any(used) else []
        records = list(islice(_records(grid), PROBED_ROWS))
        self.names, first_line, self.notes = find_start(records, options, self.name)
        self._lines = [
            line for line in range(first_line, len(grid) + 1) if not _is_empty(grid[line - 1])
        ]
        if len(self.names) == 1:  # there, an empty row is a missing value
            self._lines = list(range(first_line, self._lines[-1] + 1))
        else:
            tail = _records(grid, self._lines[-MOST_FOOTNOTE_LINES - 2 :][0])
            list(without_footnotes(tail, self._end_before))
        columns = zip(*(grid[line - 1] for line in self._lines), strict=True)
        self.columns = [list(map(_without_drift, column)) for column in columns]
        self.rows = len(self._lines)

    def _end_before(self, line: int) -> None:
        self._lines = [each for each in self._lines if each < line]
        self.notes.append(f"{self.name}: skipped the notes from line {line} on")

    def where(self, row: int) -> Location:
        return Location(self.name, self._lines[row])


def _read_sheet(
    raw: bytes, wanted: str | None, earlier: str | None, source: str
) -> tuple[str, list[list[Any]], bool]:
    """Its name and its rows from A1 on, and whether the workbook has other sheets."""
    import python_calamine as calamine

    try:
        if raw.startswith(SIGNATURES[0]):
            _check_archive(raw, source)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(raw))
        worksheets = [
            each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        names = [each.name for each in worksheets]
        load = partial(book.get_sheet_by_name, load_merged_cells=True)
        if wanted or earlier in names:
            sheet = load(_named(wanted or earlier or "", names, source))
        else:
            shown = (
                each for each in worksheets if each.visible == calamine.SheetVisibleEnum.Visible
            )
            sheet = _only_table([load(each.name) for each in shown], source)
        grid = sheet.to_python(skip_empty_area=False)
    except calamine.PasswordError:
        raise DataError("this workbook has a password", "save it without one", source) from None
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        cause = f"can't read it as an Excel workbook: {shortened(str(error), 100)}"
        raise DataError(cause, "open it in a spreadsheet, and save it again", source) from None
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in grid[top + 1 : bottom + 1]:  # a cell merged down holds for each of its rows
            row[left : left + 1] = grid[top][left : left + 1]
    return sheet.name, grid, len(names) > 1


def _check_archive(raw: bytes, source: str) -> None:
    """The reader makes room for a sheet's whole rectangle, and can't fail gracefully."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(raw))
        if "xl/workbook.xml" not in archive.namelist():
            fix = "unpack it if it holds the table; save any other spreadsheet as .xlsx or CSV"
            raise DataError("this is a zip archive, but not an Excel workbook", fix, source)
        if sum(part.file_size for part in archive.filelist) > MAX_WORKBOOK_BYTES:
            cause = f"a workbook may unpack to {MAX_WORKBOOK_BYTES >> 20} MiB, and this is larger"
            raise DataError(cause, "save it as CSV, which has no limit", source)
        sheets = [archive.read(part) for part in archive.namelist() if "sheets/" in part]
    except (RuntimeError, ValueError) as error:  # a password or a compression that zipfile lacks
        raise zipfile.BadZipFile(error) from None
    for sheet in sheets:
        letters, rows = set(), 0
        for match in _CELL_WITH_A_VALUE.finditer(sheet):
            letters.add(match[1])
            rows = max(rows, int(match[2][:12]))
        last = max(letters, key=lambda each: (len(each), each), default=b"")[:8]
        columns = sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1]))
        if rows * columns > MAX_SHEET_CELLS:
            cause = f"a sheet may span {MAX_SHEET_CELLS:,} cells, and one reaches row {rows:,}"
            raise DataError(f"{cause} and column {last.decode()}", _TO_CSV, source)


def _named(wanted: str, names: list[str], source: str) -> str:
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    known = by_number | {name_key(name): name for name in names}
    if name_key(wanted) not in known:
        cause = f"there is no sheet '{shortened(wanted)}'"
        raise DataError(cause, suggest(wanted, map(shortened, names)), source)
    return known[name_key(wanted)]


def _only_table(sheets: list[Any], source: str) -> Any:
    """A cover or a page of notes is a single column, or a few rows beside a long table."""
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise DataError("the workbook is empty", "check that the file is complete", source)
    tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1] or sheets
    longest = max(sheet.height for sheet in tables)
    tables = [sheet for sheet in tables if sheet.height > min(longest / 4, 5)]
    if len(tables) > 1:
        cause = f"several sheets hold a table: {listed(sheet.name for sheet in tables)}"
        raise DataError(cause, f'choose one: set sheet="{tables[0].name}" in [data]', source)
    return tables[0]


def _records(grid: list[list[Any]], first_line: int = 1) -> Iterator[Record]:
    after_blank = False
    for line, row in enumerate(grid[first_line - 1 :], first_line):
        cells = list(map(text_of, row))
        blank = is_blank(cells)
        if not blank:
            yield Record(line, cells, after_blank)
        after_blank = blank


def _is_empty(row: list[Any]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in row)


def _without_drift(cell: object) -> object:
    """Excel holds times as fractions of a day, so a column filled down drifts by milliseconds."""
    if isinstance(cell, datetime) and cell.microsecond >= 990_000 and cell.year < 9999:
        return (cell + timedelta(seconds=1)).replace(microsecond=0)
    return cell
