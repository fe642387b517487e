"""Trains a narrow network on long sequences with each thread keeping to its streams' rows.

Such a network does so little with a row that moving the row to another core takes longer. So
products join the loops beside them, and each thread has a copy of their tensors and of the weights'
gradients, since a core also fetches the rows that lie beside those that it reads.
"""

from dataclasses import replace
from typing import NamedTuple

from netrunner.backends.chunks import must_keep_order
from netrunner.backends.cpu import sharing
from netrunner.backends.cpu.blocking import OUTER_WORDS
from netrunner.graph.expr import ZERO, load
from netrunner.graph.kernel import kernel_of
from netrunner.graph.ops import Loop, Op, Outer, Pointwise, Product, Store, primitives, tensors
from netrunner.graph.tensor import NumberType, Rows, Tensor

_FEWEST_STEPS, _MOST_THREADS = 128, 16
_MOST_COPIED_ROWS = 1 << 17
_PADDED_WIDTH = 1040  # of partial sums, which puts each slice's on another page
_MOST_INPUTS, _MOST_OUTPUTS = 64, 256


class StreamOuter(Outer):
    """`out` is the first of several that follow one another, one for each thread's streams."""


class StreamSharing(NamedTuple):
    program: list[Op]
    by_streams: set[Op]  # the operations that each thread runs on its streams alone
    private: set[Tensor]  # those that no other operation uses


def streams_kept_apart(program: list[Op], threads: int) -> StreamSharing:
    """Prediction is left alone, so that its rounding doesn't depend on the size of a call."""
    if not _is_narrow(program, threads):
        return StreamSharing(program, set(), set())
    rewritten: list[Op] = []
    folds: list[Op] = []
    for op in program:
        if isinstance(op, Outer) and op.rows is Rows.STEP:
            op, fold = _by_thread(op, threads)
            folds.append(fold)
        rewritten.append(op)
    rewritten = _with_products_in_loops(rewritten) + folds
    by_streams = set(filter(_keeps_to_streams, rewritten))
    shared = tensors(op for op in rewritten if op not in by_streams)
    for op in primitives(by_streams):
        for store in op.stores if isinstance(op, Pointwise) else ():
            if store.summed:
                store.view.tensor.width = max(store.view.tensor.width, _PADDED_WIDTH)
    private = {each for each in tensors(by_streams) if each.rows >= Rows.STREAM and not each.kept}
    return StreamSharing(rewritten, by_streams, private.difference(shared))


def _keeps_to_streams(op: Op) -> bool:
    if isinstance(op, Pointwise):
        return op.rows is Rows.STREAM and not kernel_of(op)[0].reduces_columns
    return isinstance(op, Loop | StreamOuter)


def _is_narrow(program: list[Op], threads: int) -> bool:
    capacity, loops = sharing.capacity_of(program), [op for op in program if isinstance(op, Loop)]
    gradients = [op for op in program if isinstance(op, Outer)]
    return (
        bool(loops and gradients)
        and capacity.rows * threads <= _MOST_COPIED_ROWS
        and 1 < threads <= min(_MOST_THREADS, capacity.streams)
        and capacity.streams <= min(OUTER_WORDS, capacity.rows // _FEWEST_STEPS)
        and all(sharing.by_streams(loop, capacity, threads) for loop in loops)
        and all(
            op.left.width <= _MOST_INPUTS and op.right.width <= _MOST_OUTPUTS for op in gradients
        )
        and all(op.left.tensor.number is NumberType.FLOAT32 for op in gradients)
    )


def _by_thread(op: Outer, threads: int) -> tuple[Outer, Pointwise]:
    """And the operation that adds the threads' sums to the gradient."""
    height, width = op.left.width, op.right.width
    sums = Tensor("thread sums", Rows.FIXED, height * threads, width, kept=True)
    starts = range(0, threads * height * width, height * width)
    parts = [replace(sums, height=height, within=(sums, start)).view for start in starts]
    total = Store(op.out, sum(map(load, parts), load(op.out)))
    fold = Pointwise([total, *(Store(part, ZERO) for part in parts)], Rows.FIXED, width, height)
    return StreamOuter(parts[0], op.left, op.right), fold


def _with_products_in_loops(program: list[Op]) -> list[Op]:
    ops = list(program)
    for op in program:
        if not (isinstance(op, Product) and op.rows is Rows.STEP):
            continue
        at = ops.index(op)
        for step in (1, -1):  # into the next loop that needs it, or else the one that feeds it
            others = ops[at + 1 :] if step > 0 else ops[:at][::-1]
            other = next((each for each in others if must_keep_order(op, [each])), None)
            if isinstance(other, Loop):
                body = [op, *other.body] if step > 0 else [*other.body, op]
                ops[ops.index(other)] = replace(other, body=body)
                ops.remove(op)
                break
    return ops
