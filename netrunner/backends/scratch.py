"""Lays a program's scratch tensors out in one block, reusing the room of those that are done."""

from collections.abc import Callable, Container
from dataclasses import dataclass

from netrunner.graph.ops import Op, Pointwise, primitives, tensors
from netrunner.graph.tensor import Rows, Tensor

_ALIGNMENT = 256


@dataclass
class _Claim:
    tensors: list[Tensor]
    size: int
    first: int
    last: int
    offset: int = 0


def dense_bytes(tensor: Tensor) -> int:
    return tensor.height * tensor.width * tensor.item_bytes


def plan_scratch(
    program: list[Op], size_of: Callable[[Tensor], int] = dense_bytes, in_order: Container[Op] = ()
) -> tuple[dict[Tensor, int], int]:
    """The byte offset of every tensor that is not kept, and the size of the block.

    Top-level operations must not overlap in time. Tensors of one shape must share a row stride.
    Within the loops `in_order`, a tensor can also give way after earlier operations have used it.
    """
    used = [[tensor for tensor in tensors([op]) if not tensor.kept] for op in program]
    last_use = {tensor: at for at, each in enumerate(used) for tensor in each}
    claims: dict[Tensor, _Claim] = {}
    for at, op in enumerate(program):
        ending = [tensor for tensor in used[at] if last_use[tensor] == at]
        for tensor in used[at]:
            if tensor in claims:
                continue
            alike = [old for old in ending if old in claims and size_of(old) == size_of(tensor)]
            donor = next(
                (old for old in alike if _overwrites(op, tensor, old, op in in_order)), None
            )
            if donor:
                ending.remove(donor)
                claim = claims[donor]
                claim.tensors.append(tensor)
                claim.last = last_use[tensor]
            else:
                size = -(-size_of(tensor) // _ALIGNMENT) * _ALIGNMENT
                claim = _Claim([tensor], size, at, last_use[tensor])
            claims[tensor] = claim

    placed: list[_Claim] = []
    distinct = [claim for tensor, claim in claims.items() if claim.tensors[0] is tensor]
    for claim in sorted(distinct, key=lambda claim: -claim.size):
        alive = [
            other for other in placed if other.first <= claim.last and claim.first <= other.last
        ]
        for other in sorted(alive, key=lambda other: other.offset):
            if claim.offset + claim.size <= other.offset:
                break
            claim.offset = max(claim.offset, other.offset + other.size)
        placed.append(claim)
    total = max((claim.offset + claim.size for claim in placed), default=0)
    return {tensor: claim.offset for tensor, claim in claims.items()}, total


def _overwrites(op: Op, new: Tensor, old: Tensor, in_order: bool) -> bool:
    """Whether one kernel can write `new` over `old` as it reads it: gate gradients over gates."""
    if (new.rows, old.rows, new.width, new.half) != (Rows.STEP, Rows.STEP, old.width, old.half):
        return False
    readers = [each for each in primitives([op]) if old in tensors([each])]
    writer = next(each for each in primitives([op]) if new in tensors([each]))
    if (readers[-1:] if in_order else readers) != [writer] or not isinstance(writer, Pointwise):
        return False
    views = [view for view in writer.reads + writer.writes if view.tensor in (new, old)]
    in_step = all(view.width == writer.width and view.start % view.width == 0 for view in views)
    return in_step and all(view.tensor is not old for view in writer.writes)
