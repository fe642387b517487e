"""Whether a column is read as numbers or as labels, and whether it is any use as an input."""

from collections.abc import Callable, Collection

import numpy as np

from netrunner.data.columns.fitting import require_a_target
from netrunner.data.columns.missing_marks import missing_spellings, refuse_numeric_marks
from netrunner.data.columns.ordering import hints_at_groups
from netrunner.data.columns.roles import KeyConflict, Roles
from netrunner.data.columns.time_candidates import is_dated
from netrunner.support.wording import listed, shortened
from netrunner.tables.cells import tidy
from netrunner.tables.labels import id_key, label_key
from netrunner.tables.names import head_word, name_words, named_like_a_group, named_like_an_id
from netrunner.tables.profiles import NUMBERING_WORDS
from netrunner.tables.reader import Kind
from netrunner.tables.times.values import Times

_CLASS_WORDS = {"label", "class", "category", "type", "kind", "digit", "species", "activity"}
_CLASS_WORDS |= {"state", "status", "speaker", "group", "cluster", "gesture"}
_AMOUNT_WORDS = {"count", "units", "qty", "quantity", "sales", "sold", "amount", "demand", "total"}
_MOST_CODES = 100
_FEWEST_TICKS = 5


def read_columns(roles: Roles, times: list[str], classes: bool | None) -> None:
    """Reads, in one pass, each column that has a role or might get one."""
    table, chosen = roles.table, roles.features + roles.statics
    ordered = roles.kind != "table" and not roles.text
    wanted: dict[str, Kind] = {name: _kind_of(roles, name) for name in roles.targets + chosen}
    if classes or roles.options.task:
        as_classes = classes or roles.options.task == "classify"
        wanted |= dict.fromkeys(roles.targets, "text" if as_classes else "number")
    open_inputs = not (roles.given("features") or roles.text)
    groups = [] if roles.ids or roles.given("id") or not ordered else roles.free_columns()
    for name in roles.free_columns():
        if not open_inputs and name not in groups:
            continue
        profile = table.profile(name)
        hinted = name in groups and hints_at_groups(roles, name)
        if name in groups and profile.nature in ("id", "label") and (times or roles.time or hinted):
            wanted[name] = "text"  # in the first rows, one of many series' ids looks like a row's
        elif hinted or (open_inputs and (profile.usable or name in roles.named["categorical"])):
            wanted[name] = _kind_of(roles, name)
    ids = roles.ids if ordered or roles.kind is None else []  # a table's only go to its predictions
    wanted |= dict.fromkeys([*ids, *roles.named["text"]], "text")
    surely_ordered = roles.kind or roles.ids or roles.given("horizon")
    if time := roles.time or (times and surely_ordered and is_dated(roles, times[0]) and times[0]):
        wanted[time] = "time"
    roles.frame = table.read(wanted)
    numbers = [name for name, kind in wanted.items() if kind == "number"]
    marks = {mark for name in numbers for mark in table.profile(name).marks}
    for name, kind in wanted.items():
        if kind == "text" and name != roles.text:
            _merge_spellings(roles, name, marks)


def _kind_of(roles: Roles, name: str) -> Kind:
    profile = roles.table.profile(name)
    if name in roles.named["categorical"]:
        return "text"
    if profile.nature == "label" and (profile.numeric or profile.oddity):
        odd = f"it holds '{shortened(profile.oddity)}'"
        roles.reasons[name] = (
            f"read as labels, since {odd if profile.oddity else 'its numbers look like codes'}"
        )
    amounts = profile.nature in ("number", "mixed", "empty") or (
        profile.numeric and not profile.usable
    )
    return "number" if amounts else "text"


def _merge_spellings(roles: Roles, name: str, marks: set[str]) -> None:
    frame, labels = roles.frame, roles.frame.labels(name)
    key: Callable[[str], str] = id_key
    is_id = name in roles.ids or roles.table.profile(name).nature == "id" or named_like_an_id(name)
    if name in roles.ids or (is_id and name not in roles.targets + roles.features):
        missing = set[str]()
    else:
        missing = missing_spellings(frame, name, name in roles.targets, roles.options, marks)
        key = tidy if labels.case_matters() else label_key
        if key is tidy:
            roles.reasons[name] = "its labels are case-sensitive"
    frame.columns[name] = merged = labels.merged(key, missing)
    used = {tidy(each) for each, rows in zip(labels.names, labels.counts(), strict=True) if rows}
    if others := sorted(used - {"", *merged.names, *missing}):
        frame.notes.append(
            f"'{shortened(name)}': merged {listed(others)} into labels that are spelled alike"
        )


def are_classes(roles: Roles) -> bool:
    """For `init`, which has no network to go by."""
    if task := roles.options.task:
        return task == "classify"

    def is_class(name: str) -> bool:
        if roles.is_label(name):
            return True
        word, levels = head_word(name), roles.levels(name)
        if word in _AMOUNT_WORDS and levels > 2:
            return False
        most = _MOST_CODES if word in _CLASS_WORDS else 2 if roles.kind == "series" else 10
        return roles.is_whole(name) and 1 < levels <= min(most, max(roles.frame.rows / 4, 2))

    return all(map(is_class, roles.targets))


def row_counters(roles: Roles) -> list[str]:
    """The free columns that number the rows as they now stand, upward or downward."""
    frame, counters = roles.frame, []
    for name in roles.free_columns() if frame.rows > 4 else ():
        values = frame.columns.get(name)
        if not isinstance(values, np.ndarray) or values[0] % 1 or values[1] % 1:
            continue
        first, words = values[:500][:-1], set(name_words(name))
        steps = np.diff(first) * np.sign(first[-1] - first[0])
        # A spreadsheet's row numbers skip where rows were filtered out.
        counts = np.mean(steps == 1) > 0.8 or (name == roles.table.names[0] and not words)
        # Ages from 18 upward are measurements that happen to be sorted.
        named = words and not (named_like_an_id(name) or words & NUMBERING_WORDS)
        if np.all(steps >= 1) and counts and not (named and 2 < first.min() < 100):
            counters.append(name)
    return counters


def choose_inputs(roles: Roles, counters: Collection[str]) -> None:
    """Unless [data] lists the features, each free column is one that can tell rows apart."""
    table, frame = roles.table, roles.frame
    if (
        roles.time
        and frame.times(roles.time).form.dated
        and (clock := table.clock_column()) in roles.free_columns()
    ):
        roles.leave_out(str(clock), "it is read together with the date")
    for name in roles.free_columns():
        if roles.given("features"):
            roles.left_out.append(name)
        elif name in table.source.added_names:
            roles.leave_out(name, "it only says where each row came from")
        elif not (table.profile(name).usable or name in roles.named["categorical"]):
            roles.leave_out(name, table.profile(name).description)
        elif isinstance(frame.columns.get(name), Times):
            roles.leave_out(name, "dates")
        elif roles.text:
            roles.leave_out(name, "a text model reads other columns only if they are in static")
        elif name in counters:
            roles.leave_out(name, "a row counter")
        elif _is_constant(roles, name) and not _is_a_tick_box(roles, name):
            roles.leave_out(name, "the same in every row")
        else:
            roles.features.append(name)
            _read_codes_as_labels(roles, name)
    for name in roles.features + roles.statics:
        if not roles.given("categorical") and _is_a_tick_box(roles, name):
            roles.read_as_labels(name)  # as a number, its empty cells would be filled with 1
            roles.reasons[name] = "its cells are ticked or empty, so it is read as yes or no"
    if roles.kind == "table" and not roles.features:  # x = 1, 2, 3 may be all there is
        for name in [each for each in roles.left_out if each in counters][:1]:
            roles.left_out.remove(name)
            roles.assign("features", name, "it only counts the rows, but there is no other input")


def _is_constant(roles: Roles, name: str) -> bool:
    if roles.is_label(name):
        return roles.levels(name) < 2
    values = roles.frame.comparable(name)
    return not np.fmax.reduce(values) > np.fmin.reduce(values)


def _is_a_tick_box(roles: Roles, name: str) -> bool:
    """It has one label, such as `x` or 1, in some rows, and nothing in the others."""
    if not _is_constant(roles, name):
        return False
    absent = roles.frame.absent(name)
    if min(absent.sum(), (~absent).sum()) < _FEWEST_TICKS:
        return False
    return roles.is_label(name) or bool(roles.frame.numbers(name)[absent.argmin()] == 1)


def _read_codes_as_labels(roles: Roles, name: str) -> None:
    if roles.given("categorical") or not (
        head_word(name) in _CLASS_WORDS or named_like_a_group(name)
    ):
        return
    if roles.is_whole(name) and roles.levels(name) <= _MOST_CODES:
        roles.read_as_labels(name)
        roles.reasons[name] = "read as labels, since its name suggests categories"


def check_values(roles: Roles) -> None:
    """Refuses keys that don't suit their columns, and asks about values that may mean none."""
    for name in roles.targets:
        require_a_target(name, roles.frame)
    labelled = [name for name in roles.targets if roles.is_label(name)]
    if 0 < len(labelled) < len(roles.targets) and not roles.classes and roles.kind == "series":
        cause = f"the targets of this series mix numbers with classes ({listed(labelled)})"
        raise KeyConflict(
            cause, "train one model for the numbers, and one for the classes", "target"
        )
    roles.classes |= len(labelled) == len(roles.targets)
    for name in roles.targets if roles.classes else ():
        roles.read_as_labels(name)
        fractions = sum("." in label for label in roles.frame.labels(name).names)
        if fractions > 20 and roles.table.profile(name).numeric and not roles.options.task:
            cause = f"'{shortened(name)}' holds continuous numbers, but [softmax] is for classes"
            raise KeyConflict(cause, "remove [softmax], or set task=classify", "target")
    inputs = roles.features + roles.statics
    numbers = dict.fromkeys(name for name in roles.targets + inputs if not roles.is_label(name))
    for key in ("log", "asinh", "outliers"):
        for name in roles.named[key]:
            if name not in numbers or (key == "asinh" and name in roles.targets):
                cause = (
                    f"'{shortened(name)}' is not a numeric input{' or target' * (key != 'asinh')}"
                )
                raise KeyConflict(cause, f"remove it from {key}", key)
    for name in numbers:
        if name not in roles.named["outliers"]:
            refuse_numeric_marks(roles.frame, name, roles.options)
