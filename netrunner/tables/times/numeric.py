"""Times written as numbers: Unix times, packed dates such as 20240131, and plain counts."""

from math import ceil, log10

import numpy as np

from netrunner.tables.names import name_words
from netrunner.tables.options import TimeFormat
from netrunner.tables.times import days as calendar
from netrunner.tables.times.days import DAY, MICROSECONDS, NO_TIME
from netrunner.tables.times.values import TimeForm, Times

# Formats that count from a fixed day: their units in a second, and that day.
_COUNTED: dict[TimeFormat, tuple[float, int]] = {
    "unix_s": (1, 0),
    "unix_ms": (1e3, 0),
    "unix_us": (1e6, 0),
    "unix_ns": (1e9, 0),
    "excel": (1 / DAY, -25_569),
}
_PACKED: tuple[TimeFormat, ...] = (
    "yyyyq", "yyyymm", "yyyyww", "yyyymmdd", "yyyymmddhh", "yyyymmddhhmm", "yyyymmddhhmmss",
)  # fmt: skip
_CLOCK_FIELDS = (3600, 60, 1)
_UNIX_SECONDS = (3e8, 4.2e9)  # 1979 to 2103, for the latest of a column's times
_EXCEL_DAYS = (10_000, 70_000)
_SAMPLE = 20_000


def guess_format(values: np.ndarray, name: str) -> TimeFormat:
    """From numbers that are all present."""
    if not len(values):
        return "number"
    sample, words = values[:: len(values) // _SAMPLE + 1], name_words(name)
    latest = float(np.median(np.sort(sample)[-5:]))  # one mistyped time must not decide
    if latest % 1 == 0 and latest > 0:
        weekly = any("week" in word for word in words)
        for packed in _PACKED:
            if len(packed) == len(f"{latest:.0f}") and not (weekly and packed == "yyyymm"):
                years = sample // 10 ** (len(packed) - 4)
                valid = (years > 1600) & (years < 2300) & ~times_of(sample, packed).absent
                if valid.mean() > 0.98:
                    return packed
    for counted, (rate, _) in _COUNTED.items():
        if counted != "excel" and _UNIX_SECONDS[0] < latest / rate < _UNIX_SECONDS[1]:
            return counted
    return "excel" if _EXCEL_DAYS[0] < latest < _EXCEL_DAYS[1] and "date" in words else "number"


def times_of(values: np.ndarray, number_format: TimeFormat) -> Times:
    """NaN or NO_TIME is missing, and so becomes any number that is no time in this format."""
    usable = np.abs(values) < 9e18 if values.dtype.kind == "f" else values != NO_TIME
    values = values if usable.all() else np.where(usable, values, 0)
    if number_format in _PACKED:
        ticks, valid, from_sunday = _unpack(values.astype(np.int64), number_format)
        form = TimeForm(number_format, weeks_from_sunday=from_sunday)
        return Times(np.where(usable & valid & (values % 1 == 0), ticks, NO_TIME), form)
    if number_format == "number":
        size = max(float(values.max()), -float(values.min()), 1e-3)
        resolution = 10 ** max(15 - ceil(log10(size)), 0)  # 15 digits, as a float64 holds
        scale, start = float(resolution), 0
    else:
        rate, first_day = _COUNTED[number_format]
        resolution = max(int(rate), MICROSECONDS)
        scale, start = resolution / rate, first_day * DAY * resolution
        usable &= np.abs(values) < 9e18 / scale
    if values.dtype.kind != "f":
        ticks = values * int(scale)
    elif number_format == "excel":  # its fractions of a day are good to a millisecond
        ticks = np.rint(np.where(usable, values, 0) * (scale / 1000)).astype(np.int64) * 1000
    else:
        whole = np.floor(np.where(usable, values, 0))
        ticks = whole.astype(np.int64) * int(scale) + np.rint(values % 1 * scale).astype(np.int64)
    return Times(np.where(usable, ticks + start, NO_TIME), TimeForm(number_format, resolution))


def numbers_of(times: Times) -> np.ndarray:
    """The reverse of `times_of`: whole numbers if they all are."""
    number_format, ticks = times.form.number_format, times.ticks
    assert number_format is not None
    if number_format in _PACKED:
        return _pack(ticks, number_format, times.form.weeks_from_sunday)
    rate, first_day = _COUNTED.get(number_format, (1, 0))
    scale = round(times.form.resolution / rate)
    ticks = ticks - first_day * DAY * times.form.resolution
    return ticks / scale if (ticks % scale).any() else ticks // scale


def _unpack(values: np.ndarray, packed: TimeFormat) -> tuple[np.ndarray, np.ndarray, bool]:
    """Ticks, which of them are valid, and whether weeks run from Sunday."""
    seconds, valid, from_sunday = np.zeros(len(values), np.int64), values > 0, False
    for size in _CLOCK_FIELDS[: max(len(packed) - 8, 0) // 2][::-1]:
        values, field = np.divmod(values, 100)
        seconds, valid = seconds + field * size, valid & (field <= (24 if size == 3600 else 60))
    year, rest = np.divmod(values, 10 ** (min(len(packed), 8) - 4))
    valid, year = valid & (year < 10_000), year.clip(1, 9999)
    if packed == "yyyyww":
        from_sunday = calendar.weeks_run_from_sunday(year[valid], rest[valid])
        days, exists = calendar.mondays_of(year, rest, from_sunday)
        exists &= rest > 0
    else:
        month, day = np.divmod(rest, 100) if "dd" in packed else (rest, np.ones_like(rest))
        days, exists = calendar.days_of(year, 3 * month - 2 if packed == "yyyyq" else month, day)
    return (days * DAY + seconds) * MICROSECONDS, valid & exists, from_sunday


def _pack(ticks: np.ndarray, packed: TimeFormat, from_sunday: bool) -> np.ndarray:
    days, seconds = np.divmod(ticks // MICROSECONDS, DAY)
    if packed == "yyyyww":
        year, week = calendar.week_numbers(days, from_sunday)
        return year * 100 + week
    year, month, day = calendar.date_parts(days)
    if packed == "yyyyq":
        return year * 10 + (month + 2) // 3
    values = year
    for field in [month, day, seconds // 3600, seconds // 60 % 60, seconds % 60][
        : len(packed) // 2 - 2
    ]:
        values = values * 100 + field
    return values
