from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

from netrunner.graph.builder import Signal
from netrunner.graph.expr import ZERO, Expr, lift, load, where
from netrunner.graph.ops import Store
from netrunner.graph.tensor import Rows
from netrunner.layers.base import Layer
from netrunner.layers.parts.scope import Scope, require_steps
from netrunner.options import AnyCase, CommaList

_LOWEST = -3e38
_FOLDS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "mean": lambda held, value: held + value,
    "max": lambda held, value: where(value <= held, held, value),
    "last": lambda held, value: value,
}


class Pool(Layer):
    """Reduces each sequence to one row."""

    section = "pool"

    type: Annotated[
        tuple[Literal["mean", "max", "last"], ...],
        Field(min_length=1, max_length=3),
        AnyCase,
        CommaList,
    ] = ("mean",)
    """`mean`, `max` or `last` over time. Several, as in `mean,max`, stand side by side."""

    @property
    def pools_steps(self) -> bool:
        return True

    def forward(self, scope: Scope, x: Signal) -> Signal:
        require_steps(x, self.section)
        graph = scope.graph
        value = load(graph.store(scope.dense(x)))

        def step(states: list[Expr]) -> tuple[list[Expr], Expr]:
            pairs = zip(self.type, states, strict=True)
            return [_FOLDS[kind](held, value) for kind, held in pairs], value

        initial = [lift(_LOWEST) if kind == "max" else ZERO for kind in self.type]
        finals = graph.loop(initial, x.width, step, out=None)
        length = load(scope.trace.feed("lengths", Rows.STREAM))
        out = graph.tensor(f"{scope.prefix}output", Rows.STREAM, x.width * len(finals)).view
        stores = []
        for kind, final, part in zip(self.type, finals, out.split(len(finals)), strict=True):
            divisor = where(length > 0, length, 1) if kind == "mean" else 1
            stores.append(Store(part, where(length > 0, load(final) / divisor, 0)))
        graph.pointwise(stores, Rows.STREAM, x.width)
        return load(out)
