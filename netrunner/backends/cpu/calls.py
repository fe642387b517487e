"""Gives a program's tensors their memory, and turns each operation into a native call."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netrunner.backends.chunks import Chunking
from netrunner.backends.cpu.blocking import Blocking
from netrunner.backends.cpu.kernel_set import KernelSet, without_constants
from netrunner.backends.cpu.layouts import JOB, LINE
from netrunner.backends.cpu.narrow import StreamOuter
from netrunner.backends.host import aligned_zeros
from netrunner.backends.scratch import plan_scratch
from netrunner.graph.kernel import kernel_of
from netrunner.graph.ops import Gather, Outer, Pointwise, Primitive, Product, tensors
from netrunner.graph.tensor import NumberType, Rows, Tensor, View


class Call(NamedTuple):
    function: int
    job: int
    columns: int
    granule: int  # threads divide columns in multiples of this
    sums: bool = False  # whether it adds rows up in partial sums
    job_stride: int = 0  # if each thread has a job of its own


def _stride(tensor: Tensor) -> int:
    size = tensor.width * tensor.item_bytes
    if tensor.kept or size < LINE:
        return size
    lines = -(-size // LINE)
    return (lines + (lines % 16 == 0)) * LINE  # rows 1 KB apart would crowd a few cache sets


class CallMaker:
    """Owns all the memory that its calls point to."""

    def __init__(
        self,
        chunking: Chunking,
        kernels: KernelSet,
        threads: int,
        kept: Callable[[Tensor], np.ndarray],
        private: set[Tensor],
    ) -> None:
        """Each thread has a copy of the `private` tensors, of which it uses its streams' rows."""
        self._kernels, self._threads, self._kept, self._chunked = (
            kernels,
            threads,
            kept,
            chunking.short,
        )
        self._held: dict[int, np.ndarray] = {}  # by address
        self._offsets, size = plan_scratch(
            chunking.program, lambda each: chunking.height(each) * _stride(each), chunking.stretches
        )
        self._scratch, self._private = self._allocate(size), private
        self._copies = [self._allocate(size) for _ in range(threads if private else 0)]
        self._copy = self._scratch  # that of the thread whose job is being made
        self._operands = self._per_thread(Blocking(kernels.target, NumberType.INT16).scratch_bytes)
        self._packed: dict[tuple[View, bool, Blocking], dict[str, int]] = {}
        self.packing: list[tuple[Call, int]] = []  # with the weights that each one moves

    def _hold(self, array: np.ndarray) -> int:
        self._held[array.ctypes.data] = array
        return array.ctypes.data

    def call(self, op: Primitive, ahead: View | None = None) -> Call:
        """A product in a loop can fetch the next step's rows of `ahead` as it goes."""
        if self._private.isdisjoint(tensors([op])):
            return self._call(op, ahead)
        calls = [self._call(op, ahead, copy) for copy in self._copies]
        jobs = np.stack([self._held[each.job] for each in calls])
        return calls[0]._replace(job=self._hold(jobs), job_stride=jobs.strides[0])

    def _call(self, op: Primitive, ahead: View | None, copy: int = 0) -> Call:
        self._copy = copy or self._scratch
        kernels, target = self._kernels, self._kernels.target
        if isinstance(op, Pointwise):
            return self._pointwise(op)
        if isinstance(op, Gather):
            job = self._job(self._fields(out=op.out, left=op.ids, right=op.table))
            function = kernels.driver("gather", Blocking(target, NumberType.FLOAT32))
            return Call(function, job, op.out.width, target.lanes)
        blocking = Blocking(target, op.left.tensor.number)
        if isinstance(op, Product):
            fields = self._fields(out=op.out, left=op.left) | self._pack(op, blocking)
            fields["ahead"], fields["ahead_stride"] = (
                self._place(ahead) if ahead else (self._scratch, 0)
            )
            job = self._job(fields, accumulate=op.accumulate, tiles=kernels.tiles(blocking))
            return Call(kernels.driver("product", blocking), job, op.out.width, target.panel)
        fields = self._fields(out=op.out, left=op.left, right=op.right)
        if isinstance(op, Outer):
            shape = {"height": op.left.width, "width": op.right.width}
            job = self._job(fields | shape, tiles=kernels.tiles(blocking))
            name = "stream_outer" if isinstance(op, StreamOuter) else "outer"
            return Call(kernels.driver(name, blocking), job, op.out.width, target.panel)
        stored = NumberType.BF16 if op.right.tensor.half else NumberType.FLOAT32
        function = kernels.driver("scatter", Blocking(target, stored))
        return Call(function, self._job(fields), op.out.width, LINE // 2)

    def _pointwise(self, op: Pointwise) -> Call:
        kernel, views = kernel_of(op)
        operands = [
            replace(operand, rows=Rows.STREAM) if view.tensor in self._chunked else operand
            for operand, view in zip(kernel.operands, views, strict=True)
        ]
        kernel, numbers = without_constants(replace(kernel, operands=tuple(operands)))
        lanes = self._kernels.lanes_for(op.width)
        stash = self._per_thread(4 * len(kernel.stashed) * (op.width + lanes))
        with np.errstate(over="ignore"):
            arguments = self._hold(np.array(numbers, np.float32)), 4
        job = self._hold(np.array([*map(self._place, views), arguments, stash], np.int64))
        function, sums = self._kernels.pointwise(kernel, op.width), any(s.summed for s in op.stores)
        return Call(function, job, op.width, max(lanes, LINE // 2), sums)

    def _pack(self, op: Product, blocking: Blocking) -> dict[str, int]:
        """The fields of a job that say where the weights' panels are."""
        key, target = (op.weights, op.transposed, blocking), self._kernels.target
        if key not in self._packed:
            blocks, columns = blocking.blocks(op.left.width), op.out.width
            padding = blocking.word_row_bytes * target.lanes * (blocking.scaled and op.transposed)
            size = blocks["blocks"] * blocks["block_bytes"] + padding
            stride = (-(-size // LINE) | 1) * LINE
            panels = self._allocate(stride * -(-columns // target.panel))
            self._packed[key] = blocks | {"right": panels, "right_stride": stride}
            job = self._job(blocks | self._fields(left=op.weights), out=panels, out_stride=stride)
            function = self._kernels.driver(
                "pack_transposed" if op.transposed else "pack", blocking
            )
            self.packing.append(
                (Call(function, job, columns, target.panel), op.left.width * columns)
            )
        return self._packed[key]

    def _fields(self, **operands: View) -> dict[str, int]:
        fields = {}
        for name, view in operands.items():
            fields[name], fields[f"{name}_stride"] = self._place(view)
            whole = view.tensor not in self._chunked
            fields[f"{name}_moves"] = whole and view.tensor.rows is Rows.STEP
        return fields

    def _job(self, fields: dict[str, int], **more: int) -> int:
        job = np.zeros(1, JOB)
        job["scratch"], job["scratch_stride"] = self._operands
        for name, value in (fields | more).items():
            job[name] = value
        return self._hold(job)

    def _place(self, view: View) -> tuple[int, int]:
        """The address of the view's first value, and the bytes from row to row."""
        tensor = view.tensor
        block = self._copy if tensor in self._private else self._scratch
        base = self._hold(self._kept(tensor)) if tensor.kept else block + self._offsets[tensor]
        return base + view.start * tensor.item_bytes, _stride(tensor)

    def _allocate(self, size: int) -> int:
        return self._hold(aligned_zeros(size, np.uint8))

    def _per_thread(self, size: int) -> tuple[int, int]:
        stride = -(-size // LINE) * LINE
        return self._allocate(stride * self._threads), stride
