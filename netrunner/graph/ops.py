"""The six operations that a back end implements. A program is a list of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from netrunner.graph.expr import Expr, loads
from netrunner.graph.tensor import Rows, Tensor, View


@dataclass(frozen=True)
class Store:
    """Write `value` to `view`.

    A one-column or one-row view in a larger operation takes a value that doesn't vary that way.
    With `summed`, the view has the back end's `partial_rows` rows, and each row of the value is
    added to one of them, in an order that repeats from run to run.
    """

    view: View
    value: Expr
    summed: bool = False


@dataclass(eq=False)
class Pointwise:
    """Fused arithmetic, with reductions along rows or along columns but not both.

    At each position, all loads happen before any store.
    """

    stores: list[Store]
    rows: Rows
    width: int
    height: int = 1  # the row count, where `rows` is FIXED or ONE

    @property
    def reads(self) -> list[View]:
        return loads(store.value for store in self.stores)

    @property
    def writes(self) -> list[View]:
        return [store.view for store in self.stores]


@dataclass(eq=False)
class Product:
    """out = left @ weights, or @ weights.T. Weights are [inputs, outputs], always full precision.

    The back end's working copy of the weights has the number type of `left`.
    """

    out: View
    left: View
    weights: View
    transposed: bool = False
    accumulate: bool = False

    @property
    def rows(self) -> Rows:
        return self.out.tensor.rows

    @property
    def reads(self) -> list[View]:
        return [self.left, self.weights] + [self.out] * self.accumulate

    @property
    def writes(self) -> list[View]:
        return [self.out]


@dataclass(eq=False)
class Gather:
    """out = table[ids]: the product of one-hot rows, without making them."""

    out: View
    ids: View
    table: View

    @property
    def rows(self) -> Rows:
        return self.ids.tensor.rows

    @property
    def reads(self) -> list[View]:
        return [self.ids, self.table]

    @property
    def writes(self) -> list[View]:
        return [self.out]


@dataclass(eq=False)
class _WeightGradient:
    out: View
    left: View
    right: View

    @property
    def rows(self) -> Rows:
        return self.right.tensor.rows

    @property
    def reads(self) -> list[View]:
        return [self.left, self.right, self.out]

    @property
    def writes(self) -> list[View]:
        return [self.out]


class Outer(_WeightGradient):
    """out += left.T @ right. Never inside a loop."""


class Scatter(_WeightGradient):
    """out[left] += right, for ids in `left`, in an order that repeats. Never inside a loop."""


@dataclass(eq=False)
class Loop:
    """Run `body` once a time step.

    States are STREAM tensors that the body's last operations update in place. For the backward
    pass, `history` names the STEP tensor that records each state as every step found it.
    """

    body: list[Op]
    reverse: bool = False
    history: dict[Tensor, Tensor] = field(default_factory=dict)

    @property
    def reads(self) -> list[View]:
        return [view for op in self.body for view in op.reads]

    @property
    def writes(self) -> list[View]:
        return [view for op in self.body for view in op.writes]


Primitive = Pointwise | Product | Gather | Outer | Scatter
Op = Primitive | Loop


def primitives(ops: Iterable[Op]) -> Iterator[Primitive]:
    """Every operation, with loops opened."""
    for op in ops:
        if isinstance(op, Loop):
            yield from primitives(op.body)
        else:
            yield op


def tensors(ops: Iterable[Op]) -> list[Tensor]:
    return list(dict.fromkeys(view.tensor for op in ops for view in op.reads + op.writes))


def downsampling_of(op: Op) -> int | None:
    """That of its STEP tensors, if it has any."""
    stepped = (each.downsampling for each in tensors([op]) if each.rows is Rows.STEP)
    return next(stepped, None)
