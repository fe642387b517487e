"""Decides what a table file is for: its type of data, and the role of each column."""

from itertools import combinations

import numpy as np

from netrunner.data.grouping import first_change, group_key, group_rows
from netrunner.data.reading.labels import Labels
from netrunner.data.reading.profiles import (
    TIME_WORDS,
    Profile,
    name_words,
    named_like_an_id,
    profile,
)
from netrunner.data.reading.table_file import Kind, TableFile
from netrunner.data.roles import find_listed
from netrunner.data.wording import listed
from netrunner.errors import DataError
from netrunner.recipes.request import Request
from netrunner.recipes.survey import SAMPLE, Survey

_CLASS_WORDS = {"label", "class", "category", "type", "kind", "digit", "species", "activity"}
_CLASS_WORDS |= {"state", "status", "speaker", "group", "cluster", "gesture"}
_CLOCK_WORDS = {"time", "hour", "hr", "minute"}
_GROUP_WORDS = {"store", "shop", "item", "product", "region", "station", "sensor", "device", "site"}
_GROUP_WORDS |= {"dept", "branch", "unit", "machine", "subject", "patient", "series", "sequence"}


def survey(request: Request) -> Survey:
    file = TableFile(request.path, request.options)
    named = {
        key: find_listed(file, request.options, key)
        for key in ("target", "id", "time", "text", "features", "static", "categorical")
    }
    profiles = {name: profile(file, name) for name in file.names}
    time, text = (next(iter(named[key]), None) for key in ("time", "text"))
    targets = named["target"] or _only_target(file, profiles, [*named["id"], time, text])
    if twice := set(targets) & {*named["id"], time, text}:
        cause = f"{listed(twice)} is a target, so it can't also be an id, a time or a text"
        raise DataError(cause, "name another column", file.name)
    found = Survey(request, file, profiles, targets, named["id"], time, text)
    found.categorical = named["categorical"]
    free = [name for name in file.names if name not in [*targets, *found.ids, time, text]]
    chosen = named["features"] + named["static"]
    if not (text or time or found.ids or chosen or request.given("horizon")):
        found.text = _only_text(found, free)
    clocks = [] if time or found.text else _clocks(found, free)
    found.frame = file.read(_kinds(found, free, clocks, chosen))
    _choose_type(found, free, clocks)
    found.classes = _are_classes(found)
    free = [name for name in free if name not in [*found.ids, found.time, found.text]]
    if found.time and found.frame.time_pattern and (clock := file.clock_beside(found.time)):
        found.left_out[clock] = "joined to the date"
        free = [name for name in free if name != clock]
    _choose_inputs(found, free, named["features"], named["static"])
    return found


def _only_target(file: TableFile, profiles: dict[str, Profile], taken: list) -> list[str]:
    usable = [name for name, each in profiles.items() if each.usable and name not in taken]
    usable = file.names if len(file.names) == 1 else usable
    if len(usable) != 1:
        fix = f"add --target with one or more of {listed(usable or file.names, 20)}"
        raise DataError("nothing says which column to predict", fix, file.name)
    return usable


def _only_text(found: Survey, free: list[str]) -> str | None:
    """Free text is the input when hardly anything else could be."""
    texts = [name for name in free if found.profiles[name].nature == "text"]
    others = [name for name in free if found.profiles[name].usable]
    if not (texts or others):  # names of towns, say, that would otherwise pass for ids
        texts = [n for n in free if found.profiles[n].nature == "id" and not named_like_an_id(n)]
        texts = [name for name in texts if not found.profiles[name].numeric]
    longest = max(texts, key=lambda name: sum(map(len, found.file.sample(name))), default=None)
    sample = found.file.sample(longest) if longest else []
    sentences = sum(cell.count(" ") + 1 for cell in sample) > 6 * len(sample)
    return longest if sentences or not others else None


def _clocks(found: Survey, free: list[str]) -> list[str]:
    """The columns that could order the rows, dates first."""
    dates = [name for name in free if found.profiles[name].nature == "time"]
    timely = [name for name in free if set(name_words(name)[:1]) & TIME_WORDS]
    return dates + [name for name in timely if found.profiles[name].numeric]


def _kinds(found: Survey, free: list[str], clocks: list[str], chosen: list[str]) -> dict[str, Kind]:
    kinds: dict[str, Kind] = dict.fromkeys(found.ids, "id")
    for name in found.targets + free:
        own, wanted = found.profiles[name], name in found.targets or name in chosen
        if own.nature == "time" and not wanted:
            kinds |= {name: "time"} if name in clocks[:1] else {}
        elif name in found.targets and found.request.options.task == "regress":
            kinds[name] = "number"
        elif name in found.categorical or own.nature == "label":
            kinds[name] = "label"
        elif own.nature == "id" and not wanted:
            # In the first rows, one of many series' ids looks like a row's own.
            kinds |= {name: "id"} if clocks or named_like_an_id(name) else {}
        elif own.usable or own.nature == "counter" or wanted or name in clocks:
            kinds[name] = "number" if own.numeric or own.nature in ("mixed", "empty") else "label"
    named: list[tuple[str | None, Kind]] = [(found.time, "time"), (found.text, "text")]
    return kinds | {name: kind for name, kind in named if name}


def _choose_type(found: Survey, free: list[str], clocks: list[str]) -> None:
    request, frame = found.request, found.frame
    clocks = [name for name in clocks if name in frame.columns and not frame.absent(name).any()]
    groupers = [name for name in free if _could_group(found, name) and name not in clocks[:1]]
    forecast = request.given("horizon") or request.kind == "series"
    if found.text or request.kind == "table":
        found.kind = "sequences" if found.text else "table"
    elif not found.ids and not forecast and (runs := _labelled_runs(found, groupers)):
        found.kind, found.ids = "sequences", [runs]
    elif found.ids or found.time or forecast or _is_a_dated_record(found, clocks, groupers):
        found.kind = "series"
    if found.kind != "table" and not found.text:
        _choose_time(found, clocks, groupers)
    ordered = found.kind != "table" and not found.text
    found.edges = group_rows(frame, found.ids, found.time) if ordered else np.arange(frame.rows + 1)
    if found.kind == "series" and found.ids and not forecast:
        steady = all(first_change(frame, name, found.edges) is None for name in found.targets)
        if len(found.edges) > frame.rows / 1.5:  # most ids have one row
            found.kind, found.time = "table", None
        elif steady or frame.time_pattern is None or _are_classes(found):
            found.kind, found.per_step = "sequences", not steady
    if not (ordered or found.ids):
        found.ids = [name for name in free if named_like_an_id(name)][:1]
        found.ids = [name for name in found.ids if not found.profiles[name].usable]


def _could_group(found: Survey, name: str) -> bool:
    if name not in found.frame.columns or found.frame.absent(name).any():
        return False
    coded = named_like_an_id(name) or bool(set(name_words(name)) & _GROUP_WORDS)
    return (coded and found.whole(name)) or isinstance(found.frame.columns[name], Labels)


def _labelled_runs(found: Survey, groupers: list[str]) -> str | None:
    """An id whose rows stand together and share their target."""
    for name in filter(named_like_an_id, groupers):
        codes = found.frame.comparable(name)
        edges = np.flatnonzero(np.concatenate([[True], codes[1:] != codes[:-1], [True]]))
        together = 10 < len(edges) - 1 == found.levels(name) <= found.frame.rows / 3
        if together and all(first_change(found.frame, n, edges) is None for n in found.targets):
            return name
    return None


def _is_a_dated_record(found: Survey, clocks: list[str], groupers: list[str]) -> bool:
    """Amounts at evenly spaced dates, rather than events that happen to have one."""
    if not clocks or found.profiles[clocks[0]].nature != "time" or _are_classes(found):
        return not any(
            found.profiles[name].usable for name in {*found.file.names} - {*found.targets}
        )
    waits = np.diff(np.unique(found.frame.numbers(clocks[0])[:SAMPLE]))
    even = len(waits) > 2 and np.mean(np.abs(waits / np.median(waits) - 1) < 0.12) > 0.7
    return bool(even) and _separating_ids(found, clocks[0], groupers) is not None


def _choose_time(found: Survey, clocks: list[str], groupers: list[str]) -> None:
    """The clock, and the ids, under which no moment comes twice."""
    for clock in [found.time] if found.time else clocks:
        if (ids := _separating_ids(found, clock, [] if found.ids else groupers)) is not None:
            found.time, found.ids = clock, ids
            break
    for name in found.ids:
        if not isinstance(column := found.frame.columns[name], Labels):
            values, codes = np.unique(column, return_inverse=True)
            found.frame.columns[name] = Labels(codes, [f"{value:.0f}" for value in values])
    if not found.time and clocks and found.profiles[clocks[0]].nature == "time":
        others = [name for name in found.file.names if name != clocks[0]]
        finer = any(set(name_words(name)) & _CLOCK_WORDS for name in others)
        if finer and not np.any(np.diff(found.frame.numbers(clocks[0])) < 0):
            found.left_out[clocks[0]] = "dates that repeat, so the file's order counts"
        else:
            found.time = clocks[0]  # its repeats are then reported, or merged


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


def _are_classes(found: Survey) -> bool:
    if task := found.request.options.task:
        return task == "classify"

    def is_class(name: str) -> bool:
        if isinstance(found.frame.columns[name], Labels):
            return True
        most = 100 if set(name_words(name)) & _CLASS_WORDS else 2 if found.kind == "series" else 10
        return found.whole(name) and found.levels(name) <= min(most, max(found.frame.rows / 4, 2))

    labelled = any(isinstance(found.frame.columns[name], Labels) for name in found.targets)
    amounts = [name for name in found.targets if not is_class(name)]
    if labelled and amounts:
        cause = f"the targets mix classes with numbers ({listed(amounts)})"
        raise DataError(cause, "train a model for each kind", found.file.name)
    return not amounts


def _choose_inputs(found: Survey, free: list[str], features: list[str], statics: list[str]) -> None:
    frame, grouped = found.frame, found.kind != "table" and len(found.edges) > 2
    for name in free:
        own = found.profiles[name]
        if name in features + statics:
            (found.statics if name in statics else found.features).append(name)
        elif found.request.given("features"):
            found.left_out[name] = "not among the features"
        elif not (own.usable or name in found.categorical):
            found.left_out.setdefault(name, own.description)
        elif found.levels(name) < 2:
            found.left_out[name] = "the same in every row"
        elif grouped and first_change(frame, name, found.edges) is None:
            found.statics.append(name)
        else:
            found.features.append(name)
    if found.kind == "table" and not found.features:  # x = 1, 2, 3 may be all there is
        found.features = [name for name in free if found.profiles[name].nature == "counter"][:1]
    for name in found.features + found.statics:
        found.left_out.pop(name, None)
        coded = found.whole(name) and set(name_words(name)[-1:]) & (_CLASS_WORDS | _GROUP_WORDS)
        # In a series, a flag must not be centred on its last value as an amount is.
        flag = found.kind == "series" and found.whole(name) and found.levels(name) == 2
        as_label = found.profiles[name].nature == "label" and found.profiles[name].numeric
        if name not in found.categorical and (
            as_label or flag or (coded and found.levels(name) <= 100)
        ):
            found.categorical.append(name)
