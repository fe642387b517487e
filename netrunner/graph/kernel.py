"""A pointwise operation as a numbered listing, free of sizes and addresses, ready to render."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from netrunner.graph.expr import COLUMN_REDUCTIONS, REDUCTIONS, ROW_REDUCTIONS, Expr, ordered
from netrunner.graph.ops import Pointwise
from netrunner.graph.tensor import Rows, View

# uniform(key, salt, row, column) starts from 0 and, for each argument as a 32-bit integer:
#   state = (state ^ argument) * HASH_MULTIPLIERS[0];  state ^= state >> 15
#   state *= HASH_MULTIPLIERS[1];                      state ^= state >> 13
# The top 24 bits of the state are the fraction.
HASH_MULTIPLIERS = (0x9E3779B1, 0x85EBCA77)
_COSTLY = ("exp", "log", "tanh", "sigmoid", "uniform")


@dataclass(frozen=True)
class Operand:
    rows: Rows
    broadcast: bool  # one column, seen by every column of the operation
    half: bool


@dataclass(frozen=True)
class Line:
    op: str
    args: tuple[int, ...]  # earlier lines
    value: float  # a constant's number, or the index of a load's operand
    by_row: bool  # differs from row to row
    by_column: bool
    depth: int  # how many reductions, one after another, lead to it


@dataclass(frozen=True)
class Output:
    operand: int
    line: int
    summed: bool


@dataclass(frozen=True)
class Kernel:
    operands: tuple[Operand, ...]
    lines: tuple[Line, ...]
    outputs: tuple[Output, ...]

    @cached_property
    def reduces_rows(self) -> bool:
        """Whether it needs whole rows: layer norm and softmax do."""
        return any(line.op in ROW_REDUCTIONS for line in self.lines)

    @cached_property
    def reduces_columns(self) -> bool:
        """Whether it needs whole columns: batch norm does."""
        return any(line.op in COLUMN_REDUCTIONS for line in self.lines)

    @cached_property
    def sweeps(self) -> list[list[int]]:
        """The reductions, grouped so that each group needs only the groups before it."""
        reductions = [
            (line.depth, at) for at, line in enumerate(self.lines) if line.op in REDUCTIONS
        ]
        depths = sorted({depth for depth, _ in reductions})
        return [[at for depth, at in reductions if depth == wanted] for wanted in depths]

    @cached_property
    def stashed(self) -> list[int]:
        """Costly lines that several sweeps of a row need, and that are worth keeping between."""
        sweeps = [[self.lines[at].args[0] for at in sweep] for sweep in self.sweeps]
        costly = {at for at, line in enumerate(self.lines) if line.op in _COSTLY and line.by_column}
        computed: set[int] = set()
        stashed: set[int] = set()
        for targets in [*sweeps, [output.line for output in self.outputs]]:
            needed = self.needs(targets, computed)
            stashed |= computed & {*targets, *(arg for at in needed for arg in self.lines[at].args)}
            computed |= costly.intersection(needed)
        return sorted(stashed) if self.reduces_rows else []

    def needs(self, targets: Iterable[int], known: Iterable[int] = ()) -> list[int]:
        """The lines to compute, in order, to get `targets` from reductions and `known` lines."""
        needed, known = set(targets), set(known)
        lines = []
        for at in reversed(range(len(self.lines))):
            if at in needed and at not in known and self.lines[at].op not in REDUCTIONS:
                needed.update(self.lines[at].args)
                lines.append(at)
        return lines[::-1]


def kernel_of(op: Pointwise) -> tuple[Kernel, list[View]]:
    """The listing, and the view behind each of its operands."""
    views = list(dict.fromkeys(op.reads + op.writes))
    operands = [
        Operand(view.tensor.rows, view.width < op.width, view.tensor.half) for view in views
    ]
    numbers: dict[Expr, int] = {}
    lines: list[Line] = []
    for each in ordered(store.value for store in op.stores):
        if each.op == "no_gradient":
            numbers[each] = numbers[each.args[0]]
            continue
        args = tuple(numbers[arg] for arg in each.args)
        value = each.value or 0
        by_row = each.op == "row" or any(lines[arg].by_row for arg in args)
        by_column = each.op == "column" or any(lines[arg].by_column for arg in args)
        if each.op == "load":
            value = views.index(each.value)
            by_row, by_column = each.rows is not Rows.ONE, not operands[value].broadcast
        elif each.op in REDUCTIONS:
            by_row, by_column = each.op in ROW_REDUCTIONS, each.op in COLUMN_REDUCTIONS
        depth = max((lines[arg].depth for arg in args), default=0) + (each.op in REDUCTIONS)
        numbers[each] = len(lines)
        lines.append(Line(each.op, args, value, by_row, by_column, depth))
    outputs = [
        Output(views.index(store.view), numbers[store.value], store.summed) for store in op.stores
    ]
    kernel = Kernel(tuple(operands), tuple(lines), tuple(outputs))
    assert not (kernel.reduces_rows and kernel.reduces_columns), "Graph.settle() one of them first"
    return kernel, views
