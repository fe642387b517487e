"""JSON lines, or one JSON array of objects: a row for each object."""

import json
import re
from collections.abc import Iterator
from typing import Any

from netrunner.support.decoding import decode
from netrunner.support.errors import DataError, Location
from netrunner.tables.names import distinct_names, name_key
from netrunner.tables.sources.base import ColumnsInMemory, check_size
from netrunner.tables.sources.content import Content

MAX_JSON_BYTES = 512 << 20
MAX_JSON_CELLS = 50_000_000  # rows times distinct keys

_START = re.compile(r"""(\s|(//|#).*\n)*(```\w*\s*)?(\[\s*)?\{\s*["'}]""")
_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\[\]\ufeff]|```\w*|(?://|#).*)*")


def looks_like_json(start: bytes) -> bool:
    return bool(_START.match(start.decode("ascii", "ignore").replace("\x00", "")))


class JsonRecords(ColumnsInMemory):
    """A nested object gives columns such as `user.age`, and a key that is left out is missing."""

    def __init__(self, content: Content) -> None:
        self.name, self.notes, self._lines = content.name, [], list[int]()
        text = decode(content.read_at_most(MAX_JSON_BYTES, "a JSON file"), self.name)
        names, columns = dict[str, str](), dict[str, list[object]]()
        for row, (line, record) in enumerate(_objects(text, self.name)):
            self._lines.append(line)
            for name, value in _flattened(record):
                key = name if name in columns else names.setdefault(name_key(name), name)
                if len(columns.setdefault(key, [])) > row:  # `id` and `ID` in one object
                    key = name
                column = columns.setdefault(key, [])
                column += [*[None] * (row - len(column)), value]
            self._check_size(row + 1, len(columns))
        self.rows, self.names = len(self._lines), distinct_names(columns)
        check_size(self.name, self.rows * len(columns), len(columns))
        self.columns = [(each + [None] * self.rows)[: self.rows] for each in columns.values()]

    def where(self, row: int) -> Location:
        return Location(self.name, self._lines[row])

    def _check_size(self, rows: int, columns: int) -> None:
        check_size(self.name, rows, columns)
        if rows * columns > MAX_JSON_CELLS:
            cause = f"a JSON file may have {MAX_JSON_CELLS:,} cells, counting every key in each row"
            raise DataError(cause, "save it as CSV or Parquet, which have no limit", self.name)


def _objects(text: str, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each with the line on which it starts."""
    decoder, start, end, line = json.JSONDecoder(), 0, 0, 1
    while (following := _BETWEEN_OBJECTS.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, following), following
        try:
            record, end = decoder.raw_decode(text, start)
            if not isinstance(record, dict):
                raise ValueError("it holds a value that is not an object")
        except (ValueError, RecursionError) as error:
            cause = f"can't read this row as JSON: {getattr(error, 'msg', error)}"
            fix = 'correct or delete it; write each row like {"name": "York", "size": 3}'
            raise DataError(cause, fix, Location(source, line)) from None
        yield line, record


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 8:
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list | dict):
            yield prefix + key, json.dumps(value, ensure_ascii=False)
        else:
            yield prefix + key, value
