"""What has been decided about each column of a table, and why."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from netrunner.config.data_options import DataOptions
from netrunner.support.errors import ConfigError, DataError
from netrunner.support.wording import shortened
from netrunner.tables.cells import EXACT_IN_A_FLOAT
from netrunner.tables.frame import Frame
from netrunner.tables.labels import Labels
from netrunner.tables.table import Table
from netrunner.tables.times.parts import JOINER

TableKind = Literal["table", "series", "sequences"]

SAMPLE = 200_000  # rows looked at to count a column's distinct values

_ROLE_KEYS = ("target", "id", "time", "text", "static", "features", "group")
_MARKING_KEYS = ("categorical", "log", "asinh", "outliers", "known", "bounded")


class KeyConflict(ConfigError):
    """A key of [data] doesn't suit the table. Whoever knows the config adds its line."""

    def __init__(self, cause: str, fix: str | None = None, key: str | None = None) -> None:
        super().__init__(cause, fix)
        self.key = key


@dataclass
class Roles:
    """Names are the table's own spellings. What [data] has set stands, and the rest is judged."""

    table: Table
    options: DataOptions
    kind: TableKind | None
    named: dict[str, list[str]]  # by the key of [data] that lists them
    classes: bool = False
    reasons: dict[str, str] = field(default_factory=dict)  # for what was judged, by column
    left_out: list[str] = field(default_factory=list)
    frame: Frame = field(init=False)
    edges: np.ndarray = field(init=False)  # group g is the rows from edges[g] to edges[g + 1]

    @property
    def targets(self) -> list[str]:
        return self.named["target"]

    @property
    def ids(self) -> list[str]:
        return self.named["id"]

    @property
    def features(self) -> list[str]:
        return self.named["features"]

    @property
    def statics(self) -> list[str]:
        return self.named["static"]

    @property
    def time(self) -> str | None:
        return next(iter(self.named["time"]), None)

    @property
    def text(self) -> str | None:
        return next(iter(self.named["text"]), None)

    @property
    def group(self) -> str | None:
        return next(iter(self.named["group"]), None)

    def given(self, key: str) -> bool:
        return key in self.options.model_fields_set

    def free_columns(self) -> list[str]:
        """Those that have no role yet."""
        taken = {name for key in _ROLE_KEYS for name in self.named[key]}
        taken |= set(self.table.parts(self.time) if self.time else ()) | set(self.left_out)
        return [name for name in self.table.names if name not in taken]

    def assign(self, key: str, name: str, reason: str) -> None:
        self.named[key].append(name)
        self.reasons[name] = reason

    def leave_out(self, name: str, reason: str) -> None:
        self.left_out.append(name)
        self.reasons[name] = reason

    def is_label(self, name: str) -> bool:
        return isinstance(self.frame.columns[name], Labels)

    def levels(self, name: str) -> int:
        """About how many distinct values it has."""
        column = self.frame.columns[name]
        if isinstance(column, Labels):
            return len(column.names)
        values = self.frame.comparable(name)
        return int(np.sum(~np.isnan(np.unique(values[:: len(values) // SAMPLE + 1]))))

    def is_whole(self, name: str) -> bool:
        column = self.frame.columns[name]
        return isinstance(column, np.ndarray) and not np.any(column[:SAMPLE] % 1 > 0)

    def read_as_labels(self, name: str) -> None:
        if not self.is_label(name):
            numbers = self.frame.numbers(name)
            labels = Labels.of(numbers)
            if np.fmax.reduce(np.abs(numbers)) >= EXACT_IN_A_FLOAT:  # only the text has every digit
                rows = self.frame.in_file(np.arange(self.frame.rows))
                text = self.table.read({name: "text"}).labels(name)[rows]
                labels = Labels(np.where(np.isnan(numbers), -1, text.codes), text.names).merged(str)
            self.frame.columns[name] = labels.renamed([each or None for each in labels.names])


def named_roles(table: Table, options: DataOptions, kind: TableKind | None) -> Roles:
    """Only what the keys say."""
    named = {}
    for key in (*_ROLE_KEYS, *_MARKING_KEYS):
        try:
            named[key] = _find_listed(table, options, key)
        except DataError as error:
            raise KeyConflict(f"{error.cause} in {table.name}", error.fix, key) from None
    if (
        kind in ("series", None)
        and options.horizon
        and (kind or "horizon" in options.model_fields_set)
    ):
        # A target's past is an input in any case.
        named["features"] = [name for name in named["features"] if name not in named["target"]]
    for name in named["known"]:  # a known column is a feature whose future is read too
        if taken := [key for key in _ROLE_KEYS if name in named[key] and key != "features"]:
            cause = f"'{shortened(name)}' is in both {taken[0]} and known"
            raise KeyConflict(cause, "remove it from known", "known")
        named["features"] += [name] * (name not in named["features"])
    role_of: dict[str, str] = {}
    for key in _ROLE_KEYS:
        for name in named[key]:
            # An id may be static too, so that the network can tell series apart, or be a group.
            first = role_of.setdefault(name, key)
            if first != key and not (first == "id" and key in ("static", "group")):
                cause = f"'{shortened(name)}' is in both {first} and {key}"
                if first == "target":
                    cause += ", so the network would see the value that it must predict"
                raise KeyConflict(cause, f"remove it from {key}", key)
    return Roles(table, options, kind, named)


def _find_listed(table: Table, options: DataOptions, key: str) -> list[str]:
    given = getattr(options, key) or ()
    pieces = [given] if isinstance(given, str) else given
    if [piece.lower() for piece in pieces] == ["none"] and not table.has("none"):
        return []
    return [JOINER.join(table.parts(pieces[0]))] if key == "time" and pieces else table.find(pieces)
