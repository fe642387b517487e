"""The loss that a network's last layers define, and the gradient that starts the backward pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from netrunner.graph.backward import Seed
from netrunner.graph.builder import Signal
from netrunner.graph.expr import (
    COLUMN,
    COLUMN_REDUCTIONS,
    ZERO,
    Expr,
    equal,
    load,
    row_max,
    row_sum,
    where,
)
from netrunner.graph.ops import Store
from netrunner.graph.tensor import Tensor
from netrunner.layers.base import Layer
from netrunner.layers.cost import Cost
from netrunner.layers.parts.scope import Scope
from netrunner.layers.softmax import Softmax
from netrunner.support.errors import ConfigError


@dataclass(frozen=True)
class Objective:
    """Class targets are ids, one for each softmax group. Negative ids and NaN are not scored."""

    softmax: Softmax | None
    cost: Cost | None
    first_layer: int  # the objective stands in for the layers from here on

    @classmethod
    def of(cls, layers: Sequence[Layer]) -> "Objective":
        body = list(layers)
        cost = softmax = None
        if isinstance(body[-1], Cost):
            cost, body = body[-1], body[:-1]
        if body and isinstance(body[-1], Softmax):
            softmax, body = body[-1], body[:-1]
        return cls(softmax, cost, len(body))

    @property
    def groups(self) -> int:
        return self.softmax.groups if self.softmax else 1

    def check_trainable(self) -> None:
        if self.softmax and self.softmax.noloss and not self.cost:
            raise ConfigError(
                "[softmax] has noloss=1 and no [cost] after it, so there is nothing to learn from",
                "remove noloss",
            )

    def trace(self, scope: Scope, x: Signal, classes: bool) -> tuple[list[Seed], Tensor, Tensor]:
        """The seeds, and tensors for each row and group: its loss, and 1 if it is scored."""
        graph = scope.graph
        targets = scope.trace.feed("targets", x.rows, self.groups if classes else x.width)
        losses = graph.tensor("losses", x.rows, self.groups, kept=True)
        scored = graph.tensor("scored", x.rows, self.groups, kept=True)
        if self.softmax:
            parts = list(self.softmax.logits(scope, x))
        else:
            parts = [graph.settle(scope.dense(x), COLUMN_REDUCTIONS)]
        seeds = []
        for group, (part, target) in enumerate(zip(parts, targets.split(self.groups), strict=True)):
            truth = load(target)
            present = truth >= 0 if classes else equal(truth, truth)
            if classes:
                truth = where(equal(COLUMN, truth), 1, 0)
            loss, gradient = self._loss(part, truth)
            counted = where(present, 1, 0)
            also = [
                Store(losses.view.columns(group, 1), row_sum(where(present, loss, 0))),
                Store(scored.view.columns(group, 1), counted if classes else row_max(counted)),
            ]
            seeds.append(Seed(part, where(present, gradient, 0), also))
        graph.flush_effects()
        return seeds, losses, scored

    def _loss(self, x: Expr, truth: Expr) -> tuple[Expr, Expr]:
        if self.softmax is None:
            return (self.cost or Cost()).loss(x, truth)
        # As in darknet, the gradient is not divided by the temperature, and that of a [cost]
        # is added to it without passing through the softmax.
        probability, logarithm = self.softmax.distribution(x)
        gradient = ZERO if self.softmax.noloss else probability - truth
        if self.cost:
            gradient += self.cost.loss(probability, truth)[1]
        return where(equal(truth, 0), 0, -logarithm), gradient
