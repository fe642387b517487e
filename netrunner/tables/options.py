"""The keys of [data] that say how to read a table."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from netrunner.options import AnyCase, CommaList, Options


def _as_text(value: Any) -> Any:
    """YAML reads a column named 2020 as a number."""
    if isinstance(value, list | tuple):
        return [_as_text(item) for item in value]
    return str(value) if isinstance(value, int | float) else value


Name = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_text), CommaList]
Separator = Literal["comma", "semicolon", "tab", "pipe", "space"]
TimeFormat = Literal[
    "number", "unix_s", "unix_ms", "unix_us", "unix_ns", "excel",
    "yyyyq", "yyyymm", "yyyyww", "yyyymmdd", "yyyymmddhh", "yyyymmddhhmm", "yyyymmddhhmmss",
    "yyyyddd", "yyyy.q", "yyyy.mm", "yymmdd", "ddmmyyyy", "mmddyyyy", "ddmmyy", "mmddyy",
]  # fmt: skip


class ReadingOptions(Options):
    """What settles a table that could be read in more than one way."""

    separator: Annotated[Separator, AnyCase] | None = None
    """What stands between cells, if the guess is wrong."""
    header: int | None = Field(None, ge=0, le=1000)
    """The line that holds the column names, if the guess is wrong. 0 means none."""
    sheet: Name | None = None
    """The sheet of an Excel workbook, by its name or its number from 1."""
    layout: Annotated[Literal["long", "wide"], AnyCase] | None = None
    """`wide` reads each row as a series, with a column for each date or step."""
    decimal: Annotated[Literal["point", "comma"], AnyCase] | None = None
    """The decimal mark, where a file has only numbers like `1,234`."""
    date_order: Annotated[Literal["dmy", "mdy", "ymd"], AnyCase] | None = None
    """The order of day, month and year, where a file has only dates like `01/02/24`."""
    time_format: Annotated[TimeFormat, AnyCase] | None = None
    """What times that are written as numbers mean, if the guess is wrong."""
    missing: Names = ()
    """More marks for a missing value, such as `-999`."""
    not_missing: Names = ()
    """Real values that only look like such marks, such as a class named `NA`."""
    units_row: Annotated[Literal["skip"], AnyCase] | None = None
    """`skip` passes over a row of units below the header."""
    totals_row: Annotated[Literal["skip", "keep"], AnyCase] | None = None
    """What to do with a last row that looks like totals."""
