"""The compiled functions of one target and precision."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from netrunner.backends.cpu.jit import library_for
from netrunner.backends.cpu.target import Target
from netrunner.backends.cpu.team import Team
from netrunner.graph.kernel import Kernel
from netrunner.support.terminal import note

# Emitters are imported only when the cache lacks their work: that is most of a short run's time.


def _emit_numba(prefix: str) -> str:
    note("compiling for this processor, once; it takes a few seconds")
    from netrunner.backends.cpu.numba_build import render_numba

    return render_numba(prefix)


def _emit_tiles(target: Target, half: bool, prefix: str) -> str:
    from netrunner.backends.cpu.tiles import render_tiles

    return render_tiles(target, half, prefix)


def _emit_pointwise(kernel: Kernel, lanes: int, ragged: bool, prefix: str) -> str:
    from netrunner.backends.cpu.pointwise import render

    return render(kernel, prefix + "kernel", lanes, ragged)


@cache
def _drivers_and_team(target: Target) -> tuple[Callable[[str], int], Team]:
    find = library_for(target).load("numba", _emit_numba)
    return find, Team(find)


class Toolbox:
    def __init__(self, target: Target, half: bool) -> None:
        self.target, self.half = target, half
        self._library = library_for(target)
        self.driver, self.team = _drivers_and_team(target)
        self.helper = self._library.load(("tiles", half), partial(_emit_tiles, target, half))
        self.tiles = np.array(
            [
                [self.helper(f"tile_{rows + 1}_{vectors + 1}") for rows in range(target.tile_rows)]
                for vectors in range(target.tile_vectors)
            ],
            np.int64,
        )

    def lanes_for(self, width: int) -> int:
        """Two vectors at once hide the latency of a cell's long chain of arithmetic."""
        doubled = 2 * self.target.lanes
        if width % doubled == 0 or width > 8 * doubled:
            return doubled
        return min(self.target.lanes, 1 << (width - 1).bit_length())

    def pointwise(self, kernel: Kernel, width: int) -> int:
        lanes = self.lanes_for(width)
        form = (kernel, lanes, width % lanes > 0)
        return self._library.load(form, partial(_emit_pointwise, *form))("kernel")


@cache
def toolbox_for(target: Target, half: bool) -> Toolbox:
    return Toolbox(target, half)
