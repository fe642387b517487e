"""CSV and its relatives. Python's reader defines what a file holds; DuckDB speeds up long ones."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import compress, dropwhile, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from netrunner.support.errors import DataError, Location
from netrunner.support.wording import counted
from netrunner.tables.options import ReadingOptions
from netrunner.tables.sources import database
from netrunner.tables.sources.base import (
    SAMPLE_ROWS,
    Block,
    Cells,
    PartlyRead,
    Request,
    Source,
    convert_blocks,
)
from netrunner.tables.sources.content import Content
from netrunner.tables.sources.dialect import MAX_LINE, SEPARATORS, find_dialect, is_blank, unquoted
from netrunner.tables.sources.footnotes import MOST_FOOTNOTE_LINES, without_footnotes
from netrunner.tables.sources.header import find_start

# The head of a file stays in memory. It is this many characters, or more if that makes few lines.
HEAD_SIZE = 1 << 21
_HEAD_LINES, _LARGEST_HEAD = 2000, 1 << 25
_BLOCK_CELLS = 1 << 19
_MOST_DATABASE_COLUMNS = 300  # DuckDB takes longer to plan for more than Python takes to read them


class DelimitedText(Source):
    is_text = True

    def __init__(self, content: Content, options: ReadingOptions) -> None:
        self.name, self._content = content.name, content
        lines, self._whole = self._head()
        self._dialect, records = find_dialect(lines, options.separator, self.name)
        self.names, self._first_line, self.notes = find_start(records, options, self.name)
        self.separator, self._blank_rows = self._dialect.separator, 0
        # In a lone column a blank line is a missing value, unless the file is double-spaced.
        adjacent = any(later.line == earlier.line + 1 for earlier, later in pairwise(records))
        self._keeps_blanks = len(self.names) == 1 and adjacent
        try:
            rows = self._head_rows(lines)
        except DataError as error:
            self._try_quoting(error)
            rows = self._head_rows(lines)
        self._columns, self.rows = list(zip(*rows, strict=True)), len(rows)

    def sample(self, column: int) -> Cells:
        return self._columns[column][:: self.rows // SAMPLE_ROWS + 1]

    def last_row(self) -> Sequence[object]:
        return [column[-1] for column in self._columns] if self._whole else ()

    def where(self, row: int) -> Location:
        with suppress(UnicodeDecodeError), self._content.lines() as lines:
            return Location(self.name, next(islice(self._rows(lines), row, None), [None])[0])
        self._content.decode()
        return self.where(row)

    def read(self, requests: Sequence[Request]) -> list[Any]:
        if self._whole:
            converted = convert_blocks(
                [[self._columns[each.column] for each in requests]], requests
            )
        else:
            converted = self._read_long_file(requests)
        if self._blank_rows:
            rows = counted(self._blank_rows, "row")
            self.notes.append(f"{self.name}: skipped {rows} with every cell empty")
        return converted

    def _head(self) -> tuple[list[str], bool]:
        """The first lines, and whether they are all."""
        with suppress(UnicodeDecodeError), self._content.lines() as file:
            lines = file.readlines(HEAD_SIZE)
            if len(lines) < _HEAD_LINES:
                lines += file.readlines(
                    min(_HEAD_LINES * HEAD_SIZE // (len(lines) + 1), _LARGEST_HEAD)
                )
            if not any("\x00" in line for line in lines):
                return lines, not file.read(1)
        self._content.decode()
        return self._head()

    def _head_rows(self, lines: list[str]) -> list[list[str]]:
        if self._whole:
            return [cells for _, cells in self._rows(lines)]
        with self._content.lines() as file:  # the last of the lines may end within a cell
            return [cells for _, cells in islice(self._rows(file), len(lines) // 2)]

    def _try_quoting(self, error: DataError) -> None:
        """Rows that have the wrong width without quoting may have the right one with it."""
        if self._dialect.quoting:
            raise error
        self._dialect = self._dialect._replace(quoting=True)

    def _rows(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """Each data row's line and cells."""
        width, blank_lines, self._blank_rows = len(self.names), list[int](), 0
        # A header may end in a separator that the rows lack.
        least_width = width - (self.names[-1] == f"column{width}")
        records = self._dialect.records(lines, self.name)
        records = dropwhile(lambda record: record.line < self._first_line, records)
        for line, cells, _ in without_footnotes(records, self._note_end) if width > 1 else records:
            if is_blank(cells):
                blank_lines += [line] * (self._keeps_blanks or len(cells) == width > 1)
                continue
            if blank_lines:  # only those between rows count
                if self._keeps_blanks:
                    yield from ((each, [""]) for each in blank_lines)
                self._blank_rows += 0 if self._keeps_blanks else len(blank_lines)
                blank_lines = []
            if len(cells) != width:
                if not is_blank(cells[width:]) or len(cells) < least_width:
                    raise DataError(
                        f"this row has {counted(len(cells), 'cell')}, but the header has {width}",
                        "correct or delete the line; put a cell in quotes if it holds the separator"
                        "; if the table was misjudged, set header=LINE or separator= in [data]",
                        Location(self.name, line),
                    )
                cells = (cells + [""] * width)[:width]
            yield line, cells

    def _note_end(self, line: int) -> None:
        if (note := f"{self.name}: skipped the notes from line {line} on") not in self.notes:
            self.notes.append(note)

    def _check_for_footnotes(self) -> None:
        """Only Python's reader tells them from rows, by the blank line above them."""
        with suppress(UnicodeDecodeError), self._content.lines() as lines:
            tail = deque(lines, MOST_FOOTNOTE_LINES + 1)
            filled = [bool(line.strip(' \r\n",;|\t')) for line in tail]
            if (False, True) not in pairwise(filled):
                return
        raise DataError("this is for Python's reader")

    def _read_long_file(self, requests: Sequence[Request]) -> list[Any]:
        path = self._content.location
        narrow = len(self.names) <= _MOST_DATABASE_COLUMNS
        if isinstance(path, Path) and narrow and self.separator != "space":
            # Python's reader passes over what DuckDB's refuses, or else names the line at fault.
            with suppress(DataError):
                return convert_blocks(self._database_blocks(path, requests), requests)
        try:
            return convert_blocks(self._python_blocks(requests), requests)
        except UnicodeDecodeError:
            self._content.decode()
        except DataError as error:
            self._try_quoting(error)
        return self._read_long_file(requests)

    def _python_blocks(self, requests: Sequence[Request]) -> Iterator[list[Cells]]:
        with self._content.lines() as lines:
            rows = (cells for _, cells in self._rows(lines))
            while block := list(islice(rows, max(_BLOCK_CELLS // len(self.names), 500))):
                columns = list(zip(*block, strict=True))
                yield [columns[request.column] for request in requests]

    def _database_blocks(self, path: Path, requests: Sequence[Request]) -> Iterator[list[Block]]:
        cells = [f"c{index}" for index in range(len(self.names))]
        quote = '"' * self._dialect.quoting
        scan = (
            f"read_csv(getvariable('path'), columns={dict.fromkeys(cells, 'VARCHAR')}, "
            f"auto_detect=false, header=false, skip={self._first_line - 1}, "
            f"delim='{SEPARATORS[self._dialect.separator]}', quote='{quote}', escape='{quote}', "
            f"compression='{'gzip' if self._content.gzipped else 'none'}', "
            f"hive_partitioning=false, max_line_size={MAX_LINE}, buffer_size={2 * MAX_LINE})"
        )
        filled = " OR ".join(f"trim({cell}) <> ''" for cell in cells)
        # A row's flag is 0 if it is blank, and 2 if it could be a footnote.
        note = f"{cells[-1]} IS NULL OR (c0 >= 'A' AND contains(c0, ':'))"
        flag = f"if(c0 >= '!', if({note}, 2, 1), if({filled}, 2, 0))::TINYINT"
        selections, last_flag = [database.Selection([flag])], 0
        selections += [database.text_selection(cells[each.column], each) for each in requests]
        blanks = self._blank_rows = 0  # since the last row that is filled
        with database.database_of(path) as connection:
            for flags, *block in database.stream(connection, selections, scan):
                filled_rows = np.flatnonzero(np.asarray(flags))
                end = int(filled_rows[-1]) + 1 if len(filled_rows) else 0
                kept, last_flag = np.asarray(flags) > 0, flags[end - 1] if end else last_flag
                if self._keeps_blanks:
                    kept[:end] = True
                    if blanks and end:
                        yield [[""] * blanks for _ in requests]
                elif end and len(cells) > 1:
                    self._blank_rows += blanks + end - len(filled_rows)
                blanks = len(kept) - end + (0 if end else blanks)
                yield [self._tidied(column, kept) for column in block]
        if last_flag == 2 and len(cells) > 1:
            self._check_for_footnotes()

    def _tidied(self, cells: PartlyRead | list[str], kept: np.ndarray) -> Block:
        if isinstance(cells, PartlyRead):
            others = self._tidied_texts(cells.others, kept[cells.unread]) if cells.others else []
            return PartlyRead(cells.values if kept.all() else cells.values[kept], others)
        return self._tidied_texts(cells, kept)

    def _tidied_texts(self, cells: list[str], kept: np.ndarray) -> list[str]:
        """Only the kept rows, with their text as Python's reader gives it."""
        cells = cells if kept.all() else list(compress(cells, kept))
        joined = "\n".join(cells)
        if joined.startswith("```") or "\n```" in joined or "\x00" in joined:
            raise DataError("this is for Python's reader")
        if "\r" in joined:
            cells = [cell.replace("\r\n", "\n").replace("\r", "\n") for cell in cells]
        return cells if self._dialect.quoting else unquoted(cells)
