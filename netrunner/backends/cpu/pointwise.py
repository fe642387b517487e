"""Renders a pointwise kernel as vector loops.

Its arguments are those of every call in a call table (see layouts.py). The job that it points to is
an address and a row stride for each operand, and then the same for the kernel's numbers and for
per-thread scratch.
"""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from llvmlite import ir

from netrunner.backends.cpu.emitter import Emitter, Value, Variable, function
from netrunner.backends.cpu.ir_types import FLOAT, INDEX, WORD, vector
from netrunner.backends.cpu.layouts import CALL_ARGUMENTS
from netrunner.backends.cpu.vector_math import FUNCTIONS
from netrunner.graph.expr import REDUCTIONS
from netrunner.graph.kernel import Kernel, Output
from netrunner.graph.tensor import Rows

_LOWEST = float("-inf")
Values = dict[int, Value]


def render(kernel: Kernel, lanes: int, ragged: bool, prefix: str) -> str:
    """`ragged` says that the columns may end in part of a vector."""
    module = ir.Module()
    with function(module, prefix + "kernel", len(CALL_ARGUMENTS)) as emit:
        renderer = _Renderer(emit, kernel, lanes, ragged)
        if kernel.reduces_columns:
            renderer.over_columns(renderer.one_column_block)
        else:
            renderer.row_by_row()
    return str(module)


class _Renderer:
    def __init__(self, emit: Emitter, kernel: Kernel, lanes: int, ragged: bool) -> None:
        self.emit, self.kernel, self.lanes, self.ragged = emit, kernel, lanes, ragged
        self.floats = vector(FLOAT, lanes)
        job, self.first_row, self.end_row, self.step_start, _, *rest = emit.arguments
        self.first_column, self.end_column, self.thread, self.slice, _ = rest
        words = [(job + 8 * at).load(INDEX) for at in range(2 * len(kernel.operands) + 4)]
        self.addresses, self.strides = words[0::2], words[1::2]
        self.stash_slots = {at: slot for slot, at in enumerate(kernel.stashed)}
        self.stashed: set[int] = set()
        # The position being computed.
        self.row, self.column = self.first_row, self.first_column
        self.mask: Value | None = None

    def row_by_row(self) -> None:
        lines, outputs = self.kernel.lines, self.kernel.outputs
        fixed = self.invariants(lambda at: not (lines[at].by_row or lines[at].by_column), {})
        with self.emit.loop(self.first_row, self.end_row) as self.row:
            known = dict(fixed)
            for sweep in self.kernel.sweeps:
                known = self.invariants(lambda at: not lines[at].by_column, known)
                totals = self.sweep(sweep, known, self.over_columns)
                known |= {at: self.across_lanes(at, total) for at, total in totals.items()}
            known = self.invariants(lambda at: not lines[at].by_column, known)
            narrow = [each for each in outputs if self.kernel.operands[each.operand].broadcast]
            wide = [each for each in outputs if each not in narrow]
            with self.unless_unchanged(wide, known):
                self.over_columns(lambda: self.store(wide, known))
            for output in narrow:
                self.place(output.operand).store(known[output.line].first())

    def unless_unchanged(
        self, outputs: list[Output], known: Values
    ) -> AbstractContextManager[None]:
        """Skips a row if every output is `where(test, new, old)`, for one test of the whole row."""
        lines, tests = self.kernel.lines, set()
        for output in outputs:
            line = lines[output.line]
            old = lines[line.args[2]] if line.op == "where" else line
            keeps = line.op == "where" and (old.op, old.value) == ("load", output.operand)
            tests.add(line.args[0] if keeps and not output.summed else -1)
        test = known.get(tests.pop()) if len(tests) == 1 else None
        return nullcontext() if test is None else self.emit.when(test.first())

    def one_column_block(self) -> None:
        lines, outputs = self.kernel.lines, self.kernel.outputs
        known: Values = {}
        for sweep in self.kernel.sweeps:
            known = self.invariants(lambda at: not lines[at].by_row, known)
            known |= self.sweep(sweep, known, self.over_rows)
        known = self.invariants(lambda at: not lines[at].by_row, known)
        once = [each for each in outputs if self.kernel.operands[each.operand].rows is Rows.ONE]
        self.over_rows(lambda: self.store([each for each in outputs if each not in once], known))
        self.store(once, known)

    def over_rows(self, body: Callable[[], None]) -> None:
        with self.emit.loop(self.first_row, self.end_row) as self.row:
            body()

    def over_columns(self, body: Callable[[], None]) -> None:
        def at(column: Value, mask: Value | None) -> None:
            # Otherwise LLVM steps a pointer for each operand, and most of them spill to the stack.
            self.column, self.mask = column.opaque(), mask
            body()

        self.emit.over_vectors(self.first_column, self.end_column, self.lanes, at, self.ragged)

    def invariants(self, steady: Callable[[int], bool], known: Values) -> Values:
        """Adds each steady line whose reductions are done, ahead of the loop that needs it."""
        known = dict(known)
        for at, line in enumerate(self.kernel.lines):
            ready = line.op not in REDUCTIONS
            if at not in known and steady(at) and ready and all(arg in known for arg in line.args):
                known[at] = self.line(at, known)
        return known

    def sweep(
        self, reductions: list[int], known: Values, over: Callable[[Callable[[], None]], None]
    ) -> Values:
        lines = self.kernel.lines
        starts = {at: _LOWEST if lines[at].op == "row_max" else 0.0 for at in reductions}
        totals = {at: Variable(self.emit.constant(self.floats, starts[at])) for at in reductions}
        fresh: set[int] = set()

        def accumulate() -> None:
            values = self.compute((lines[at].args[0] for at in reductions), known)
            fresh.update(self.stash_slots.keys() & values.keys() - self.stashed)
            for at in fresh:
                self.stash_place(at).store(values[at])
            for at, total in totals.items():
                term = values[lines[at].args[0]]
                term = self.mask.choose(term, starts[at]) if self.mask is not None else term
                total.set(self.combine(at, total.get(), term))

        over(accumulate)
        self.stashed |= fresh
        return {at: total.get() for at, total in totals.items()}

    def combine(self, reduction: int, a: Value, b: Value) -> Value:
        return a.at_least(b) if self.kernel.lines[reduction].op == "row_max" else a + b

    def across_lanes(self, reduction: int, total: Value) -> Value:
        return total.folded(partial(self.combine, reduction)).splat(self.lanes)

    def compute(self, targets: Iterable[int], known: Values) -> Values:
        values = dict(known)
        for at in self.stashed:
            values[at] = self.stash_place(at).load(self.floats)
        for at in self.kernel.needs(targets, values):
            values[at] = self.line(at, values)
        return values

    def line(self, at: int, values: Values) -> Value:
        line = self.kernel.lines[at]
        if line.op == "constant":
            return self.emit.constant(self.floats, line.value)
        if line.op == "argument":
            return (self.addresses[-2] + 4 * int(line.value)).load(FLOAT).splat(self.lanes)
        if line.op == "load":
            place = self.place(int(line.value))
            if self.kernel.operands[int(line.value)].broadcast:
                return place.load(FLOAT).splat(self.lanes)
            return place.load(self.floats, self.mask)
        if line.op == "column":
            first = self.column.convert("trunc", WORD).splat(self.lanes)
            return (first + self.emit.lane_numbers(self.lanes)).convert("sitofp", FLOAT)
        if line.op in ("row", "row_count"):
            count = self.end_row - self.first_row
            number = self.row + self.step_start if line.op == "row" else count
            return number.convert("sitofp", FLOAT).splat(self.lanes)
        return FUNCTIONS[line.op](*(values[arg] for arg in line.args))

    def store(self, outputs: list[Output], known: Values) -> None:
        values = self.compute((output.line for output in outputs), known)
        for output in outputs:
            value, place = values[output.line], self.place(output.operand, output.summed)
            if output.summed:
                value = value + place.load(self.floats, self.mask)
            if self.kernel.operands[output.operand].half:
                value = value.halved()
            place.store(value, self.mask)

    def place(self, index: int, summed: bool = False) -> Value:
        operand, address = self.kernel.operands[index], self.addresses[index]
        if operand.rows is not Rows.ONE:
            row = self.row + self.step_start if operand.rows is Rows.STEP else self.row
            address = address + (self.slice if summed else row) * self.strides[index]
        return address if operand.broadcast else address + self.column * (2 if operand.half else 4)

    def stash_place(self, at: int) -> Value:
        slot = self.column * len(self.stash_slots) + self.stash_slots[at] * self.lanes
        return self.addresses[-1] + self.thread * self.strides[-1] + slot * 4
