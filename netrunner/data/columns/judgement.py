"""The one judgement of what a table is for and what each column is, for `init` and for `train`."""

from difflib import get_close_matches

import numpy as np

from netrunner.config.data_options import DataOptions
from netrunner.data.columns import kinds, ordering
from netrunner.data.columns.grouping import first_change, group_rows
from netrunner.data.columns.holding_back import choose_held_back
from netrunner.data.columns.logs import find_log
from netrunner.data.columns.order_questions import ask_about_unread_times
from netrunner.data.columns.roles import KeyConflict, Roles, TableKind, named_roles
from netrunner.data.columns.time_candidates import (
    is_dated,
    read_times,
    time_candidates,
    with_finer_parts,
)
from netrunner.data.sources import DataSource
from netrunner.support.wording import listed
from netrunner.tables.names import named_like_an_id
from netrunner.tables.sources.several import FILE_COLUMN
from netrunner.tables.table import Table
from netrunner.tables.time_headers import time_columns
from netrunner.tables.wide import VALUE_COLUMN, WideTable, looks_wide


def judge_columns(
    source: DataSource, options: DataOptions, kind: TableKind | None, classes: bool | None
) -> Roles:
    """`kind` and `classes` are the type of data and the task, if a config has settled them."""
    table = source if isinstance(source, Table) else open_table(source, options, kind)
    roles = named_roles(table, options, kind)
    if isinstance(table.source, WideTable):
        _take_wide_roles(roles, table.source)
    if not roles.targets:
        _find_target(roles)
    if roles.time and table.has(roles.time) and kind is None and not roles.given("duplicates"):
        roles.named["time"] = [with_finer_parts(roles, roles.time)]
    if kind in (None, "sequences") and not _says_what_to_read(roles):
        _find_text(roles)
    unordered = roles.text or kind == "table"
    timed = unordered or roles.time or roles.given("time")
    times = [] if timed else time_candidates(roles)
    kinds.read_columns(roles, times, classes)
    roles.kind = kind or _choose_kind(roles, times)
    roles.edges = np.arange(0)
    if roles.kind != "table" and not roles.text:
        ordering.choose_time(roles, times)
        for name in roles.ids:
            roles.read_as_labels(name)
        counters = kinds.row_counters(roles)
        roles.edges = group_rows(roles.frame, roles.ids, roles.time, by_id=True)
        roles.kind = kind or _series_or_sequences(roles)
        if roles.kind == "series" and not (roles.time or roles.given("time")):
            ask_about_unread_times(roles)
    else:
        counters = []
    roles.classes = kinds.are_classes(roles) if classes is None else classes
    choose_held_back(roles)
    kinds.choose_inputs(roles, {*counters, *kinds.row_counters(roles)})
    kinds.check_values(roles)
    return roles


def targets_change_within_groups(roles: Roles) -> bool:
    return any(first_change(roles.frame, name, roles.edges) is not None for name in roles.targets)


def open_table(source: DataSource, options: DataOptions, kind: TableKind | None) -> Table:
    table = Table(source, options, name_files=FILE_COLUMN in options.id)
    # A wide table has no column of the target, so a name for it can only be a new one.
    new_name = [name for name in options.target[:1] if not table.has(name)]
    layout = options.layout
    if layout is None and kind in (None, "series") and len(options.target) == len(new_name):
        misspelt = new_name and get_close_matches(new_name[0], table.names)
        layout = "wide" if not misspelt and looks_wide(table.source, table.reader) else None
    if layout == "wide":
        table.read_as_wide(new_name[0] if new_name else VALUE_COLUMN)
    return table


def _take_wide_roles(roles: Roles, source: WideTable) -> None:
    *_, time, value = source.names
    if not roles.targets:
        roles.assign(
            "target", value, "the file has a column for each time, and a row for each series"
        )
    if not roles.given("time"):
        roles.assign("time", time, "from the names of the file's columns")
    for name in () if roles.given("id") else source.id_names:
        roles.assign("id", name, "it identifies each row of the file")
    for name in source.summary_names:
        if name in roles.free_columns():
            roles.leave_out(name, "it may be a summary of the series, which would leak the future")


def _find_target(roles: Roles) -> None:
    table = roles.table
    free = [name for name in roles.free_columns() if name not in table.source.added_names]
    usable = [name for name in free if table.profile(name).usable] if len(free) > 1 else free
    if len(usable) > 1:
        time = time_candidates(roles)[:1]
        usable = [name for name in usable if name not in time]
    if len(usable) != 1:
        fix = (
            f"add --target, or target= in [data], with one or more of {listed(usable or free, 20)}"
        )
        if len(usable) > 7 and time_columns(table.names):
            fix += "; if each row is a series with a column for each step, set layout=wide"
        raise KeyConflict(f"nothing says which column of {table.name} to predict", fix, "target")
    roles.assign("target", usable[0], "no other column could be the target")


def _says_what_to_read(roles: Roles) -> bool:
    keys = ("text", "time", "id", "features", "static")
    return any(roles.named[key] for key in keys) or roles.given("horizon")


def _find_text(roles: Roles) -> None:
    """Free text is the input when hardly anything else could be."""
    table = roles.table
    free = [name for name in roles.free_columns() if name not in table.source.added_names]
    natures = {name: table.profile(name).nature for name in free}
    texts = [name for name in free if natures[name] == "text"]
    others = [name for name in free if table.profile(name).usable]
    if not (texts or others):  # names of towns, say, that would otherwise pass for ids
        texts = [name for name in free if natures[name] == "id" and not named_like_an_id(name)]
        texts = [name for name in texts if not table.profile(name).numeric]
    if texts:
        longest = max(texts, key=lambda name: sum(map(len, table.sample(name))))
        sample = table.sample(longest)
        if not others or sum(cell.count(" ") + 1 for cell in sample) > 6 * len(sample):
            roles.assign("text", longest, "it is the longest text")


def _choose_kind(roles: Roles, times: list[str]) -> TableKind:
    if roles.text:
        return "sequences"
    if roles.ids or roles.given("horizon") or roles.named["known"]:
        return "series"
    if not roles.time and (name := ordering.labelled_groups(roles, bool(times))):
        roles.assign("id", name, "rows with the same value of it all have the same target")
        return "sequences"
    if not roles.table.is_wide and find_log(roles, times):
        return "sequences"
    if roles.time:
        return "series"
    roles.kind = "table"
    if times and is_dated(roles, times[0]) and not kinds.are_classes(roles):
        # Amounts at evenly spaced dates are a series; events that happen to have a date are not.
        roles.frame.columns[times[0]] = dates = read_times(roles, times[0])
        arrangement = ordering.separating_ids(roles, times[0], dates)
        if arrangement and arrangement.is_regular():
            return "series"
    inputs = [name for name in roles.free_columns() if roles.table.profile(name).usable]
    inputs = [name for name in inputs if name not in roles.table.source.added_names]
    inputs = [name for name in inputs if not (name in times[:1] and is_dated(roles, name))]
    return "table" if inputs or roles.features else "series"


def _series_or_sequences(roles: Roles) -> TableKind:
    if roles.kind == "sequences" or not roles.ids or roles.given("horizon"):
        return roles.kind or "series"
    if len(roles.edges) > roles.frame.rows / 1.5:  # most ids have one row
        roles.named["time"] = []
        return "table"
    dated = roles.time and roles.frame.times(roles.time).form.dated
    amounts_in_time = (dated or roles.table.is_wide) and not kinds.are_classes(roles)
    return "series" if amounts_in_time and targets_change_within_groups(roles) else "sequences"
