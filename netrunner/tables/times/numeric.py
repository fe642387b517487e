"""Times written as numbers: Unix times, packed dates such as 20240131, and plain counts."""

import re
from math import ceil, log10

import numpy as np

from netrunner.tables.names import name_words, named_like_a_time
from netrunner.tables.options import TimeFormat
from netrunner.tables.times import days as calendar
from netrunner.tables.times.date_order import with_century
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
PLAINLY_DATES: tuple[TimeFormat, ...] = (
    "yyyyq", "yyyymm", "yyyyww", "yyyymmdd", "yyyymmddhh", "yyyymmddhhmm", "yyyymmddhhmmss",
)  # fmt: skip
# Codes and amounts pass for these more easily.
_POSSIBLY_DATES: tuple[TimeFormat, ...] = (
    "yyyyddd", "yyyy.q", "yyyy.mm", "yymmdd", "ddmmyyyy", "mmddyyyy", "ddmmyy", "mmddyy",
)  # fmt: skip
# Each one's fields, where `nn` is the minute.
_PACKED = {
    packed: re.findall(r"y+|q|m+|w+|d+|h+|n+|s+", packed.replace("hhmm", "hhnn"))
    for packed in PLAINLY_DATES + _POSSIBLY_DATES
}
_CLOCK_FIELDS = {"hh": (3600, 24), "nn": (60, 60), "ss": (1, 60)}  # seconds in one, and the most
_UNIX_SECONDS = (3e8, 4.2e9)  # 1979 to 2103, for the latest of a column's times
_EXCEL_DAYS = (10_000, 70_000)
_SAMPLE = 20_000


def guess_format(values: np.ndarray, name: str) -> TimeFormat:
    return likely_formats(values, name)[0]


def likely_formats(values: np.ndarray, name: str) -> list[TimeFormat]:
    """From numbers that are all present. Two, if either the day or the month could be first."""
    if not len(values):
        return ["number"]
    sample = values[:: len(values) // _SAMPLE + 1]
    latest = float(np.median(np.sort(sample)[-5:]))  # one mistyped time must not decide
    return _packed_formats(sample, latest, name) or [_counted_format(latest, name)]


def _packed_formats(sample: np.ndarray, latest: float, name: str) -> list[TimeFormat]:
    """Of those that can read the numbers, the first that leaves about the fewest gaps."""
    sparseness: dict[TimeFormat, float] = {}
    steps = np.sign(np.diff(sample[:20]))
    likely = abs(steps.sum()) >= 0.6 * np.count_nonzero(steps) or named_like_a_time(name)
    for packed in (_PACKED if likely else PLAINLY_DATES) if latest > 1600 else ():
        spare_digits = len(packed.split(".")[0]) - len(str(int(latest)))
        lost_zero = spare_digits == 1 and not packed.startswith("yyyy")
        if (spare_digits and not lost_zero) or (packed == "yyyymm" and "week" in name.lower()):
            continue
        if _are_dates(sample[:20], packed).mean() < 0.5:  # most columns end here
            continue
        if (valid := _are_dates(sample, packed)).mean() <= 0.98:
            continue
        if packed.endswith("yy") and _last_digits_count(sample):
            continue
        waits = np.diff(np.unique(times_of(sample[valid], packed).ticks))
        # Within one month or year, any small count would pass.
        rolls_over = len(waits) > 20 and np.ptp(sample[valid]) * _scale(packed) > 1000
        if packed in PLAINLY_DATES or rolls_over or named_like_a_time(name):
            sparseness[packed] = waits.mean() / waits.min() if len(waits) else 1
    best = [each for each, value in sparseness.items() if value < 1.5 * min(sparseness.values())]
    return best if best and best[0].startswith("dd") else best[:1]


def _last_digits_count(values: np.ndarray) -> bool:
    """Then they are no years: Excel's days 41000 and 41001 are not the 10th of two Aprils."""
    steps = np.abs(np.diff(values))
    small_steps = 2 * np.sum(steps >= 100) < np.count_nonzero(steps)
    return bool(small_steps) or len(np.unique(values % 100)) > 60


def _are_dates(values: np.ndarray, packed: TimeFormat) -> np.ndarray:
    ticks = times_of(values, packed).ticks  # NO_TIME is below any year
    return np.abs(ticks / (calendar.YEAR * MICROSECONDS) + 1970 - 1950) < 350


def _counted_format(latest: float, name: str) -> TimeFormat:
    for counted, (rate, _) in _COUNTED.items():
        if counted != "excel" and _UNIX_SECONDS[0] < latest / rate < _UNIX_SECONDS[1]:
            return counted
    excel = _EXCEL_DAYS[0] < latest < _EXCEL_DAYS[1] and "date" in name_words(name)
    return "excel" if excel else "number"


def times_of(values: np.ndarray, number_format: TimeFormat) -> Times:
    """NaN or NO_TIME is missing, and so becomes any number that is no time in this format."""
    usable = np.abs(values) < 9e18 if values.dtype.kind == "f" else values != NO_TIME
    values = values if usable.all() else np.where(usable, values, 0)
    if number_format in _PACKED:
        if "." in number_format:
            values = np.round(values.clip(0, 10_000) * _scale(number_format), 6)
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


def spelled_numbers(times: Times) -> np.ndarray:
    numbers, packed = numbers_of(times).tolist(), times.form.number_format or ""
    if packed in _PACKED:
        style = f"0{len(packed)}.{len(packed.partition('.')[2])}f"
        return np.array([format(each, style) for each in numbers], str)
    return np.array([f"{each:.16g}" if type(each) is float else each for each in numbers], str)


def _scale(packed: TimeFormat) -> int:
    """What makes its numbers whole."""
    return int(10 ** len(packed.partition(".")[2]))


def _unpack(values: np.ndarray, packed: TimeFormat) -> tuple[np.ndarray, np.ndarray, bool]:
    """Ticks, which of them are valid, and whether weeks run from Sunday."""
    fields, seconds, valid = {}, np.zeros(len(values), np.int64), values > 0
    for name in _PACKED[packed][::-1]:
        values, field = np.divmod(values, 10 ** len(name))
        if name in _CLOCK_FIELDS:
            size, most = _CLOCK_FIELDS[name]
            seconds, valid = seconds + field * size, valid & (field <= most)
        else:
            fields[name] = field
    valid, from_sunday, first = valid & (values == 0), False, np.ones(1, np.int64)
    year = fields["yyyy"] if "yyyy" in fields else with_century(fields["yy"])
    if "ww" in fields:
        from_sunday = calendar.weeks_run_from_sunday(year[valid], fields["ww"][valid])
        days, exists = calendar.mondays_of(year, fields["ww"], from_sunday)
        exists &= fields["ww"] > 0
    elif "ddd" in fields:
        days = calendar.first_day((year - 1970) * 12) + fields["ddd"] - 1
        exists = calendar.date_parts(days)[0] == year
    else:
        month = 3 * fields["q"] - 2 if "q" in fields else fields["mm"]
        days, exists = calendar.days_of(year, month, fields.get("dd", first))
    return (days * DAY + seconds) * MICROSECONDS, valid & exists & (year > 0), from_sunday


def _pack(ticks: np.ndarray, packed: TimeFormat, from_sunday: bool) -> np.ndarray:
    days, seconds = np.divmod(ticks // MICROSECONDS, DAY)
    year, month, day = calendar.date_parts(days)
    fields = {"yyyy": year, "yy": year % 100, "q": (month + 2) // 3, "mm": month, "dd": day}
    fields["ddd"] = days - calendar.first_day((year - 1970) * 12) + 1
    fields |= {name: seconds // size % most for name, (size, most) in _CLOCK_FIELDS.items()}
    if packed == "yyyyww":
        fields["yyyy"], fields["ww"] = calendar.week_numbers(days, from_sunday)
    values = np.zeros(len(ticks), np.int64)
    for name in _PACKED[packed]:
        values = values * 10 ** len(name) + fields[name]
    return values / _scale(packed) if "." in packed else values
