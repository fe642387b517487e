"""One column from any library, as an array that loses none of its values."""

from collections.abc import Sequence
from datetime import timedelta, tzinfo
from types import NoneType
from typing import Any

import numpy as np

from netrunner.support.errors import ShapeError
from netrunner.tables.cells import EXACT_IN_A_FLOAT, first_present, is_period, text_of
from netrunner.tables.sources.base import ZonedTimes
from netrunner.tables.times.zones import zone_named


def array_of(column: Any) -> np.ndarray | ZonedTimes:
    """Whole numbers with a null among them are Python's, with None for the null."""
    if not hasattr(column, "__array__"):
        return _of_values(column)
    if type(column) is np.ndarray:
        array = column
    elif isinstance(column, np.ma.MaskedArray) and column.ndim == 1:
        return _of_values(column.tolist())
    else:
        column, column_type = _decoded(column)
        if zone := getattr(column_type, "tz", None) or getattr(column_type, "time_zone", None):
            unit = getattr(column_type, "unit", None) or column_type.time_unit
            utc = np.asarray(column, "M8[ns]" if unit == "ns" else "M8[us]")
            return ZonedTimes(utc, zone if isinstance(zone, tzinfo) else zone_named(zone))
        array = np.asarray(column)
        if array.dtype.kind == "f" and array.ndim == 1 and not isinstance(column_type, np.dtype):
            array = _whole_again(column, array)
    if array.ndim != 1:
        raise ShapeError(f"a column has the shape {array.shape}", "give each row one value")
    return _of_objects(array) if array.dtype == object else array


def cells_of(array: np.ndarray | ZonedTimes) -> np.ndarray | ZonedTimes:
    """What is read in an array's place: seconds for durations, and a date for a week."""
    if isinstance(array, ZonedTimes) or array.dtype.kind not in "mO":
        return array
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "s")
    example = first_present(array)
    if is_period(example):  # a week is written as its first and last days
        return np.array([text_of(each).rpartition("/")[2] for each in array], object)
    whole = type(example) is int and set(map(type, array)) <= {int, NoneType}
    if whole and max(map(abs, filter(None, array)), default=0) < EXACT_IN_A_FLOAT:
        return array.astype(float)  # which is read much faster
    return array


def _decoded(column: Any) -> tuple[Any, Any]:
    """The column and its type. NumPy would read Arrow's codes in place of some of its values."""
    if hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):
        column = getattr(column, "array", column).__arrow_array__()
    if hasattr(column, "dtype"):
        return column, column.dtype
    column_type = getattr(column, "type", None)
    if hasattr(column_type, "index_type"):
        return _decoded(column.cast(column.type.value_type))
    return (column.to_pandas() if hasattr(column_type, "freq") else column), column_type


def _whole_again(column: Any, floats: np.ndarray) -> np.ndarray:
    """For the sake of one null, each library hands whole numbers over as floats."""
    absent = np.isnan(floats)
    first = int(absent.argmin()) if absent.any() else None
    if first is None or not isinstance(_listed(column[first : first + 1])[0], int | np.integer):
        return floats
    return np.where(absent, None, np.array(_listed(column), object))  # type: ignore[call-overload]


def _listed(column: Any) -> list[Any]:
    names = ("tolist", "to_list", "to_pylist")
    return next(getattr(column, name)() for name in names if hasattr(column, name))


def _of_values(values: Sequence[Any]) -> np.ndarray | ZonedTimes:
    types = set(map(type, values))
    if len(types) == 1 and issubclass(only := types.pop(), float | int | np.number | np.datetime64):
        array = np.array(values)
        if only is not int or array.dtype.kind != "f":  # as with both -1 and 2**63
            return array
    return _of_objects(np.fromiter(values, object, len(values)))


def _of_objects(values: np.ndarray) -> np.ndarray | ZonedTimes:
    """Durations, and pandas' times, which text would cut to microseconds, get NumPy's types."""
    example = first_present(values)
    is_duration = isinstance(example, timedelta | np.timedelta64)
    if not (is_duration or hasattr(example, "asm8")):
        return values
    present, zone = list(map(bool, map(text_of, values))), getattr(example, "tzinfo", None)
    kinds = {(type(each), getattr(each, "tzinfo", None)) for each in values[present]}
    if len(kinds) > 1:
        return values
    moments = [getattr(each, "asm8", each) for each in values[present]]
    typed = np.array(moments, "timedelta64" if is_duration else "datetime64")
    array = np.full(len(values), "NaT", typed.dtype)
    array[present] = typed
    return ZonedTimes(array, zone) if zone else array
