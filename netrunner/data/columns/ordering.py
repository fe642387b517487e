"""Finds the column that orders a table's rows, and those that tell its series apart."""

from itertools import combinations

import numpy as np

from netrunner.data.columns.grouping import first_change, group_key, later_rows, run_edges
from netrunner.data.columns.roles import SAMPLE, Roles
from netrunner.support.errors import DataError
from netrunner.support.wording import shortened
from netrunner.tables.frame import Frame
from netrunner.tables.names import (
    name_words,
    named_like_a_group,
    named_like_a_time,
    named_like_an_id,
)
from netrunner.tables.sources.several import FILE_COLUMN
from netrunner.tables.times.inference import Match, find_frequency
from netrunner.tables.times.parts import FINER, JOINER
from netrunner.tables.times.values import Times

_CLOCK_WORDS = {"time", "hour", "hr", "minute"}
_FEWEST_ROWS = 5  # in a series, on average


def time_candidates(roles: Roles) -> list[str]:
    """The free columns that could order the rows: dates first, then numbers that could be times."""
    table, free = roles.table, roles.free_columns()
    dates = [name for name in free if table.profile(name).nature == "time"]
    if not dates and (year := table.part_named("year")) in free:
        dates = [str(year)] * (with_finer_parts(roles, str(year)) != year)
    dates[:1] = [with_finer_parts(roles, name) for name in dates[:1]]
    numbers = [name for name in free if table.profile(name).numeric and name not in dates]
    hinted = [name for name in numbers if table.profile(name).time_format != "number"]
    hinted += [name for name in numbers if named_like_a_time(name) or _holds_years(roles, name)]
    return list(dict.fromkeys(dates + hinted))


def _holds_years(roles: Roles, name: str) -> bool:
    first = roles.table.first_cells(name)
    return bool(first) and all(cell.isdecimal() and 1600 < int(cell[:9]) < 2200 for cell in first)


def with_finer_parts(roles: Roles, time: str) -> str:
    """Dates that repeat are joined to the hour beside them, years to the month, and so on."""
    table, taken = roles.table, {*roles.targets, *roles.ids}
    dated, cells = table.profile(time).nature == "time", table.sample(time)
    if not (dated or time == table.part_named("year")) or any(":" in cell for cell in cells[:50]):
        return time
    if (len(set(cells)) == len(cells) and len(cells) < 1000) or (dated and table.clock_column()):
        return time
    clocks = [name for name in roles.free_columns() if dated and table.profile(name).holds_clocks]
    if len(clocks) == 1 and len(set(cells)) < len(cells):
        return JOINER.join([time, *clocks])
    parts, unit = [time], "day" if dated else "year"
    while finer := [each for each in FINER.get(unit, ()) if table.part_named(each)]:
        weekly = "week" in finer and not table.part_named("day")  # whatever their months
        unit = "week" if weekly else finer[0]
        parts.append(table.part_named(unit) or "")
    return time if taken.intersection(parts) else JOINER.join(parts)


def is_dated(roles: Roles, time: str) -> bool:
    """Whether it is certainly a time, rather than numbers that might be one."""
    if not roles.table.has(time):
        return True
    profile = roles.table.profile(time)
    return profile.nature == "time" or (profile.time_format != "number" and named_like_a_time(time))


def read_times(roles: Roles, name: str) -> Times:
    frame = roles.frame
    if not isinstance(frame.columns.get(name), Times):
        alone = roles.table.read({name: "time"})
        frame.notes += alone.notes
        frame.given |= alone.given
        return alone.times(name)[: frame.rows]
    return frame.times(name)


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
        apart = Arrangement(roles, times, [name])
        if apart.is_plausible and apart.irregularity() < np.inf:
            hinted = hints_at_groups(roles, name) and not _is_file_name(roles, name)
            if apart.irregularity() < fewest.irregularity() + (0.1 if hinted else -0.1):
                return apart
    return fewest


def choose_time(roles: Roles, candidates: list[str]) -> None:
    """Sets the time and the ids, where [data] has left them open."""
    frame = roles.frame
    for name in [roles.time] if roles.time else candidates:
        times = read_times(roles, name)
        arrangement = separating_ids(roles, name, times)
        certain = roles.time or is_dated(roles, name)
        if arrangement and (certain or _orders_the_rows(roles, name, arrangement)):
            return _use(roles, name, times, arrangement.ids)
    if candidates and is_dated(roles, first := candidates[0]):
        times, others = read_times(roles, first), set(roles.table.names) - {first}
        finer = any(_CLOCK_WORDS.intersection(name_words(name)) for name in others)
        if not (finer and np.all(np.diff(times.ticks) >= 0)):
            return _use(roles, first, times, [])  # its repeats are then reported, or merged
        roles.leave_out(first, "dates that repeat, so the file's order counts")
    # With no times, only a name can tell of several series, and a list of features overrules that.
    if not (roles.time or roles.ids or roles.given("id") or roles.given("features")):
        named = [name for name in id_candidates(roles, None) if hints_at_groups(roles, name)]
        for name in [each for each in named if roles.levels(each) <= frame.rows / _FEWEST_ROWS][:3]:
            roles.assign("id", name, "its name says that it tells series apart")
    if not (roles.time or roles.given("time")):
        _ask_about_countdowns(roles)
    return None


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
        roles.assign("id", name, "each of its values has times of its own")


def _ask_about_countdowns(roles: Roles) -> None:
    """Numbers that fall evenly, or Unix times that fall, may mean that the newest row is first."""
    frame = roles.frame
    key = group_key(frame, roles.ids)
    order = np.argsort(key[:SAMPLE], kind="stable")
    later = later_rows(run_edges(key[order]), len(order))
    for name in roles.free_columns() if len(later) > _FEWEST_ROWS else ():
        if isinstance(values := frame.columns.get(name), np.ndarray):
            waits = values[order[later]] - values[order[later - 1]]
            unix = roles.table.profile(name).time_format != "number"
            if np.all(waits < 0) and (unix or np.ptp(waits) < 1e-6 * -waits[0]):
                raise DataError(
                    f"'{shortened(name)}' falls from row to row, so the newest row may come first",
                    f'if it is the time, set time="{name}" in [data]; if not, set time=none',
                    frame.where(1),
                )
