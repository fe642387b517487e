"""Calendar arithmetic on arrays of days, counted from 1970."""

from functools import lru_cache

import numpy as np

DAY = 86_400  # seconds
WEEK = 7 * DAY
YEAR = 365.2425 * DAY
MICROSECONDS = 1_000_000  # in a second
NO_TIME = np.iinfo(np.int64).min  # NumPy's NaT
_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
)


def first_day(months: np.ndarray) -> np.ndarray:
    """Of each month, counted from January 1970."""
    return np.asarray(months, np.int64).astype("M8[M]").astype("M8[D]").astype(np.int64)


def month_of(days: np.ndarray) -> np.ndarray:
    return np.asarray(days, np.int64).astype("M8[D]").astype("M8[M]").astype(np.int64)


def weekday_of(days: np.ndarray) -> np.ndarray:
    """Monday is 0."""
    return (days + 3) % 7


def days_of(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each date's day, and whether there is such a date."""
    months = (np.asarray(year, np.int64) - 1970) * 12 + month - 1
    days = first_day(months) + day - 1
    valid = (year > 0) & (month >= 1) & (month <= 12) & (day >= 1)
    return days, valid & (days < first_day(months + 1))


def date_parts(days: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Year, month and day of the month."""
    months = month_of(days)
    return months // 12 + 1970, months % 12 + 1, days - first_day(months) + 1


@lru_cache(1024)
def month_number(word: str) -> int | None:
    """From an English, German, French or Spanish name, or its first three letters or more."""
    start = word.lower().rstrip(".")
    names = (each for language in _MONTH_NAMES for each in enumerate(language.split(), 1))
    numbers = {number for number, name in names if name.startswith(start)}
    return numbers.pop() if len(start) > 2 and len(numbers) == 1 else None


def mondays_of(
    year: np.ndarray, week: np.ndarray, from_sunday: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The Monday in each numbered week, and whether its year has such a week.

    The first week holds the 4th of January. In ISO 8601 weeks run from Monday, and in public
    health (MMWR or epidemiological weeks) from Sunday, so different years have a week 53.
    """

    def first_monday(year: np.ndarray) -> np.ndarray:
        fourth = first_day((year - 1970) * 12) + 3 + from_sunday
        return fourth - weekday_of(fourth)

    year = np.asarray(year, np.int64)
    mondays = first_monday(year) + 7 * (week - 1)
    return mondays, (week >= 0) & (mondays < first_monday(year + 1))


def week_numbers(days: np.ndarray, from_sunday: bool) -> tuple[np.ndarray, np.ndarray]:
    """The year and the number of each day's week."""
    middle = days - weekday_of(days + from_sunday) + 3
    year = date_parts(middle)[0]
    return year, (middle - first_day((year - 1970) * 12)) // 7 + 1


def weeks_run_from_sunday(year: np.ndarray, week: np.ndarray) -> bool:
    """Whether the years that have a week 53, and those that skip it, are public health's."""
    years, weeks = np.divmod(np.unique(year * 100 + week), 100)

    def faults(from_sunday: bool) -> tuple[int, int]:
        mondays, valid = mondays_of(years, weeks, from_sunday)
        return int(np.sum(~valid)), int(np.sum(np.diff(mondays) != 7))

    return faults(True) < faults(False)
