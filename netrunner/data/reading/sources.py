"""Where a table's cells come from: delimited text, gzipped or not, or Parquet."""

import csv
import glob
import gzip
import io
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from netrunner.config.data_options import ReadingOptions
from netrunner.data.reading.database import connect, database_errors
from netrunner.data.reading.layout import MAX_LINE, distinct_names, find_layout
from netrunner.support.decoding import decode
from netrunner.support.errors import DataError, Location, ShapeError
from netrunner.support.files import reading_errors

# A file, "-" for standard input, or columns by name (a pandas DataFrame will do).
TableSource = str | Path | Mapping[str, Any]

HEAD_BYTES = 1 << 21  # a larger file is judged by this much of it
SAMPLE_ROWS = 3000
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x93NUM": "a NumPy array",
}


class Scan(NamedTuple):
    """SQL for the rows, with columns c0, c1 and so on, so that no user's text is part of it."""

    sql: str
    parameters: dict[str, Any]


class Cells:
    name: str
    names: list[str]
    notes: list[str]
    separator = ","
    first: list[Sequence[str]]  # the first rows
    sample: list[Sequence[str]]  # rows from all through the head of the file, and its last
    complete: bool  # the sample is every row
    small: bool  # the head is the whole file
    native: Mapping[int, str] = {}  # columns that the file itself types as a number or a time

    def scans(self, folder: Path) -> Iterator[Scan]:
        """Ways to read the rows, each to be tried if DuckDB refuses the one before."""
        raise NotImplementedError

    def where(self, row: int) -> Location:
        return Location(f"{self.name}, row {row}")


def open_cells(source: TableSource, options: ReadingOptions) -> Cells:
    if not isinstance(source, str | Path):
        given = options.model_copy(update={"header": 1, "separator": "comma"})
        return TextCells(_as_csv(source), "the columns given", given)
    if str(source) == "-":
        return TextCells(sys.stdin.buffer.read(), "standard input", options)
    path = Path(source)
    with reading_errors(path, DataError):
        if not path.is_file():  # a pipe can be read only once
            return TextCells(path.read_bytes(), str(path), options)
        with path.open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
    return ParquetCells(path) if is_parquet else TextCells(path, str(path), options)


class TextCells(Cells):
    def __init__(self, content: Path | bytes, name: str, options: ReadingOptions) -> None:
        self.name, self._content = name, content
        with self._open(packed=False) as file:
            self._packed = file.read(2) == b"\x1f\x8b"
        head = self._read(HEAD_BYTES + 1)
        if kind := _OTHER_FORMATS.get(head[:4]):
            raise DataError(f"this is {kind}, not a table of text", "save it as CSV", name)
        self.small = len(head) <= HEAD_BYTES
        text = head.decode("utf-8-sig", "replace")
        if self.small or "\ufffd" in text[:-1] or "\x00" in text[:100]:
            self._decode()
            with self._lines() as file:
                text = file.read(HEAD_BYTES + 1)
        lines = io.StringIO(text, newline=None).readlines()
        if not self.small:
            lines = _whole_rows(lines)
        self._layout = layout = find_layout(lines, options, name)
        self.names, self.notes, self.separator = layout.names, layout.notes, layout.separator
        rows: list[Sequence[str]] = [cells for _, cells in layout.rows(lines, name)]
        self.complete = self.small and len(rows) <= SAMPLE_ROWS
        self.first = self.sample = rows[:SAMPLE_ROWS]
        if len(rows) > SAMPLE_ROWS:
            self.sample = rows[: -1 : len(rows) // SAMPLE_ROWS + 1] + rows[-1:]

    def scans(self, folder: Path) -> Iterator[Scan]:
        layout = self._layout
        if isinstance(self._content, Path) and layout.separator != " " and layout.first_line < 3:
            quote, skip = '"' * layout.quoted, layout.first_line - 1
            yield self._scan(self._content, layout.separator, quote, skip, self._packed)
        # Python's reader passes over what DuckDB's refuses, or else names the line at fault.
        self._decode()
        tidied = folder / "tidied.csv"
        with self._lines() as lines, tidied.open("w", encoding="utf-8", newline="") as file:
            rows = (cells for _, cells in layout.rows(lines, self.name))
            csv.writer(file, lineterminator="\n").writerows(rows)
        yield self._scan(tidied, ",", '"', 0, packed=False)

    def where(self, row: int) -> Location:
        with self._lines() as lines:
            line, _ = next(islice(self._layout.rows(lines, self.name), row, None), (None, None))
        return Location(self.name, line)

    def _scan(self, path: Path, separator: str, quote: str, skip: int, packed: bool) -> Scan:
        columns = [f"c{index}" for index in range(len(self.names))]
        types = ", ".join(f"{column}: 'VARCHAR'" for column in columns)
        filled = " OR ".join(f"trim({column}) <> ''" for column in columns)
        return Scan(
            f"(SELECT * FROM read_csv($path, columns={{{types}}}, auto_detect=false, header=false, "
            "delim=$separator, quote=$quote, escape=$quote, skip=$skip, compression=$packing, "
            f"hive_partitioning=false, max_line_size={MAX_LINE}, buffer_size={2 * MAX_LINE}) "
            f"WHERE {filled if len(columns) > 1 else 'true'})",
            {"path": _literal(path), "separator": separator, "quote": quote, "skip": skip}
            | {"packing": "gzip" if packed else "none"},
        )

    def _open(self, packed: bool) -> IO[bytes]:
        content = self._content
        if packed:
            source = content if isinstance(content, Path) else io.BytesIO(content)
            return cast(IO[bytes], gzip.open(source))
        return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)

    def _read(self, size: int = -1) -> bytes:
        try:
            with self._open(self._packed) as file:
                return file.read(size)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise DataError(f"can't unpack it: {error}", "copy it again", self.name) from None

    def _decode(self) -> None:
        """From here on, the content is UTF-8 in memory."""
        self._content, self._packed = decode(self._read(), self.name).encode(), False

    def _lines(self) -> IO[str]:
        return io.TextIOWrapper(self._open(self._packed), "utf-8-sig", "replace")


class ParquetCells(Cells):
    small = complete = False

    def __init__(self, path: Path) -> None:
        self.name, self.notes, self._parameters = str(path), [], {"path": _literal(path)}
        scan = "read_parquet($path, hive_partitioning=false)"
        with database_errors(self.name), connect() as database:
            described = database.execute(f"DESCRIBE FROM {scan}", self._parameters).fetchall()
            columns = ", ".join(f"c{index}" for index in range(len(described)))
            self._sql = f"{scan} AS cells({columns})"
            head = f"SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM {self._sql} LIMIT {SAMPLE_ROWS}"
            self.first = self.sample = list(database.execute(head, self._parameters).fetchall())
        if not self.sample:
            raise DataError("there are no rows", "check that it was saved whole", path)
        self.names = distinct_names([name for name, *_ in described])
        self.native = {
            index: "time" if kind.startswith(("DATE", "TIMESTAMP")) else "number"
            for index, (_, kind, *_) in enumerate(described)
            if kind.startswith(("DATE", "TIMESTAMP", "FLOAT", "DOUBLE")) or kind.endswith("INT")
            if not kind.endswith("]")
        }

    def scans(self, folder: Path) -> Iterator[Scan]:
        yield Scan(self._sql, self._parameters)


def _literal(path: Path) -> str:
    """DuckDB would take sales[1].csv for a pattern, and s3://x for an address."""
    return glob.escape(str(path.absolute()))


def _whole_rows(lines: list[str]) -> list[str]:
    """The head of a file, without the row that it cuts in two."""
    end, quotes = len(lines) - 1, sum(line.count('"') for line in lines[:-1])
    for shorter in range(end, end // 2, -1):
        if quotes % 2 == 0:
            return lines[:shorter]
        quotes -= lines[shorter - 1].count('"')
    return lines[: max(end, 1)]


def _as_csv(columns: Mapping[str, Any]) -> bytes:
    text = io.StringIO()
    try:
        names = list(columns.keys())
        rows = zip(*(columns[name] for name in names), strict=True)
        csv.writer(text).writerows([names, *rows])
    except (AttributeError, TypeError, ValueError):
        fix = "pass a file's path, or a mapping from column names to sequences of one length"
        raise ShapeError("this is not a table", fix) from None
    return text.getvalue().encode()
