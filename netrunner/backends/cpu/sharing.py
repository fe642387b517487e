"""Decides how threads share each operation, and which operations join a loop to stay in cache."""

from netrunner.backends.cpu.layouts import Split
from netrunner.graph.builder import Capacity
from netrunner.graph.expr import ordered
from netrunner.graph.kernel import kernel_of
from netrunner.graph.ops import (
    Gather,
    Loop,
    Op,
    Outer,
    Pointwise,
    Primitive,
    Product,
    Scatter,
    primitives,
)
from netrunner.graph.tensor import Rows

# Costs are in multiply-adds of a large product, of which a core does about 100 a nanosecond.
THREAD_COST = 400_000  # less work than this doesn't repay a thread's start and meetings
_MEETING_COST = 30_000
_LINE_COST = 3  # of pointwise arithmetic, for each element
_MOVE_COST = 12  # of an element that is copied
_FEW_ROWS = 8  # with fewer, a product waits on its weights rather than on arithmetic
_CACHED_WEIGHTS = 600 << 10


def row_cost(op: Primitive) -> int:
    if isinstance(op, Pointwise):
        lines = len(ordered(store.value for store in op.stores))
        return op.width * (_LINE_COST * lines + _MOVE_COST)
    if isinstance(op, Product):
        return op.left.width * op.out.width
    if isinstance(op, Outer):
        return op.left.width * op.right.width
    return op.out.width * _MOVE_COST


def fixed_cost(op: Primitive) -> int:
    """Reading the weights, however few the rows."""
    return 2 * row_cost(op) if isinstance(op, Product | Outer) else 0


def most_rows(op: Primitive, capacity: Capacity) -> int:
    counts = {Rows.STEP: capacity.rows, Rows.STREAM: capacity.streams}
    return counts.get(op.rows, op.height if isinstance(op, Pointwise) else 1)


def capacity_of(program: list[Op]) -> Capacity:
    heights = {
        view.tensor.rows: view.tensor.height for op in program for view in op.reads + op.writes
    }
    return Capacity(heights.get(Rows.STEP, 1), heights.get(Rows.STREAM, 1))


def split_of(op: Primitive, rows: int, threads: int) -> Split:
    """For an operation after which all threads meet."""
    if isinstance(op, Outer):
        return Split.OWN
    if rows * row_cost(op) + fixed_cost(op) < 2 * _MEETING_COST:
        return Split.NONE
    if isinstance(op, Scatter):
        return Split.COLUMNS
    if isinstance(op, Pointwise):
        kernel, _ = kernel_of(op)
        if kernel.reduces_columns:
            return Split.COLUMNS
        per_row = any(kernel.operands[output.operand].spread for output in kernel.outputs)
        return Split.ROWS if kernel.reduces_rows or per_row or rows >= threads else Split.COLUMNS
    if isinstance(op, Product) and rows < 4 * _FEW_ROWS * threads and op.out.width >= 64 * threads:
        return Split.COLUMNS
    return Split.ROWS


def by_streams(loop: Loop, streams: int, threads: int) -> bool:
    """Whether each thread takes its own streams through the loop, rather than its own units."""
    body = list(primitives(loop.body))
    if any(isinstance(op, Pointwise) and kernel_of(op)[0].reduces_columns for op in body):
        return False
    if streams >= _FEW_ROWS * threads:
        return True
    if streams < threads:
        return sum(streams * row_cost(op) + fixed_cost(op) for op in body) < 6 * _MEETING_COST
    return _weight_bytes(body) <= _CACHED_WEIGHTS


def with_neighbours_joined(program: list[Op], threads: int) -> list[Op]:
    """Moves row-by-row work into the loop beside it, where its rows are still in cache."""
    streams = capacity_of(program).streams

    def joins(op: Op, loop: Op) -> bool:
        if not (isinstance(loop, Loop) and isinstance(op, Gather | Product)):
            return False
        if op.rows is not Rows.STEP or not by_streams(loop, streams, threads):
            return False
        return isinstance(op, Gather)

    joined: list[Op] = []
    for op in program:
        joined.append(op)
        if isinstance(op, Loop):
            at = len(joined) - 2
            while at >= 0 and getattr(joined[at], "rows", None) is Rows.STREAM:
                at -= 1
            if at >= 0 and joins(joined[at], op):
                joined[-1] = Loop([joined[at], *op.body], op.reverse)
                del joined[at]
    return joined


def _weight_bytes(ops: list[Primitive]) -> int:
    products = [op for op in ops if isinstance(op, Product)]
    return sum(row_cost(op) * (2 if op.left.tensor.half else 4) for op in products)
