"""Times that are spread over several columns, and named together as `year+month+day`."""

from collections.abc import Sequence

import numpy as np

from netrunner.data.reading.labels import name_key, tidy
from netrunner.data.reading.times import (
    DAY,
    ISO,
    QUARTER,
    as_datetimes,
    month_number,
    seconds_of_day,
)

JOINER = "+"
_NAMES = {
    "year": ("year", "yr", "yyyy", "jahr", "année", "año"),
    "quarter": ("quarter", "qtr"),
    "month": ("month", "mo", "mnth", "monat", "mois", "mes"),
    "week": ("week", "wk"),
    "day": ("day", "dy", "tag", "jour", "día", "dia"),
    "clock": ("time", "clock", "zeit", "uhrzeit"),
    "hour": ("hour", "hr", "stunde", "heure", "hora"),
    "minute": ("minute",),
    "second": ("second",),
}
_UNIT_OF = {name: unit for unit, names in _NAMES.items() for name in names}
_RANGES = {"year": (1000, 2999), "quarter": (1, 4), "month": (1, 12), "week": (0, 53)}
_RANGES |= {"day": (1, 366), "hour": (0, 24), "minute": (0, 59), "second": (0, 60)}
_SECONDS = {"clock": 1, "hour": 3600, "minute": 60, "second": 1}
# The parts that may follow each, the likeliest first. A whole date counts as a day.
FINER = {
    "year": ("month", "week", "day", "quarter"),
    "month": ("day",),
    "week": ("day",),
    "day": ("hour", "clock"),
    "hour": ("minute",),
    "minute": ("second",),
}


def unit_of(name: str) -> str | None:
    return _UNIT_OF.get(name_key(name).split("(")[0])


def part_value(unit: str, cell: str) -> float | None:
    """None if the cell is no such part of a time."""
    cell = tidy(cell)
    if unit in ("clock", "hour") and (seconds := seconds_of_day(cell)) is not None:
        return seconds / _SECONDS[unit]
    digits = cell.upper().removeprefix(unit[0].upper())  # Q1, W07
    if unit in _RANGES and digits.isdecimal() and len(digits) < 5:
        least, most = _RANGES[unit]
        return int(digits) if least <= int(digits) <= most else None
    return month_number(cell) if unit == "month" else None


def joined(parts: Sequence[tuple[str, np.ndarray]]) -> np.ndarray:
    """Seconds, from each part's unit and values. A first part that is no year is in seconds.

    A day that its week, month or year lacks gives infinity.
    """
    (coarser, first), *finer = parts
    absent = np.logical_or.reduce([np.isnan(values) for _, values in parts])
    times = np.nan_to_num(first)
    if coarser == "year":
        times = _months_later(np.zeros(len(first)), 12 * (times - 1970))
    for unit, given in finer:
        values = np.nan_to_num(given)
        if unit in _SECONDS:
            times += values * _SECONDS[unit]
        elif unit == "week":  # as in ISO 8601, the first holds the 4th of January
            monday = as_datetimes(times + 3 * DAY).astype("datetime64[D]")
            monday = np.busday_offset(monday, 0, roll="backward", weekmask="Mon")
            times = (monday.astype(np.int64) + 7 * (values - 1)) * DAY
        elif unit == "day":
            months = np.array(12 if coarser == "year" else 1)
            end = times + 7 * DAY if coarser == "week" else _months_later(times, months)
            times = times + (values - 1) * DAY
            times[times >= end] = np.inf
        else:
            times = _months_later(times, (values - 1) * (3 if unit == "quarter" else 1))
        coarser = unit
    times[absent] = np.nan
    return times


def pattern_of(finest: str) -> str:
    """How such times are written in predictions."""
    return {"month": "%Y-%m", "quarter": QUARTER}.get(finest, ISO)


def _months_later(times: np.ndarray, months: np.ndarray) -> np.ndarray:
    later = as_datetimes(times).astype("datetime64[M]") + months.astype(np.int64)
    return later.astype("datetime64[s]").astype(np.float64)
