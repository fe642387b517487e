"""Public holidays as an input, from the `holidays` package."""

from collections.abc import Iterable
from datetime import date

import numpy as np

from netrunner.data.columns.roles import KeyConflict
from netrunner.data.series.timeline import Timeline
from netrunner.support.wording import shortened
from netrunner.tables.times.days import DAY, WEEK
from netrunner.tables.times.frequency import Frequency


def holiday_dates(place: str, years: Iterable[int] = ()) -> list[date]:
    """`place` is a country's code, and perhaps a region's: US, or DE-BY."""
    from holidays import country_holidays

    country, _, region = place.partition("-")
    try:
        return sorted(country_holidays(country.upper(), region.upper() or None, years))
    except NotImplementedError:
        cause = f"no holidays are known for '{shortened(place)}'"
        fix = "give a country's ISO code, such as US, or add a region's, as in DE-BY"
        raise KeyConflict(cause, fix, "holidays") from None


def holiday_counts(place: str, timeline: Timeline, frequency: Frequency) -> np.ndarray:
    """The holidays on each row's day, or if rows are weeks or longer, in the period it begins."""
    resolution, ticks = timeline.times.form.resolution, timeline.clock.local
    days = ticks // (DAY * resolution)
    ends = days + 1
    if frequency.seconds >= WEEK:
        ends = frequency.after(ticks, np.ones_like(ticks), resolution) // (DAY * resolution)
    first, last = np.array([days.min(), ends.max()], "M8[D]").astype("M8[Y]").astype(int) + 1970
    dates = holiday_dates(place, range(max(first, 1), min(last, 9999) + 1))
    holidays = np.array(dates, "M8[D]").astype(np.int64)
    return (np.searchsorted(holidays, ends) - np.searchsorted(holidays, days)).astype(np.float32)
