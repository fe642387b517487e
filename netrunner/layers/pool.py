from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

from netrunner.graph.builder import Signal
from netrunner.graph.expr import (
    ZERO,
    Expr,
    lift,
    load,
    maximum,
    row_sum,
    sigmoid,
    softplus,
    where,
)
from netrunner.graph.ops import Store
from netrunner.graph.tensor import Rows
from netrunner.layers.base import Layer
from netrunner.layers.parts.scope import Scope, require_steps
from netrunner.options import AnyCase, CommaList

_LOWEST = -3e38
_NO_SCORE = -1e30  # the logarithm of an empty sum


class Pool(Layer):
    """Pooling over time, which reduces each sequence to one row."""

    section = "pool"

    type: Annotated[
        tuple[Literal["mean", "max", "last", "attention", "positive"], ...],
        Field(min_length=1, max_length=5),
        AnyCase,
        CommaList,
    ] = ("mean",)
    """`attention` weights the steps by the softmax of their products with a learned query.
    `positive` is the share of steps above 0, and passes no gradient back. With several, as in
    `mean,max`, the results are concatenated."""

    @property
    def pools_steps(self) -> bool:
        return True

    def forward(self, scope: Scope, x: Signal) -> Signal:
        require_steps(x, self.section)
        graph = scope.graph
        value = load(graph.store(scope.dense(x)))
        share = _attention_shares(scope, value) if "attention" in self.type else ZERO
        folds: dict[str, Callable[[Expr], Expr]] = {
            "mean": lambda held: held + value,
            "max": lambda held: maximum(held, value),
            "positive": lambda held: held + where(value > 0, 1, 0),
            "last": lambda held: value,
            "attention": lambda held: held + share * (value - held),
        }

        def step(states: list[Expr]) -> tuple[list[Expr], Expr]:
            return [folds[kind](held) for kind, held in zip(self.type, states, strict=True)], value

        initial = [lift(_LOWEST) if kind == "max" else ZERO for kind in self.type]
        finals = graph.loop(initial, [x.width] * len(initial), step, out=None)
        length = scope.lengths()
        out = graph.tensor(f"{scope.prefix}output", Rows.STREAM, x.width * len(finals)).view
        stores = []
        for kind, final, part in zip(self.type, finals, out.split(len(finals)), strict=True):
            divisor = where(length > 0, length, 1) if kind in ("mean", "positive") else 1
            stores.append(Store(part, where(length > 0, load(final) / divisor, 0)))
        graph.pointwise(stores, Rows.STREAM, x.width)
        return load(out)


def _attention_shares(scope: Scope, value: Expr) -> Expr:
    """Each step's share of the softmax over the steps so far, which needs no second pass."""
    graph, query = scope.graph, load(scope.vector("query", value.width))
    scores = graph.tensor(f"{scope.prefix}scores", Rows.STEP, 1).view
    shares = graph.tensor(f"{scope.prefix}shares", Rows.STEP, 1).view
    graph.pointwise([Store(scores, row_sum(value * query))], Rows.STEP, value.width)

    def step(states: list[Expr]) -> tuple[list[Expr], Expr]:
        (log_total,), score = states, load(scores)
        lead = score - log_total
        return [maximum(log_total, score) + softplus(-abs(lead))], sigmoid(lead)

    graph.loop([lift(_NO_SCORE)], [1], step, shares)
    return load(shares)
