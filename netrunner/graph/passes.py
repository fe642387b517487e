"""Readies recorded programs for a back end."""

from collections.abc import Sequence

from netrunner.graph.ops import (
    Loop,
    Op,
    Outer,
    Pointwise,
    Product,
    Scatter,
    Store,
    primitives,
    tensors,
)
from netrunner.graph.tensor import NumberType, Tensor, View

# Scaling an operand to int16 costs more than it saves in a product that is thinner than this.
_THINNEST_INT16 = 32


def finish(programs: Sequence[list[Op]], operands: NumberType = NumberType.FLOAT32) -> None:
    """Rewrite, in place, programs that run one after another and may share tensors."""
    everything = [op for program in programs for op in program]
    if operands is NumberType.BF16:
        _use_half_operands(everything)
    elif operands is NumberType.INT16:
        _use_int16_operands(everything)
    while True:
        read = {view.tensor for program in programs for op in program for view in op.reads}
        if not any([_drop_unread(program, read) for program in programs]):  # noqa: C419
            break
    seen: set[Tensor] = set()
    for program in programs:
        used = tensors(program)
        for tensor in seen.intersection(used):
            tensor.kept = True
        seen.update(used)


def _use_half_operands(ops: list[Op]) -> None:
    """Products read bfloat16 twins, written by the same kernels as the originals."""
    twins: dict[Tensor, Tensor] = {}

    def twin(view: View) -> View:
        of = view.tensor
        if of not in twins:
            name = f"{of.name}.half"
            twins[of] = Tensor(name, of.rows, of.height, of.width, number=NumberType.BF16)
        return view.on(twins[of])

    for op in primitives(ops):
        if isinstance(op, Product | Outer):
            op.left = twin(op.left)
        if isinstance(op, Outer | Scatter):
            op.right = twin(op.right)
    for op in primitives(ops):
        if isinstance(op, Pointwise):
            op.stores += [
                Store(twin(each.view), each.value)
                for each in op.stores
                if each.view.tensor in twins
            ]


def _use_int16_operands(ops: list[Op]) -> None:
    for op in primitives(ops):
        if isinstance(op, Product | Outer) and min(op.left.width, op.out.width) >= _THINNEST_INT16:
            op.left.tensor.number = NumberType.INT16


def _drop_unread(ops: list[Op], read: set[Tensor]) -> bool:
    """Remove the work whose result nobody sees, and say whether there was any."""

    def needed(view: View) -> bool:
        return view.tensor.kept or view.tensor in read

    dropped = False
    for op in ops:
        if isinstance(op, Loop):
            dropped |= _drop_unread(op.body, read)
        elif isinstance(op, Pointwise) and not all(map(needed, op.writes)):
            op.stores = [store for store in op.stores if needed(store.view)]
            dropped = True
    count = len(ops)
    ops[:] = [op for op in ops if any(map(needed, op.writes))]
    return dropped or len(ops) < count
