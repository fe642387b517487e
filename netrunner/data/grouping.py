"""Rows gathered into series or sequences, each in time order."""

from collections.abc import Sequence

import numpy as np

from netrunner.data.columns import Column, encode, fill_missing
from netrunner.data.reading.frame import Frame
from netrunner.support.errors import DataError
from netrunner.support.wording import shortened


def group_key(frame: Frame, ids: Sequence[str]) -> np.ndarray:
    """A number for each row that is the same where all of its ids are."""
    key = frame.labels(ids[0]).codes if ids else np.zeros(frame.rows, np.int8)
    for name in ids[1:]:
        labels = frame.labels(name)
        pairs = key.astype(np.int64) * (len(labels.names) + 1) + labels.codes
        key = np.unique(pairs, return_inverse=True)[1]
    return key


def group_rows(frame: Frame, ids: Sequence[str], time: str | None) -> np.ndarray:
    """Sorts the frame if need be. Group g is then the rows from edges[g] to edges[g + 1]."""
    for name in [*ids, *filter(None, [time])]:
        if (absent := frame.absent(name)).any():
            cause = f"this row has no '{shortened(name)}', so it has no place"
            raise DataError(cause, "fill it in, or delete the line", frame.where(absent.argmax()))
    key = group_key(frame, ids)
    edges = run_edges(key)
    if not np.diff(np.sort(key[edges[:-1]])).all():  # some group's rows lie apart
        order = np.argsort(key, kind="stable").astype(np.min_scalar_type(-frame.rows))
        key = key[order]
        edges = run_edges(key)
        frame.reorder(order)
    if time:
        times = frame.numbers(time)
        backward = (times[1:] < times[:-1]) & (key[1:] == key[:-1])
        if backward.any():
            place = frame.where(backward.argmax() + 1)
            frame.notes.append(f"{place}: the rows are not in time order, so they were sorted")
            frame.reorder(np.lexsort((times, np.repeat(edges[:-1], np.diff(edges)))))
    return edges


def run_edges(key: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.flatnonzero(key[1:] != key[:-1]) + 1, [len(key)]])


def first_present(frame: Frame, name: str, edges: np.ndarray) -> np.ndarray:
    """Each group's first row with a value in this column, or its first row if none has."""
    absent = frame.absent(name)
    if not absent[edges[:-1]].any():
        return edges[:-1]
    present = np.append(np.flatnonzero(~absent), frame.rows)
    found = present[np.searchsorted(present, edges[:-1])]
    return np.where(found < edges[1:], found, edges[:-1])


def first_change(frame: Frame, name: str, edges: np.ndarray) -> int | None:
    """The first row whose value is not its group's, if there is one."""
    values = frame.comparable(name)
    own = np.repeat(values[first_present(frame, name, edges)], np.diff(edges))
    changes = (values != own) & ~frame.absent(name)
    return int(changes.argmax()) if changes.any() else None


def once_per_group(frame: Frame, names: Sequence[str], edges: np.ndarray, fix: str) -> Frame:
    """A row for each group, of columns that must not change within one."""
    once = Frame(frame.source, len(edges) - 1, {}, lambda at: frame.where(edges[at]), frame.notes)
    once.units = frame.units
    for name in names:
        if (row := first_change(frame, name, edges)) is not None:
            raise DataError(f"'{shortened(name)}' changes within one id", fix, frame.where(row))
        once.columns[name] = frame.columns[name][first_present(frame, name, edges)]
    return once


def static_frame(frame: Frame, names: Sequence[str], edges: np.ndarray) -> Frame:
    return once_per_group(frame, names, edges, "correct it, or move it from static to features")


def encode_statics(columns: Sequence[Column], frame: Frame, edges: np.ndarray) -> np.ndarray | None:
    if not columns:
        return None
    encoded = encode(columns, static_frame(frame, [column.name for column in columns], edges))
    fill_missing(encoded, columns, frame.notes, None)
    return encoded
