"""Finds the rule that a series' times follow, if any does.

Each likely rule is asked for the time after every row. The one that explains the rows at the least
cost wins, where gaps, strays and the rule's own complexity all cost: so three closed Sundays make a
timetable, and two missing Tuesdays don't.
"""

from collections.abc import Iterator
from math import log
from typing import NamedTuple

import numpy as np

from netrunner.tables.times import days as calendar
from netrunner.tables.times.days import DAY, WEEK, YEAR
from netrunner.tables.times.frequency import (
    MAX_SLOTS,
    WORKING_WEEK,
    FixedStep,
    Frequency,
    MonthDay,
    Monthly,
    Timetable,
)
from netrunner.tables.times.values import Times

_SAMPLE = 50_000  # pairs of neighbouring rows
_WOBBLE = 0.1  # of a step: how far a logger's clock may be from the rule
_MOST_STRAYS = 0.1
_STRAY_COST, _WOBBLE_COST = 8, 3  # in nats, like the other costs
_RARE_SLOT = 0.2  # of the rows in the fullest


class Match(NamedTuple):
    """How well a rule explains some times."""

    frequency: Frequency
    cost: float
    reproduces: bool  # whether nearly all of the times are the rule's
    gaps: int
    consecutive_share: float  # of the pairs of rows, those with no gap between them


def find_frequency(times: Times, later_rows: np.ndarray) -> Match | None:
    """From the rows, in time order, that follow another of their series. None if no rule fits."""
    later_rows = later_rows[:_SAMPLE]
    later_rows = later_rows[times.ticks[later_rows] > times.ticks[later_rows - 1]]
    if not len(later_rows):
        return None
    earlier, later = times[later_rows - 1], times[later_rows]
    matches = (_match(*each, earlier, later) for each in _candidates(earlier, later))
    reproducing = [match for match in matches if match.reproduces]
    return min(reproducing, key=lambda match: match.cost, default=None)


def ticks_for(frequency: Frequency, times: Times) -> np.ndarray:
    return times.local if frequency.follows_the_clock else times.ticks


def follows(
    frequency: Frequency, earlier: np.ndarray, later: np.ndarray, resolution: int
) -> np.ndarray:
    """Whether the rule leads from each earlier time to its later one."""
    steps, errors = _steps_and_errors(frequency, earlier, later, resolution)
    return (errors <= _tolerance(frequency)) & (steps > 0)


def _steps_and_errors(
    frequency: Frequency, earlier: np.ndarray, later: np.ndarray, resolution: int
) -> tuple[np.ndarray, np.ndarray]:
    steps = frequency.steps(earlier, later, resolution)
    return steps, np.abs(frequency.after(earlier, steps, resolution) - later) / resolution


def _tolerance(frequency: Frequency) -> float:
    """Dates don't wobble as clocks do, but daylight saving time can move them by an hour."""
    dated = not isinstance(frequency, FixedStep) or frequency.dated
    return 2 * 3600 if dated and frequency.seconds >= DAY else _WOBBLE * frequency.seconds


def _match(frequency: Frequency, complexity: float, earlier: Times, later: Times) -> Match:
    resolution = later.form.resolution
    start, end = ticks_for(frequency, earlier), ticks_for(frequency, later)
    steps, errors = _steps_and_errors(frequency, start, end, resolution)
    exact = (errors <= 1e-6 * frequency.seconds) & (steps > 0)
    near = (errors <= _tolerance(frequency)) & (steps > 0)
    count, strays, skipped = len(steps), int(np.sum(~near)), steps[near & (steps > 1)] - 1
    cost = complexity + _STRAY_COST * strays + _WOBBLE_COST * np.sum(near & ~exact)
    if len(skipped):
        share = len(skipped) / (count + 1)
        cost += np.sum(1 + np.log(skipped)) - len(skipped) * log(share)
        cost -= (count - len(skipped)) * log(1 - share)
    consecutive = float(np.mean(steps <= 1))
    return Match(frequency, float(cost), strays <= _MOST_STRAYS * count, len(skipped), consecutive)


def _candidates(earlier: Times, later: Times) -> Iterator[tuple[Frequency, float]]:
    """Each with the cost of describing it."""
    resolution, dated = later.form.resolution, later.form.dated
    waits = (later.ticks - earlier.ticks) / resolution
    usual = _usual_step(waits, 0.3)
    steps = {usual, _usual_step(waits, 0.02)}
    if not dated:
        yield from ((FixedStep(step=step, dated=False), 0) for step in steps)
        return
    if usual > 0.9 * DAY:
        steps = {max(round(step / DAY), 1) * DAY for step in steps} | {DAY, usual}
    # A few rows can't tell a month from 31 days, and a month is likelier.
    yield from ((FixedStep(step=step), 2 * (step > 4 * WEEK)) for step in sorted(steps))
    seconds = np.append(earlier.local[:1], later.local) // resolution
    if usual < WEEK and waits.max() > 1.15 * usual:
        yield from _timetables(seconds, whole_days=usual > 0.9 * DAY)
    if usual > 4 * DAY:
        months = max(round(float(np.median(waits)) / (YEAR / 12)), 1)
        yield Monthly(months=min(months, 12_000)), 1
        if days := _month_days(seconds // DAY, several=float(np.median(waits)) < 25 * DAY):
            yield Monthly(months=min(months, 12_000), days=days), 0.5 + 4 * (len(days) - 1)


def _usual_step(waits: np.ndarray, quantile: float) -> float:
    """Where times wobble, the mean of the single steps is nearer the truth than any one is."""
    short = np.quantile(waits, quantile, method="lower")
    singles = waits[(waits > 0.6 * short) & (waits < 1.5 * short)]
    middle = float(np.quantile(singles, 0.5, method="lower"))
    if np.mean(singles == middle) > 0.5:
        return float(f"{middle:.12g}")
    mean, error = singles.mean(), max(3 * singles.std() / len(singles) ** 0.5, 1e-12 * middle)
    rounded = (float(f"{mean:.{digits}g}") for digits in range(1, 17))
    return next(step for step in rounded if abs(step - mean) <= error)


def _timetables(seconds: np.ndarray, whole_days: bool) -> Iterator[tuple[Frequency, float]]:
    """The same hours every day, on working days or on any open days; or other hours on each."""
    weekdays, clock = calendar.weekday_of(seconds // DAY), seconds % DAY * (not whole_days)
    hours, hours_cost = _common(clock), 0 if whole_days else 6
    choices = [(np.arange(7), 0), (np.arange(WORKING_WEEK.count("1")), 1), (_common(weekdays), 6)]
    tables = [((days[:, None] * DAY + hours).ravel(), cost + hours_cost) for days, cost in choices]
    # With a slot for nearly every row, any times at all would seem to follow a timetable.
    if not whole_days and len(seconds) < 1.5 * len(hours):
        return
    if not whole_days and len(seconds) >= 1.5 * len(by_day := _common(weekdays * DAY + clock)):
        tables.append((by_day, 3 * hours_cost))
    for slots, cost in tables:
        if len(slots) <= MAX_SLOTS and np.isin(weekdays * DAY + clock, slots).mean() > 0.9:
            yield Timetable(slots=tuple(slots.tolist()), whole_days=whole_days), cost + 0.5


def _common(values: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts > _RARE_SLOT * counts.max()]


def _month_days(days: np.ndarray, several: bool) -> tuple[MonthDay, ...]:
    """The plainest day that explains the most rows, and with `several` the next, and so on."""
    days = np.unique(days)[-600:]
    months = calendar.month_of(days)
    choices = [MonthDay(day=day) for day in (31, *range(1, 31))]
    for open_days in [WORKING_WEEK, *("1".rjust(at + 1, "0").ljust(7, "0") for at in range(7))]:
        forward = range(1, 26) if open_days == WORKING_WEEK else (1, 8, 15, 22)
        backward = range(31, 3, -1) if open_days == WORKING_WEEK else (31,)
        choices += [MonthDay(day=day, open_days=open_days, moves="backward") for day in backward]
        choices += [MonthDay(day=day, open_days=open_days) for day in forward]
    hits = np.array([choice.days_in(months) == days for choice in choices])
    chosen: list[int] = []
    while (counts := hits.sum(1)).max() > 0.6 * len(np.unique(months)) and (several or not chosen):
        chosen.append(int(counts.argmax()))
        hits &= ~hits[chosen[-1]]
    in_order = sorted(chosen, key=lambda at: choices[at].days_in(months).sum())
    return tuple(choices[at] for at in in_order)
