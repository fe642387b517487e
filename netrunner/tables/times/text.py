"""Dates as people write them.

Cells that differ only in their digits have one shape. A regular expression reads one cell of each
shape, and says where the fields of all the others stand, so any number of cells read alike.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from netrunner.tables.times import days as calendar
from netrunner.tables.times.days import DAY, MICROSECONDS, NO_TIME
from netrunner.tables.times.zones import offset_of

NO_OFFSET = np.iinfo(np.int32).min
# How a date's three numbers are to be understood. Adding SHORT_YEAR marks a year of two digits.
DAY_FIRST, EITHER_ORDER, LIKELY_DAY_FIRST, SHORT_YEAR = 1, 2, 3, 4

_LONGEST = 64
_YEAR, _ANY_YEAR = r"(?P<year>\d{4})", r"(?P<year>\d{4}|\d\d)"
_MONTH, _NAME = r"(?P<month>\d\d?)", r"(?P<name>[a-zäéû]{3,10})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
_DATES = [
    rf"{_YEAR}[-/.年] ?{_MONTH}[-/.月] ?{_DAY}[日.]?",
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
    rf"(?P<day>\d\d?)(?P<either>[-/.]) ?{_MONTH}[-/.] ?{_ANY_YEAR}",
    rf"{_DAY}[-/.]?\s*{_NAME}[-/,]?\s*{_ANY_YEAR}",
    rf"{_NAME}[-/]?\s*{_DAY}(?:[-/,]\s*|\s+){_ANY_YEAR}",
    rf"{_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}",
]
_PERIODS = [
    rf"{_YEAR}[-/M年]{_MONTH}月?",
    rf"{_MONTH}[-/]{_YEAR}",
    rf"{_NAME}[-/,]?\s*{_YEAR}",
    rf"{_NAME}(?:-| ?')(?P<year>\d\d)",
    rf"{_YEAR}[- ]{_NAME}",
    rf"{_YEAR}[- /]?Q(?P<quarter>\d)",
    rf"Q(?P<quarter>\d)[- /]?{_YEAR}",
    r"Q(?P<quarter>\d)(?: | ?')(?P<year>\d\d)",
    rf"(?P<quarter>\d)Q ?{_ANY_YEAR}",
    rf"{_YEAR}[- ]?H(?P<half_year>[12])",
    rf"H(?P<half_year>[12])[- ]{_YEAR}",
    rf"{_YEAR}[- ]?W(?P<week>\d\d?)(?:-(?P<weekday>\d))?",
]
_CLOCK = (
    r"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"\s*(?P<half>[ap]\.?m\.?)?"
)
_ZONE = (
    r"\s*(?:(?:UTC|GMT)?(?P<sign>[-+])(?P<zone_hour>\d\d?)(?::?(?P<zone_minute>\d\d))?"
    r"(?: (?-i:[A-Z]{3,4}))?"  # a name after an offset adds nothing
    r"|(?P<zone>(?-i:Z|UTC|MESZ|MEZ|MSK|[A-Z]{1,3}T)))?"
)
_WITH_COLON = r"(?=\d\d?:\d\d)"
_SHAPES = [
    re.compile(rf"\s*{shape}\s*", re.IGNORECASE)
    for shape in [
        *(
            rf"{_WEEKDAY}{date}(?:(?P<separator>T|,?\s+(?:at )?|_){_CLOCK}{_ZONE})?"
            for date in _DATES
        ),
        *_PERIODS,
        *(rf"{_WITH_COLON}{_CLOCK},?\s+{date}" for date in _DATES[2:5]),
        rf"{_DAY}/{_NAME}/{_YEAR}:{_CLOCK}{_ZONE}",  # web servers' logs
        rf"{_WEEKDAY}{_NAME}\s+{_DAY}\s+{_WITH_COLON}{_CLOCK}{_ZONE}\s+{_YEAR}",  # C's ctime
    ]
]
_CLOCK_ALONE = re.compile(
    rf"\s*(?=\d\d?(?::\d\d|\.\d\d\.\d\d| ?[ap]\.?m)){_CLOCK}\s*", re.IGNORECASE
)
# A clock, a year, or three numbers like a date's.
_TIME_SIGNS = re.compile(
    r"\d:\d\d|(?<![\d.,])(?:19|20)\d\d(?!\d)|(?<![\d.])\d\d?([-/.])\d\d?\1\d\d(?![\d.])"
)
_WEIGHTS = np.random.default_rng(0).integers(1 << 62, size=_LONGEST)


@dataclass
class WrittenTimes:
    """Times whose dates wait for the whole column, which settles their order and their century."""

    ticks: np.ndarray  # on the wall clock and without the waiting date; NO_TIME if unreadable
    dates: np.ndarray | None = None  # for `unpack_dates`, or 0 if nothing waits
    offsets: np.ndarray | None = None  # NO_OFFSET for a time that has none
    periods: set[str | None] = field(default_factory=set)
    separators: set[str] = field(default_factory=set)
    zone_names: dict[int, str] = field(default_factory=dict)


def match_date(cell: str) -> re.Match[str] | None:
    if len(cell) < _LONGEST:
        for shape in _SHAPES:
            if (match := shape.fullmatch(cell)) and (
                "name" not in shape.groupindex or calendar.month_number(match["name"])
            ):
                return match
    return None


def is_date(cell: str) -> bool:
    """By its shape alone. Eight bare digits are a number until their column says otherwise."""
    return not cell.strip().isdecimal() and match_date(cell) is not None


def resembles_a_time(cell: str) -> bool:
    """In any form, whether or not it can be read."""
    words = re.findall(r"[^\W\d_]+", cell) if len(cell) < _LONGEST else None
    if words is None or len(words) > 4 or not re.search(r"\d", cell):
        return False
    return bool(_TIME_SIGNS.search(cell)) or any(map(calendar.month_number, words))


def is_clock(cell: str) -> bool:
    return seconds_of_day(cell) is not None


def seconds_of_day(cell: str) -> float | None:
    """For a time without a date, such as 17:30. 24:00 is the end of the day."""
    if len(cell) < _LONGEST and (match := _CLOCK_ALONE.fullmatch(cell)):
        ticks, valid = _clock(_Fields(match, _code_points([cell])))
        return int(ticks[0]) / MICROSECONDS if valid[0] else None
    return None


def parse_times(cells: Sequence[str]) -> WrittenTimes:
    count = len(cells)
    written = WrittenTimes(np.full(count, NO_TIME), np.zeros(count, np.int32))
    if not count:
        return written
    points = _code_points(cells)
    shapes = np.where(points - 48 < 10, points.dtype.type(48), points)
    groups: Sequence[np.ndarray | slice] = [slice(None)]
    if (shapes != shapes[0]).any():
        hashes = shapes @ _WEIGHTS[: shapes.shape[1]]
        order = np.argsort(hashes, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(hashes[order])) + 1)
    for rows in groups:
        example = cells[0 if isinstance(rows, slice) else rows[0]]
        if match := match_date(example):
            _read_shape(_Fields(match, points[rows]), rows, written)
    return written


def unpack_dates(dates: np.ndarray) -> tuple[np.ndarray, ...]:
    """How to understand each, its first and second numbers, and its year."""
    return dates // 10**8, dates // 10**6 % 100, dates // 10**4 % 100, dates % 10**4


def _code_points(cells: Sequence[str]) -> np.ndarray:
    """[cells, characters]"""
    count, width = len(cells), len(cells[0]) + 1
    points = np.frombuffer("\0".join([*cells, ""]).encode(errors="replace"), np.uint8)
    # Most columns are ASCII of one width, and need no padding.
    even = len(points) == count * width and 1 < width <= _LONGEST and points.max() < 128
    if (
        even
        and len(points) - np.count_nonzero(points) == count
        and not points[width - 1 :: width].any()
    ):
        return points.reshape(count, width)
    width = min(max(map(len, cells)), _LONGEST) or 1
    return np.array(cells, f"U{width}").view(np.uint32).reshape(len(cells), width)


class _Fields:
    """The numbers in cells of one shape."""

    def __init__(self, match: re.Match[str], points: np.ndarray) -> None:
        self._match, self._points = match, points
        self.words = {name: text for name, text in match.groupdict().items() if text}

    def number(self, name: str, default: int = 0, most_digits: int = 4) -> np.ndarray:
        if name not in self.words:
            return np.full(len(self._points), default)
        start, end = self._match.span(name)
        if not self.words[name].isascii():  # then no other cell has this shape
            return np.full(len(self._points), int(self.words[name][:most_digits]))
        values = np.zeros(len(self._points), np.int64)
        for place in range(start, min(end, start + most_digits)):
            values = values * 10 + (self._points[:, place] - 48)
        return values


def _clock(fields: _Fields) -> tuple[np.ndarray, np.ndarray]:
    """Ticks from midnight, and whether each is a time of day."""
    hour, minute, second = map(fields.number, ("hour", "minute", "second"))
    valid = (minute < 60) & (second <= 60)
    if half := fields.words.get("half"):
        afternoon = half[0] in "pP"
        valid &= (hour <= 12) | afternoon
        hour = np.where(hour > 12, hour, hour % 12 + 12 * afternoon)
    digits = min(len(fields.words.get("fraction", "")), 6)
    ticks = (hour * 3600 + minute * 60 + second) * MICROSECONDS
    ticks += fields.number("fraction", most_digits=6) * 10 ** (6 - digits)
    return ticks, valid & (ticks <= DAY * MICROSECONDS)


def _read_shape(fields: _Fields, rows: np.ndarray | slice, written: WrittenTimes) -> None:
    words, year = fields.words, fields.number("year")
    ticks, valid = _clock(fields)
    assert written.dates is not None
    if "week" in words:
        week, weekday = fields.number("week"), fields.number("weekday", 1)
        mondays, exists = calendar.mondays_of(year, week)
        ticks = (mondays + weekday - 1) * DAY * MICROSECONDS
        valid &= exists & (week > 0) & (weekday > 0) & (weekday < 8)
    else:
        month = fields.number("month", calendar.month_number(words.get("name", "")) or 0)
        if "quarter" in words:
            month = (3 * fields.number("quarter") - 2) % 100
        elif "half_year" in words:
            month = (6 * fields.number("half_year") - 5) % 100
        style = {None: DAY_FIRST, ".": LIKELY_DAY_FIRST}.get(words.get("either"), EITHER_ORDER)
        style += SHORT_YEAR * (len(words["year"]) == 2)
        written.dates[rows] = ((style * 100 + fields.number("day", 1)) * 100 + month) * 10**4 + year
    if "sign" in words or "zone" in words:
        size = fields.number("zone_hour") * 3600 + fields.number("zone_minute") * 60
        valid &= size <= 18 * 3600
        offset = offset_of(words.get("zone", ""))
        if written.offsets is None:
            written.offsets = np.full(len(written.ticks), NO_OFFSET, np.int32)
        written.offsets[rows] = offset + (-size if words.get("sign") == "-" else size)
        if zone := words.get("zone"):
            written.zone_names[offset] = "Z" if zone in ("Z", "UTC") else f" {zone}"
    written.ticks[rows] = np.where(valid, ticks, NO_TIME)
    period = next((name for name in ("week", "quarter", "half_year") if name in words), "month")
    written.periods.add(None if "day" in words or "weekday" in words else period)
    written.separators.add(words.get("separator", "").upper())
