"""Reads any file after the first as that one was read, and guesses no more."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np

from netrunner.config.data_options import DataOptions
from netrunner.data.columns.column import Column
from netrunner.data.columns.missing_marks import mark_error, real_numbers
from netrunner.data.columns.numeric_marks import new_marks, unsuspected_range
from netrunner.data.columns.outliers import far_rows
from netrunner.data.columns.roles import Roles
from netrunner.data.sources import DataSource
from netrunner.support.errors import DataError
from netrunner.support.wording import counted, shortened
from netrunner.tables.frame import Frame
from netrunner.tables.labels import id_key, label_key
from netrunner.tables.options import ReadingOptions, entries_for
from netrunner.tables.reader import Kind
from netrunner.tables.sources.several import FILE_COLUMN
from netrunner.tables.table import Table
from netrunner.tables.time_headers import time_columns
from netrunner.tables.times.parts import JOINER
from netrunner.tables.wide import VALUE_COLUMN

# These describe how one file was saved. They decide only where a later file leaves a doubt.
_HOW_IT_WAS_SAVED = {"separator", "header", "sheet", "decimal", "date_order", "time_format"}
_TEXT: Kind = "text"
_FEW_ROWS = 100
_MOST_NOTES = 3


def remembered_reading(roles: Roles) -> ReadingOptions:
    """The keys that were set, and what the training file showed."""
    table, options = roles.table, roles.options
    keys: dict[str, Any] = {key: getattr(options, key) for key in ReadingOptions.model_fields}
    keys |= {"separator": None, "sheet": table.source.sheet}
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
        splitting: Mapping[str, Kind],
    ) -> None:
        """The `splitting` columns only divide the rows, and are read if they are there."""
        self._splitting = splitting
        self._reading, self._targets, self._statics = reading, targets, statics
        self._options = reading.model_copy(update=dict.fromkeys(_HOW_IT_WAS_SAVED))
        self._columns, self._ids = (*targets, *features, *statics), ids
        self._ids_group_rows = ids_group_rows
        self._units = {each.name: each.unit for each in self._columns if each.kind == "number"}
        self._watched = [
            self._watch(columns) for columns in (self._columns[len(targets) :], self._columns)
        ]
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
        table = self._open(source, options)
        if options.layout == "wide" and time_columns(table.names):
            absent = (each.name for each in self._columns if not table.has(each.name))
            table.read_as_wide(next(absent, VALUE_COLUMN))
        ids = [name for name in self._ids if groups or table.has(name)]
        kinds = self._inputs | dict[str, Kind].fromkeys(ids, _TEXT)
        if with_targets:
            kinds |= {name: kind for name, kind in self._splitting.items() if _has(table, name)}
            kinds |= _kinds(self._targets)
        frame = table.read(kinds, self._units, self._known_labels)
        for name in ids if groups else ():
            frame.columns[name] = frame.labels(name).merged(id_key)
        for column in (*self._targets, *self._statics):
            if column.kind == "label" and column.name in kinds and column.name not in ids:
                labels, marks = frame.labels(column.name), frame.missing_marks
                real = entries_for(column.name, options.not_missing)
                frame.columns[column.name] = column.matched(labels, marks, real)
        columns, middles, reaches = self._watched[with_targets]
        values = [frame.columns[column.name] for column in columns]
        if frame.rows > _FEW_ROWS:
            values = [np.array([np.fmin.reduce(each), np.fmax.reduce(each)]) for each in values]  # type: ignore[arg-type]
        if values and np.count_nonzero(far := np.abs(np.array(values) - middles) > reaches):
            suspects = [columns[at] for at in np.flatnonzero(far.any(1))]
            for column in suspects:
                _refuse_new_marks(frame, column, options, can_be_settled=given is not None)
            for column in suspects[:_MOST_NOTES]:
                _note_far_values(frame, column, options)
        return frame

    def table(self, source: DataSource) -> Table:
        """As `read` opens it."""
        return self._open(source, self._options)

    def _open(self, source: DataSource, options: ReadingOptions) -> Table:
        """Training's `header` holds where the guess doesn't find the columns of training."""
        header, name_files = self._reading.header, FILE_COLUMN in self._ids
        is_file = header is not None and isinstance(source, str | PathLike) and str(source) != "-"
        if is_file and options.header is None:
            with suppress(DataError):
                table = Table(source, options, self._reading, name_files)
                if self._has_the_columns(table):
                    return table
            options = options.model_copy(update={"header": header})
        return Table(source, options, self._reading, name_files)

    def _has_the_columns(self, table: Table) -> bool:
        if self._reading.layout == "wide":  # its names differ from file to file, but it has some
            last = len(table.names) - len(table.source.added_names)
            return table.has(f"column{last}") == (self._reading.header == 0)
        inputs = self._columns[len(self._targets) :] or self._targets
        return all(table.has(column.name) for column in inputs)

    def _watch(self, columns: Sequence[Column]) -> tuple[list[Column], np.ndarray, np.ndarray]:
        """Those that could hold a mark, with the middle and half the width of each one's range."""
        watched = [each for each in columns if each.kind == "number" and not each.limits]
        watched = [each for each in watched if each.name not in self._ids]
        low, high = np.reshape(list(map(unsuspected_range, watched)), (-1, 2)).T[:, :, None]
        return watched, (low + high) / 2, (high - low) / 2


def _refuse_new_marks(
    frame: Frame, column: Column, options: ReadingOptions, can_be_settled: bool
) -> None:
    """A -999 that training never met would be taken for a reading."""
    name = column.name
    if marks := new_marks(frame.numbers(name), column, real_numbers(name, options)):
        error = mark_error(frame, name, marks, options, [name, name])
        if can_be_settled:
            raise error
        cause = f"{marks[0]:g} in column '{shortened(name)}' looks like a missing-value code"
        fix = "empty those cells, or train again with that value in missing= or not_missing="
        raise DataError(cause, fix, error.where)


def _note_far_values(frame: Frame, column: Column, options: ReadingOptions) -> None:
    """Any other number could be real, so it is kept."""
    values, real = frame.numbers(column.name), list(real_numbers(column.name, options))
    rows = far_rows(values, unsuspected_range(column))
    if column.training_range and len(rows := rows[~np.isin(values[rows], real)]):
        low, high = column.training_range
        frame.notes.append(
            f"{frame.where(rows[0])}: '{shortened(column.name)}' is {values[rows[0]]:g}, far "
            f"outside its training range of {low:g} to {high:g} ({counted(len(rows), 'such row')})"
            "; it is used as it is, so empty the cell if it means a missing value"
        )


def _has(table: Table, name: str) -> bool:
    return table.has(name) or all(map(table.has, name.split(JOINER)))


def _kinds(columns: Sequence[Column]) -> dict[str, Kind]:
    return {column.name: "text" if column.kind == "label" else "number" for column in columns}
