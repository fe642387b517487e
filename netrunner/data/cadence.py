"""How far apart a series' rows are: a fixed time, calendar months or the open days of the week."""

from itertools import compress
from typing import Literal, Self

import numpy as np
from pydantic import Field

from netrunner.data.columns import Stored
from netrunner.data.reading.times import DAY, as_datetimes
from netrunner.support.wording import counted

CYCLES = {"day": DAY, "week": 7 * DAY, "year": 365.2425 * DAY}
HARMONICS = {"day": 2, "week": 3, "year": 2}  # three tell all seven weekdays apart
_MONTH = CYCLES["year"] / 12
_SAMPLE = 100_000
_WORKING_WEEK = "1111100"  # from Monday
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_UNITS = {"week": 7 * DAY, "day": DAY, "hour": 3600, "minute": 60, "second": 1}


class Cadence(Stored):
    unit: Literal["number", "second", "weekday", "month", "month end"]
    size: float = Field(gt=0)  # units from one row to the next
    regular: bool = True  # a longer wait is a gap; otherwise rows count as evenly spaced
    open_days: str = Field(_WORKING_WEEK, pattern="^0*1[01]*$", min_length=7, max_length=7)

    @classmethod
    def fit(cls, times: np.ndarray, edges: np.ndarray, dated: bool) -> Self:
        """From sorted, distinct times."""
        later = np.arange(1, min(len(times), _SAMPLE))
        later = later[~np.isin(later, edges)]
        if not len(later):
            return cls(unit="second" if dated else "number", size=DAY if dated else 1)
        waits = times[later] - times[later - 1]
        usual = float(f"{np.quantile(waits, 0.3, method='lower'):.9g}")
        # Where times wobble, the median of the single steps is nearer the truth.
        usual = float(f"{np.quantile(waits[waits < 1.5 * usual], 0.5, method='lower'):.9g}")
        found = cls(unit="second" if dated else "number", size=usual)
        days = as_datetimes(times[later]).astype("datetime64[D]") if dated else later
        months = round(usual / _MONTH)
        if dated and months and abs(usual - months * _MONTH) < 3 * DAY and usual != 28 * DAY:
            ends = (days + 1).astype("datetime64[M]") != days.astype("datetime64[M]")
            found = cls(unit="month end" if ends.mean() > 0.9 else "month", size=months)
        elif dated and usual == DAY and waits.max() > DAY and (week := _open_days(days)):
            found = cls(unit="weekday", size=1, open_days=week)
        steps = found.position(times[later]) - found.position(times[later - 1])
        on_the_grid = (np.abs(steps - np.round(steps)) < 0.25) & (steps > 0.5)
        regular = on_the_grid.mean() > 0.9 and np.minimum(steps, 1000).mean() < 4
        return found.model_copy(update={"regular": bool(regular)})

    @property
    def dated(self) -> bool:
        return self.unit != "number"

    @property
    def seconds(self) -> float:
        """About how long a row lasts."""
        lengths = {"month": _MONTH, "month end": _MONTH}
        lengths["weekday"] = 7 * DAY / self.open_days.count("1")
        return self.size * lengths.get(self.unit, 1)

    @property
    def season(self) -> int | None:
        """Rows in the shortest natural cycle."""
        rows = (round(cycle / self.seconds) for cycle in CYCLES.values() if self.dated)
        return next((count for count in rows if count > 1), None)

    def __str__(self) -> str:
        if not self.dated:
            return f"{self.size:g}"
        if self.unit == "weekday" and self.open_days != _WORKING_WEEK:
            closed = compress(_WEEKDAYS, (mark == "0" for mark in self.open_days))
            return f"day but {' and '.join(closed)}"
        if self.unit != "second":
            return counted(int(self.size), self.unit.removesuffix(" end"))
        name = next((name for name, size in _UNITS.items() if self.size % size == 0), None)
        return counted(int(self.size // _UNITS[name]), name) if name else f"{self.size:g} seconds"

    def position(self, times: np.ndarray) -> np.ndarray:
        """In rows, from some fixed time."""
        if self.unit in ("number", "second"):
            return times / self.size
        if self.unit == "weekday":
            days = as_datetimes(times).astype("datetime64[D]")
            return np.busday_count(np.datetime64(0, "D"), days, self.open_days) / self.size
        return as_datetimes(times).astype("datetime64[M]").astype(np.int64) / self.size

    def after(self, times: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The times that many rows later."""
        if self.unit in ("number", "second"):
            return times + rows * self.size
        days, steps = as_datetimes(times).astype("datetime64[D]"), rows * int(self.size)
        if self.unit == "weekday":
            later = np.busday_offset(days, steps, "backward", self.open_days)
        else:
            month = days.astype("datetime64[M]")
            later = (month + steps + 1).astype("datetime64[D]") - 1
            if self.unit == "month":
                same_day = (month + steps).astype("datetime64[D]") + (days - month)
                later = np.minimum(later, same_day)
        return times + (later - days).astype(np.int64) * DAY


def _open_days(days: np.ndarray) -> str | None:
    """None if no day of the week is always left out. It takes four weeks to show an odd one."""
    rows = np.bincount((days.astype(np.int64) + 3) % 7, minlength=7)  # 1970 began on a Thursday
    if np.ptp(days).astype(int) < 28:
        return None if rows[5:].any() else _WORKING_WEEK
    return None if rows.all() else "".join("1" if count else "0" for count in rows)


class Calendar:
    """The phases of daily, weekly and yearly cycles, as sines and cosines of their harmonics."""

    def __init__(self, cycles: tuple[str, ...]) -> None:
        waves = [(cycle, turns + 1) for cycle in cycles for turns in range(HARMONICS[cycle])]
        self.names = [
            f"{wave}({turns}/{cycle})" for cycle, turns in waves for wave in ("sin", "cos")
        ]
        self._rates = np.repeat([turns / CYCLES[cycle] for cycle, turns in waves], 2)
        self._leads = np.tile(np.array([0, np.pi / 2], np.float32), len(waves))

    def __call__(self, times: np.ndarray) -> np.ndarray:
        turns = times[..., None] * self._rates
        turns -= np.floor(turns)
        return np.sin(turns.astype(np.float32) * np.float32(2 * np.pi) + self._leads)
