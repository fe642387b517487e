"""A caller's own columns: a pandas, polars or Arrow frame, or a mapping of columns."""

from collections.abc import Mapping, Sequence
from datetime import tzinfo
from functools import lru_cache
from hashlib import sha256
from typing import Any

import numpy as np

from netrunner.support.errors import ShapeError
from netrunner.tables.cells import text_of
from netrunner.tables.names import UNNAMED_INDEX, distinct_names
from netrunner.tables.sources.base import ColumnsInMemory, ZonedTimes, as_array, check_size
from netrunner.tables.times.zones import zone_named

_PLAIN_TYPES = ({float}, {int}, {bool})
_FEW_ROWS = 16
_FIX = "pass a file's path, a DataFrame, or a mapping from column names to sequences of one length"


class GivenColumns(ColumnsInMemory):
    name = "the columns given"
    separator = "comma"  # text such as 1,234 reads as it would in the frame's CSV

    def __init__(self, frame: Any) -> None:
        self.notes = []
        try:
            names, columns = _names_and_columns(frame)
            self.index_columns = range(len(columns), len(names))
            columns += [frame.index.get_level_values(at) for at in range(len(names) - len(columns))]
            (self.rows,) = set(map(len, columns))
        except (AttributeError, TypeError, ValueError):
            raise ShapeError("this is not a table", _FIX) from None
        check_size(self.name, self.rows, len(names))
        self.names = list(_distinct_names(tuple(names)))
        self.columns = self.given = _Arrays(columns)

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

    def __init__(self, columns: list[Any]) -> None:
        self._columns, self._arrays = columns, dict[int, np.ndarray | ZonedTimes]()

    def __len__(self) -> int:
        return len(self._columns)

    def __getitem__(self, index: Any) -> Any:
        if index not in self._arrays:
            self._arrays[index] = _as_array(self._columns[index])
        return self._arrays[index]


@lru_cache(16)
def _distinct_names(names: tuple[object, ...]) -> list[str]:
    """pandas names a column with several levels by a tuple."""
    levels = (name if isinstance(name, tuple) else (name,) for name in names)
    return distinct_names(" ".join(map(text_of, each)) for each in levels)


def _names_and_columns(frame: Any) -> tuple[list[Any], list[Any]]:
    """The names go on with those of a pandas index, unless that only counts the rows."""
    if isinstance(frame, Mapping):
        return list(frame), list(frame.values())
    if hasattr(frame, "column_names"):  # Arrow
        return list(frame.column_names), list(frame.columns)
    if not hasattr(frame, "index"):  # polars
        return list(frame.columns), frame.get_columns()
    names, index = list(frame.columns), frame.index
    if any(index.names) or index.dtype.kind not in "iu":
        names += [name or UNNAMED_INDEX for name in index.names]
    if len(frame) > _FEW_ROWS:
        return names, [column for _, column in frame.items()]
    # Making a Series of each column would take longer than predicting a few rows does.
    columns = list(frame.to_numpy(object).T)
    for at, dtype in enumerate(frame.dtypes.tolist()):
        if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
            columns[at] = columns[at].astype(dtype)
        elif dtype.kind != "O" or dtype.name == "category":
            columns[at] = frame.iloc[:, at]
    return names, columns


def _as_array(column: Any) -> np.ndarray | ZonedTimes:
    if type(column) is np.ndarray and column.ndim == 1:
        return column
    if not hasattr(column, "__array__"):
        if set(map(type, column)) in _PLAIN_TYPES:
            return np.array(column)
        return np.fromiter(column, object, len(column))
    column_type = getattr(column, "dtype", None) or getattr(column, "type", None)
    column_type = getattr(column_type, "pyarrow_dtype", column_type)
    zone = getattr(column_type, "tz", None) or getattr(column_type, "time_zone", None)
    if zone is not None:
        utc = np.asarray(column, "datetime64[us]")
        return ZonedTimes(utc, zone if isinstance(zone, tzinfo) else zone_named(zone))
    array = np.asarray(column)
    if isinstance(column, np.ndarray) and hasattr(column, "mask"):
        array = np.fromiter(column.tolist(), object, len(column))
    if array.ndim != 1:
        raise ShapeError(f"a column has the shape {array.shape}", _FIX)
    return array
