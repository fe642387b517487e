from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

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
from netrunner.layers.loss import LEAST_PROBABILITY, Loss, LossTerm, TargetKind
from netrunner.layers.parts.scope import Scope
from netrunner.options import AnyCase, CommaList, Flag, Probability
from netrunner.support.errors import ConfigError, ShapeError

Weight = Annotated[float, Field(ge=0, le=1e30)]


class Softmax(Loss):
    """Turns scores into class probabilities. At the end of a network, its loss is cross-entropy."""

    section = "softmax"

    groups: int = Field(1, ge=1, le=4096)
    """Cut the input into this many equal slices, and apply a softmax to each."""
    temperature: float = Field(1.0, gt=0)
    """Divides the inputs."""
    noloss: Flag = False
    """Use no cross-entropy, so that only the [cost] after it trains the network."""
    smoothing: Probability = 0.0
    """Label smoothing: in training, this share of each target is divided evenly among all
    classes."""
    class_weights: Annotated[tuple[Weight | Literal["balanced"], ...], AnyCase, CommaList] = ()
    """A weight for each class's loss. With `balanced`, they are set so that rare classes count as
    much as common ones."""

    @model_validator(mode="after")
    def _balanced_alone(self) -> Self:
        if self.balances_classes and len(self.class_weights) > 1:
            raise ValueError("`balanced` is among numbers", "use one or the other", "class_weights")
        return self

    @property
    def balances_classes(self) -> bool:
        return "balanced" in self.class_weights

    def balanced(self, counts: Sequence[Sequence[int]]) -> Self:
        """With weights that average 1 over the examples counted, for each group."""
        weights = np.zeros((len(counts), max(map(len, counts))))
        for group, sizes in zip(weights, map(np.array, counts), strict=True):
            seen = np.flatnonzero(sizes)
            group[seen] = sizes.sum() / (len(seen) * sizes[seen])
        return self.model_copy(update={"class_weights": tuple(weights.ravel().tolist())})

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
        weights = self._weights(scope)
        groups = zip(self.logits(scope, x), targets.split(self.groups), weights, strict=True)
        for logits, target, weight in groups:
            given = load(target)
            present = given >= 0 if ids else equal(given, given)
            truth = where(equal(COLUMN, given), 1, 0) if ids else where(present, given, 0)
            probability, logarithm = self.distribution(logits)
            if scope.training and self.smoothing:
                truth = truth * (1 - self.smoothing) + self.smoothing / logits.width
            truth *= weight
            total = ONE if ids and weight is ONE else row_sum(truth)
            gradient = ZERO if self.noloss else probability * total - truth
            if cost:
                gradient += cost.loss(probability, truth)[1]
            loss = where(present, where(equal(truth, 0), 0, truth * -logarithm), 0)
            scored = where(present, 1, 0) if ids else row_max(where(present, 1, 0))
            yield LossTerm(logits, loss, where(present, gradient, 0), scored)

    def _weights(self, scope: Scope) -> list[Expr]:
        if not self.class_weights:
            return [ONE] * self.groups
        every = scope.constant("class_weights", np.array(self.class_weights))
        return list(map(load, every.value.split(self.groups)))

    def check_targets(self, targets: np.ndarray, outputs: int) -> None:
        classes = outputs // self.groups
        if targets.dtype.kind == "f":
            targets = targets[~np.isnan(targets)]
            if (targets % 1).any():
                raise ShapeError("a class target is not a whole number", "give each class's id")
        if targets.max(initial=0) >= classes:
            cause = f"class ids run from {targets.min():.0f} to {targets.max():.0f}"
            raise ShapeError(f"{cause}, but the network knows 0 to {classes - 1}")

    def input_for(self, outputs: Expr) -> Expr:
        return log(outputs + LEAST_PROBABILITY) * self.temperature

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.reshape(len(outputs), self.groups, outputs.shape[1] // self.groups).argmax(2)

    def logits(self, scope: Scope, x: Signal) -> Iterator[Expr]:
        """The input, group by group."""
        if x.width % self.groups:
            raise ConfigError(
                f"[softmax] can't cut {x.width} inputs into {self.groups} equal groups",
                "choose groups that divide the previous layer's output",
            )
        if len(self.class_weights) not in (0, x.width):
            cause = f"there are {len(self.class_weights)} class weights for {x.width} outputs"
            raise ConfigError(cause, "give one for each", "class_weights")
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
