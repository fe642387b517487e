"""Parquet files, whose numbers and times keep their types."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from netrunner.tables.names import distinct_names
from netrunner.tables.sources import database
from netrunner.tables.sources.base import (
    SAMPLE_ROWS,
    Cells,
    Request,
    Source,
    ZonedTimes,
    check_size,
    convert_blocks,
)
from netrunner.tables.times.zones import zone_named

_SCAN = "read_parquet(getvariable('path'), hive_partitioning=false)"
_NO_TIME = np.iinfo(np.int64).min + 1


class ParquetFile(Source):
    def __init__(self, path: Path) -> None:
        self.name, self.notes, self._path = str(path), [], path
        with database.database_of(path) as connection:
            described = connection.execute(f"DESCRIBE FROM {_SCAN}").fetchall()
            ((self.rows,),) = connection.execute(f"SELECT count(*) FROM {_SCAN}").fetchall()
            metadata = "SELECT value FROM parquet_kv_metadata(getvariable('path'))"
            pandas = connection.execute(f"{metadata} WHERE key = 'pandas'").fetchall()
        check_size(self.name, self.rows, len(described))
        stored_names, self._types = ([each[part] for each in described] for part in (0, 1))
        self.names, self._zones = distinct_names(stored_names), dict[int, str]()
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # any program's JSON
            self._take_pandas_metadata(json.loads(pandas[0][0]), stored_names)
        everything = [Request(column, list) for column in range(len(described))]
        self._head = next(self._blocks(everything, f" LIMIT {SAMPLE_ROWS}"))

    def sample(self, column: int) -> Cells:
        return self._head[column]

    def read(self, requests: Sequence[Request]) -> list[Any]:
        return convert_blocks(self._blocks(requests), requests)

    def _take_pandas_metadata(self, metadata: Any, stored_names: list[str]) -> None:
        for column in metadata["columns"]:
            if zone := (column["metadata"] or {}).get("timezone"):
                self._zones[stored_names.index(column["field_name"])] = str(zone)
        indexes = metadata["index_columns"]
        self.index_columns = [at for at, name in enumerate(stored_names) if name in indexes]

    def _blocks(self, requests: Sequence[Request], limit: str = "") -> Iterator[list[Cells]]:
        scan = f"{_SCAN} AS cells({', '.join(f'c{at}' for at in range(len(self.names)))}){limit}"
        with database.database_of(self._path) as connection:
            for block in database.stream(connection, list(map(self._selection, requests)), scan):
                yield [self._typed(*pair) for pair in zip(requests, block, strict=True)]

    def _selection(self, request: Request) -> database.Selection:
        cell, kind = f"c{request.column}", self._types[request.column]
        if self._unit(request.column):
            return database.Selection(
                [f"coalesce(epoch_{self._unit(request.column)}({cell}), {_NO_TIME})"]
            )
        whole = kind.endswith(("INT", "INTEGER"))
        numeric = whole or kind in ("FLOAT", "DOUBLE") or kind.startswith("DECIMAL")
        if numeric and kind[-1] != "]" and request.plain_sql and request.sql_type == "DOUBLE":
            return database.Selection([f"coalesce({cell}::DOUBLE, 'nan')"])
        return database.text_selection(f"({cell}::VARCHAR)", request)

    def _unit(self, column: int) -> str | None:
        """Of a column of times."""
        kind = self._types[column]
        if not kind.startswith(("DATE", "TIMESTAMP")) or kind.endswith("]"):
            return None
        return "ns" if kind == "TIMESTAMP_NS" else "us"

    def _typed(self, request: Request, cells: Any) -> Cells:
        if not (unit := self._unit(request.column)):
            return cells
        times = np.where(cells == _NO_TIME, _NO_TIME - 1, cells).view(f"datetime64[{unit}]")
        if self._types[request.column].endswith("TIME ZONE"):
            return ZonedTimes(times, zone_named(self._zones.get(request.column, "UTC")))
        return times
