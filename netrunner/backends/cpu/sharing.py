"""Decides how threads share each operation, and what they keep in cache."""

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
    tensors,
)
from netrunner.graph.tensor import NumberType, Rows, View

# Costs are in multiply-adds of a large product, of which a core does about 100 a nanosecond.
THREAD_COST = 400_000  # less work than this doesn't repay a thread's start and barriers
_BARRIER_COST = 30_000
_LINE_COST = 3  # of pointwise arithmetic, for each element
_MOVE_COST = 12  # of an element that is copied
_FEW_ROWS = 8  # with fewer, a product waits on its weights rather than on arithmetic
_CACHED_WEIGHTS = 600 << 10
_SERIAL_SHARE = 0.7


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
    return 4 * row_cost(op) if isinstance(op, Outer) else _weight_bytes([op])


def most_rows(op: Primitive, capacity: Capacity) -> int:
    counts = {Rows.STEP: capacity.rows, Rows.STREAM: capacity.streams}
    return counts.get(op.rows, (op if isinstance(op, Pointwise) else op.reads[0].tensor).height)


def capacity_of(program: list[Op]) -> Capacity:
    heights = {tensor.rows: tensor.height for tensor in tensors(program)}
    return Capacity(heights.get(Rows.STEP, 1), heights.get(Rows.STREAM, 1))


def split_of(op: Primitive, rows: int, threads: int) -> Split:
    """For an operation that a barrier follows."""
    if isinstance(op, Outer):
        return Split.RECTANGLES
    if rows * row_cost(op) + fixed_cost(op) < 2 * _BARRIER_COST:
        return Split.NONE
    if isinstance(op, Scatter):
        return Split.COLUMNS
    if isinstance(op, Pointwise):
        kernel, _ = kernel_of(op)
        if kernel.reduces_columns:
            return Split.COLUMNS
        per_row = any(kernel.operands[output.operand].broadcast for output in kernel.outputs)
        return Split.ROWS if kernel.reduces_rows or per_row or rows >= threads else Split.COLUMNS
    if isinstance(op, Product) and rows < 4 * _FEW_ROWS * threads and op.out.width >= 64 * threads:
        return Split.COLUMNS
    return Split.ROWS


def by_streams(loop: Loop, capacity: Capacity, threads: int) -> bool:
    """Whether each thread takes its own streams through the loop, rather than its own units."""
    body = list(primitives(loop.body))
    if any(isinstance(op, Pointwise) and kernel_of(op)[0].reduces_columns for op in body):
        return False
    if capacity.streams >= _FEW_ROWS * threads:
        return True
    # A lone step finds no weights left in cache by the step before.
    return capacity.rows > capacity.streams and _weight_bytes(body) <= _CACHED_WEIGHTS


def is_mostly_serial(program: list[Op], threads: int) -> bool:
    """Whether a lone stream's loops leave too little to be worth moving between cores."""
    capacity = capacity_of(program)
    loops = [op for op in program if isinstance(op, Loop) and by_streams(op, capacity, threads)]
    serial, everything = (sum(map(row_cost, primitives(ops))) for ops in (loops, program))
    return capacity.streams == 1 and serial > _SERIAL_SHARE * everything


def share_loop(
    loop: Loop, capacity: Capacity, threads: int
) -> list[tuple[Primitive, Split, View | None]]:
    """Each operation, its split, and for one product the tensor most worth fetching ahead."""
    body = list(primitives(loop.body))
    if not by_streams(loop, capacity, threads):
        return [(op, split_of(op, capacity.streams, threads), None) for op in body]
    per_step = [view.tensor for view in loop.reads if view.tensor.rows is Rows.STEP]
    widest = max(per_step, key=lambda tensor: tensor.width * tensor.item_bytes, default=None)
    longest = max(body, key=lambda op: row_cost(op) * isinstance(op, Product))
    return [(op, Split.STREAMS, widest.view if widest and op is longest else None) for op in body]


def with_gathers_joined(program: list[Op], threads: int) -> list[Op]:
    """Moves a gather into the loop that it feeds, so that its rows are used while in cache."""
    capacity = capacity_of(program)
    joined: list[Op] = []
    for op in program:
        if isinstance(op, Loop) and by_streams(op, capacity, threads):
            # Only the loop's own set-up, a row for each stream, may lie between the two.
            earlier = (
                each for each in reversed(joined) if getattr(each, "rows", None) is not Rows.STREAM
            )
            gather = next(earlier, None)
            if isinstance(gather, Gather) and gather.out.tensor in tensors([op]):
                joined.remove(gather)
                op = Loop([gather, *op.body], op.reverse)
        joined.append(op)
    return joined


def _weight_bytes(ops: list[Primitive]) -> int:
    products = [op for op in ops if isinstance(op, Product)]
    return sum(
        row_cost(op) * (4 if op.left.tensor.number is NumberType.FLOAT32 else 2) for op in products
    )
