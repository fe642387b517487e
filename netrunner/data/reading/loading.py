"""Whole columns as arrays.

DuckDB parses the file once into a temporary Parquet file, which is then copied out a block at a
time. Fetching its result directly takes more than twice the memory.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from netrunner.data.reading.database import connect, database_errors
from netrunner.data.reading.sources import Cells
from netrunner.data.reading.spellings import Spelling

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_BLOCK_CELLS = 1 << 20
_DIRECT_CELLS = 20_000  # fewer are read sooner than DuckDB is imported


class Loaded(NamedTuple):
    """Numbers, with infinity for each cell that is none; or places in a list of texts."""

    values: np.ndarray
    texts: list[str]  # for numbers: the first cell that is none


def load(cells: Cells, wanted: Mapping[int, Spelling | None]) -> dict[int, Loaded]:
    """By column number. A column with no spelling is text."""
    if cells.complete and len(cells.sample) * len(wanted) < _DIRECT_CELLS:
        return {
            index: _from_sample([row[index] for row in cells.sample], spelling)
            for index, spelling in wanted.items()
        }
    with TemporaryDirectory() as folder, database_errors(cells.name):
        path = Path(folder) / "columns.parquet"
        with connect() as database:  # closing it gives back the parser's buffers
            rows = _stage(database, cells, wanted, path)
        with connect() as database:
            return _Stage(database, path, rows).columns(wanted)


def _from_sample(texts: list[str], spelling: Spelling | None) -> Loaded:
    if spelling is None:
        places = {text: place for place, text in enumerate(sorted(set(texts)))}
        return Loaded(np.array([places[text] for text in texts]), list(places))
    values = [spelling.value(text) for text in texts]
    unread = [texts[values.index(None)]] if None in values else []
    return Loaded(np.array([np.inf if value is None else value for value in values]), unread)


def _stage(
    database: "DuckDBPyConnection", cells: Cells, wanted: Mapping[int, Spelling | None], path: Path
) -> int:
    """Writes the file that `_Stage` reads, and gives its number of rows."""
    import duckdb

    selected = ", ".join(
        _selection(index, spelling, cells.native.get(index)) for index, spelling in wanted.items()
    )
    options, refusals = "FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0", []
    for sql, parameters in cells.scans(path.parent):
        query = f"COPY (SELECT {selected} FROM {sql}) TO $stage ({options})"
        try:
            return database.execute(query, parameters | {"stage": str(path)}).fetchall()[0][0]
        except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
            refusals.append(error)
    raise refusals[-1]


class _Stage:
    """Column v3 holds what SQL made of c3, and t3 the text of the cells that it could not read."""

    def __init__(self, database: "DuckDBPyConnection", path: Path, rows: int) -> None:
        self._database, self._path, self._rows = database, {"stage": str(path)}, rows

    def columns(self, wanted: Mapping[int, Spelling | None]) -> dict[int, Loaded]:
        loaded, selected = {}, []
        for index, spelling in wanted.items():
            if spelling is None:
                texts = self._distinct(index)
                loaded[index] = Loaded(np.empty(self._rows, np.min_scalar_type(len(texts))), texts)
                selected.append(f"enum_code(t{index}::texts{index})")
            else:
                dtype = np.float64 if spelling.sql_type == "DOUBLE" else np.float32
                loaded[index] = Loaded(np.empty(self._rows, dtype), [])
                selected.append(f"if(t{index} IS NULL, coalesce(v{index}, 'nan'), 'inf')")
        for rows, source in self._blocks(len(wanted)):
            named = ", ".join(f"{each} AS a{at}" for at, each in enumerate(selected))
            block = self._database.execute(f"SELECT {named} {source}", self._path).fetchnumpy()
            for (index, spelling), values in zip(wanted.items(), block.values(), strict=True):
                loaded[index].values[rows] = values
                if spelling is not None:
                    self._read_the_rest(index, spelling, loaded[index], rows, source)
        return loaded

    def _blocks(self, width: int) -> Iterator[tuple[slice, str]]:
        size = max(_BLOCK_CELLS // width, 1 << 13)
        for start in range(0, self._rows, size):
            rows = f"file_row_number BETWEEN {start} AND {start + size - 1}"
            source = f"FROM read_parquet($stage, file_row_number=true) WHERE {rows}"
            yield slice(start, start + size), source

    def _distinct(self, index: int) -> list[str]:
        distinct = f"SELECT DISTINCT t{index} FROM read_parquet($stage) ORDER BY 1"
        self._database.execute(f"CREATE TYPE texts{index} AS ENUM ({distinct})", self._path)
        ((texts,),) = self._database.execute(f"SELECT enum_range(NULL::texts{index})").fetchall()
        return texts

    def _read_the_rest(
        self, index: int, spelling: Spelling, column: Loaded, rows: slice, source: str
    ) -> None:
        values = column.values[rows]
        unread = np.isinf(values)
        if not unread.any():
            return
        query = f"SELECT t{index} AS text {source} AND t{index} IS NOT NULL"
        texts = self._database.execute(query, self._path).fetchnumpy()["text"].tolist()
        found = list(map(lru_cache(1 << 16)(spelling.value), texts))
        with np.errstate(over="ignore"):
            values[unread] = np.array([np.inf if each is None else each for each in found])
        if not column.texts and np.isinf(values).any():
            column.texts.append(texts[int(np.isinf(values[unread]).argmax())])


def _selection(index: int, spelling: Spelling | None, native: str | None) -> str:
    text = f"c{index}::VARCHAR"
    if spelling is None:
        return f"coalesce({text}, '') AS t{index}"
    value = spelling.sql(f"c{index}" if native == spelling.native else text)
    return f"{value} AS v{index}, if(isfinite(v{index}), NULL, {text}) AS t{index}"
