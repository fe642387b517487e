"""From the roles of columns to their scalers and labels, fitted to the training rows."""

from collections.abc import Sequence

import numpy as np

from netrunner.config import Config
from netrunner.config.data_options import DataOptions
from netrunner.data.columns.column import (
    EMBEDDING_WIDTH,
    MAX_CATEGORIES,
    MAX_LABELS,
    Column,
    LabelType,
)
from netrunner.data.columns.roles import Roles
from netrunner.support.errors import DataError
from netrunner.support.wording import shortened
from netrunner.tables.cells import text_of
from netrunner.tables.frame import Frame
from netrunner.tables.number_column import LARGEST

# By NumPy's letter for a kind of value. A duration is read as its seconds.
_LABEL_TYPES: dict[str, LabelType] = {
    "b": "bool",
    "i": "int",
    "u": "int",
    "f": "float",
    "m": "float",
}
_WIDEST_LIMITS = (-LARGEST, LARGEST)  # no value is an outlier until fitting narrows them


def unfitted_columns(roles: Roles, key: str) -> tuple[Column, ...]:
    columns = []
    for name in roles.named[key]:
        if roles.is_label(name):
            columns.append(
                Column(name=name, kind="label", label_type=_label_type(roles.frame, name))
            )
            continue
        transforms = {each: name in roles.named[each] for each in ("log", "asinh")}
        limits = _WIDEST_LIMITS if name in roles.named["outliers"] else None
        columns.append(Column(name=name, unit=roles.frame.units[name], limits=limits, **transforms))
    return tuple(columns)


def _label_type(frame: Frame, name: str) -> LabelType:
    given = frame.given.get(name, np.zeros(0, object))
    types = set(map(type, filter(text_of, given))) if given.dtype == object else {given.dtype}
    label_types = {_LABEL_TYPES.get(np.dtype(each).kind, "text") for each in types}
    return label_types.pop() if len(label_types) == 1 else "text"


def in_order_of_losses(targets: Sequence[Column], config: Config) -> tuple[Column, ...]:
    numbers_first = config.topology.target_kinds[0] == "numbers"
    return tuple(sorted(targets, key=lambda column: (column.kind == "number") != numbers_first))


def fit_target(column: Column, frame: Frame, training: np.ndarray) -> Column:
    """`training` is true for the rows that may be looked at."""
    require_a_target(column.name, frame, training)
    fit = column.fit_numbers if column.kind == "number" else column.fit_classes
    return fit(frame, training)


def fit_input(
    column: Column, frame: Frame, training: np.ndarray, options: DataOptions, embed: bool
) -> Column:
    """Labels are one-hot encoded, unless there are very many or the network is to `embed` them."""
    _require_a_value(column.name, frame, training, "leave it out of features in [data]")
    if column.kind == "number":
        return column.fit_numbers(frame, training)
    most = options.max_words if "max_words" in options.model_fields_set else MAX_LABELS
    least_rows = options.min_count if "min_count" in options.model_fields_set else 1
    column = column.fit_labels(frame, training, most, least_rows)
    embed = embed or len(column.labels) > MAX_CATEGORIES
    return column.updated(embedding=EMBEDDING_WIDTH) if embed else column


def require_a_target(name: str, frame: Frame, training: np.ndarray | bool = True) -> None:
    _require_a_value(name, frame, training, "fill it in, or choose another target")


def _require_a_value(name: str, frame: Frame, training: np.ndarray | bool, fix: str) -> None:
    if not (training & ~frame.absent(name)).any():
        cause = f"column '{shortened(name)}' has no value to train on"
        raise DataError(cause, fix, frame.source)
