"""64-bit hashes of examples, which are the same in any file, process and order."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from netrunner.tables.frame import Frame

_ODD = np.uint64(0x9E3779B97F4A7C15)
_BLOCK = 1 << 15  # values at a time, which stay in the cache


def mixed(keys: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser, so that keys which differ at all differ everywhere."""
    return _mixed_in_place(keys.astype(np.uint64))


def _mixed_in_place(hashes: np.ndarray) -> np.ndarray:
    for start in range(0, len(hashes), _BLOCK):
        block = hashes[start : start + _BLOCK]
        block += _ODD
        for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
            block ^= block >> np.uint64(shift)
            block *= np.uint64(factor)
        block ^= block >> np.uint64(31)
    return hashes


def combined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    sums = first * _ODD
    sums += second.astype(np.uint64, copy=False)
    return _mixed_in_place(sums)


def content_hashes(contents: Iterable[str | bytes]) -> np.ndarray:
    raw = (each.encode(errors="replace") if isinstance(each, str) else each for each in contents)
    return np.frombuffer(b"".join(blake2b(each, digest_size=8).digest() for each in raw), "<u8")


def number_keys(values: np.ndarray) -> np.ndarray:
    """Of their float32 values, so that digits lost in saving a file again don't count."""
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32) + np.float32(0)  # -0 becomes 0
    rounded[np.isnan(rounded)] = np.nan
    return rounded.view(np.uint32)


def row_hashes(frame: "Frame", names: Sequence[str]) -> np.ndarray:
    """Of these columns' values, in whatever order they are named."""
    from netrunner.tables.labels import Labels, saved_key  # arrays need nothing that reads tables

    hashes = np.zeros(frame.rows, np.uint64)
    for name in sorted(names):
        column = frame.columns[name]
        of_labels = None
        if isinstance(column, Labels):
            of_labels = content_hashes(
                saved_key(x, frame.missing_marks) for x in [*column.names, ""]
            )
        for start in range(0, frame.rows, _BLOCK):
            rows = slice(start, start + _BLOCK)
            keys = frame.comparable(name)[rows]
            if of_labels is not None:
                keys = of_labels[keys]
            elif isinstance(column, np.ndarray):
                keys = number_keys(keys)
            else:  # another file may count the same times in other ticks
                keys = (keys / frame.times(name).form.resolution).view(np.uint64)
            hashes[rows] = combined(hashes[rows], keys)
    return hashes


def array_hashes(rows: np.ndarray) -> np.ndarray:
    """One for each row of a matrix."""
    factors = mixed(np.arange(rows.shape[1])) | np.uint64(1)
    step = max(_BLOCK // rows.shape[1], 1)
    blocks = (number_keys(rows[start : start + step]) for start in range(0, len(rows), step))
    return mixed(np.concatenate([block.astype(np.uint64) @ factors for block in blocks]))


def sequence_hashes(hashes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """From those of their rows. Sequence s is the rows from edges[s] to edges[s + 1]."""
    steps = np.arange(len(hashes)) - np.repeat(edges[:-1], np.diff(edges))
    return np.add.reduceat(combined(hashes, steps), edges[:-1])
