"""The columns, alone or joined, that could hold a table's times."""

import numpy as np

from netrunner.data.columns.roles import Roles
from netrunner.tables.names import named_like_a_time
from netrunner.tables.time_column import readable_times
from netrunner.tables.times.parts import FINER, JOINER
from netrunner.tables.times.values import Times


def time_candidates(roles: Roles) -> list[str]:
    """The free columns that could order the rows: dates first, then numbers that could be times."""
    table, free = roles.table, roles.free_columns()
    dates = [name for name in free if table.profile(name).nature == "time"]
    if len(dates) > 1:  # the day of a reading comes before the moment when it was last edited
        shares = {name: _even_share(roles, name) for name in dates[:8]}
        best = next(name for name in shares if shares[name] > max(shares.values()) - 0.25)
        dates.sort(key=lambda name: name != best)
    if not dates and (year := table.part_named("year")) in free:
        dates = [str(year)] * (with_finer_parts(roles, str(year)) != year)
    dates[:1] = [with_finer_parts(roles, name) for name in dates[:1]]
    numbers = [name for name in free if table.profile(name).numeric and name not in dates]
    hinted = [name for name in numbers if table.profile(name).time_format != "number"]
    hinted += [name for name in numbers if named_like_a_time(name) or _holds_years(roles, name)]
    return list(dict.fromkeys(dates + hinted))


def _even_share(roles: Roles, name: str) -> float:
    """The share of the waits between its dates that are about the usual one."""
    cells = roles.table.sample(name)
    waits = np.diff(np.unique(readable_times(cells).ticks))
    filled = len(cells) > 0.9 * len(roles.table.sample(roles.targets[0])) if roles.targets else True
    if len(waits) < 5 or not filled:
        return 0
    return float(np.mean(np.abs(waits / np.quantile(waits, 0.5, method="lower") - 1) < 0.12))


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
