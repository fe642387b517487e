"""A caller's own columns: a pandas, polars or Arrow frame, or a mapping of columns."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set, Sized
from functools import lru_cache
from hashlib import sha256
from typing import Any

import numpy as np

from netrunner.support.errors import ShapeError
from netrunner.support.wording import shortened
from netrunner.tables.cells import text_of
from netrunner.tables.names import UNNAMED_INDEX, distinct_names
from netrunner.tables.sources.base import (
    SAMPLE_ROWS,
    ColumnsInMemory,
    ZonedTimes,
    as_array,
    check_size,
)
from netrunner.tables.sources.given_values import array_of, cells_of
from netrunner.tables.times.numeric import guess_format

_WHOLE = re.compile("-?[0-9]{1,19}")
_SINGLE = "a single value"
_FIX = "pass a file's path, a DataFrame, or a mapping from column names to sequences of one length"


class GivenColumns(ColumnsInMemory):
    name = "the columns given"
    separator = "comma"  # text such as 1,234 reads as it would in the frame's CSV

    def __init__(self, frame: Any) -> None:
        self.notes = []
        try:
            names, columns, labels = _parts_of(frame)
            width = len(columns)
            for name, column in () if labels is None else _index_columns(labels):
                names.append(name)
                columns.append(column)
            self.index_columns = range(width, len(columns))
            (self.rows,) = set(map(len, columns))
        except ShapeError:
            raise
        except (AttributeError, TypeError, ValueError):
            raise ShapeError("this is not a table", _FIX) from None
        check_size(self.name, self.rows, len(names))
        self.names = list(_distinct_names(tuple(names)))
        self.given = _Arrays(columns, array_of)
        self.columns = _Arrays(self.given, cells_of)

    def digest(self) -> str:
        digest = sha256(repr(self.names).encode())
        for array in map(as_array, self.given or ()):
            plain = array.dtype != object
            digest.update(array.tobytes() if plain else repr(list(map(text_of, array))).encode())
        return digest.hexdigest()

    def last_row(self) -> Sequence[object]:
        return ()


class _Arrays(Sequence[np.ndarray | ZonedTimes]):
    """Each column is converted when it is first wanted."""

    def __init__(self, columns: Sequence[Any], convert: Callable[[Any], Any]) -> None:
        self._columns, self._convert = columns, convert
        self._arrays: dict[int, np.ndarray | ZonedTimes] = {}

    def __len__(self) -> int:
        return len(self._columns)

    def __getitem__(self, index: Any) -> Any:
        if index not in self._arrays:
            self._arrays[index] = self._convert(self._columns[index])
        return self._arrays[index]


@lru_cache(16)
def _distinct_names(names: tuple[object, ...]) -> list[str]:
    """pandas names a column with several levels by a tuple."""
    levels = (name if isinstance(name, tuple) else (name,) for name in names)
    return distinct_names(" ".join(map(text_of, each)) for each in levels)


def _parts_of(frame: Any) -> tuple[list[Any], list[Any], Any]:
    """Its names, its columns, and the labels of its rows if it has any."""
    if isinstance(frame, Mapping):
        return list(frame), *_aligned(frame)
    if hasattr(frame, "column_names"):  # Arrow
        return list(frame.column_names), list(frame.columns), None
    if not hasattr(frame, "index"):  # polars
        return list(frame.columns), frame.get_columns(), None
    # The public way makes a Series of each column, which takes longer than predicting a row does.
    arrays = getattr(frame, "_iter_column_arrays", lambda: (each for _, each in frame.items()))
    return frame.columns.tolist(), list(arrays()), frame.index


def _aligned(mapping: Mapping[Any, Any]) -> tuple[list[Any], Any]:
    """Its columns, in the order of the first one's row labels, and those labels."""
    columns = list(mapping.values())
    if set(map(type, columns)) == {list}:
        return columns, None
    forms = {_form_of(name, column): name for name, column in mapping.items()}
    if len(forms) > 1:
        holdings = (f"'{shortened(str(name))}' holds {form}" for form, name in forms.items())
        raise ShapeError(", but ".join(holdings), "give every column in the same form")
    if _SINGLE in forms:
        return [[each[()] if isinstance(each, np.ndarray) else each] for each in columns], None
    labels = next((each.keys() for each in columns if hasattr(each, "keys")), None)
    for at, (name, column) in enumerate(mapping.items()):
        if labels is None or not hasattr(column, "keys"):
            continue
        if isinstance(column, Mapping) or not column.keys().equals(labels):
            by_label = dict(column.items())
            if len(by_label) != len(column) or by_label.keys() != set(labels):
                cause = f"'{shortened(str(name))}' has other row labels than the columns before it"
                raise ShapeError(cause, "give all the same labels, or give plain lists")
            columns[at] = [by_label[label] for label in labels]
    return columns, labels


def _form_of(name: object, column: Any) -> str:
    if isinstance(column, Set | Iterator):
        cause = f"column '{shortened(str(name))}' is a {type(column).__name__}, which has no rows"
        raise ShapeError(cause, "give a list, in the order of the rows")
    if isinstance(column, Mapping):
        return "values by row label"
    single = isinstance(column, str | bytes) or not isinstance(column, Sized)
    return _SINGLE if single or getattr(column, "ndim", 1) == 0 else "a sequence"


def _index_columns(labels: Any) -> list[tuple[object, Any]]:
    """Row labels as named columns, unless they only number the rows."""
    names = getattr(labels, "names", [None])
    if len(names) > 1 or names[0]:
        levels = map(labels.get_level_values, range(len(names)))
        return list(zip((name or UNNAMED_INDEX for name in names), levels, strict=True))
    if not hasattr(labels, "dtype"):  # a mapping's keys, of which JSON makes text
        labels = list(labels)
        if all(isinstance(each, str) and _WHOLE.fullmatch(each) for each in labels):
            labels = list(map(int, labels))
        whole = set(map(type, labels)) == {int}
        labels = np.array(labels) if whole else np.fromiter(labels, object)
    if labels.dtype.kind in "iu" and not _could_be_times(labels):
        return []
    return [(UNNAMED_INDEX, labels)]


def _could_be_times(labels: Any) -> bool:
    """Years, Unix times, or packed dates such as 20240131. One label can show no order."""
    if len(labels) < 2:
        return False
    sample = np.asarray(labels[:: len(labels) // SAMPLE_ROWS + 1])
    return (sample.min() > 1600 and sample.max() < 2200) or guess_format(sample, "") != "number"
