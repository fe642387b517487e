"""Asks where the order of a table's rows, or its split into series, may be other than it seems."""

import re

import numpy as np

from netrunner.data.columns.grouping import group_key, later_rows, run_edges
from netrunner.data.columns.roles import SAMPLE, Roles
from netrunner.support.errors import DataError
from netrunner.support.wording import shortened
from netrunner.tables.names import head_word, named_like_a_time
from netrunner.tables.time_column import REWRITE_OR_KEEP_ORDER
from netrunner.tables.times.parts import JOINER, unit_of
from netrunner.tables.times.text import resembles_a_time, seconds_of_day

_FEWEST_ROWS = 5
_TWO_NUMBERS = re.compile(r"\d\D+\d")
_LONGEST_CYCLE = 31  # days


def says_it_is_a_time(name: str) -> bool:
    """`sale_date` does, but not `time_zone` or `sales_per_day`."""
    return bool(unit_of(name)) or named_like_a_time(head_word(name))


def ask_about_unread_times(roles: Roles) -> None:
    """For a series that has no time, whose newest row may come first for all that is known."""
    for name in roles.free_columns():
        if _holds_unread_times(roles, name):
            example = shortened(roles.table.sample(name)[0])
            cause = f"'{shortened(name)}' seems to hold times, but ones like '{example}' "
            cause += "can't be put in order"
            raise DataError(cause, REWRITE_OR_KEEP_ORDER, roles.frame.where(0))


def _holds_unread_times(roles: Roles, name: str) -> bool:
    profile = roles.table.profile(name)
    if profile.numeric:  # years that only fall, beside months that could not be read
        values = roles.frame.columns.get(name)
        if unit_of(name) != "year" or not isinstance(values, np.ndarray):
            return False
        waits = np.diff(values[:SAMPLE])
        return bool(np.sum(waits < 0) > np.sum(waits > 0))
    cells = roles.table.sample(name)
    if not cells:
        return False
    if profile.holds_clocks:  # a logger's clock that runs forward vouches for the file's order
        waits = np.diff(np.array([seconds_of_day(cell) for cell in cells[:200]], float))
        return bool(np.sum(waits < 0) > np.sum(waits > 0))
    probes = cells[:: len(cells) // 50 + 1]
    named = says_it_is_a_time(name) or (named_like_a_time(name) and not profile.usable)
    if profile.usable and len(set(cells)) <= _LONGEST_CYCLE:  # months and weekdays are inputs
        named = named and all(map(_TWO_NUMBERS.search, probes))
    return named or sum(map(resembles_a_time, probes)) > 0.8 * len(probes)


def ask_about_id(roles: Roles, name: str, time: str, times_repeat: bool) -> DataError:
    """If times repeat without this column, it may be their finer part."""
    one_series = "id=none"
    if times_repeat:
        one_series = f'time="{time}{JOINER}{name}", or time=none with the oldest row first'
    return DataError(
        f"'{shortened(name)}' could be the id of each series, or a part of the time",
        f'if each of its values is a series, set id="{name}" in [data]; if not, set {one_series}',
        roles.frame.where(0),
    )


def ask_about_countdowns(roles: Roles) -> None:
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
