"""Where a table of words has its sentences."""

from collections.abc import Sequence

import numpy as np

from netrunner.data.columns.grouping import group_key, group_rows, run_edges
from netrunner.support.errors import DataError
from netrunner.support.wording import listed
from netrunner.tables.frame import Frame


def sentence_edges(frame: Frame, ids: Sequence[str], time: str | None) -> np.ndarray:
    """Sentence s is the rows from edges[s] to edges[s + 1]. Only with a `time` are rows moved."""
    fill_down(frame, ids)
    if time:
        return group_rows(frame, ids, time)
    key = group_key(frame, ids)
    edges = run_edges(key)
    if len(edges) > max(frame.rows / 1.5, 3 * len(np.unique(key))):
        cause = f"the rows of each {listed(ids)} don't stand together"
        fix = "sort them, or train with the column of the words' positions as time in [data]"
        raise DataError(cause, fix, frame.source)
    return edges


def fill_down(frame: Frame, names: Sequence[str]) -> None:
    """A sentence's number may be written beside its first word alone."""
    for name in names:
        labels = frame.labels(name)
        written = np.array([*(bool(each.strip()) for each in labels.names), False])[labels.codes]
        frame.columns[name] = labels[np.maximum.accumulate(np.arange(frame.rows) * written)]
