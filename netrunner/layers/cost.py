from collections.abc import Iterator
from typing import Annotated, Literal

from netrunner.graph.builder import Signal
from netrunner.graph.expr import COLUMN_REDUCTIONS, Expr, clip, equal, load, row_max, where
from netrunner.graph.tensor import View
from netrunner.layers.loss import Loss, LossTerm, TargetKind
from netrunner.layers.parts.scope import Scope
from netrunner.options import AnyCase

_MASKED_TRUTH = -1234


class Cost(Loss):
    """The loss for numeric targets. A network that ends in neither this nor [softmax] uses sse."""

    section = "cost"

    type: Annotated[Literal["sse", "masked", "smooth", "l1"], AnyCase] = "sse"
    """Squared error, the same skipping targets of -1234, Huber's loss, or absolute error."""
    scale: float = 1.0
    """Multiplies the gradient."""

    def forward(self, scope: Scope, x: Signal) -> Signal:
        return x

    @property
    def target_kind(self) -> TargetKind:
        return "numbers"

    def output_width(self, targets: int, classes: int = 1) -> int:
        return targets

    def target_width(self, outputs: int) -> int:
        return outputs

    def terms(self, scope: Scope, x: Signal, targets: View, ids: bool) -> Iterator[LossTerm]:
        value, truth = scope.graph.settle(scope.dense(x), COLUMN_REDUCTIONS), load(targets)
        present = equal(truth, truth)
        loss, gradient = (where(present, each, 0) for each in self.loss(value, truth))
        yield LossTerm(value, loss, gradient, row_max(where(present, 1, 0)))

    def loss(self, output: Expr, truth: Expr) -> tuple[Expr, Expr]:
        """The reported loss and the gradient. As in darknet, squares pass back half of theirs."""
        error = output - truth
        if self.type == "masked":
            error = where(equal(truth, _MASKED_TRUTH), 0, error)
        if self.type == "l1":
            return abs(error), where(error < 0, -self.scale, where(error > 0, self.scale, error))
        if self.type == "smooth":
            loss = where(abs(error) < 1, error * error, 2 * abs(error) - 1)
            return loss, self.scale * clip(error, -1, 1)
        return error * error, self.scale * error
