"""From a path, a pattern or a frame to the source of its cells."""

import glob
import re
from collections.abc import Iterator
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from netrunner.support.errors import DataError
from netrunner.tables.options import ReadingOptions
from netrunner.tables.sources import workbook
from netrunner.tables.sources.base import Source
from netrunner.tables.sources.conll import is_named_like_conll
from netrunner.tables.sources.content import Content
from netrunner.tables.sources.delimited import DelimitedText
from netrunner.tables.sources.given import GivenColumns
from netrunner.tables.sources.json_records import JsonRecords, looks_like_json
from netrunner.tables.sources.listing import listed_files
from netrunner.tables.sources.parquet import ParquetFile
from netrunner.tables.sources.several import SeveralFiles

# A file, a folder, a pattern such as logs/*.csv, "-" for standard input, or a frame of any library.
TableLike = Any

TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls"}
TABLE_SUFFIXES |= {".jsonl", ".ndjson", ".json"}
MAX_FILES = 100_000


def open_source(
    table: TableLike, options: ReadingOptions, earlier_sheet: str | None, name_files: bool
) -> Source:
    """With `name_files`, even a lone file has a column that holds its name."""
    if isinstance(table, Source):
        return table
    if not isinstance(table, str | PathLike):
        return GivenColumns(table)
    path = Path(table)
    paths = files_of(path)
    sources = [_open_file(each, options, earlier_sheet) for each in paths]
    if paths == [path] and not name_files:
        return sources[0]
    return SeveralFiles(sources[0].name if paths == [path] else str(path), paths, sources)


def is_named_like_a_table(path: Path) -> bool:
    return Path(path.name.lower().removesuffix(".gz")).suffix in TABLE_SUFFIXES


def is_pattern(path: Path) -> bool:
    return glob.escape(str(path)) != str(path) and not path.exists()


def files_of(path: Path) -> list[Path]:
    """The data files in a folder and below it, those that match a pattern, or else the path."""
    if not (path.is_dir() or is_pattern(path)):
        return [path]
    paths = list(islice(_matches(path), MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        cause = f"a table may be made of {MAX_FILES:,} files, and there are more"
        raise DataError(cause, "join them into fewer, with a column of ids", path)
    if path.is_dir():  # one of tables may have a few CoNLL files, and the other way round
        kinds = (is_named_like_a_table, is_named_like_conll)
        paths = max((list(filter(kind, paths)) for kind in kinds), key=len)
    if not paths:
        cause = "this folder holds no CSV, Parquet, Excel, JSON or CoNLL file"
        fix = 'check the path; name other files with a pattern in quotes, such as "logs/*.txt"'
        raise DataError(cause if path.is_dir() else "no file matches this pattern", fix, path)
    return sorted(paths, key=numbers_by_value)


def _matches(path: Path) -> Iterator[Path]:
    """Without hidden files, and without the lock files of open workbooks."""
    is_folder = path.is_dir()
    for match in listed_files(path):
        wanted = is_named_like_a_table(match) or is_named_like_conll(match) or not is_folder
        if wanted and match.is_file() and not match.name.startswith("~$"):
            yield match


def numbers_by_value(path: Path) -> str:
    """So that part2 comes before part10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix())


def _open_file(path: Path, options: ReadingOptions, earlier_sheet: str | None) -> Source:
    content = Content(path)
    start = content.read(4096)
    if start.startswith(workbook.SIGNATURES):
        return workbook.Sheet(content, options, earlier_sheet)
    if start.startswith(b"PAR1"):
        if content.location is not path or content.gzipped:
            raise DataError(
                "Parquet can't be piped or gzipped", "name the file itself", content.name
            )
        return ParquetFile(path)
    if start.startswith(b"\x93NUMPY"):
        raise DataError("this is a NumPy array, not a table", "save it as CSV", content.name)
    return JsonRecords(content) if looks_like_json(start) else DelimitedText(content, options)
