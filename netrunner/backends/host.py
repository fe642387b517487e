"""Kept tensors in main memory."""

from weakref import WeakKeyDictionary

import numpy as np

from netrunner.backends.base import Backend
from netrunner.graph.tensor import Tensor

ALIGNMENT = 64
_FEW_VALUES = 2048


def aligned_zeros(size: int, dtype: type[np.generic]) -> np.ndarray:
    """Its pages cost no memory until they are written."""
    itemsize = np.dtype(dtype).itemsize
    raw = np.zeros(size + ALIGNMENT // itemsize, dtype)
    skip = -raw.ctypes.data % ALIGNMENT // itemsize
    return raw[skip : skip + size]


def copy_rows(target: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Between arrays of one shape. NumPy moves a short row much faster as a single item."""
    alike = target.dtype == source.dtype and target.ndim > 2 and target.size > _FEW_VALUES
    if alike and target.strides[-1] == source.strides[-1] == target.itemsize:
        row = np.dtype((np.void, target.shape[-1] * target.itemsize))
        target.view(row)[...] = source.view(row)
    else:
        target[...] = source
    return target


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
        copy_rows(self.array(tensor)[: values.size // tensor.width].reshape(values.shape), values)

    def read(self, tensor: Tensor, rows: int | None = None) -> np.ndarray:
        return self.array(tensor)[:rows]
