"""Finds continuous logs among tables: each row has a target, much like that of the row before.

Shuffled as a table, such rows would validate on near copies of the training rows.
"""

import numpy as np

from netrunner.data.columns import kinds, ordering
from netrunner.data.columns.grouping import group_key, run_edges
from netrunner.data.columns.roles import Roles
from netrunner.data.columns.time_candidates import is_dated, read_times
from netrunner.support.errors import DataError
from netrunner.tables.times.values import Times

_FEWEST_ROWS = 50  # in a log, on average
_SHORTEST_RUN = 10  # rows of one class, on average
_LAG = 8  # rows, which in a log differ far more than neighbours do
_SAMPLE = 500_000


def find_log(roles: Roles, candidates: list[str]) -> bool:
    """For a table with no ids given. If its rows are logs, this assigns their ids."""
    time, classes = roles.time or next(iter(candidates), None), kinds.are_classes(roles)
    if not classes and (time is None or is_dated(roles, time)):
        return False  # amounts at dates are to be forecast
    target = roles.frame.comparable(roles.targets[0])
    times = _times(roles, time)
    ids = [] if roles.given("id") else _ids(roles, time, times)
    key = group_key(roles.frame, ids)[:_SAMPLE]
    order, timed = np.argsort(key, kind="stable"), False
    if times is not None and ordering.Arrangement(roles, times, ids).times_are_distinct:
        order, timed = np.lexsort((times.ticks[:_SAMPLE], key)), True
    order = order[~roles.frame.absent(roles.targets[0])[order]]
    key, target = key[order], target[order]
    if len(order) < _FEWEST_ROWS * (len(run_edges(key)) - 1) or (time and not timed):
        return False
    if classes:
        runs = np.append(0, np.cumsum((target[1:] != target[:-1]) | (key[1:] != key[:-1])))
        # A table that is sorted by class has long runs too, but each class has only one.
        recur = runs[-1] >= len(np.unique(target)) or (timed and ids)
        is_log = bool(recur and len(runs) > _SHORTEST_RUN * (runs[-1] + 1))
        is_log = is_log and (timed or _inputs_are_smooth(roles, ids, order, runs))
    else:
        is_log = bool(ids) and _is_smooth(target, key)
    for name in ids if is_log else ():
        roles.assign("id", name, "each of its values is one continuous log; if not, set type=table")
    return is_log


def _times(roles: Roles, time: str | None) -> Times | None:
    try:
        return read_times(roles, time) if time else None
    except DataError:  # whatever goes on to use them will report it
        return None


def _ids(roles: Roles, time: str | None, times: Times | None) -> list[str]:
    """What the times say; or else a column whose values each have one stretch of rows."""
    if time and times is not None:
        arrangement = ordering.separating_ids(roles, time, times)
        if arrangement and arrangement.ids:
            return arrangement.ids
    restarts = np.flatnonzero(np.diff([] if times is None else times.ticks) < 0) + 1
    for name in roles.free_columns():
        if name in roles.frame.columns and name != time:
            values = roles.frame.comparable(name)
            starts = run_edges(values)[:-1]
            meant = ordering.hints_at_groups(roles, name) or np.array_equal(starts[1:], restarts)
            if meant and 1 < len(starts) == len(np.unique(values[starts])):
                return [name]
    return []


def _inputs_are_smooth(roles: Roles, ids: list[str], order: np.ndarray, runs: np.ndarray) -> bool:
    names = set(roles.features or roles.free_columns()) - {*ids, *kinds.row_counters(roles)}
    columns = [each for each in map(roles.frame.columns.get, names) if isinstance(each, np.ndarray)]
    return 2 * sum(_is_smooth(values[order], runs) for values in columns) >= max(len(columns), 1)


def _is_smooth(values: np.ndarray, groups: np.ndarray) -> bool:
    """Whether, within a group, neighbours are more alike than rows that lie further apart."""
    within = groups[_LAG:] == groups[:-_LAG]
    near, far = (
        np.nansum((values[_LAG:] - earlier)[within] ** 2)
        for earlier in (values[_LAG - 1 : -1], values[:-_LAG])
    )
    return bool(near < 0.7 * far)
