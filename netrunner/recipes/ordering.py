"""Finds the columns that order a file's rows, and those that tell its series apart."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from netrunner.data.grouping import first_change, group_key, run_edges
from netrunner.data.reading import time_parts
from netrunner.data.reading.labels import Labels
from netrunner.data.reading.profiles import TIME_WORDS, Profile, name_words, named_like_an_id
from netrunner.data.reading.times import DAY, fitting_patterns, seconds
from netrunner.recipes.survey import SAMPLE, Survey

_CLOCK_WORDS = {"time", "hour", "hr", "minute"}
_GROUP_WORDS = {"store", "shop", "item", "product", "region", "station", "sensor", "device", "site"}
_GROUP_WORDS |= {"dept", "branch", "unit", "machine", "subject", "patient", "series", "sequence"}
_GROUP_WORDS |= {"recording", "session", "trial", "run", "episode", "customer", "user", "sku"}
_NUMBER_WORDS = {"no", "nr", "nbr", "num", "number", "code", "name", "#"}


def named_like_a_group(name: str) -> bool:
    """`store` and `store_nbr` are, but `sensor_2` and `sales_per_store` hold amounts."""
    words = [word for word in name_words(name) if word not in _NUMBER_WORDS]
    return len(words) == 1 and words[0] in _GROUP_WORDS and not any(map(str.isdigit, name))


def find_clocks(found: Survey, free: list[str]) -> list[str]:
    """The columns that could order the rows, dates first."""
    dates = [name for name in free if found.profiles[name].nature == "time"]
    timely = [name for name in free if set(name_words(name)[:1]) & TIME_WORDS]
    first = dates[0] if dates else found.file.part_beside("year")
    if first and first in free and (joined := with_finer_parts(found, first)) != first:
        found.profiles[joined] = Profile("time")
        dates.insert(0, joined)
    return dates + [name for name in timely if found.profiles[name].numeric]


def with_finer_parts(found: Survey, time: str) -> str:
    """Dates that repeat are joined to the hour beside them, years to the month, and so on."""
    file, cells = found.file, [row[found.file.index(time)] for row in found.file.cells.first]
    pattern = next(iter(fitting_patterns(cells)), None)
    if len(set(cells)) == len(cells) or not (pattern or time == file.part_beside("year")):
        return time
    if pattern and (
        file.clock_beside() or any((seconds(c, pattern) or 0) % DAY for c in cells[:50])
    ):
        return time
    parts, unit = [time], "day" if pattern else "year"
    while finer := [each for each in time_parts.FINER.get(unit, ()) if file.part_beside(each)]:
        weekly = "week" in finer and not file.part_beside("day")  # whatever their months
        unit = "week" if weekly else finer[0]
        parts.append(file.part_beside(unit) or "")
    return time if {*parts} & {*found.targets, *found.ids} else time_parts.JOINER.join(parts)


def could_group(found: Survey, name: str) -> bool:
    if name not in found.frame.columns or found.frame.absent(name).any():
        return False
    coded = named_like_an_id(name) or named_like_a_group(name)
    return (coded and found.whole(name)) or isinstance(found.frame.columns[name], Labels)


def labelled_groups(found: Survey, clocks: list[str], groupers: list[str]) -> str | None:
    """An id whose rows share their target, which a split by rows would leak."""
    for name in groupers:
        if not (named_like_an_id(name) or (clocks and named_like_a_group(name))):
            continue
        if not 10 < found.levels(name) <= found.frame.rows / 3:
            continue
        targets = {each: found.frame.columns[each] for each in found.targets}
        order = np.argsort(found.frame.comparable(name), kind="stable")
        grouped = replace(found.frame, columns=targets).take(order)
        edges = run_edges(found.frame.comparable(name)[order])
        if all(first_change(grouped, each, edges) is None for each in targets):
            return name
    return None


def is_a_dated_record(found: Survey, clocks: list[str], groupers: list[str], classes: bool) -> bool:
    """Amounts at evenly spaced dates, rather than events that happen to have one."""
    if not clocks or found.profiles[clocks[0]].nature != "time" or classes:
        return not any(
            found.profiles[name].usable for name in {*found.file.names} - {*found.targets}
        )
    waits = np.diff(np.unique(found.frame.numbers(clocks[0])[:SAMPLE]))
    even = len(waits) > 2 and np.mean(np.abs(waits / np.median(waits) - 1) < 0.12) > 0.7
    return bool(even) and _separating_ids(found, clocks[0], groupers) is not None


def choose_time(found: Survey, clocks: list[str], groupers: list[str]) -> None:
    """The clock, and the ids, under which no moment comes twice."""
    _read_ids_as_labels(found)
    for clock in [found.time] if found.time else clocks:
        if (ids := _separating_ids(found, clock, [] if found.ids else groupers)) is not None:
            found.time, found.ids = clock, ids
            break
    if not (found.time or found.ids or clocks):  # only their names can tell of several series
        named = [name for name in groupers if named_like_an_id(name) or named_like_a_group(name)]
        found.ids = [name for name in named if 1 < found.levels(name) <= found.frame.rows / 5][:3]
    if found.time in clocks and found.profiles[found.time].nature != "time":
        found.frame.time_pattern = None  # that of a column of dates which was passed over
    _read_ids_as_labels(found)
    if not found.time and clocks and found.profiles[clocks[0]].nature == "time":
        others = [name for name in found.file.names if name != clocks[0]]
        finer = any(set(name_words(name)) & _CLOCK_WORDS for name in others)
        if finer and not np.any(np.diff(found.frame.numbers(clocks[0])) < 0):
            found.left_out[clocks[0]] = "dates that repeat, so the file's order counts"
        else:
            found.time = clocks[0]  # its repeats are then reported, or merged


def _read_ids_as_labels(found: Survey) -> None:
    for name in found.ids:
        if not isinstance(column := found.frame.columns[name], Labels):
            values, codes = np.unique(column, return_inverse=True)
            found.frame.columns[name] = Labels(codes, [f"{value:.0f}" for value in values])


def _separating_ids(found: Survey, clock: str, groupers: list[str]) -> list[str] | None:
    """The fewest columns that make each time unique, but for a few repeats."""
    frame, rows = found.frame, slice(0, SAMPLE)
    moments = np.unique(frame.numbers(clock)[rows], return_inverse=True)[1]
    if found.ids:
        given = group_key(frame, found.ids)[rows].astype(np.int64)
        moments = np.unique(moments * (given.max() + 1) + given, return_inverse=True)[1]
    ranked = sorted(groupers, key=lambda name: not named_like_an_id(name))[:8]
    codes = {n: np.unique(frame.comparable(n)[rows], return_inverse=True)[1] for n in ranked}
    for ids in (ids for size in range(4) for ids in combinations(ranked, size)):
        series = np.zeros(len(moments), np.int64)
        for name in ids:
            series = np.unique(series * len(moments) + codes[name], return_inverse=True)[1]
        distinct = len(np.unique(series * len(moments) + moments))
        if distinct > 0.98 * len(moments) and (not ids or series.max() < len(moments) / 5):
            return found.ids or list(ids)
    return None
