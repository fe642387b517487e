"""An array that is filled a block at a time."""

import numpy as np
from numpy.typing import DTypeLike


class GrowingArray:
    """It grows in place, where joining blocks at the end would need the room twice.

    The room is NumPy's, so it can be kept on the disk, and it costs no memory until it is written.
    """

    def __init__(self, dtype: DTypeLike, room: int = 0) -> None:
        self._array, self._length = np.empty(room, dtype), 0
        self._only: np.ndarray | None = None  # a lone block is not copied

    def __len__(self) -> int:
        return self._length if self._only is None else len(self._only)

    def append(self, values: np.ndarray) -> None:
        if not (len(self) or len(self._array)):
            self._only = values.astype(self._array.dtype, copy=False)
            return
        if self._only is not None:
            values, self._only = np.concatenate([self._only, values]), None
        start, self._length = self._length, self._length + len(values)
        if self._length > len(self._array):
            self._array.flags.writeable = False  # or NumPy would write zeros all over the new room
            self._array.resize(self._length * 3 // 2, refcheck=False)
            self._array.flags.writeable = True
        self._array[start : self._length] = values

    def array(self) -> np.ndarray:
        """A view, which must not be kept past the next `append`."""
        return self._array[: self._length] if self._only is None else self._only
