"""How a recipe feeds a table's columns to its network: as keys of [data], and in words."""

import numpy as np

from netrunner.data.columns.column import EMBEDDING_WIDTH, MAX_CATEGORIES
from netrunner.data.columns.grouping import first_change
from netrunner.data.columns.outliers import far_rows, plausible_range
from netrunner.data.columns.roles import Roles
from netrunner.recipes.draft import Commented, Keys, head
from netrunner.support.terminal import align_columns
from netrunner.support.wording import counted, listed, shortened
from netrunner.tables.labels import Labels
from netrunner.tables.names import named_like_an_id
from netrunner.tables.times.spelling import spell_times
from netrunner.tables.times.values import Times


def prepare_inputs(roles: Roles) -> None:
    """Choices about modelling, where the keys that were given leave them open."""
    if roles.kind == "table" and not (roles.ids or roles.given("id")):
        for name in [each for each in roles.left_out if _is_an_id(roles, each)][:2]:
            roles.left_out.remove(name)
            roles.assign("id", name, "it is only copied to the predictions")
    grouped = roles.kind != "table" and len(roles.edges) > 2
    for name in (
        [] if roles.given("features") or roles.given("static") or not grouped else [*roles.features]
    ):
        # A sequence with nothing but constants still needs an input at each step.
        spare = roles.kind == "series" and roles.options.horizon
        if name in roles.named["known"]:
            continue
        if first_change(roles.frame, name, roles.edges) is None and (
            spare or len(roles.features) > 1
        ):
            roles.features.remove(name)
            roles.statics.append(name)
    for name in roles.features + roles.statics:
        if roles.is_label(name):
            continue
        values = roles.frame.numbers(name)
        # In a series, a flag must not be centred on its last value as an amount is.
        centred = roles.kind == "series" and name not in roles.named["known"]
        if centred and _is_a_flag(values) and not roles.given("categorical"):
            roles.read_as_labels(name)
        elif has_far_values(values) and not (
            roles.given("asinh") or name in roles.named["outliers"]
        ):
            roles.assign("asinh", name, "it has outliers, so asinh compresses its large values")


def has_far_values(values: np.ndarray) -> bool:
    return bool(len(far_rows(values, plausible_range(values))))


def input_width(roles: Roles) -> int:
    widths = (roles.levels(name) if roles.is_label(name) else 1 for name in roles.features)
    return sum(EMBEDDING_WIDTH if width > MAX_CATEGORIES else width for width in widths)


def heads(roles: Roles) -> list[tuple[str, Keys]]:
    """The last layers: one branch for the classes among the targets, and one for the numbers."""
    classes = sum(map(roles.is_label, roles.targets))
    if not _mixes_targets(roles):
        return head(classes or None)
    back = ("route", {"layers": Commented(-3, "a separate branch for the numeric targets")})
    return [*head(classes), back, *head(None)]


def predicted(roles: Roles, classes: str) -> str:
    """For a recipe's summary."""
    return (
        f"{classes} and numbers"
        if _mixes_targets(roles)
        else classes
        if roles.classes
        else "numbers"
    )


def _mixes_targets(roles: Roles) -> bool:
    return len(set(map(roles.is_label, roles.targets))) > 1


def column_keys(roles: Roles) -> Keys:
    """The part of [data] that names columns."""
    inputs = [name for name in roles.features + roles.statics if name not in roles.ids]
    table = roles.table
    labels = filter(roles.is_label, inputs + roles.targets * _mixes_targets(roles))
    listed_so = roles.named["categorical"]
    categorical = [name for name in labels if table.profile(name).numeric or name in listed_so]
    none = None if table.has("none") else "none"  # the word would name that column
    keys: Keys = {"type": roles.kind, "train": None, "target": roles.targets}
    keys["layout"] = Commented(
        "wide" if table.is_wide else None, "each row of the file is a series"
    )
    keys |= {
        "task": None if _mixes_targets(roles) else "classify" if roles.classes else "regress",
        "id": roles.ids,
        "text": roles.text,
    }
    if roles.kind != "table" and not roles.text:
        keys["id"], keys["time"] = roles.ids or none, roles.time or none
    elif roles.time or roles.given("time"):
        keys["time"] = Commented(
            roles.time or none, "the latest rows are held back for validation" * bool(roles.time)
        )
    group = roles.group or (none if roles.given("group") else None)
    keys["group"] = Commented(group, "validation holds back whole groups" * bool(roles.group))
    keys["static"] = roles.statics
    if not roles.text:
        keys["features"] = roles.features or none
    keys["asinh"] = Commented(roles.named["asinh"], "compresses outliers, as a logarithm would")
    return keys | {
        "categorical": Commented(
            categorical or none, "columns of numbers that are categories, not amounts"
        )
    }


def describe_columns(roles: Roles, text_role: str = "text") -> list[str]:
    """A line for each column: its role, what it holds, and why if that had to be judged."""
    role_of = dict.fromkeys(roles.features, "input") | dict.fromkeys(roles.statics, "static input")
    role_of |= {name: "id and static input" if name in role_of else "id" for name in roles.ids}
    role_of |= dict.fromkeys(roles.targets, "target") | dict.fromkeys(
        roles.named["text"], text_role
    )
    role_of |= dict.fromkeys(roles.named["known"], "input known ahead")
    role_of |= {
        name: "id and group" if name in role_of else "group" for name in roles.named["group"]
    }
    time_parts = roles.table.parts(roles.time) if roles.time else []
    rows = []
    for name in roles.table.names:
        column = str(roles.time) if name in time_parts else name
        role, reason = (
            "time" if name in time_parts else role_of.get(name),
            roles.reasons.get(column),
        )
        text = f"left out: {reason or 'not among the features'}"
        if role:
            text = f"{role}: {'; '.join(filter(None, [_holds(roles, column), reason]))}"
        rows.append(["", shortened(name, 24), text])
    return align_columns(rows, left=(1, 2))


def _is_an_id(roles: Roles, name: str) -> bool:
    nature = roles.table.profile(name).nature
    index = roles.table.index(name) in roles.table.source.index_columns and name == "index"
    return (
        nature not in ("empty", "time") and (named_like_an_id(name) or nature == "id") and not index
    )


def _is_a_flag(values: np.ndarray) -> bool:
    return bool(np.all((values == 0) | (values == 1) | np.isnan(values)))


def _holds(roles: Roles, name: str) -> str:
    if name == roles.text:
        return f"such as {listed(roles.table.sample(name)[:1])}"
    if (column := roles.frame.columns.get(name)) is None:
        return ""
    missing = int(roles.frame.absent(name).sum())
    gaps = f", {missing:,} missing" * bool(missing)
    if isinstance(column, Times):
        first, last = spell_times(column[np.array([column.ticks.argmin(), column.ticks.argmax()])])
        return f"from {first} to {last}"
    if isinstance(column, Labels):
        kind = "numbers read as " * roles.table.profile(name).numeric
        return f"{kind}{counted(len(column.names), 'label')} ({listed(column.names, 3)}){gaps}"
    return f"numbers from {np.fmin.reduce(column):.6g} to {np.fmax.reduce(column):.6g}{gaps}"
