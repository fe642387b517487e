"""Rows gathered into series or sequences, each in time order."""

from collections.abc import Sequence

import numpy as np

from netrunner.support.errors import DataError
from netrunner.support.wording import shortened
from netrunner.tables.frame import Frame


def group_key(frame: Frame, ids: Sequence[str]) -> np.ndarray:
    """A number for each row that is the same where all of its ids are, and sorts as they do."""
    key = frame.comparable(ids[0]) if ids else np.zeros(frame.rows, np.int8)
    for name in ids[1:]:
        first, second = (
            np.unique(each, return_inverse=True)[1] for each in (key, frame.comparable(name))
        )
        key = first * (second.max() + 1) + second
    return key


def group_rows(
    frame: Frame, ids: Sequence[str], time: str | None, by_id: bool = False
) -> np.ndarray:
    """Sorts the frame if need be. Group g is then the rows from edges[g] to edges[g + 1].

    Groups whose rows stand together keep their order, unless they are wanted `by_id`.
    """
    for name in [*ids, *filter(None, [time])]:
        if (absent := frame.absent(name)).any():
            need = "time" if name == time else "id"
            cause = f"'{shortened(name)}' is missing here, but every row needs its {need}"
            raise DataError(cause, "fill it in, or delete the line", frame.where(absent.argmax()))
    key = group_key(frame, ids)
    if (key[1:] < key[:-1]).any() and (by_id or _is_scattered(key)):
        order = np.argsort(key, kind="stable").astype(np.min_scalar_type(-frame.rows))
        key = key[order]
        frame.reorder(order)
    edges = run_edges(key)
    if time:
        ticks = frame.comparable(time)
        backward = (ticks[1:] < ticks[:-1]) & (key[1:] == key[:-1])
        if backward.any():
            place = frame.where(backward.argmax() + 1)
            frame.notes.append(f"{place}: the rows are not in time order, so they were sorted")
            frame.reorder(np.lexsort((ticks, np.repeat(edges[:-1], np.diff(edges)))))
    return edges


def _is_scattered(key: np.ndarray) -> bool:
    firsts = np.sort(key[run_edges(key)[:-1]])
    return bool((firsts[1:] == firsts[:-1]).any())


def later_rows(edges: np.ndarray, most: int) -> np.ndarray:
    """The rows, among the first so many, that follow another of their group."""
    rows = np.arange(1, min(edges[-1], most))
    return rows[~np.isin(rows, edges[: most + 1])]


def run_edges(key: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.flatnonzero(key[1:] != key[:-1]) + 1, [len(key)]])


def first_present(frame: Frame, name: str, edges: np.ndarray) -> np.ndarray:
    """Each group's first row with a value in this column, or its first row if none has."""
    absent = frame.absent(name)
    if not absent[edges[:-1]].any():
        return edges[:-1]
    present = np.append(np.flatnonzero(~absent), frame.rows)
    first = present[np.searchsorted(present, edges[:-1])]
    return np.where(first < edges[1:], first, edges[:-1])


def first_change(frame: Frame, name: str, edges: np.ndarray) -> int | None:
    """The first row whose value is not its group's, if there is one."""
    values = frame.comparable(name)
    constant = np.repeat(values[first_present(frame, name, edges)], np.diff(edges))
    changes = (values != constant) & ~frame.absent(name)
    return int(changes.argmax()) if changes.any() else None


def once_per_group(frame: Frame, names: Sequence[str], edges: np.ndarray, fix: str) -> Frame:
    """A row for each group, of columns that must not change within one."""
    once = Frame(frame.source, len(edges) - 1, {}, lambda at: frame.where(edges[at]), frame.notes)
    once.missing_marks = frame.missing_marks
    for name in names:
        if (row := first_change(frame, name, edges)) is not None:
            raise DataError(
                f"'{shortened(name)}' changes between the rows of one id", fix, frame.where(row)
            )
        once.columns[name] = frame.columns[name][first_present(frame, name, edges)]
    return once
