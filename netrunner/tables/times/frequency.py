"""The rules that times can follow: a fixed step, a weekly timetable, or days of the month.

A rule works on ticks, of which `resolution` make a second.
"""

from itertools import compress
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from netrunner.support.stored import Stored
from netrunner.support.wording import counted
from netrunner.tables.times import days as calendar
from netrunner.tables.times.days import DAY, WEEK, YEAR

EVERY_DAY, WORKING_WEEK = "1111111", "1111100"  # from Monday
MAX_SLOTS = 25_000  # in a week

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_UNITS = {"week": WEEK, "day": DAY, "hour": 3600, "minute": 60, "second": 1}
_FIRST_MONDAY = 4 * DAY  # 1970 began on a Thursday


class _Rule(Stored):
    @property
    def seconds(self) -> float:
        """About how long a row lasts."""
        raise NotImplementedError

    @property
    def follows_the_clock(self) -> bool:
        """Whether its times keep to the clock on the wall when daylight saving time begins."""
        return True

    @property
    def season(self) -> int | None:
        """Rows in the shortest natural cycle."""
        rows = (round(cycle / self.seconds) for cycle in (DAY, WEEK, YEAR))
        return next((count for count in rows if count > 1), None)

    def steps(self, earlier: np.ndarray, later: np.ndarray, resolution: int) -> np.ndarray:
        """The rows from each earlier time to its later one."""
        raise NotImplementedError

    def after(self, ticks: np.ndarray, rows: np.ndarray, resolution: int) -> np.ndarray:
        """The times that many rows later."""
        raise NotImplementedError

    def continued(
        self, previous: np.ndarray, ticks: np.ndarray, rows: np.ndarray, resolution: int
    ) -> np.ndarray:
        """As `after`, where the time of each one's previous row is known too."""
        return self.after(ticks, rows, resolution)


class FixedStep(_Rule):
    rule: Literal["fixed"] = "fixed"
    step: float = Field(gt=0)  # in seconds if `dated`
    dated: bool = True

    @property
    def seconds(self) -> float:
        return self.step

    @property
    def follows_the_clock(self) -> bool:
        return self.step % DAY == 0

    @property
    def season(self) -> int | None:
        return super().season if self.dated else None

    def steps(self, earlier: np.ndarray, later: np.ndarray, resolution: int) -> np.ndarray:
        return np.rint((later - earlier) / (self.step * resolution)).astype(np.int64)

    def after(self, ticks: np.ndarray, rows: np.ndarray, resolution: int) -> np.ndarray:
        return ticks + np.rint(rows * (self.step * resolution)).astype(np.int64)

    def __str__(self) -> str:
        unit = next((unit for unit, size in _UNITS.items() if self.step % size == 0), None)
        if self.dated and unit:
            return f"every {counted(int(self.step // _UNITS[unit]), unit)}"
        return f"every {self.step:g}{' seconds' * self.dated}"


class Timetable(_Rule):
    """The same times in every week, such as working days or opening hours."""

    rule: Literal["timetable"] = "timetable"
    # In seconds from the start of Monday, in order.
    slots: tuple[Annotated[int, Field(ge=0, lt=WEEK)], ...] = Field(
        min_length=1, max_length=MAX_SLOTS
    )
    whole_days: bool = False  # a slot is a day, and a series keeps its own time of day

    @property
    def seconds(self) -> float:
        return WEEK / len(self.slots)

    @property
    def season(self) -> int | None:
        counts = set(np.unique(np.array(self.slots) // DAY, return_counts=True)[1].tolist())
        return max(counts) if len(counts) == 1 and max(counts) > 1 else len(self.slots)

    def steps(self, earlier: np.ndarray, later: np.ndarray, resolution: int) -> np.ndarray:
        return self._position(later, resolution) - self._position(earlier, resolution)

    def after(self, ticks: np.ndarray, rows: np.ndarray, resolution: int) -> np.ndarray:
        weeks, slots = np.divmod(self._position(ticks, resolution) + rows, len(self.slots))
        later = (_FIRST_MONDAY + weeks * WEEK + np.array(self.slots)[slots]) * resolution
        return later + ticks % (DAY * resolution) * self.whole_days

    def _position(self, ticks: np.ndarray, resolution: int) -> np.ndarray:
        """Of the last slot at or before each time."""
        weeks, within = np.divmod(ticks // resolution - _FIRST_MONDAY, WEEK)
        return weeks * len(self.slots) + np.searchsorted(self.slots, within, "right") - 1

    def __str__(self) -> str:
        open_days = np.isin(range(7), np.array(self.slots) // DAY)
        days = "every day"
        if not open_days.all():
            few = open_days.sum() < 4
            names = " and ".join(compress(_WEEKDAYS, open_days if few else ~open_days))
            days = f"every {names}" if few else f"every day but {names}"
        if self.whole_days:
            return days
        first, last = (
            f"{each // 3600:02}:{each // 60 % 60:02}"
            for each in (
                min(slot % DAY for slot in self.slots),
                max(slot % DAY for slot in self.slots),
            )
        )
        return f"at set times from {first} to {last}, {days}"


class MonthDay(Stored):
    """A day of the month, or its last if it is too short, moved if need be to an open weekday.

    The third Friday is the 15th, moved forward to a Friday.
    """

    day: int = Field(ge=1, le=31)
    open_days: str = Field(EVERY_DAY, pattern="^0*1[01]*$", min_length=7, max_length=7)
    moves: Literal["forward", "backward"] = "forward"

    def days_in(self, months: np.ndarray) -> np.ndarray:
        days = _nth_day(months, self.day)
        moved = np.busday_offset(days.astype("M8[D]"), 0, self.moves, self.open_days)
        return moved.astype(np.int64)

    def __str__(self) -> str:
        day = "the last day" if self.day == 31 else f"day {self.day}"
        if self.open_days == EVERY_DAY:
            return day
        kind = (
            "working day" if self.open_days == WORKING_WEEK else _WEEKDAYS[self.open_days.find("1")]
        )
        return f"the {'first' if self.moves == 'forward' else 'last'} {kind} " + (
            f"from {day}" if self.moves == "forward" else f"up to {day}"
        )


class Monthly(_Rule):
    """A series keeps its own time of day, and its own day of the month unless that is listed."""

    rule: Literal["monthly"] = "monthly"
    months: int = Field(1, ge=1, le=12_000)
    days: tuple[MonthDay, ...] = Field((), max_length=31)  # in order; several only if months is 1

    @property
    def seconds(self) -> float:
        return self.months * YEAR / 12 / max(len(self.days), 1)

    @property
    def season(self) -> int | None:
        rows = round(YEAR / self.seconds)
        return rows if rows > 1 else None

    def steps(self, earlier: np.ndarray, later: np.ndarray, resolution: int) -> np.ndarray:
        first, last = (self._position(each // (DAY * resolution)) for each in (earlier, later))
        return np.rint((last - first) / self.months).astype(np.int64)

    def after(self, ticks: np.ndarray, rows: np.ndarray, resolution: int) -> np.ndarray:
        days = ticks // (DAY * resolution)
        position = self._position(days)
        months, slots = np.divmod(position + rows * self.months, max(len(self.days), 1))
        later = _nth_day(months, calendar.date_parts(days)[2])
        if self.days:
            listed = np.choose(slots, [day.days_in(months) for day in self.days])
            later = np.where(len(self.days) > 1 or self._on_its_day(days), listed, later)
        return ticks + (later - days) * DAY * resolution

    def continued(
        self, previous: np.ndarray, ticks: np.ndarray, rows: np.ndarray, resolution: int
    ) -> np.ndarray:
        """A series on the 30th goes back to the 30th after a short month."""
        later = self.after(ticks, rows, resolution)
        if len(self.days) > 1:
            return later
        days, days_before = (each // (DAY * resolution) for each in (ticks, previous))
        day, day_before = (calendar.date_parts(each)[2] for each in (days, days_before))
        cut_short = (calendar.date_parts(days + 1)[2] == 1) & (day_before > day)
        cut_short &= ~self._on_its_day(days)
        back = self.steps(previous, ticks, resolution)
        return np.where(cut_short, self.after(previous, rows + back, resolution), later)

    def _on_its_day(self, days: np.ndarray) -> np.ndarray:
        months = calendar.month_of(days)
        return self.days[0].days_in(months) == days if self.days else np.zeros(len(days), bool)

    def _position(self, days: np.ndarray) -> np.ndarray:
        months = calendar.month_of(days)
        if len(self.days) < 2:
            return months
        return months * len(self.days) + sum(day.days_in(months) <= days for day in self.days) - 1

    def __str__(self) -> str:
        days = " and ".join(map(str, self.days))
        return f"every {counted(self.months, 'month')}{f', on {days}' * bool(days)}"


Frequency = Annotated[FixedStep | Timetable | Monthly, Field(discriminator="rule")]


def _nth_day(months: np.ndarray, day: np.ndarray | int) -> np.ndarray:
    return np.minimum(calendar.first_day(months) + day, calendar.first_day(months + 1)) - 1
