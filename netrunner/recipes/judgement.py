"""Decides what a table file is for: its type of data, and the role of each column."""

import numpy as np

from netrunner.data.grouping import first_change, group_rows
from netrunner.data.outliers import stray_rows
from netrunner.data.reading.labels import Labels
from netrunner.data.reading.profiles import (
    Profile,
    head_word,
    named_like_an_id,
    profile,
)
from netrunner.data.reading.table_file import Kind, TableFile
from netrunner.data.roles import find_listed
from netrunner.recipes import ordering
from netrunner.recipes.request import Request
from netrunner.recipes.survey import Survey
from netrunner.support.errors import DataError
from netrunner.support.wording import listed

_CLASS_WORDS = {"label", "class", "category", "type", "kind", "digit", "species", "activity"}
_CLASS_WORDS |= {"state", "status", "speaker", "group", "cluster", "gesture"}
_AMOUNT_WORDS = {"count", "units", "qty", "quantity", "sales", "sold", "amount", "demand", "total"}


def survey(request: Request) -> Survey:
    file = TableFile(request.path, request.options)
    named = {
        key: find_listed(file, request.options, key)
        for key in ("target", "id", "time", "text", "features", "static", "categorical", "outliers")
    }
    profiles = {name: profile(file, name) for name in file.names}
    time, text = (next(iter(named[key]), None) for key in ("time", "text"))
    targets = named["target"] or _only_target(file, profiles, [*named["id"], time, text])
    if twice := set(targets) & {*named["id"], time, text}:
        cause = f"{listed(twice)} is a target, so it can't also be an id, a time or a text"
        raise DataError(cause, "name another column", file.name)
    found = Survey(request, file, profiles, targets, named["id"], time, text)
    if time and file.has(time) and not request.given("duplicates"):
        found.time = ordering.with_finer_parts(found, time)
    found.categorical = named["categorical"]
    free = [name for name in file.names if name not in [*targets, *found.ids, time, text]]
    chosen = named["features"] + named["static"]
    if not (text or time or found.ids or chosen or request.given("horizon")):
        found.text = _only_text(found, free)
    clocks = [] if time or found.text else ordering.find_clocks(found, free)
    found.frame = file.read(_kinds(found, free, clocks, chosen))
    _choose_type(found, free, clocks)
    found.classes = _are_classes(found)
    free = [name for name in free if name not in [*found.ids, found.time, found.text]]
    joined = file.parts(found.time) if found.time else []
    if found.time and found.frame.time_pattern and (clock := file.clock_beside()):
        found.left_out[clock] = "joined to the date"
        joined.append(clock)
    free = [name for name in free if name not in joined]
    _choose_inputs(found, free, named["features"], named["static"])
    found.outliers = named["outliers"]
    if not request.given("outliers"):
        _find_outliers(found)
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


def _kinds(found: Survey, free: list[str], clocks: list[str], chosen: list[str]) -> dict[str, Kind]:
    kinds: dict[str, Kind] = dict.fromkeys(found.ids, "id")
    for name in dict.fromkeys(found.targets + free + clocks):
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
    timing = found.file.parts(found.time or clocks[0]) if found.time or clocks else []
    groupers = [name for name in free if ordering.could_group(found, name) and name not in timing]
    forecast = request.given("horizon") or request.kind == "series"
    if found.text or request.kind == "table":
        found.kind = "sequences" if found.text else "table"
    elif (
        not found.ids
        and not forecast
        and (runs := ordering.labelled_groups(found, clocks, groupers))
    ):
        found.kind, found.ids = "sequences", [runs]
    elif (
        found.ids
        or found.time
        or forecast
        or ordering.is_a_dated_record(found, clocks, groupers, _are_classes(found))
    ):
        found.kind = "series"
    if ordered := found.kind != "table" and not found.text:
        ordering.choose_time(found, clocks, groupers)
    found.edges = group_rows(frame, found.ids, found.time) if ordered else np.arange(frame.rows + 1)
    if found.kind == "series" and found.ids and not forecast:
        steady = all(first_change(frame, name, found.edges) is None for name in found.targets)
        if len(found.edges) > frame.rows / 1.5:  # most ids have one row
            found.kind, found.time = "table", None
        elif steady or frame.time_pattern is None or _are_classes(found):
            found.kind, found.per_step = "sequences", not steady
    if not (ordered or found.ids):
        unused = [name for name in free if not found.profiles[name].usable and name != found.text]
        found.ids = [n for n in unused if named_like_an_id(n) or found.profiles[n].nature == "id"][
            :2
        ]


def _are_classes(found: Survey) -> bool:
    if task := found.request.options.task:
        return task == "classify"

    def is_class(name: str) -> bool:
        if isinstance(found.frame.columns[name], Labels):
            return True
        word = head_word(name)
        if word in _AMOUNT_WORDS and found.levels(name) > 2:
            return False
        most = 100 if word in _CLASS_WORDS else 2 if found.kind == "series" else 10
        return found.whole(name) and 1 < found.levels(name) <= min(
            most, max(found.frame.rows / 4, 2)
        )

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
        kind_of = head_word(name) in _CLASS_WORDS or ordering.named_like_a_group(name)
        coded = kind_of and found.whole(name) and found.levels(name) <= 100
        # In a series, a flag must not be centred on its last value as an amount is.
        flag = found.kind == "series" and found.is_a_flag(name)
        as_label = found.profiles[name].nature == "label" and found.profiles[name].numeric
        if name not in found.categorical and (as_label or flag or coded):
            found.categorical.append(name)


def _find_outliers(found: Survey) -> None:
    """Far values are taken for faults only if they are brief, and say nothing of the target."""
    forecast = found.targets if found.kind == "series" else []
    for name in forecast + found.features:
        if found.is_label(name) or not len(rows := stray_rows(found.frame.numbers(name))):
            continue
        stuck = len(rows) > 1 and not np.ptp(found.frame.numbers(name)[rows])
        brief = found.kind == "table" or stuck or np.sum(np.diff(rows) == 1) < len(rows) / 2
        if brief and (name in forecast or not _stand_out(found, rows)):
            found.outliers.append(name)


def _stand_out(found: Survey, rows: np.ndarray) -> bool:
    """Whether these rows' targets differ from the others' by more than chance."""
    for name in found.targets:
        present = ~found.frame.absent(name)
        every, own = found.frame.comparable(name), rows[present[rows]]
        if len(own):
            shift = abs(every[own].mean(dtype=float) - every[present].mean(dtype=float))
            if shift > 3 * every[present].std(dtype=float) / len(own) ** 0.5:
                return True
    return False
