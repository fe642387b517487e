"""Finds the table in a text file: its separator, its header and its first row."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from netrunner.config.data_options import ReadingOptions
from netrunner.data.reading.labels import name_key, tidy
from netrunner.data.reading.numbers import is_missing, written
from netrunner.data.reading.times import date_like
from netrunner.support.errors import DataError, Location
from netrunner.support.wording import listed

# On a tie the earlier wins, since a comma may also be a decimal mark.
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
MAX_COLUMNS = 10_000
MAX_LINE = 1 << 21
_PROBED_ROWS = 200
_MOST_TITLE_ROWS = 40


class Record(NamedTuple):
    line: int
    cells: list[str]
    after_blank: bool


@dataclass(frozen=True)
class Layout:
    separator: str
    quoted: bool
    names: list[str]
    first_line: int  # of the data
    notes: list[str]

    def rows(self, lines: Iterable[str], source: str) -> Iterator[tuple[int, list[str]]]:
        """Each data row's line and cells."""
        width = len(self.names)
        for line, cells, _ in records(lines, self.separator, self.quoted, source, width == 1):
            if line < self.first_line:
                continue
            if len(cells) != width:
                if any(map(str.strip, cells[width:])) or len(cells) < self._least_width:
                    raise DataError(
                        f"this row has {len(cells)} cells, but the header has {width}",
                        "correct or delete the line; put a cell in quotes if it holds the separator"
                        "; if the table was misjudged, set header=LINE or separator= in [data]",
                        Location(source, line),
                    )
                cells = (cells + [""] * width)[:width]
            yield line, cells

    @property
    def _least_width(self) -> int:
        """A header may end in a separator that the rows lack."""
        return len(self.names) - (self.names[-1] == f"column{len(self.names)}")


def records(
    lines: Iterable[str], separator: str, quoted: bool, source: str, keep_empty: bool = False
) -> Iterator[Record]:
    """Without blank rows and code fences. `keep_empty` keeps a row that is one empty cell."""
    csv.field_size_limit(MAX_LINE)
    if separator == " ":
        lines = map(str.strip, lines)
    quote = '"' if quoted else None
    reader = csv.reader(
        lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
    )
    line, after_blank = 1, False
    try:
        for cells in reader:
            blank = not any(map(str.strip, cells)) and not (keep_empty and cells == [""])
            if not (blank or (len(cells) == 1 and cells[0].startswith("```"))):
                yield Record(line, cells, after_blank)
            line, after_blank = reader.line_num + 1, blank
    except csv.Error as error:
        fix = 'close each quoted cell just before the separator, and write a quote inside one as ""'
        raise DataError(f"can't read this row: {error}", fix, Location(source, line)) from None


def find_layout(lines: Sequence[str], options: ReadingOptions, source: str) -> Layout:
    separator, quoted, rows = _split(lines, options, source)
    if not rows:
        raise DataError("the file is empty", "check that it was saved whole", source)
    width = _usual_width(rows)
    if width > MAX_COLUMNS:
        raise DataError(f"a table may have {MAX_COLUMNS:,} columns", "use type=arrays", source)
    body = [row.cells for row in rows[len(rows) // 2 :] if len(row.cells) == width]
    typed = [at for at in range(width) if _mostly_values([cells[at] for cells in body])]
    notes = []
    if options.header is None:
        at = _header_index(rows, body, typed)
        named = not _is_data(rows[at].cells, typed)
        if at:
            notes.append(f"{source}: the table starts on line {rows[at].line}")
    else:
        at = next((at for at, row in enumerate(rows) if row.line >= options.header), len(rows) - 1)
        named = options.header > 0
    header, data = rows[at], rows[at + named :]
    if not named:
        notes.append(f"{source}: there is no header, so the columns are column1 to column{width}")
    dashes = bool(data) and width > 1 and {*map(str.strip, data[0].cells)} <= {"", "-"}
    if len(data) > 1 and named and (dashes or _is_units(data[0].cells, typed)):
        if options.units_row is None:
            raise DataError(
                f"this row looks like units, not data: {listed(filter(None, data[0].cells))}",
                "set units_row=skip in [data], or delete the line; "
                f"if it holds the column names, set header={data[0].line}",
                Location(source, data[0].line),
            )
        data = data[1:]
    if not data:
        raise DataError("there is a header but no rows", "check that it was saved whole", source)
    names = distinct_names(header.cells if named else [""] * width)
    return Layout(separator, quoted, names, data[0].line, notes)


def _split(
    lines: Sequence[str], options: ReadingOptions, source: str
) -> tuple[str, bool, list[Record]]:
    """The separator that gives the most rows of one width, whether quotes count, and the rows."""
    best: tuple[float, str, bool, list[Record]] | None = None
    single: tuple[str, bool, list[Record]] | None = None
    failure = None
    for separator in [SEPARATORS[options.separator]] if options.separator else SEPARATORS.values():
        for quoted in (True, False) if separator == "\t" else (True,):
            try:
                rows = list(islice(records(lines, separator, quoted, source), _PROBED_ROWS))
            except DataError as error:
                failure = error if separator in lines[0] and separator != " " else failure
                continue
            width = _usual_width(rows) if rows else 1
            if options.separator:
                return separator, quoted, rows
            if width == 1 or _splits_a_value(rows, separator):
                single = single or (separator, quoted, rows) if width == 1 else single
                break
            share = sum(len(row.cells) >= width for row in rows) / len(rows)
            if best is None or share > best[0] + 0.3:
                best = share, separator, quoted, rows
            break
    if best:
        return best[1:]
    if failure or not single:
        raise failure or DataError("can't find a table in it", "check its quotes", source)
    return single


def _splits_a_value(rows: list[Record], separator: str) -> bool:
    """Spaces separate only numbers, and a comma under a one-word header is a decimal mark."""
    if separator == " ":
        return not all(map(written, rows[-1].cells[1:])) or len(rows[0].cells) == 1
    pieces = [cell for row in rows[1:] for cell in row.cells]
    one_name = separator == "," and len(rows[0].cells) == 1
    return one_name and all(written(cell) or is_missing(cell) for cell in pieces)


def _usual_width(rows: list[Record]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def _is_value(cell: str) -> bool:
    return written(cell) is not None or (date_like(cell) and sum(map(str.isdigit, cell)) > 4)


def _mostly_values(cells: list[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(_is_value, present)) > len(present)


def _is_data(cells: list[str], typed: list[int]) -> bool:
    """Names may be numbers too, but then they count up: 0, 1, 2 or 2020, 2021, 2022."""
    own = [cells[at].strip() for at in typed if at < len(cells) and not is_missing(cells[at])]
    if len(own) > 2 and all(cell.isdecimal() and len(cell) < 9 for cell in own):
        return own != [str(int(own[0]) + step) for step in range(len(own))]
    return bool(own) and all(map(_is_value, own))


def _is_units(cells: list[str], typed: list[int]) -> bool:
    own = [cells[at] for at in typed if at < len(cells) and not is_missing(cells[at])]
    return bool(own) and not any(map(_is_value, own))


def _header_index(rows: list[Record], body: list[list[str]], typed: list[int]) -> int:
    """Titles, export details and group names fill fewer cells, or end in a blank line."""
    used = sum(any(map(str.strip, column)) for column in zip(*body, strict=True))
    filled = [len({cell.strip() for cell in row.cells} - {""}) for row in rows]
    wordy = [_is_units(row.cells, typed) for row in rows[: _MOST_TITLE_ROWS + 1]] + [False]
    leading = range(min(len(rows) - 1, _MOST_TITLE_ROWS))
    for at in leading:
        numeric_title = sum(_is_data(row.cells, typed) for row in rows[:at]) > 2
        if rows[at].after_blank and wordy[at] and filled[at] >= used and not numeric_title:
            return at
    for at in leading:
        outdone = wordy[at + 1] and filled[at + 1] > filled[at] + (not rows[at].cells[0].strip())
        if (
            _is_data(rows[at].cells, typed)
            and len(rows[at].cells) >= used
            and filled[at] > used / 2
        ):
            return at
        index_only = used == 2 and len(rows[at].cells) == 2 and not rows[at].cells[0].strip()
        if (2 * filled[at] > used or index_only) and len(rows[at].cells) >= used and not outdone:
            return at
    return 0


def distinct_names(names: list[str]) -> list[str]:
    """A blank name becomes column3, say, and a repeated one name_2."""
    seen: Counter[str] = Counter()
    distinct = []
    for number, cell in enumerate(names, 1):
        name = tidy(cell) or f"column{number}"
        seen[name_key(name)] += 1
        distinct.append(name if (count := seen[name_key(name)]) == 1 else f"{name}_{count}")
    return distinct
