"""Writes from the host, staged in pinned memory so that the host never waits for a step."""

from typing import Any, NamedTuple

import numpy as np

from netrunner.backends.cuda.memory import Heap
from netrunner.backends.cuda.source import KernelSource, declarations, kernel_file
from netrunner.graph.tensor import Tensor

_PAGES, _PAGE_WORDS = 4, 1 << 19
_TRANSFERS, _THREADS = 4, 256
_ALIGNMENT = 32


class _Transfer(NamedTuple):
    tensor: Tensor  # held, so that its memory outlasts the delivery
    to: int
    start: int
    words: int


class Uploads:
    """The host fills one page while the device empties the others."""

    def __init__(self, heap: Heap) -> None:
        self._heap, self._device = heap, heap.device
        self._words = self._device.pinned(_PAGES * _PAGE_WORDS)
        self._address = self._words.ctypes.data
        self._emptied: list[Any] = [None] * _PAGES
        self._page = self._used = 0
        self._waiting: list[_Transfer] = []
        text = declarations({"THREADS": _THREADS}) + kernel_file("deliver.cu")
        self._source = KernelSource("deliver", text, _THREADS)
        self._device.load([self._source])

    def write(self, tensor: Tensor, values: np.ndarray, dtype: type = np.float32) -> None:
        to, flat = self._heap.address(tensor), values.reshape(-1)
        end = to + 4 * len(flat)
        if any(each.to < end and to < each.to + 4 * each.words for each in self._waiting):
            self.flush()
        for first in range(0, len(flat), _PAGE_WORDS):
            part = flat[first : first + _PAGE_WORDS]
            start = self._reserve(len(part))
            self._words[start : start + len(part)].view(dtype)[:] = part
            self._waiting.append(_Transfer(tensor, to + 4 * first, start, len(part)))
            if len(self._waiting) == _TRANSFERS:
                self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        arguments = [0] * 3 * _TRANSFERS
        for at, (_, to, start, words) in enumerate(self._waiting):
            arguments[3 * at : 3 * at + 3] = to, self._address + 4 * start, words
        grid = (-(-max(arguments[2::3]) // _THREADS), len(self._waiting))
        self._device.launch(self._source, grid, arguments)
        self._waiting.clear()

    def _reserve(self, words: int) -> int:
        if self._used + words > _PAGE_WORDS:
            self.flush()
            self._emptied[self._page] = self._device.mark()
            self._page, self._used = (self._page + 1) % _PAGES, 0
            if self._emptied[self._page]:
                self._emptied[self._page].synchronize()
        start = self._page * _PAGE_WORDS + self._used
        self._used += -(-words // _ALIGNMENT) * _ALIGNMENT
        return start
