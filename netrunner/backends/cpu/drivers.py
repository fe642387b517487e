"""Emits the calls of a call table that multiply matrices or move their rows."""

from llvmlite import ir

from netrunner.backends.cpu import packing
from netrunner.backends.cpu.blocking import Blocking
from netrunner.backends.cpu.emitter import Value, function
from netrunner.backends.cpu.ir_types import FLOAT, INDEX, SHORT, WORD, vector
from netrunner.backends.cpu.jobs import Driver
from netrunner.backends.cpu.layouts import CALL_ARGUMENTS
from netrunner.backends.cpu.outer import OuterDriver, StreamOuterDriver
from netrunner.backends.cpu.packing import Strided
from netrunner.backends.cpu.product import ProductDriver


class _Pack(Driver):
    """Weights `left` into panels `out`."""

    def body(self) -> None:
        job, first = self.job, self.part.first_column
        with self.blocks() as (start, depth, offset):
            panels = job.out + first // self.target.panel * job.out_stride + offset
            self.move(Strided(panels, job.out_stride), start, depth)

    def move(self, panels: Strided, start: Value, depth: Value) -> None:
        source = self.operand("left", start, 4 * self.part.first_column)
        packing.pack(self.blocking, panels, source, (depth, self.columns), 4)


class _PackTransposed(_Pack):
    def move(self, panels: Strided, start: Value, depth: Value) -> None:
        source = self.operand("left", self.part.first_column, 4 * start)
        packing.pack_transposed(self.blocking, panels, source, depth, self.columns, self.scratch)


class _Gather(Driver):
    """`left` holds ids, which pick rows of the table `right`."""

    def body(self) -> None:
        part, ids = self.part, self.operand("left")
        with self.emit.loop(0, self.rows) as self.row:
            self.id = ids.at(self.row).load(FLOAT).convert("fptosi", INDEX)
            self.emit.over_vectors(part.first_column, part.end_column, self.target.lanes, self.move)

    def move(self, column: Value, mask: Value | None) -> None:
        source = self.job.right + self.id * self.job.right_stride + 4 * column
        values = source.load(vector(FLOAT, self.target.lanes), mask)
        self.operand("out", self.row, 4 * column).address.store(values, mask)


class _Scatter(_Gather):
    """The ids pick rows of `out`."""

    def move(self, column: Value, mask: Value | None) -> None:
        floats = vector(FLOAT, self.target.lanes)
        source = self.operand("right", self.row, self.item * column).address
        if self.item == 2:
            bits = source.load(vector(SHORT, floats.count), mask)
            term = (bits.convert("zext", WORD) << 16).convert("bitcast", FLOAT)
        else:
            term = source.load(floats, mask)
        place = self.job.out + self.id * self.job.out_stride + 4 * column
        place.store(place.load(floats, mask) + term, mask)


_DRIVERS = {
    "product": ProductDriver,
    "outer": OuterDriver,
    "stream_outer": StreamOuterDriver,
    "pack": _Pack,
    "pack_transposed": _PackTransposed,
    "gather": _Gather,
    "scatter": _Scatter,
}


def render(name: str, blocking: Blocking, prefix: str) -> str:
    module = ir.Module()
    with function(module, prefix + name, len(CALL_ARGUMENTS)) as emit:
        _DRIVERS[name](emit, blocking).body()
    return str(module)
