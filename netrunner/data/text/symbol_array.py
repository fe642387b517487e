"""A text's symbol ids, in little more than a byte each."""

from collections.abc import Iterable
from copy import copy
from typing import Self

import numpy as np

from netrunner.support.growing import GrowingArray

_ESCAPE = 255


class SymbolArray:
    """One accented letter in a thousand would double a text's size, so rare ids are kept apart."""

    def __init__(self, pieces: Iterable[np.ndarray], size: int, room: int = 0) -> None:
        """`room` is about the most symbols that there can be."""
        wide, index = np.min_scalar_type(size - 1), np.dtype(np.int64)
        stored = GrowingArray(np.uint8, room)
        places, rare = GrowingArray(index), GrowingArray(wide)
        for ids in pieces:
            if stored.array().dtype != wide:
                escaped = np.flatnonzero(ids >= _ESCAPE)
                places.append(escaped + len(stored.array()))
                rare.append(ids[escaped])
                ids = np.minimum(ids, _ESCAPE)
            stored.append(ids)
            escapes_cost = places.array().nbytes + rare.array().nbytes
            if escapes_cost > stored.array().nbytes:  # they are not rare after all
                widened = GrowingArray(wide, room)
                widened.append(stored.array())
                widened.array()[places.array()] = rare.array()
                stored, places, rare = widened, GrowingArray(index), GrowingArray(wide)
        self._stored, self._places, self._rare = stored.array(), places.array(), rare.array()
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
