"""A series' times: the rule that finds its gaps, and its calendar and holidays."""

import numpy as np

from netrunner.data.series.codec import SeriesCodec
from netrunner.data.series.public_holidays import holiday_dates
from netrunner.interop.c.front_ends.base import FrontEnd, NoFrontEnd
from netrunner.interop.c.syntax import array
from netrunner.tables.times.days import DAY, WEEK
from netrunner.tables.times.frequency import EVERY_DAY, FixedStep, Frequency, Timetable

_HOLIDAY_YEARS = range(1970, 2100)
_DATES = (-6e10, 2.5e11)  # in seconds: about the years 70 to 9900
_NUMBERS = (-9e18, 9e18)


def add_times(front: FrontEnd, codec: SeriesCodec) -> tuple[float, float]:
    """Gives the range of times that the header takes."""
    window, values = codec.window, dict[str, object]()
    if len(codec.frequencies) > 1:
        raise NoFrontEnd("its series have several frequencies")
    if codec.frequencies:
        values = _rule(front, codec.frequencies[0], window.needs_dates)
    times = _DATES if codec.dated else _NUMBERS
    if window.holidays:
        days = np.array(holiday_dates(window.holidays, _HOLIDAY_YEARS), "M8[D]")
        values["holidays"] = "\n".join(array("model_holidays", days.astype(np.uint16)))
        by_period = codec.frequencies[0].seconds >= WEEK
        end = "model_day_of(model_time_after(time, 1))" if by_period else "first + 1"
        values["holidays_end"] = end
        times = 0, float(np.datetime64(str(_HOLIDAY_YEARS.stop), "D").astype(int) * DAY)
    front.enable(time=True, dated=codec.dated, holidays=window.holidays)
    front.enable(calendar=window.calendar, future_calendar=window.future_calendar)
    front.add("times", **values)
    front.description += _time_and_clock(front, codec)
    if codec.frequencies:
        fill = "as 0" if codec.gaps == "zero" else "as missing"
        front.description.append(f"Rows come {codec.frequencies[0]}. Skipped ones count {fill}.")
    return times


def _time_and_clock(front: FrontEnd, codec: SeriesCodec) -> list[str]:
    if not codec.dated:
        return ["A row's time is in the time column's units."]
    if codec.utc_offset is None:
        return ["A row's time is in seconds since 1970, in UTC."]
    by_duration = any(not rule.follows_the_clock for rule in codec.frequencies)
    front.enable(utc_offset=True, ignores_the_clock=by_duration)
    return [
        "A row's time is in seconds since 1970. Adding stream.utc_offset, which model_start sets",
        f"to {codec.utc_offset}, must give the local time. When the clocks change, change that.",
    ]


def _rule(front: FrontEnd, rule: Frequency, needs_dates: bool) -> dict[str, object]:
    if isinstance(rule, FixedStep):
        front.enable(fixed=True)
        return {"step": repr(rule.step)}
    if isinstance(rule, Timetable):
        front.enable(timetable=True, whole_days=rule.whole_days)
        slots = "\n".join(array("model_slots", np.array(rule.slots, np.int32)))
        return {"slots": slots, "slot_count": len(rule.slots)}
    if len(rule.days) > 1 or (needs_dates and any(x.open_days != EVERY_DAY for x in rule.days)):
        raise NoFrontEnd(f"the header can't work out dates that come {rule}")
    front.enable(monthly=True)
    return {"months": rule.months, "day": rule.days[0].day if rule.days else 1}
