"""The compiled functions of one target."""

from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from netrunner.backends.cpu.blocking import Blocking
from netrunner.backends.cpu.jit import library_for
from netrunner.backends.cpu.target import Target
from netrunner.backends.cpu.thread_pool import ThreadPool
from netrunner.graph.kernel import Kernel


def _render(module: str, *arguments: Any) -> str:
    """Emitters are imported only when the cache lacks their work."""
    return str(import_module(f"netrunner.backends.cpu.{module}").render(*arguments))


def without_constants(kernel: Kernel) -> tuple[Kernel, list[float]]:
    """The kernel with its numbers, such as a dropout rate, as arguments; and those numbers."""
    lines, numbers = list(kernel.lines), list[float]()
    for at, line in enumerate(lines):
        if line.op == "constant" and line.value not in (0, 1):
            lines[at] = replace(line, op="argument", value=len(numbers))
            numbers.append(line.value)
    return replace(kernel, lines=tuple(lines)), numbers


class KernelSet:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._library = library_for(target)
        self._tiles: dict[Blocking, np.ndarray] = {}
        self.pool = ThreadPool(self._load("walker"))

    def _load(self, *recipe: Any) -> Any:
        return self._library.load(recipe, partial(_render, *recipe))

    def driver(self, name: str, blocking: Blocking) -> int:
        return int(self._load("drivers", name, blocking)(name))

    def tiles(self, blocking: Blocking) -> int:
        """The address of a table of functions, by vectors and then by rows."""
        if blocking not in self._tiles:
            find, target = self._load("tiles", blocking), self.target
            shapes = np.ndindex(target.tile_vectors, target.tile_rows)
            table = [find(f"tile_{rows + 1}_{vectors + 1}") for vectors, rows in shapes]
            self._tiles.setdefault(blocking, np.array(table, np.int64))
        return self._tiles[blocking].ctypes.data

    def lanes_for(self, width: int) -> int:
        """Two vectors at once hide the latency of a cell's long chain of arithmetic."""
        doubled = 2 * self.target.lanes
        if width % doubled == 0 or width > 8 * doubled:
            return doubled
        return min(self.target.lanes, 1 << (width - 1).bit_length())

    def pointwise(self, kernel: Kernel, width: int) -> int:
        lanes = self.lanes_for(width)
        return int(self._load("pointwise", kernel, lanes, width % lanes > 0)("kernel"))


@cache
def kernel_set_for(target: Target) -> KernelSet:
    return KernelSet(target)
