"""A text's symbol ids, in little more than a byte each."""

from collections.abc import Iterable
from copy import copy
from typing import Self

import numpy as np

_ESCAPE = 255


class SymbolArray:
    """One accented letter in a thousand would double a text's size, so rare ids are kept apart."""

    def __init__(self, pieces: Iterable[np.ndarray], size: int) -> None:
        # A bytearray grows in place, where joining arrays would need the room twice.
        stored, places, rare = bytearray(), bytearray(), bytearray()
        wide, dtype = np.min_scalar_type(size - 1), np.min_scalar_type(_ESCAPE)
        for ids in pieces:
            if dtype != wide:
                escaped = np.flatnonzero(ids >= _ESCAPE)
                places += (escaped.astype(np.int64) + len(stored)).data
                rare += ids[escaped].astype(wide).data
                ids = np.minimum(ids, _ESCAPE)
            stored += ids.astype(dtype).data
            if len(places) + len(rare) > len(stored):  # they are not rare after all
                widened, dtype = np.frombuffer(stored, dtype).astype(wide), wide
                widened[np.frombuffer(places, np.int64)] = np.frombuffer(rare, wide)
                stored, places, rare = bytearray(), bytearray(), bytearray()
                stored += widened.data
                del widened
        self._stored = np.frombuffer(stored, dtype)
        self._places, self._rare = np.frombuffer(places, np.int64), np.frombuffer(rare, wide)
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
