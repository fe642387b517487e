"""Programs as schedules of native calls."""

import numpy as np

from netrunner.backends.base import NO_ROWS, Executable, Extent, Repeat
from netrunner.backends.cpu import layouts, sharing
from netrunner.backends.cpu.calls import Call, CallMaker
from netrunner.backends.cpu.layouts import CALL, RUN, STAGE, Split
from netrunner.backends.cpu.target import choose_target
from netrunner.backends.cpu.team import MAX_THREADS, Team
from netrunner.backends.cpu.toolbox import toolbox_for
from netrunner.backends.host import HostBackend
from netrunner.errors import DeviceError
from netrunner.graph.ops import Loop, Op, Primitive, primitives
from netrunner.graph.tensor import Rows, Tensor
from netrunner.resources import usable_cores

_PACK_COST = 20  # for each weight, in the units of sharing.py
_RUN_TIME_ROWS = {Rows.STEP: layouts.Extent.ROWS, Rows.STREAM: layouts.Extent.STREAMS}


class CpuBackend(HostBackend):
    kind = "cpu"

    def __init__(
        self, precision: str = "float32", threads: int | None = None, build: str | None = None
    ) -> None:
        super().__init__()
        self.target = choose_target(build)
        self.threads = self.partial_rows = usable_cores() if threads is None else threads
        if not 1 <= self.threads <= MAX_THREADS:
            raise DeviceError(f"can't use {threads} threads", f"use 1 to {MAX_THREADS}")
        self.precision = "bf16" if precision == "bf16" and self.target.bf16 else "float32"
        if self.precision != precision:
            self.notes = [f"this processor has no {precision} products, so float32 is used"]
        plural = "s" * (self.threads > 1)
        self.description = f"CPU, {self.target.name}, {self.threads} thread{plural}"

    def compile(self, program: list[Op]) -> Executable:
        return _Compiled(self, program)

    def repeater(self, executable: Executable, extent: Extent, fed: Tensor, read: Tensor) -> Repeat:
        inputs, outputs = self.read(fed, extent.rows), self.read(read, extent.rows)
        run = executable.run

        def repeat(values: np.ndarray) -> np.ndarray:
            inputs[...] = values
            run(extent)
            return outputs

        return repeat


class _Schedule:
    """Stages of calls, and how many threads are worth using on a given extent."""

    def __init__(self, team: Team, threads: int) -> None:
        self._team, self._most_threads = team, threads
        self._calls: list[np.ndarray] = []
        self._stages = np.zeros(0, STAGE)
        self._orders = np.zeros(1, RUN)
        self._address = self._orders.ctypes.data
        self._extent: Extent | None = None
        self._threads = 1
        self.costs = dict.fromkeys(Rows, 0)  # of one row of each kind

    def add(self, calls: list[tuple[Call, Split]], rows: int = 0, loop: Loop | None = None) -> None:
        """Threads meet after every call, unless the next keeps to the same thread's data."""
        splits = [split for _, split in calls]
        table = np.zeros(len(calls), CALL)
        for at, (call, split) in enumerate(calls):
            private = split == splits[(at + 1) % len(calls)] and split in (
                Split.NONE,
                Split.STREAMS,
            )
            wait = loop is not None and not private
            table[at] = (call.function, call.job, rows, call.columns, call.granule, split, wait)
        if self._calls and not (self._calls[-1]["split"].any() or any(splits)):
            self._stages[-1]["wait"] = False
        self._calls.append(table)
        stage = (table.ctypes.data, len(calls), loop is not None, bool(loop and loop.reverse), True)
        self._stages = np.append(self._stages, np.array([stage], STAGE))

    def run(self, extent: Extent) -> None:
        if extent is not self._extent:
            self._prepare(extent)
        self._team.run(self._address, self._threads)

    def _prepare(self, extent: Extent) -> None:
        costs, stages = self.costs, self._stages
        cost = (
            costs[Rows.STEP] * extent.rows + costs[Rows.STREAM] * extent.streams + costs[Rows.ONE]
        )
        self._threads = max(1, min(self._most_threads, cost // sharing.THREAD_COST))
        stages["wait"][-1:] = False  # a run always ends in a meeting
        self._counts = np.ascontiguousarray(extent.counts, np.int64)
        sizes = (len(self._counts), extent.streams, extent.rows, self._threads)
        self._orders[0] = (stages.ctypes.data, len(stages), self._counts.ctypes.data, *sizes)
        self._extent = extent


class _Compiled(Executable):
    def __init__(self, backend: CpuBackend, program: list[Op]) -> None:
        tools, threads = toolbox_for(backend.target, backend.half), backend.threads
        program = sharing.with_gathers_joined(program, threads)
        capacity = sharing.capacity_of(program)
        self._maker = maker = CallMaker(program, tools, threads, backend.array)
        self._main, self._packing = _Schedule(tools.team, threads), _Schedule(tools.team, threads)
        for op in program:
            if isinstance(op, Loop):
                calls = [
                    (maker.call(each, ahead), split)
                    for each, split, ahead in sharing.share_loop(op, capacity, threads)
                ]
                self._main.add(calls, loop=op)
            else:
                rows = sharing.most_rows(op, capacity)
                split = sharing.split_of(op, rows, threads)
                self._main.add([(maker.call(op), split)], _RUN_TIME_ROWS.get(op.rows, rows))
        for each in primitives(program):
            self._count(each, sharing.most_rows(each, capacity))
        for call, weights in maker.packing:
            self._packing.add([(call, Split.COLUMNS)], rows=1)
            self._packing.costs[Rows.ONE] += _PACK_COST * weights

    def _count(self, op: Primitive, rows: int) -> None:
        costs = self._main.costs
        costs[Rows.ONE] += sharing.fixed_cost(op)
        if op.rows in _RUN_TIME_ROWS:
            costs[op.rows] += sharing.row_cost(op)
        else:
            costs[Rows.ONE] += rows * sharing.row_cost(op)

    def run(self, extent: Extent = NO_ROWS) -> None:
        self._main.run(extent)

    def refresh(self) -> None:
        self._packing.run(NO_ROWS)
