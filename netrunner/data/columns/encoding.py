"""Columns to rows of scaled numbers and places among labels, and scaled numbers back."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from netrunner.data.columns.column import UNSEEN, Column, blocks, require_positive
from netrunner.data.columns.outliers import far_rows, glitches
from netrunner.data.scaling import Scaler
from netrunner.support.errors import DataError
from netrunner.support.wording import counted, listed, shortened
from netrunner.tables.frame import Frame

_FAR = 1e30
_NO_LOG_FLOOR = 1e-37
_CELLS_AT_ONCE = 1 << 16


class ColumnEncoder:
    """Worth keeping: for a few rows, setting it up takes longer than using it."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns, self.one_hot = columns, OneHot(columns)
        self._numbers = [at for at, column in enumerate(columns) if column.kind == "number"]
        self._labels = [at for at, column in enumerate(columns) if column.kind == "label"]
        self._checked = [
            each for each in columns if each.limits or (each.log and not each.log_floor)
        ]
        self._transform = scaler_of([columns[at] for at in self._numbers]).transform()

    def encode(
        self,
        frame: Frame,
        starts: np.ndarray | None = None,
        order: str = "C",
        dtype: type = np.float32,
    ) -> np.ndarray:
        """[rows, columns], with NaN for missing. The frame gives its columns up, to spare memory.

        `starts` are the first rows of its series, if its rows are in time order.
        """
        encoded = np.empty((frame.rows, len(self.columns)), dtype, order)  # type: ignore[call-overload]
        for column in self._checked:
            _blank_glitches(frame, column, starts)
            if column.log and not column.log_floor:
                require_positive(frame, column.name)
        together = max(_CELLS_AT_ONCE // frame.rows, 1)
        for first in range(0, len(self._numbers), together):
            self._encode_numbers(frame, slice(first, first + together), encoded)
        for at in self._labels:
            _encode_labels(frame, self.columns[at], encoded[:, at])
        return encoded

    def filled(self, frame: Frame, starts: np.ndarray | None = None) -> np.ndarray:
        """As `encode`, for inputs, which can't be missing."""
        encoded = self.encode(frame, starts)
        fill_missing(encoded, self.columns, frame.notes, starts)
        return encoded

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """[..., columns] of numbers in the user's units."""
        return self._transform.apply(values)

    def unscaled(self, scaled: np.ndarray, exact: bool = False) -> np.ndarray:
        if self._transform.log is None:
            return self._transform.undo(scaled)
        with np.errstate(over="ignore"):
            return self._transform.undo(scaled, exact=exact)

    def _encode_numbers(self, frame: Frame, which: slice, encoded: np.ndarray) -> None:
        places, transform = self._numbers[which], self._transform
        if len(places) < len(self._numbers):
            transform = transform.of(which)
        columns = [frame.columns.pop(self.columns[at].name) for at in places]
        for rows in blocks(frame.rows):
            scaled = transform.apply(np.array([column[rows] for column in columns]).T)
            if (far := np.abs(scaled) > _FAR).any():
                row, at = np.argwhere(far)[0]
                name = shortened(self.columns[places[at]].name)
                cause = f"this value of '{name}' is too far outside the training range to use"
                raise DataError(cause, "correct it", frame.where(rows.start + row))
            encoded[rows, places if len(places) > 1 else slice(places[0], places[0] + 1)] = scaled


def _encode_labels(frame: Frame, column: Column, out: np.ndarray) -> None:
    labels = frame.labels(column.name)
    places = [column.place_of(name, frame.missing_marks) for name in labels.names]
    table = np.array([*places, np.nan], np.float32)
    for rows in blocks(len(out)):
        out[rows] = table[labels.codes[rows]]
    if UNSEEN in places and len(new := labels.codes[out == UNSEEN]):
        names = listed(labels.names[code] for code in np.unique(new))
        unknown = f"labels that the model doesn't know, in {counted(len(new), 'row')}"
        frame.notes.append(f"'{shortened(column.name)}': {unknown}: {names}")


def _blank_glitches(frame: Frame, column: Column, starts: np.ndarray | None) -> None:
    values = frame.numbers(column.name)
    rows = far_rows(values, column.limits)
    if len(rows := rows if starts is None else glitches(values, rows, starts)):
        what = f"{counted(len(rows), 'outlier')} in '{shortened(column.name)}' read as missing"
        frame.notes.append(f"{frame.where(rows[0])}: {what}, starting with {values[rows[0]]:g}")
        values[rows] = np.nan


def fill_missing(
    encoded: np.ndarray, columns: Sequence[Column], notes: list[str], starts: np.ndarray | None
) -> None:
    """The last value in the same series, which begin at `starts`; or else the training mean.

    A missing label stays unknown. No rule looks at a later row.
    """
    if not np.isnan(encoded.min(initial=0)):
        return
    counts = {}
    for values, column in zip(encoded.T, columns, strict=True):
        absent = np.flatnonzero(np.isnan(values))
        if not len(absent):
            continue
        counts[column.name] = len(absent)
        values[absent] = UNSEEN if column.labels else 0
        if starts is not None and not column.labels:
            opens_series = np.isin(absent, starts)
            opens_run = np.diff(absent, prepend=-2) > 1
            source = np.where(opens_series, absent, np.where(opens_run, absent - 1, 0))
            values[absent] = values[np.maximum.accumulate(source)]
    if counts:
        number_rule = "the training mean" if starts is None else "the last known value"
        by_kind = {"number": f"numbers are filled with {number_rule}"}
        by_kind["label"] = "labels count as none of the known ones"
        kinds = {column.kind for column in columns if column.name in counts}
        shown = [f"{count:,} in '{shortened(name)}'" for name, count in list(counts.items())[:8]]
        more = f" and more in {counted(len(counts) - 8, 'column')}" * (len(counts) > 8)
        rules = ", and ".join(rule for kind, rule in by_kind.items() if kind in kinds)
        notes.append(f"missing inputs: {', '.join(shown)}{more}; {rules}")


class OneHot:
    """Turns each label of encoded rows into a 0-or-1 input for every label of its column.

    The label of an embedded column becomes its id instead: 0 if it is unknown, and from 1 up.
    """

    def __init__(self, columns: Sequence[Column]) -> None:
        widths = [column.width for column in columns]
        self.width, self._needed = sum(widths), any(column.labels for column in columns)
        self._sources = np.repeat(np.arange(len(columns)), widths)
        self._is_label = np.repeat([_is_one_hot(column) for column in columns], widths)
        self._ids = np.flatnonzero(np.repeat([column.embedding for column in columns], widths))
        self._places = np.array([place for width in widths for place in range(width)], np.float32)

    def __call__(self, encoded: np.ndarray) -> np.ndarray:
        if not self._needed:
            return encoded
        expanded = encoded.take(self._sources, axis=-1)
        np.copyto(expanded, expanded == self._places, where=self._is_label)
        if len(self._ids):
            expanded[..., self._ids] += 1
        return expanded


def _is_one_hot(column: Column) -> bool:
    return bool(column.labels) and not column.embedding


def embedded_columns(columns: Sequence[Column]) -> dict[int, Column]:
    """By their place among the network's inputs."""
    places = accumulate((column.width for column in columns), initial=0)
    return {at: column for at, column in zip(places, columns, strict=False) if column.embedding}


def scaler_of(columns: Sequence[Column]) -> Scaler:
    """With an element for each number, each id and each one-hot label."""
    elements = [
        (column, label)
        for column in columns
        for label in (column.labels if _is_one_hot(column) else [None])
    ]
    floors = [each.log_floor or _NO_LOG_FLOOR if each.log else 1 for each, _ in elements]
    return Scaler(
        tuple(each.name if label is None else f"{each.name}={label}" for each, label in elements),
        np.array([column.offset for column, _ in elements], np.float64),
        np.array([column.scale for column, _ in elements], np.float64),
        np.array([column.log for column, _ in elements], bool),
        np.array(floors, np.float64),
        np.array([column.asinh for column, _ in elements], bool),
        {at: column.labels for at, column in embedded_columns(columns).items()},
    )
