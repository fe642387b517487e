"""Times written back in the form, or the type, in which they came."""

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np

from netrunner.tables.cells import first_present, is_period
from netrunner.tables.times import days as calendar
from netrunner.tables.times.days import DAY
from netrunner.tables.times.numeric import numbers_of, spelled_numbers
from netrunner.tables.times.values import Times
from netrunner.tables.times.zones import spell_offset


def as_datetimes(times: Times) -> np.ndarray:
    """As a clock on the wall shows them."""
    return times.local.view("M8[ns]" if times.form.resolution > calendar.MICROSECONDS else "M8[us]")


def spell_times(times: Times) -> np.ndarray:
    """Numbers stay numbers, and dates are in ISO 8601, as briefly as their values allow."""
    form = times.form
    if form.number_format:
        return spelled_numbers(times)
    days, clock = np.divmod(times.local, DAY * form.resolution)
    if form.period == "week":
        weeks = zip(*calendar.week_numbers(days, form.weeks_from_sunday), strict=True)
        return np.array([f"{year}-W{week:02}" for year, week in weeks], str)
    if form.period in ("quarter", "half_year"):
        letter, length = ("Q", 3) if form.period == "quarter" else ("H", 6)
        years = (divmod(month, 12) for month in calendar.month_of(days).tolist())
        return np.array([f"{1970 + year}-{letter}{at // length + 1}" for year, at in years], str)
    if times.offsets is None and not clock.any():
        return np.datetime_as_string(as_datetimes(times), "M" if form.period else "D")
    moments = as_datetimes(times)
    moments = moments if (clock % form.resolution).any() else moments.astype("M8[s]")
    spelled = np.strings.replace(np.datetime_as_string(moments), "T", form.separator)
    if times.offsets is None:
        return spelled
    offsets, places = np.unique(times.offsets, return_inverse=True)
    names = [form.zone_names.get(each) or spell_offset(each) for each in offsets.tolist()]
    return np.strings.add(spelled, np.array(names, str)[places])


def typed_like(times: Times, given: np.ndarray) -> np.ndarray:
    """In the type of a caller's column of times."""
    if is_period(period := first_present(given)):
        texts = spell_times(times).tolist()
        return np.array([type(period)(text, period.freq) for text in texts], object)
    if given.dtype.kind == "m":
        seconds = np.ones((), given.dtype) / np.timedelta64(1, "s")
        return np.rint(numbers_of(times) / seconds).astype(given.dtype)
    example = next((value for value in given[:100] if isinstance(value, date | int | float)), None)
    if times.form.zone or (isinstance(example, datetime) and times.offsets is not None):
        assert times.offsets is not None
        if (times.ticks % (times.form.resolution // calendar.MICROSECONDS)).any():
            return times.ticks.view("M8[ns]")  # in UTC, since a datetime holds no nanoseconds
        moments = times.at_resolution(calendar.MICROSECONDS).ticks.view("M8[us]").tolist()
        zones = [
            times.form.zone or timezone(timedelta(seconds=each)) for each in times.offsets.tolist()
        ]
        pairs = zip(moments, zones, strict=True)
        return np.array([each.replace(tzinfo=UTC).astimezone(zone) for each, zone in pairs], object)
    if given.dtype.kind == "M":
        return as_datetimes(times).astype(given.dtype)
    if isinstance(example, date):
        unit = "us" if isinstance(example, datetime) else "D"
        return as_datetimes(times).astype(f"M8[{unit}]").astype(object)
    if times.form.number_format and (given.dtype.kind in "iuf" or example is not None):
        numbers = numbers_of(times)
        return numbers.astype(float) if given.dtype.kind == "f" else numbers
    return spell_times(times)
