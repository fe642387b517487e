"""Kept tensors in main memory."""

from weakref import WeakKeyDictionary

import numpy as np

from netrunner.backends.base import Backend
from netrunner.graph.tensor import Tensor

ALIGNMENT = 64


def aligned_zeros(size: int, dtype: type[np.generic]) -> np.ndarray:
    """Its pages cost no memory until they are written."""
    itemsize = np.dtype(dtype).itemsize
    raw = np.zeros(size + ALIGNMENT // itemsize, dtype)
    skip = -raw.ctypes.data % ALIGNMENT // itemsize
    return raw[skip : skip + size]


class HostBackend(Backend):
    def __init__(self) -> None:
        self._arrays: WeakKeyDictionary[Tensor, np.ndarray] = WeakKeyDictionary()

    def array(self, tensor: Tensor) -> np.ndarray:
        array = self._arrays.get(tensor)
        if array is None:
            size = tensor.height * tensor.width
            if tensor.within:
                whole, start = tensor.within
                flat = self.array(whole).reshape(-1)[start : start + size]
            else:
                flat = aligned_zeros(size, np.uint16 if tensor.half else self.dtype)
            array = self._arrays[tensor] = flat.reshape(tensor.height, tensor.width)
        return array

    def write(self, tensor: Tensor, values: np.ndarray) -> None:
        self.array(tensor)[: len(values)] = values

    def write_steps(self, tensor: Tensor, values: np.ndarray) -> None:
        self.array(tensor)[: values.size // tensor.width].reshape(values.shape)[...] = values

    def read(self, tensor: Tensor, rows: int | None = None) -> np.ndarray:
        return self.array(tensor)[:rows]
