"""Reads any file after the first as that one was read, and guesses no more."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netrunner.config.data_options import DataOptions
from netrunner.data.columns.column import Column
from netrunner.data.columns.missing_marks import mark_error, numeric_marks
from netrunner.data.columns.roles import Roles
from netrunner.data.sources import DataSource
from netrunner.support.errors import DataError
from netrunner.support.wording import shortened
from netrunner.tables.frame import Frame
from netrunner.tables.labels import id_key, label_key
from netrunner.tables.options import ReadingOptions
from netrunner.tables.reader import Kind
from netrunner.tables.sources.several import FILE_COLUMN
from netrunner.tables.table import Table
from netrunner.tables.wide import VALUE_COLUMN, time_columns

# These describe how one file was saved. They decide only where a later file leaves a doubt.
_HOW_IT_WAS_SAVED = {"separator", "header", "sheet", "decimal", "date_order", "time_format"}
_TEXT: Kind = "text"
_FAR = 10  # deviations from the training mean


def remembered_reading(roles: Roles) -> ReadingOptions:
    """The keys that were set, and what the training file showed."""
    table, options = roles.table, roles.options
    keys: dict[str, Any] = {key: getattr(options, key) for key in ReadingOptions.model_fields}
    keys |= {"header": None, "separator": None, "sheet": table.source.sheet}
    keys["layout"] = "wide" if table.is_wide else None
    if table.reader.decimal and not options.decimal:
        keys |= {"decimal": table.reader.decimal, "separator": table.source.separator}
    if roles.time and table.has(roles.time):
        form = roles.frame.times(roles.time).form
        keys["date_order"] = form.date_order or options.date_order
        keys["time_format"] = form.number_format
    elif roles.time:
        keys["date_order"] = roles.frame.times(roles.time).form.date_order or options.date_order
    return ReadingOptions(**keys)


class LaterFiles:
    def __init__(
        self,
        reading: ReadingOptions,
        targets: Sequence[Column],
        features: Sequence[Column],
        statics: Sequence[Column],
        ids: Sequence[str],
        ids_group_rows: bool,
        time: str | None,
        text: str | None,
    ) -> None:
        self._reading, self._targets, self._statics = reading, targets, statics
        self._options = reading.model_copy(update=dict.fromkeys(_HOW_IT_WAS_SAVED))
        self._columns, self._ids = (*targets, *features, *statics), ids
        self._ids_group_rows = ids_group_rows
        self._units = {each.name: each.unit for each in self._columns if each.kind == "number"}
        self._known_labels = {label_key(label) for each in self._columns for label in each.labels}
        self._inputs = _kinds((*features, *statics))
        self._inputs |= {name: kind for name, kind in [(time, "time"), (text, "text")] if name}  # type: ignore[misc]

    def read(
        self,
        source: DataSource,
        given: DataOptions | None = None,
        with_targets: bool = False,
    ) -> Frame:
        """`given` are the keys of a config that names it."""
        options, groups = self._options, self._ids_group_rows
        if given:
            keys = given.model_fields_set & set(ReadingOptions.model_fields)
            options = options.model_copy(update={key: getattr(given, key) for key in keys})
        table = Table(source, options, self._reading, name_files=FILE_COLUMN in self._ids)
        if options.layout == "wide" and time_columns(table.names):
            absent = (each.name for each in self._columns if not table.has(each.name))
            table.read_as_wide(next(absent, VALUE_COLUMN))
        ids = [name for name in self._ids if groups or table.has(name)]
        kinds = self._inputs | dict[str, Kind].fromkeys(ids, _TEXT)
        kinds |= _kinds(self._targets) if with_targets else {}
        frame = table.read(kinds, self._units, self._known_labels)
        for name in ids if groups else ():
            frame.columns[name] = frame.labels(name).merged(id_key)
        for column in (*self._targets, *self._statics):
            if column.kind == "label" and column.name in kinds and column.name not in ids:
                labels, marks = frame.labels(column.name), frame.missing_marks
                frame.columns[column.name] = column.matched(labels, marks)
        if frame.rows > 5:
            self._refuse_new_marks(frame, options, can_be_settled=given is not None)
        return frame

    def _refuse_new_marks(
        self, frame: Frame, options: ReadingOptions, can_be_settled: bool
    ) -> None:
        """A -999 that training never met would be taken for a reading."""
        for column in self._columns:
            values = frame.columns.get(column.name)
            if not isinstance(values, np.ndarray) or column.limits:
                continue
            marks = numeric_marks(values, options.not_missing)
            if marks := [
                each for each in marks if abs(each - column.mean) > _FAR * column.deviation
            ]:
                error = mark_error(frame, column.name, marks, options)
                if can_be_settled:
                    raise error
                cause = f"{marks[0]:g} in column '{shortened(column.name)}'"
                fix = "empty those cells, or train with missing= or not_missing= for it in [data]"
                raise DataError(f"{cause} looks like a mark for no value", fix, error.where)


def _kinds(columns: Sequence[Column]) -> dict[str, Kind]:
    return {column.name: "text" if column.kind == "label" else "number" for column in columns}
