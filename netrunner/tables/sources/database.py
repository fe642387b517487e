"""DuckDB, kept off the network and off the disk, with its results read a block at a time."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from netrunner.support.errors import DataError
from netrunner.support.wording import shortened
from netrunner.tables.sources.base import UNREAD_WHOLE, PartlyRead, Request

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_END_OF_TEXT = "\x1f"


class Selection(NamedTuple):
    """SQL for one column: numbers that are never NULL, or as `text_selection` gives it."""

    outputs: list[str]
    first_step: str = ""  # what the outputs share, and so must be worked out only once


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
    # With room to read ahead, DuckDB goes on parsing while Python takes a block.
    database.execute("SET TimeZone = 'UTC'; SET streaming_buffer_size = '16MB'")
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
        raise DataError(cause, "check that the file is complete", path) from None


def text_selection(cell: str, request: Request) -> Selection:
    """For a column of text: its plain cells as numbers, if asked, and then the rest."""
    text = f"coalesce({cell}, '') || chr({ord(_END_OF_TEXT)})"
    if request.plain_sql is None:
        return Selection([text])
    read = f"read{id(request)}"
    if request.sql_type == "BIGINT":
        outputs = [f"coalesce({read}, {UNREAD_WHOLE})", f"if({read} IS NULL, {text}, NULL)"]
    else:
        value = f"if(isfinite({read}), {read}, if({cell} IS NULL, 'nan', 'inf')::DOUBLE)"
        outputs = [value, f"if(isfinite({read}) OR {cell} IS NULL, NULL, {text})"]
    return Selection(outputs, f"{request.plain_sql.format(cell)} AS {read}")


def stream(
    database: "DuckDBPyConnection", selections: Sequence[Selection], source: str
) -> Iterator[list[Any]]:
    """A block of rows at a time, with an array, a list of texts or both for each selection."""
    import nanoarrow

    outputs = ", ".join(output for each in selections for output in each.outputs)
    steps = ", ".join(["*", *(each.first_step for each in selections if each.first_step)])
    query = f"SELECT {outputs} FROM (SELECT {steps} FROM {source})"
    for chunk in nanoarrow.ArrayStream(database.sql(query)).iter_chunks():
        columns = map(_column, chunk.iter_children())
        yield [
            PartlyRead(next(columns), next(columns)) if len(each.outputs) == 2 else next(columns)
            for each in selections
        ]


def _column(array: Any) -> Any:
    if array.n_buffers == 2:
        return np.array(array.buffer(1))[: len(array)]
    # Splitting one long string is several times quicker than taking the cells one by one.
    ends = np.asarray(array.buffer(1))[: len(array) + 1]
    if not ends[-1]:
        return []
    texts = bytes(array.buffer(2))[: ends[-1]].decode().split(_END_OF_TEXT)[:-1]
    if len(texts) != np.count_nonzero(np.diff(ends)):
        return [text[:-1] for text in array.iter_py() if text is not None]
    return texts
