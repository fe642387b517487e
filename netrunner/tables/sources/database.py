"""DuckDB, kept off the network and off the disk, with its results read a block at a time."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from netrunner.support.errors import DataError
from netrunner.support.wording import shortened
from netrunner.tables.sources.base import UNREAD_WHOLE, PartlyRead, Request

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_END_OF_TEXT = "\x1f"
_UNREAD = {"DOUBLE": "'inf'::DOUBLE", "BIGINT": str(UNREAD_WHOLE)}


def connect() -> "DuckDBPyConnection":
    import duckdb  # slow to import

    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": "",
        }
    )
    database.execute("SET TimeZone = 'UTC'")
    # In Jupyter without ipywidgets the bar is off already, and setting it at all is an error.
    if database.execute("SELECT current_setting('enable_progress_bar')").fetchall()[0][0]:
        database.execute("SET enable_progress_bar = false")
    return database


@contextmanager
def database_of(path: Path) -> Iterator["DuckDBPyConnection"]:
    """Queries name the file as getvariable('path'), so that no user's text is part of their SQL."""
    import duckdb

    try:
        with connect() as database:
            # DuckDB would take sales[1].csv for a pattern, and s3://x for an address.
            database.execute("SET VARIABLE path = ?", [glob.escape(str(path.absolute()))])
            yield database
    except (duckdb.Error, RuntimeError) as error:  # nanoarrow passes DuckDB's on as RuntimeError
        if "interrupted" in str(error).lower():  # how DuckDB reports Ctrl-C
            raise KeyboardInterrupt from None
        if "Out of Memory" in str(error):
            raise MemoryError from None
        cause = f"can't read it: {shortened(str(error), 200)}"
        raise DataError(cause, "check that the file is whole", path) from None


def text_selection(cell: str, request: Request) -> list[str]:
    """SQL for a column of text: its plain cells as numbers, if asked, and then the rest."""
    text = f"coalesce({cell}, '') || chr({ord(_END_OF_TEXT)})"
    if request.plain_sql is None:
        return [text]
    name, unread = f"value{id(request)}", _UNREAD[request.sql_type]
    value = f"coalesce({request.plain_sql.format(cell)}, {unread}) AS {name}"
    return [value, f"if({name} = {unread}, {text}, NULL)"]


def stream(
    database: "DuckDBPyConnection", selections: Sequence[Sequence[str]], source: str
) -> Iterator[list[Any]]:
    """A selection is one SQL expression of numbers that are never NULL, or a `text_selection`."""
    import nanoarrow

    query = f"SELECT {', '.join(each for parts in selections for each in parts)} FROM {source}"
    for chunk in nanoarrow.ArrayStream(database.sql(query)).iter_chunks():
        columns = map(_column, chunk.iter_children())
        yield [
            PartlyRead(next(columns), next(columns)) if len(parts) == 2 else next(columns)
            for parts in selections
        ]


def _column(array: Any) -> Any:
    if array.n_buffers == 2:
        return np.array(array.buffer(1))[: len(array)]
    # Splitting one long string is several times quicker than taking the cells one by one.
    ends = np.asarray(array.buffer(1))[: len(array) + 1]
    texts = bytes(array.buffer(2))[: ends[-1]].decode().split(_END_OF_TEXT)[:-1]
    if len(texts) != np.count_nonzero(np.diff(ends)):
        return [text[:-1] for text in array.iter_py() if text is not None]
    return texts
