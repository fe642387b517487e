"""How one column's cells become numbers: in SQL for the plain ones, in Python for the rest."""

from dataclasses import dataclass
from math import isfinite, nan

from netrunner.data.reading.numbers import is_missing, written
from netrunner.data.reading.times import ISO, QUARTER, seconds


@dataclass(frozen=True)
class NumberSpelling:
    marks: frozenset[str]  # the user's own, for a missing value
    decimal: str
    unit: str
    sql_type: str
    native = "number"

    def sql(self, cell: str) -> str:
        """NULL for a cell that it can't read."""
        if self.decimal == "point":
            return f"try_cast({cell} AS {self.sql_type})"
        plain = f"try_cast(replace({cell}, ',', '.') AS {self.sql_type})"
        return f"CASE WHEN NOT contains({cell}, '.') THEN {plain} END"

    def value(self, cell: str) -> float | None:
        """NaN if it is missing, None if it is no number."""
        if is_missing(cell, self.marks):
            return nan
        number = written(cell)
        value = number.value(self.decimal) if number and number.unit in ("", self.unit) else None
        return value if value is not None and isfinite(value) else None


@dataclass(frozen=True)
class TimeSpelling:
    marks: frozenset[str]
    pattern: str
    zoned: bool
    native = "time"
    sql_type = "DOUBLE"

    def sql(self, cell: str) -> str:
        if self.pattern == ISO:
            return f"epoch(try_cast({cell} AS {'TIMESTAMPTZ' if self.zoned else 'TIMESTAMP'}))"
        if self.pattern == QUARTER:
            return "NULL::DOUBLE"
        # DuckDB would read a year of two digits as %Y, in the first century.
        return f"nullif(greatest(epoch(try_strptime({cell}, '{self.pattern}')), -3e10), -3e10)"

    def value(self, cell: str) -> float | None:
        return nan if is_missing(cell, self.marks) else seconds(cell, self.pattern)


Spelling = NumberSpelling | TimeSpelling
