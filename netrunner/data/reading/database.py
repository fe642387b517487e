"""DuckDB, kept off the network."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from netrunner.support.errors import DataError
from netrunner.support.wording import shortened

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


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
def database_errors(source: str) -> Iterator[None]:
    import duckdb

    try:
        yield
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except duckdb.Error as error:
        fix = "check that the file is whole, and that the temporary folder has room"
        raise DataError(f"can't read it: {shortened(str(error), 200)}", fix, source) from None
    except RuntimeError as error:
        if "interrupted" in str(error):  # how DuckDB reports Ctrl-C
            raise KeyboardInterrupt from None
        raise
