"""Dates as people write them. A time is held as seconds since 1970."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

ISO = "ISO 8601"
DAY = 86_400.0

_DAY_FIRST = ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y"]
_MONTH_FIRST = ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"]
_DATES = [
    *_DAY_FIRST,
    *_MONTH_FIRST,
    *["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%Y%m%d"],
    *["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%Y-%b-%d"],
    *[
        "%b %d, %Y",
        "%B %d, %Y",
        "%b %d %Y",
        "%b-%d-%Y",
        "%B %d %Y",
        "%A, %B %d, %Y",
        "%a, %d %b %Y",
    ],
]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H.%M.%S"]
MONTHS = ["%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y", "%b %Y", "%B %Y", "%b-%Y", "%b-%y", "%Y-%b", "%Y %b"]
MONTHS += ["%YM%m", "%Y%m"]
QUARTER = "quarter"
_PATTERNS = [ISO, *MONTHS, QUARTER, *(date + clock for clock in _CLOCKS for date in _DATES)]
_QUARTER = re.compile(r"(?P<year>\d{4})[- ]?Q(?P<quarter>[1-4])", re.IGNORECASE)
_QUARTER_FIRST = re.compile(r"(Q[1-4])[- /]?(\d{4})", re.IGNORECASE)
_DATE_LIKE = re.compile(
    r"\d[-/.]\d+[-/.]\d|\d{4}[-/MQW]\d|\d[-/]\d{4}|[A-Z]{3}.*\d\d|[QW]\d|^(19|20)\d{4}(\d\d)?$",
    re.IGNORECASE,
)


def seconds(cell: str, pattern: str) -> float | None:
    """None if the cell doesn't fit. A date alone fits a pattern with a clock, as midnight."""
    cell = " ".join(cell.split())
    date = next((date for date in _DATES if pattern.startswith(date)), None)
    for candidate in [pattern, *(date + clock for clock in _CLOCKS)] if date else [pattern]:
        if (moment := _moment(cell, candidate)) is not None:
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _moment(cell: str, pattern: str) -> datetime | None:
    try:
        if pattern == ISO:
            return datetime.fromisoformat(cell.replace(" UTC", "Z"))
        if pattern != QUARTER:
            moment = datetime.strptime(cell, pattern)
            # Left alone, %Y%m%d would read 202411 as the first of January.
            misread = cell.isdecimal() and len(cell) != len(moment.strftime(pattern))
            return None if misread else moment
        found = _QUARTER.fullmatch(_QUARTER_FIRST.sub(r"\2\1", cell))
        return datetime(int(found["year"]), 3 * int(found["quarter"]) - 2, 1) if found else None
    except ValueError:
        return None


def seconds_of_day(cell: str) -> float | None:
    """For a clock without a date, such as 17:30."""
    moments = (_moment(cell.strip(), clock.strip()) for clock in _CLOCKS[1:])
    moment = next(filter(None, moments), None)
    return (moment - datetime(1900, 1, 1)).total_seconds() if moment else None


def month_number(cell: str) -> int | None:
    moment = _moment(cell[:3], "%b") if cell.rstrip(".").isalpha() else None
    return moment.month if moment else None


def date_like(cell: str) -> bool:
    """A quick test that every date passes, and little else."""
    return len(cell) < 45 and bool(_DATE_LIKE.search(cell))


def fitting_patterns(cells: Sequence[str]) -> list[str]:
    """The patterns that read the most cells, if that is over half. Two: the order is unclear."""
    cells = [" ".join(cell.split()) for cell in cells[:: len(cells) // 200 + 1]]
    likely = list(filter(date_like, cells))
    if 2 * len(likely) <= len(cells):
        return []
    if all(_moment(cell, ISO) for cell in cells):
        return [ISO]
    probes = {likely[0], likely[len(likely) // 2], likely[-1]}
    candidates = [each for each in _PATTERNS if any(_moment(cell, each) for cell in probes)]
    counts = {each: sum(seconds(cell, each) is not None for cell in likely) for each in candidates}
    best = max(counts, key=counts.__getitem__, default=None)
    if best is None or counts[best] <= len(cells) * (0.98 if likely[0].isdecimal() else 0.5):
        return []
    for day_first, month_first in zip(_DAY_FIRST, _MONTH_FIRST, strict=True):
        if best.startswith(day_first):
            rival = best.replace(day_first, month_first)
            return [best, rival] if counts.get(rival) == counts[best] else [best]
    return [best]


def date_order(pattern: str | None) -> str | None:
    """As the key of that name has it, if the pattern is one of those that could be either."""
    orders = {"dmy": _DAY_FIRST, "mdy": _MONTH_FIRST}
    return next(
        (key for key, own in orders.items() if (pattern or "").startswith(tuple(own))), None
    )


def has_zone(cell: str) -> bool:
    moment = _moment(cell.strip().replace(" UTC", "Z"), ISO)
    return moment is not None and moment.tzinfo is not None


def as_datetimes(times: np.ndarray) -> np.ndarray:
    return np.round(times * 1e6).astype(np.int64).view("datetime64[us]")


def spell_times(times: np.ndarray, pattern: str | None, zoned: bool = False) -> np.ndarray:
    """In ISO 8601, as briefly as the values allow. Without a pattern, times are plain numbers."""
    if pattern is None:
        return np.array([f"{time:.15g}" for time in times.tolist()], str)
    moments = as_datetimes(times)
    if pattern in MONTHS:
        return np.datetime_as_string(moments, "M")
    if pattern == QUARTER:
        months = moments.astype("datetime64[M]").astype(int).tolist()
        return np.array([f"{1970 + month // 12}-Q{month % 12 // 3 + 1}" for month in months], str)
    if not (zoned or (times % DAY).any()):
        return np.datetime_as_string(moments, "D")
    spelled = np.datetime_as_string(moments, "us" if (times % 1).any() else "s")
    return np.strings.add(spelled, "Z") if zoned else np.strings.replace(spelled, "T", " ")
