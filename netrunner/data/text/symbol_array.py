"""A text's symbol ids, in little more than a byte each."""

from collections.abc import Iterable
from copy import copy
from typing import Self

import numpy as np

_ESCAPE = 255


class _Growing:
    """Joining pieces would need the room twice. Room that is never written costs no memory."""

    def __init__(self, dtype: np.dtype, room: int = 0) -> None:
        self._array, self._length = np.empty(room, dtype), 0

    @property
    def values(self) -> np.ndarray:
        """A view, which must not be kept past the next `extend`."""
        return self._array[: self._length]

    def extend(self, values: np.ndarray) -> None:
        start, self._length = self._length, self._length + len(values)
        if self._length > len(self._array):
            self._array.resize(self._length * 5 // 4, refcheck=False)
        self._array[start : self._length] = values


class SymbolArray:
    """One accented letter in a thousand would double a text's size, so rare ids are kept apart."""

    def __init__(self, pieces: Iterable[np.ndarray], size: int, room: int = 0) -> None:
        """`room` is about the most symbols that there can be."""
        wide, index = np.min_scalar_type(size - 1), np.dtype(np.int64)
        stored, places, rare = _Growing(np.dtype(np.uint8), room), _Growing(index), _Growing(wide)
        for ids in pieces:
            if stored.values.dtype != wide:
                escaped = np.flatnonzero(ids >= _ESCAPE)
                places.extend(escaped + len(stored.values))
                rare.extend(ids[escaped])
                ids = np.minimum(ids, _ESCAPE)
            stored.extend(ids)
            if (
                places.values.nbytes + rare.values.nbytes > stored.values.nbytes
            ):  # not rare after all
                widened = _Growing(wide, room)
                widened.extend(stored.values)
                widened.values[places.values] = rare.values
                stored, places, rare = widened, _Growing(index), _Growing(wide)
        self._stored, self._places, self._rare = stored.values, places.values, rare.values
        self._start = 0

    @classmethod
    def of(cls, ids: np.ndarray) -> Self:
        """Without a copy."""
        whole = cls([], 1)
        whole._stored = ids
        return whole

    def __len__(self) -> int:
        return len(self._stored)

    def part(self, start: int, stop: int) -> Self:
        part = copy(self)
        part._stored, part._start = self._stored[start:stop], self._start + start
        return part

    def take(self, positions: np.ndarray) -> np.ndarray:
        ids = self._stored.take(positions)
        if len(self._rare):
            escaped, ids = ids == _ESCAPE, ids.astype(self._rare.dtype)
            ids[escaped] = self._rare[self._places.searchsorted(positions[escaped] + self._start)]
        return ids
