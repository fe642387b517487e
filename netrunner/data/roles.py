"""Which of a file's columns do what, from the [data] section and from what they hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netrunner.config import Config
from netrunner.config.data_options import DataOptions, ReadingOptions
from netrunner.data.columns import Column
from netrunner.data.example_data import options_of, wants_classes
from netrunner.data.reading.frame import Frame
from netrunner.data.reading.profiles import profile
from netrunner.data.reading.table_file import Kind, TableFile
from netrunner.data.reading.time_parts import JOINER
from netrunner.data.reading.times import date_order
from netrunner.support.errors import ConfigError, DataError
from netrunner.support.wording import listed, shortened

_LIST_KEYS = ("target", "id", "time", "text", "static", "features")
_OWN_KINDS: tuple[Kind, ...] = ("id", "time", "text")
_OF_ONE_FILE = {"header", "separator"}


@dataclass(frozen=True)
class Roles:
    """Names are the file's own spellings."""

    named: dict[str, list[str]]  # by the key of [data] that lists them
    kinds: dict[str, Kind]
    logs: list[str]
    outliers: list[str]
    notes: list[str]
    reading: ReadingOptions

    def read(self, file: TableFile) -> Frame:
        frame = file.read(self.kinds)
        frame.notes += self.notes
        return frame

    def one(self, key: str) -> str | None:
        return next(iter(self.named[key]), None)

    def fit(self, frame: Frame, key: str, training: np.ndarray) -> tuple[Column, ...]:
        return tuple(
            Column.fit(
                frame, name, training, name in self.logs, key == "target", name in self.outliers
            )
            for name in self.named[key]
        )

    def stored(self, frame: Frame) -> dict[str, Any]:
        """The codec fields that need no fitting. A later file may not show its date order."""
        order = date_order(frame.time_pattern) or self.reading.date_order
        reading = self.reading.model_copy(update={"date_order": order})
        return {"reading": reading, "ids": self.named["id"]}


def lasting(options: ReadingOptions) -> ReadingOptions:
    """The options that also apply to the files that a model meets later."""
    keys = set(ReadingOptions.model_fields) - _OF_ONE_FILE
    return ReadingOptions(**{key: getattr(options, key) for key in keys})


def find_listed(file: TableFile, options: DataOptions, key: str) -> list[str]:
    given = getattr(options, key) or ()
    pieces = [given] if isinstance(given, str) else given
    if [piece.lower() for piece in pieces] == ["none"] and not file.has("none"):
        return []
    return [JOINER.join(file.parts(pieces[0]))] if key == "time" and pieces else file.find(pieces)


def assign_roles(config: Config, file: TableFile) -> Roles:
    options, named = options_of(config), dict[str, list[str]]()
    for key in (*_LIST_KEYS, "categorical", "log", "outliers"):
        try:
            named[key] = find_listed(file, options, key)
        except DataError as error:
            cause = f"{error.cause} in {file.name}"
            raise ConfigError(cause, error.fix, config.where("data", key)) from None
    if not named["target"]:
        fix = f"add target= with one or more of {listed(file.names)}"
        raise ConfigError("[data] names no target", fix, config.where("data"))
    categorical, notes = named.pop("categorical"), list[str]()
    numeric = {key: named.pop(key) for key in ("log", "outliers")}
    if options.type == "series" and options.horizon:  # a target's past is an input in any case
        named["features"] = [name for name in named["features"] if name not in named["target"]]
    _refuse_two_roles(config, named)
    if options.features is None and not options.text:
        taken = {name for names in named.values() for name in names}
        taken |= {part for time in named["time"] for part in file.parts(time)}
        free = [name for name in file.names if name not in taken]
        named["features"] = _usable(file, free, categorical, notes)
    kinds = {name: key for key in _OWN_KINDS for name in named[key]}
    for name in named["features"] + named["static"]:
        kinds.setdefault(name, "label" if name in categorical else _input_kind(file, name, notes))
    kinds |= _target_kinds(config, file, named["target"], categorical)
    for key, names in numeric.items():
        for name in names:
            if kinds.get(name) != "number":
                cause = f"'{shortened(name)}' is not a numeric input or target"
                raise ConfigError(cause, f"remove it from {key}", config.where("data", key))
    return Roles(named, kinds, numeric["log"], numeric["outliers"], notes, lasting(options))


def _refuse_two_roles(config: Config, named: dict[str, list[str]]) -> None:
    """An id may also be static, so that the network can tell the series apart."""
    role_of: dict[str, str] = {}
    for key in _LIST_KEYS:
        for name in named[key]:
            if (first := role_of.setdefault(name, key)) != key and (first, key) != ("id", "static"):
                cause = f"'{shortened(name)}' is in both {first} and {key}"
                if first == "target":
                    cause += ", so the network would see the value that it must predict"
                raise ConfigError(cause, f"remove it from {key}", config.where("data", key))


def _usable(
    file: TableFile, names: Sequence[str], categorical: Sequence[str], notes: list[str]
) -> list[str]:
    usable = []
    for name in names:
        found = profile(file, name)
        if found.usable or name in categorical:
            usable.append(name)
        else:
            notes.append(f"'{shortened(name)}' is left out: {found.description}")
    return usable


def _input_kind(file: TableFile, name: str, notes: list[str]) -> Kind:
    found = profile(file, name)
    if found.nature == "label" and (found.numeric or found.oddity):
        why = f"it holds '{shortened(found.oddity)}'" if found.oddity else "they look like codes"
        notes.append(f"the numbers in '{shortened(name)}' are read as labels, since {why}")
    amounts = found.nature in ("number", "mixed", "empty") or (found.numeric and not found.usable)
    return "number" if amounts else "label"


def _target_kinds(
    config: Config, file: TableFile, names: list[str], categorical: list[str]
) -> dict[str, Kind]:
    options, kinds = options_of(config), dict[str, Kind]()
    for name in names:
        found = profile(file, name)
        numeric = found.numeric or found.nature in ("mixed", "empty") or options.task == "regress"
        as_labels = name in categorical or wants_classes(config) or not numeric
        kinds[name] = "label" if as_labels else "number"
        fractions = {cell for cell in file.sample(name) if "." in cell.rstrip("0").rstrip(".")}
        if found.numeric and len(fractions) > 20 and as_labels and not options.task:
            cause = f"'{shortened(name)}' holds amounts, but [softmax] is for classes"
            fix = "remove [softmax], or set task=classify"
            raise ConfigError(cause, fix, config.where("data", "target"))
    if len(set(kinds.values())) > 1:
        labels = listed(name for name, kind in kinds.items() if kind == "label")
        cause = f"the targets mix numbers with classes ({labels})"
        raise ConfigError(cause, "train a model for each kind", config.where("data", "target"))
    return kinds
