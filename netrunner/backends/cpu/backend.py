"""Compiles programs to tables of native calls."""

import numpy as np

from netrunner.backends import chunks
from netrunner.backends.base import NO_ROWS, Executable, Extent, Repeat
from netrunner.backends.chunks import Chunking, in_chunks
from netrunner.backends.cpu import sharing
from netrunner.backends.cpu.call_table import CallTable
from netrunner.backends.cpu.calls import Call, CallMaker
from netrunner.backends.cpu.kernel_set import kernel_set_for
from netrunner.backends.cpu.layouts import SLICES, Split
from netrunner.backends.cpu.narrow import streams_kept_apart
from netrunner.backends.cpu.pipeline import pipeline_of
from netrunner.backends.cpu.small_tables import with_small_tables_multiplied
from netrunner.backends.cpu.target import choose_target
from netrunner.backends.cpu.thread_pool import MAX_THREADS
from netrunner.backends.host import HostBackend
from netrunner.graph.ops import Loop, Op, Pointwise, primitives
from netrunner.graph.passes import without_copies
from netrunner.graph.tensor import Rows, Tensor
from netrunner.support.errors import DeviceError
from netrunner.support.resources import usable_cores

_PACK_COST = 20  # for each weight, in the units of sharing.py


class CpuBackend(HostBackend):
    kind = "cpu"

    def __init__(
        self, precision: str = "float32", threads: int | None = None, build: str | None = None
    ) -> None:
        super().__init__()
        self.target = choose_target(build)
        self.threads = usable_cores() if threads is None else threads
        if not 1 <= self.threads <= MAX_THREADS:
            raise DeviceError(f"can't use {threads} threads", f"use 1 to {MAX_THREADS}")
        self.partial_rows = self.threads * SLICES
        choices = (precision, "int16" if precision == "bf16" else "float32", "float32")
        self.precision = next(each for each in choices if each in self.target.precisions)
        if self.precision != precision:
            self.notes = [
                f"this processor has no {precision} products, so {self.precision} is used"
            ]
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


class _Compiled(Executable):
    def __init__(self, backend: CpuBackend, program: list[Op]) -> None:
        kernels, threads = kernel_set_for(backend.target), backend.threads
        program = without_copies(with_small_tables_multiplied(program))
        program = sharing.with_gathers_joined(program, threads)
        program, self._by_streams, private = streams_kept_apart(program, threads)
        pipeline = pipeline_of(program, threads)
        if not pipeline and sharing.is_mostly_serial(program, threads):
            threads = 1
        self._threads, self._capacity = threads, sharing.capacity_of(program)
        chunking = Chunking(pipeline.program, [], set()) if pipeline else in_chunks(program)
        self._stretches = chunking.stretches
        self._maker = CallMaker(chunking, kernels, threads, backend.array, private)
        self._main = CallTable(kernels.pool, threads, balanced=not self._by_streams)
        self._packing = CallTable(kernels.pool, threads)
        if pipeline:
            self._add(pipeline.before)
            self._add_parts(pipeline.parts)
        self._add(pipeline.after if pipeline else chunking.program)
        for op in primitives(program):
            self._main.count_cost(Rows.ONE, sharing.fixed_cost(op))
            self._main.count_cost(
                op.rows, sharing.row_cost(op), sharing.most_rows(op, self._capacity)
            )
        for call, weights in self._maker.packing:
            self._packing.add(call, Split.COLUMNS)
            self._packing.count_cost(Rows.ONE, _PACK_COST * weights)

    def _add(self, ops: list[Op]) -> None:
        for op in ops:
            if op in self._stretches:
                rows, body = chunks.CHUNK_ROWS, list(primitives([op]))
                splits = (sharing.split_of(each, rows, self._threads) for each in body)
                calls = list(zip(map(self._maker.call, body), splits, strict=True))
                self._main.add_chunks(calls, rows)
            elif isinstance(op, Loop):
                shared = sharing.share_loop(op, self._capacity, self._threads)
                calls = [(self._maker.call(each, ahead), split) for each, split, ahead in shared]
                self._main.add_loop(calls, op.reverse, self._capacity.streams)
            else:
                rows = sharing.most_rows(op, self._capacity)
                split = sharing.split_of(op, rows, self._threads)
                if op in self._by_streams and isinstance(op, Pointwise):
                    split = Split.STREAMS
                self._main.add(self._maker.call(op), split, op.rows, rows)

    def _add_parts(self, parts: list[list[Op]]) -> None:
        def stage(op: Op) -> tuple[list[Call], bool]:
            return list(map(self._maker.call, primitives([op]))), isinstance(op, Loop)

        self._main.add_pipeline([list(map(stage, part)) for part in parts])

    def run(self, extent: Extent = NO_ROWS) -> None:
        self._main.run(extent)

    def refresh(self) -> None:
        self._packing.run(NO_ROWS)
