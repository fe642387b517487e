"""Times that are split over several columns, and named together as `year+month+day`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from netrunner.tables.cells import tidy
from netrunner.tables.names import name_key, name_words
from netrunner.tables.times import days as calendar
from netrunner.tables.times.days import DAY, MICROSECONDS, NO_TIME
from netrunner.tables.times.text import seconds_of_day
from netrunner.tables.times.values import Period, TimeForm, Times

JOINER = "+"
_NAMES = {
    "year": ("year", "yr", "yyyy", "yy", "jahr", "année", "año"),
    "quarter": ("quarter", "qtr"),
    "month": ("month", "mo", "mnth", "mm", "monat", "mois", "mes"),
    "week": ("week", "wk"),
    "day": ("day", "dy", "dd", "tag", "jour", "día", "dia"),
    "clock": ("time", "clock", "zeit", "uhrzeit"),
    "hour": ("hour", "hr", "hh", "stunde", "heure", "hora"),
    "minute": ("minute",),
    "second": ("second",),
}
_UNIT_OF = {name: unit for unit, names in _NAMES.items() for name in names}
# Words that leave a part what it is, as in FiscalYear, month_name and hour_ending.
_QUALIFIERS = {"fiscal", "calendar", "iso", "local", "utc", "ending", "beginning"}
_QUALIFIERS |= {"name", "number", "num", "no", "nr"}
_WHOLE_OF = {"quarter": "year", "month": "year", "week": "year", "day": "month", "hour": "day"}
_FEWEST_IN_A_CYCLE = {"quarter": 4, "month": 12, "week": 52, "day": 365, "hour": 24}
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


@lru_cache(1 << 15)
def unit_of(name: str) -> str | None:
    """The part of a time that a column's name says it holds."""
    name = tidy(name).split("(")[0]
    if name_key(name) in _UNIT_OF:
        return _UNIT_OF[name_key(name)]
    words = [word for word in name_words(name) if word not in _QUALIFIERS]
    unit = _UNIT_OF.get(words[0]) if words and not any(map(str.isdigit, name)) else None
    return unit if words[1:] in ([], ["of", _WHOLE_OF.get(unit or "")]) else None


def mostly_hold(unit: str, cells: Sequence[str]) -> bool:
    """A few bad cells are left to be reported, each with its line."""
    counts = Counter(cells).items()
    return sum(n for cell, n in counts if part_value(unit, cell) is not None) > 0.8 * len(cells)


def spell_out(unit: str, cells: Sequence[str]) -> bool:
    """Whether cells such as M01, Q1 or March say for themselves that they are this part."""
    return mostly_hold(unit, cells) and all(cell[:1].isalpha() for cell in cells)


def unit_after(coarser: str, name: str, distinct: Sequence[str]) -> str | None:
    """What a column adds to a time, by its name or else by its distinct cells."""
    finer = FINER.get(coarser, ())
    if "clock" in finer and mostly_hold("clock", distinct[:50]):
        return "clock"
    if named := unit_of(name):
        return named if named in finer else None
    for unit in finer:
        whole_cycle = 0 <= len(distinct) - _FEWEST_IN_A_CYCLE.get(unit, np.inf) <= 2
        if spell_out(unit, distinct) or (whole_cycle and mostly_hold(unit, distinct)):
            return unit
    return None


def part_value(unit: str, cell: str) -> float | None:
    """None if the cell is no such part of a time."""
    cell = tidy(cell)
    if unit in ("clock", "hour") and (seconds := seconds_of_day(cell)) is not None:
        return seconds / _SECONDS[unit]
    digits = cell.upper().removeprefix(unit[0].upper())  # Q1, W07
    if unit in _RANGES and digits.isdecimal() and len(digits) < 5:
        least, most = _RANGES[unit]
        return int(digits) if least <= int(digits) <= most else None
    return calendar.month_number(cell) if unit == "month" else None


def joined(start: Times | np.ndarray, parts: Sequence[tuple[str, np.ndarray]]) -> Times:
    """From dates or years, and each finer part's unit and values, which are NaN where missing.

    A time with a missing part is missing, and so is a day that its week, month or year lacks.
    """
    dated = isinstance(start, Times)
    valid = ~start.absent if isinstance(start, Times) else ~np.isnan(start)
    if isinstance(start, Times):
        form, ticks = start.form, np.where(valid, start.at_resolution(MICROSECONDS).ticks, 0)
        days = np.zeros(len(ticks), np.int64)
    else:
        year = np.where(valid, start, 1970).astype(np.int64)
        form, ticks = TimeForm(), np.zeros(len(year), np.int64)
        days = calendar.first_day((year - 1970) * 12)
    coarser = "day" if dated else "year"
    for unit, given in parts:
        valid &= ~np.isnan(given)
        values = np.nan_to_num(given, nan=1).astype(np.int64)
        if unit in _SECONDS:
            ticks += np.rint(np.nan_to_num(given) * _SECONDS[unit] * MICROSECONDS).astype(np.int64)
        elif unit == "week":
            from_sunday = calendar.weeks_run_from_sunday(year[valid], values[valid])
            days, exists = calendar.mondays_of(year, values, from_sunday)
            valid &= exists
        elif unit == "day":
            months = calendar.month_of(days) + (12 if coarser == "year" else 1)
            end = days + 7 if coarser == "week" else calendar.first_day(months)
            days = days + values - 1
            valid &= days < end
        else:
            months = (values - 1) * (3 if unit == "quarter" else 1)
            days = calendar.first_day(calendar.month_of(days) + months)
        coarser = unit
    periods: dict[str, Period] = {"month": "month", "quarter": "quarter"}
    form = replace(form, number_format=None, resolution=MICROSECONDS, period=periods.get(coarser))
    ticks = np.where(valid, ticks + days * DAY * MICROSECONDS, NO_TIME)
    return Times(ticks, form, start.offsets if isinstance(start, Times) else None)
