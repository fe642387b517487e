"""Rewrites a program into the operations that the GPU runs."""

from dataclasses import replace
from typing import TYPE_CHECKING, TypeGuard

from netrunner.backends.cuda.memory import padded
from netrunner.backends.cuda.recurrence import Arrange, Recurrence, recognise
from netrunner.graph.expr import COLUMN, ZERO, equal, load, where
from netrunner.graph.ops import Loop, Op, Outer, Pointwise, Product, Scatter, Store
from netrunner.graph.tensor import NumberType, Rows, Tensor, View

if TYPE_CHECKING:
    from netrunner.backends.cuda.device import Device

Job = Op | Recurrence | Arrange

# With few symbols, many rows land on each, and a product with one-hot rows is the faster sum.
_MOST_ONE_HOT_SYMBOLS = 512


def is_loop(job: Job) -> TypeGuard[Loop | Recurrence]:
    return isinstance(job, Loop | Recurrence)


class Lowering:
    """Of the `jobs`, those in `refresh` remake working copies of the weights."""

    def __init__(self, program: list[Op], device: "Device", persistent: bool) -> None:
        self.refresh: set[Job] = set()
        self.jobs: list[Job] = []
        self._halves: dict[Tensor, Tensor] = {}
        for at, op in enumerate(program):
            recurrence = None
            if persistent and isinstance(op, Loop):
                read_later = {view.tensor for later in program[at + 1 :] for view in later.reads}
                recurrence = recognise(op, read_later, device)
            if recurrence:
                self._add_refresh(Arrange(recurrence))
                self.jobs.append(recurrence)
            elif isinstance(op, Scatter) and op.out.tensor.height <= _MOST_ONE_HOT_SYMBOLS:
                self.jobs += _as_product(op)
            elif isinstance(op, Outer):
                self.jobs += _with_padding(op)
            else:
                self.jobs.append(self._with_half_weights(op))

    def _add_refresh(self, job: Job) -> None:
        self.jobs.append(job)
        self.refresh.add(job)

    def _with_half_weights(self, op: Op) -> Op:
        if isinstance(op, Loop):
            return replace(op, body=list(map(self._with_half_weights, op.body)))
        if isinstance(op, Product) and op.left.tensor.half:
            return replace(op, weights=self._half(op.weights))
        return op

    def _half(self, weights: View) -> View:
        of = weights.tensor
        if of not in self._halves:
            name = f"{of.name}.half"
            copy = Tensor(name, Rows.FIXED, of.height, of.width, number=NumberType.BF16)
            self._halves[of] = copy
            stores = [Store(copy.view, load(of.view))]
            self._add_refresh(Pointwise(stores, Rows.FIXED, of.width, of.height))
        return weights.on(self._halves[of])


def _as_product(op: Scatter) -> list[Job]:
    rows, symbols = op.right.tensor, op.out.tensor.height
    one_hot = Tensor("one_hot", rows.rows, rows.height, symbols, number=rows.number).view
    spell = Store(one_hot, where(equal(COLUMN, load(op.left)), 1, 0))
    return [
        Pointwise([spell], rows.rows, symbols),
        *_with_padding(Outer(op.out, one_hot, op.right)),
    ]


def _with_padding(op: Outer) -> list[Job]:
    """cuBLAS is several times slower at odd sizes, so sum padded rows and then drop the padding."""
    left, right = padded(op.left), padded(op.right)
    if not left.tensor.half or (left, right) == (op.left, op.right):
        return [op]
    total = Tensor("padded", Rows.FIXED, left.width, right.width, kept=True).view
    real = total.columns(0, op.out.width)
    stores = [Store(op.out, load(op.out) + load(real)), Store(real, ZERO)]
    return [Outer(total, left, right), Pointwise(stores, Rows.FIXED, real.width, op.left.width)]
