"""Gives a program's tensors their memory, and turns each operation into a native call."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from netrunner.backends.cpu.layouts import JOB, OUTER_HEIGHT, OUTER_WIDTH, OUTER_WORDS
from netrunner.backends.cpu.toolbox import Toolbox
from netrunner.backends.host import aligned_zeros
from netrunner.backends.scratch import plan_scratch
from netrunner.graph.kernel import kernel_of
from netrunner.graph.ops import Gather, Op, Outer, Pointwise, Primitive, Product
from netrunner.graph.tensor import Rows, Tensor, View

_LINE = 64


class Call(NamedTuple):
    function: int
    job: int
    columns: int
    granule: int  # threads divide columns in multiples of this


def _stride(tensor: Tensor) -> int:
    size = tensor.width * tensor.item_bytes
    if tensor.kept or size < _LINE:
        return size
    lines = -(-size // _LINE)
    return (lines + (lines % 16 == 0)) * _LINE  # rows 1 KB apart would crowd a few cache sets


class CallMaker:
    """Owns all the memory that its calls point to."""

    def __init__(
        self, program: list[Op], tools: Toolbox, threads: int, kept: Callable[[Tensor], np.ndarray]
    ) -> None:
        self._tools, self._threads, self._kept = tools, threads, kept
        self._held: list[np.ndarray] = []
        self._offsets, size = plan_scratch(program, lambda each: each.height * _stride(each))
        self._scratch = self._allocate(size)
        self._outer_scratch = self._per_thread(4 * OUTER_WORDS * (OUTER_HEIGHT + OUTER_WIDTH))
        self._packed: dict[tuple[View, bool], tuple[int, int]] = {}
        self.packing: list[tuple[Call, int]] = []  # with the weights that each one moves

    def _hold(self, array: np.ndarray) -> int:
        self._held.append(array)
        return array.ctypes.data

    def call(self, op: Primitive, ahead: View | None = None) -> Call:
        """A product in a loop can fetch the next step's rows of `ahead` as it goes."""
        tools, target = self._tools, self._tools.target
        if isinstance(op, Pointwise):
            return self._pointwise(op)
        if isinstance(op, Product):
            address, stride = self._place(ahead) if ahead else (self._scratch, 0)
            fields = {"depth": op.left.width, "accumulate": op.accumulate}
            fields |= {"ahead": address, "ahead_stride": stride}
            job = self._job(op.out, op.left, self._pack(op), **fields)
            return Call(tools.driver("product"), job, op.out.width, target.panel)
        if isinstance(op, Gather):
            job = self._job(op.out, op.ids, self._place(op.table), helper=tools.helper("copy_row"))
            return Call(tools.driver("gather"), job, op.out.width, target.lanes)
        right = self._place(op.right)
        if isinstance(op, Outer):
            scratch, stride = self._outer_scratch
            shape = {"height": op.left.width, "width": op.right.width}
            helper = tools.helper("pack_operand")
            job = self._job(
                op.out,
                op.left,
                right,
                helper=helper,
                scratch=scratch,
                scratch_stride=stride,
                **shape,
            )
            return Call(tools.driver("outer"), job, op.out.width, target.panel)
        job = self._job(op.out, op.left, right, helper=tools.helper("add_row"))
        return Call(tools.driver("scatter"), job, op.out.width, _LINE // 2)

    def _pointwise(self, op: Pointwise) -> Call:
        kernel, views = kernel_of(op)
        lanes = self._tools.lanes_for(op.width)
        stash = self._per_thread(4 * len(kernel.stashed) * (op.width + lanes))
        job = self._hold(np.array([*map(self._place, views), stash], np.int64))
        return Call(self._tools.pointwise(kernel, op.width), job, op.width, max(lanes, _LINE // 2))

    def _pack(self, op: Product) -> tuple[int, int]:
        """Where the weights' panels are, and how far apart."""
        key, target = (op.weights, op.transposed), self._tools.target
        if key not in self._packed:
            depth, columns = op.left.width, op.out.width
            words = -(-depth // (2 if self._tools.half else 1))
            panel_bytes = 4 * target.panel * target.lanes * -(-words // target.lanes) + _LINE
            panels = self._allocate(panel_bytes * -(-columns // target.panel))
            self._packed[key] = panels, panel_bytes
            source, stride = self._place(op.weights)
            job = self._record(
                out=panels,
                out_stride=panel_bytes,
                left=source,
                left_stride=stride,
                left_moves=stride if op.transposed else 4,
                depth=depth,
                helper=self._tools.helper("pack_transposed" if op.transposed else "pack_weights"),
            )
            call = Call(self._tools.driver("pack"), job, columns, target.panel)
            self.packing.append((call, depth * columns))
        return self._packed[key]

    def _job(self, out: View, left: View, right: tuple[int, int], **fields: int) -> int:
        for name, view in (("out", out), ("left", left)):
            fields[name], fields[f"{name}_stride"] = self._place(view)
            fields[f"{name}_moves"] = view.tensor.rows is Rows.STEP
        return self._record(right=right[0], right_stride=right[1], **fields)

    def _record(self, **fields: int) -> int:
        target, job = self._tools.target, np.zeros(1, JOB)
        fields |= {"lanes": target.lanes, "panel": target.panel, "tile_rows": target.tile_rows}
        fields |= {"item": 2 if self._tools.half else 4, "tiles": self._tools.tiles.ctypes.data}
        for name, value in fields.items():
            job[name] = value
        return self._hold(job)

    def _place(self, view: View) -> tuple[int, int]:
        """The address of the view's first value, and the bytes from row to row."""
        tensor = view.tensor
        base = (
            self._hold(self._kept(tensor)) if tensor.kept else self._scratch + self._offsets[tensor]
        )
        return base + view.start * tensor.item_bytes, _stride(tensor)

    def _allocate(self, size: int) -> int:
        return self._hold(aligned_zeros(size, np.uint8))

    def _per_thread(self, size: int) -> tuple[int, int]:
        stride = -(-size // _LINE) * _LINE
        return self._allocate(stride * self._threads), stride
