"""The keys of [data] that say how to read a table."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from netrunner.options import AnyCase, CommaList, Options
from netrunner.tables.names import name_key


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
    """The delimiter between cells, if it is detected wrongly."""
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
    """More codes for a missing value, such as `-999`, or `age:99` for one column."""
    not_missing: Names = ()
    """Real values that only look like such codes, such as a class named `NA`, or `age:99`."""
    multipliers: Names = ()
    """Suffixes that mean thousands, millions or billions: `K`, `M`, `B`, or as in `views:K`."""
    units: Names = ()
    """Suffixes that are a unit instead, such as kelvins: `K`, `M`, `B`, or as in `temp:K`."""
    units_row: Annotated[Literal["skip"], AnyCase] | None = None
    """`skip` ignores a row of units below the header."""
    totals_row: Annotated[Literal["skip", "keep"], AnyCase] | None = None
    """What to do with a last row that looks like totals."""


def entries_for(column: str, entries: Sequence[str]) -> list[str]:
    """Those of a key that hold for this column: `99` for any, and `age:99` as 99 for age."""
    parts = (entry.rpartition(":") for entry in entries)
    scoped = (text for name, _, text in parts if name and _scope(name) == _scope(column))
    return [*entries, *map(str.strip, scoped)]


def setting(key: str, given: Sequence[str], more: Sequence[str], column: str | None = None) -> str:
    """For a fix: the key with more entries, which hold only for `column` if there is one."""
    prefix = f"{column.replace(',', '')}:" if column else ""
    value = ",".join([*given, *(prefix + entry for entry in more)])
    return f"{key}={value}" if re.fullmatch(r"[-+\w.,:/]+", value) else f'{key}="{value}"'


def _scope(name: str) -> str:
    """A comma would end the entry, so a name is written without its commas."""
    return name_key(name).replace("_", "").replace(",", "")
