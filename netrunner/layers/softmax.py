from collections.abc import Iterator

import numpy as np
from pydantic import Field

from netrunner.graph.builder import Signal
from netrunner.graph.expr import (
    COLUMN,
    COLUMN_REDUCTIONS,
    ONE,
    ZERO,
    Expr,
    equal,
    exp,
    load,
    log,
    row_max,
    row_sum,
    where,
)
from netrunner.graph.tensor import View
from netrunner.layers.cost import Cost
from netrunner.layers.loss import Loss, LossTerm, TargetKind
from netrunner.layers.parts.scope import Scope
from netrunner.options import Flag
from netrunner.support.errors import ConfigError

_LEAST_PROBABILITY = 1e-38


class Softmax(Loss):
    """Probabilities. At the end of a network it trains by cross-entropy."""

    section = "softmax"

    groups: int = Field(1, ge=1, le=4096)
    """Equal slices, each with probabilities of its own."""
    temperature: float = Field(1.0, gt=0)
    """Divides the inputs."""
    noloss: Flag = False
    """Leave the gradient to the [cost] that follows."""

    def forward(self, scope: Scope, x: Signal) -> Signal:
        groups = list(self.logits(scope, x))
        if len(groups) == 1:
            return self.distribution(groups[0])[0]
        out = scope.graph.tensor(f"{scope.prefix}output", x.rows, x.width).view
        for part, logits in zip(out.split(self.groups), groups, strict=True):
            scope.graph.assign(part, self.distribution(logits)[0])
        return load(out)

    @property
    def target_kind(self) -> TargetKind:
        return "classes"

    @property
    def term_count(self) -> int:
        return self.groups

    def output_width(self, targets: int, classes: int = 1) -> int:
        return targets * classes

    def target_width(self, outputs: int) -> int:
        return self.groups

    def terms(
        self, scope: Scope, x: Signal, targets: View, ids: bool, cost: Cost | None = None
    ) -> Iterator[LossTerm]:
        """As in darknet, the gradient is not divided by the temperature, and that of a `cost`
        on the probabilities is added to it without passing through the softmax.
        """
        for logits, target in zip(self.logits(scope, x), targets.split(self.groups), strict=True):
            given = load(target)
            present = given >= 0 if ids else equal(given, given)
            truth = where(equal(COLUMN, given), 1, 0) if ids else where(present, given, 0)
            probability, logarithm = self.distribution(logits)
            total = ONE if ids else row_sum(truth)
            gradient = ZERO if self.noloss else probability * total - truth
            if cost:
                gradient += cost.loss(probability, truth)[1]
            loss, scored = where(equal(truth, 0), 0, truth * -logarithm), where(present, 1, 0)
            scored = scored if ids else row_max(scored)
            yield LossTerm(logits, loss, where(present, gradient, 0), scored)

    def input_for(self, outputs: Expr) -> Expr:
        return log(outputs + _LEAST_PROBABILITY) * self.temperature

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.reshape(len(outputs), self.groups, outputs.shape[1] // self.groups).argmax(2)

    def logits(self, scope: Scope, x: Signal) -> Iterator[Expr]:
        """The input, group by group."""
        if x.width % self.groups:
            raise ConfigError(
                f"[softmax] can't cut {x.width} inputs into {self.groups} equal groups",
                "choose groups that divide the previous layer's output",
            )
        if self.groups == 1:
            yield scope.graph.settle(scope.dense(x), COLUMN_REDUCTIONS)
        else:
            yield from map(load, scope.graph.store(scope.dense(x)).split(self.groups))

    def distribution(self, logits: Expr) -> tuple[Expr, Expr]:
        """Probabilities and their logarithms."""
        scaled = logits / self.temperature
        shifted = scaled - row_max(scaled)
        total = row_sum(exp(shifted))
        return exp(shifted) * (1 / total), shifted - log(total)
