"""Finds the stretches of a program that can run on a few rows at a time, to save memory.

A softmax over many words makes logits and their gradient, uses them and drops them. Run chunk by
chunk, those need room for one chunk rather than for the whole batch.
"""

from typing import NamedTuple

from netrunner.graph.kernel import kernel_of
from netrunner.graph.ops import Loop, Op, Outer, Pointwise, Product, tensors
from netrunner.graph.tensor import Rows, Tensor

CHUNK_ROWS = 384  # each chunk passes once over the weights, and this many rows repay that
WIDE = 4096  # columns


class Chunking(NamedTuple):
    program: list[Op]  # a stretch stands in it as a loop, since its tensors are in use together
    stretches: list[Op]
    short: set[Tensor]  # those that hold one chunk

    def height(self, tensor: Tensor) -> int:
        return CHUNK_ROWS if tensor in self.short else tensor.height


def in_chunks(program: list[Op]) -> Chunking:
    chunking = Chunking(list(program), [], set())
    ops = chunking.program
    for tensor in filter(_is_large, tensors(program)):
        users = [at for at, op in enumerate(ops) if tensor in tensors([op])]
        if tensor in chunking.short:
            continue
        first, end = users[0], users[-1] + 1
        # Go on while a large tensor that the stretch uses, such as the gradient, is still needed.
        while later := [at for at in range(end, len(ops)) if _share_large(ops[at], ops[first:end])]:
            end = later[-1] + 1
        inside: list[Op] = []
        after: list[Op] = []
        for op in ops[first:end]:
            (inside if _by_rows(op) and not must_keep_order(op, after) else after).append(op)
        outside = tensors([*ops[:first], *after, *ops[end:]])
        if tensor not in outside:
            stretch = Loop(inside)
            ops[first:end] = [stretch, *after]
            chunking.stretches.append(stretch)
            chunking.short.update(set(filter(_is_large, tensors(inside))).difference(outside))
    return chunking


def must_keep_order(op: Op, others: list[Op]) -> bool:
    """Whether either side writes what the other uses."""
    written, theirs = {view.tensor for view in op.writes}, tensors(others)
    changed = {view.tensor for other in others for view in other.writes}
    return not (written.isdisjoint(theirs) and changed.isdisjoint(tensors([op])))


def _is_large(tensor: Tensor) -> bool:
    scratch = tensor.rows is Rows.STEP and not tensor.kept
    return scratch and tensor.width >= WIDE and tensor.height > CHUNK_ROWS


def _share_large(op: Op, others: list[Op]) -> bool:
    return not set(filter(_is_large, tensors([op]))).isdisjoint(tensors(others))


def _by_rows(op: Op) -> bool:
    if isinstance(op, Pointwise):
        return op.rows is Rows.STEP and not kernel_of(op)[0].reduces_columns
    return isinstance(op, Product | Outer) and op.rows is Rows.STEP
