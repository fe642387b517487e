"""Finds the column that orders a table's rows, and those that tell its series apart."""

from itertools import combinations

import numpy as np

from netrunner.data.columns import order_questions as questions
from netrunner.data.columns.grouping import first_change, group_key, later_rows, run_edges
from netrunner.data.columns.roles import SAMPLE, Roles
from netrunner.data.columns.time_candidates import is_dated, read_times
from netrunner.tables.frame import Frame
from netrunner.tables.names import (
    name_words,
    named_like_a_group,
    named_like_a_time,
    named_like_an_id,
)
from netrunner.tables.sources.several import FILE_COLUMN
from netrunner.tables.times import days as calendar
from netrunner.tables.times.inference import Match, find_frequency
from netrunner.tables.times.parts import unit_of
from netrunner.tables.times.values import Times

_CLOCK_WORDS = {"time", "hour", "hr", "minute"}
_FEWEST_ROWS = 5  # in a series, on average


def hints_at_groups(roles: Roles, name: str) -> bool:
    return named_like_an_id(name) or named_like_a_group(name) or _is_file_name(roles, name)


def _is_file_name(roles: Roles, name: str) -> bool:
    return name == FILE_COLUMN and name in roles.table.source.added_names


def id_candidates(roles: Roles, time: str | None) -> list[str]:
    """The free columns that could tell series apart, the likeliest first."""
    frame, timing = roles.frame, roles.table.parts(time) if time else []
    names = [name for name in roles.free_columns() if name in frame.columns and name not in timing]
    names = [
        name
        for name in names
        if roles.is_label(name) or (hints_at_groups(roles, name) and roles.is_whole(name))
        if frame.absent(name).mean() < 0.02 and roles.levels(name) > 1
    ]
    return sorted(names, key=lambda name: (_is_file_name(roles, name), not named_like_an_id(name)))


def labelled_groups(roles: Roles, has_time: bool) -> str | None:
    """An id whose rows share their target, which a split by rows would leak."""
    frame = roles.frame
    for name in id_candidates(roles, None):
        certain = named_like_an_id(name) or _is_file_name(roles, name)
        fewest = 3 if _is_file_name(roles, name) else 10
        if (certain or (has_time and named_like_a_group(name))) and (
            fewest < roles.levels(name) <= frame.rows / 3
        ):
            targets = {each: frame.columns[each] for each in roles.targets}
            grouped = Frame(frame.source, frame.rows, targets, frame.locate)
            grouped.reorder(order := np.argsort(frame.comparable(name), kind="stable"))
            edges = run_edges(frame.comparable(name)[order])
            if all(first_change(grouped, each, edges) is None for each in targets):
                return name
    return None


class Arrangement:
    """The first rows as they would stand under one time and some ids."""

    def __init__(self, roles: Roles, times: Times, ids: list[str]) -> None:
        rows = np.flatnonzero(~times[:SAMPLE].absent)
        key, ticks = group_key(roles.frame, ids)[rows], times.ticks[rows]
        in_file_order = np.argsort(key, kind="stable")
        self.ids, self._edges = ids, run_edges(key[in_file_order])
        later = later_rows(self._edges, len(rows))
        file_waits = ticks[in_file_order][later] - ticks[in_file_order][later - 1]
        self.monotonic = bool(np.all(file_waits >= 0) or np.all(file_waits <= 0))
        self._times = times[rows[np.lexsort((ticks, key))]]
        repeats = np.sum(self._times.ticks[later] == self._times.ticks[later - 1])
        enough_rows = not ids or len(self._edges) - 2 < len(rows) / _FEWEST_ROWS
        self.times_are_distinct = bool(repeats < 0.02 * len(rows))
        self.is_plausible = self.times_are_distinct and enough_rows

    def frequency(self) -> Match | None:
        return find_frequency(self._times, later_rows(self._edges, len(self._times)))

    def irregularity(self) -> float:
        """The cost of explaining the times, for each row."""
        match = self.frequency()
        return match.cost / len(self._times) if match else np.inf

    def is_regular(self) -> bool:
        match = self.frequency()
        return match is not None and match.consecutive_share > 0.7


def separating_ids(roles: Roles, time: str, times: Times) -> Arrangement | None:
    """The fewest ids under which no time comes twice, but for a few repeats."""
    if roles.ids or roles.given("id"):
        given = Arrangement(roles, times, roles.ids)
        return given if given.times_are_distinct else None
    candidates = id_candidates(roles, time)[:8]
    choices = (list(ids) for size in range(4) for ids in combinations(candidates, size))
    arrangements = (Arrangement(roles, times, ids) for ids in choices)
    fewest = next((each for each in arrangements if each.is_plausible), None)
    # Series that share no times still are several, if each is more regular than all together.
    for name in candidates if fewest and not fewest.ids else ():
        assert fewest is not None
        if questions.says_it_is_a_time(name) and _follows_the_calendar(roles, name, times):
            continue
        apart = Arrangement(roles, times, [name])
        if apart.is_plausible and apart.irregularity() < np.inf:
            hinted = hints_at_groups(roles, name) and not _is_file_name(roles, name)
            if apart.irregularity() < fewest.irregularity() + (0.1 if hinted else -0.1):
                return apart
    return fewest


def _follows_the_calendar(roles: Roles, name: str, times: Times) -> bool:
    """Whether the weekday, the time of day or the month is enough to tell its value."""
    if not times.form.dated:
        return False
    rows = np.flatnonzero(~times[:SAMPLE].absent)
    days, clock = np.divmod(times[rows].local, calendar.DAY * times.form.resolution)
    values, months = roles.frame.comparable(name)[rows], calendar.month_of(days)
    cycles = [calendar.weekday_of(days), clock] + [months % 12] * bool(np.ptp(months) > 24)
    for places in cycles:
        _, firsts, inverse = np.unique(places, return_index=True, return_inverse=True)
        if len(firsts) < len(rows) / _FEWEST_ROWS and np.all(values == values[firsts][inverse]):
            return True
    return False


def choose_time(roles: Roles, candidates: list[str]) -> None:
    """Sets the time and the ids, where [data] has left them open."""
    frame = roles.frame
    for name in [roles.time] if roles.time else candidates:
        times = read_times(roles, name)
        arrangement = separating_ids(roles, name, times)
        certain = roles.time or is_dated(roles, name)
        if arrangement and (certain or _orders_the_rows(roles, name, arrangement)):
            _check_ids(roles, name, times, arrangement.ids)
            return _use(roles, name, times, arrangement.ids)
    if candidates and is_dated(roles, first := candidates[0]):
        times = read_times(roles, first)
        if not _is_one_series_in_order(roles, first, times):
            return _use(roles, first, times, [])  # its repeats are then reported, or merged
        roles.leave_out(first, "its dates repeat, so the rows are taken in the file's order")
    # With no times, only a name can tell of several series, and a list of features overrules that.
    if not (roles.time or roles.ids or roles.given("id") or roles.given("features")):
        named = [name for name in id_candidates(roles, None) if hints_at_groups(roles, name)]
        for name in [each for each in named if roles.levels(each) <= frame.rows / _FEWEST_ROWS][:3]:
            roles.assign("id", name, "its name suggests that it identifies each series")
    if not (roles.time or roles.given("time")):
        questions.ask_about_countdowns(roles)
    return None


def _check_ids(roles: Roles, time: str, times: Times, ids: list[str]) -> None:
    """A year's months, or a week's days, must not pass for series of their own."""
    for name in ids if not roles.ids and (times.form.dated or unit_of(time) == "year") else ():
        repeat = not Arrangement(roles, times, [each for each in ids if each != name]).is_plausible
        if questions.says_it_is_a_time(name) or not (
            repeat or hints_at_groups(roles, name) or not _follows_the_calendar(roles, name, times)
        ):
            raise questions.ask_about_id(roles, name, time, repeat)


def _is_one_series_in_order(roles: Roles, time: str, times: Times) -> bool:
    """For dates that repeat beside a time of day which can't be read: no pair may come twice."""
    others = [name for name in roles.table.names if name not in roles.table.parts(time)]
    finer = [name for name in others if _CLOCK_WORDS.intersection(name_words(name))]
    if not finer or np.any(np.diff(times.ticks) < 0):
        return False
    read = [name for name in finer if name in roles.frame.columns]
    return read != finer or Arrangement(roles, times, [*roles.ids, *read]).times_are_distinct


def _orders_the_rows(roles: Roles, name: str, arrangement: Arrangement) -> bool:
    """For numbers. A lead time or a meter's reading is an amount, whatever its name or size."""
    if named_like_a_time(name) and arrangement.monotonic:
        return True
    return arrangement.is_regular()


def _use(roles: Roles, time: str, times: Times, ids: list[str]) -> None:
    roles.frame.columns[time] = times
    if not roles.time:
        roles.assign("time", time, "it holds dates" if times.form.dated else "its values count up")
    for name in ids if not roles.ids else ():
        roles.assign("id", name, "each of its values is a separate series")
