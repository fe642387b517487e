"""Readies recorded programs for a back end."""

from collections.abc import Sequence
from dataclasses import replace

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


def without_copies(program: list[Op]) -> list[Op]:
    """Products read a tensor itself rather than a plain copy, which only bf16 needs."""
    originals: dict[Tensor, View] = {}
    for at, op in enumerate(program):
        if isinstance(op, Pointwise) and _is_copy_for_products(op, program[at + 1 :]):
            originals[op.writes[0].tensor] = op.reads[0]
            op.reads[0].tensor.number = op.writes[0].tensor.number
    return [
        replace(op, left=originals[op.left.tensor])
        if isinstance(op, Product | Outer) and op.left.tensor in originals
        else op
        for op in program
        if not all(view.tensor in originals for view in op.writes)
    ]


def _is_copy_for_products(op: Pointwise, later: list[Op]) -> bool:
    if len(op.stores) > 1 or op.stores[0].value.op != "load":
        return False
    (source,), (copy,) = op.reads, op.writes
    alike = (source.tensor.rows, source.width) == (copy.tensor.rows, copy.tensor.width)
    if not alike or copy.tensor.kept or copy.tensor.half:
        return False
    users = [each for each in later if copy.tensor in tensors([each])]
    changed = {view.tensor for each in later for view in each.writes}
    return changed.isdisjoint([source.tensor, copy.tensor]) and all(
        isinstance(each, Product | Outer)
        and [view for view in each.reads if view.tensor is copy.tensor] == [each.left]
        and each.left == copy
        for each in users
    )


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
