from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import NormalDist
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from netrunner.graph.builder import Signal
from netrunner.graph.expr import (
    COLUMN_REDUCTIONS,
    Expr,
    clip,
    equal,
    load,
    log,
    row_max,
    sigmoid,
    softplus,
    where,
)
from netrunner.graph.tensor import View
from netrunner.layers.error_to_signal import error_to_signal
from netrunner.layers.loss import LEAST_PROBABILITY, Loss, LossTerm, TargetKind
from netrunner.layers.parts.scope import Scope
from netrunner.options import AnyCase, CommaList, Flag
from netrunner.support.errors import ConfigError, ShapeError

MASKED_TRUTH = -1234
_BELOW_ONE = 2.0**-25  # how far from 1 a probability may have been that float32 rounded to 1
_MEAN_WEIGHT = 0.1  # a rare large error would otherwise drown the quantiles' gradients
Level = Annotated[float, Field(gt=0, lt=1)]


class Cost(Loss):
    """The loss for numbers or yes-or-no labels. A network that ends without a loss uses `sse`."""

    section = "cost"

    type: Annotated[
        Literal["sse", "masked", "smooth", "l1", "quantile", "logistic", "esr"], AnyCase
    ] = "sse"
    """`sse` is squared error, and `masked` is the same but skips targets of -1234. `smooth` is
    Huber's loss, `l1` absolute error, `quantile` the pinball loss, and `logistic` binary
    cross-entropy. `esr` is the error-to-signal ratio: squared error over the mean square of the
    batch's targets."""
    scale: float = 1.0
    """Multiplies the gradient."""
    quantiles: Annotated[tuple[Level, ...], Field(min_length=1, max_length=21), CommaList] = (
        0.1,
        0.5,
        0.9,
    )
    """For `type=quantile`, the levels in rising order. The outputs are the first quantile of every
    target, then the second, and so on."""
    mean: Flag = False
    """For `type=quantile`: also predict each target's mean, in extra outputs that are trained by
    squared error."""
    pre_emphasis: float = Field(0.0, ge=0, le=1)
    """For `type=esr`: the coefficient of a pre-emphasis filter on outputs and targets, such as
    0.85, which makes high frequencies count for more."""

    @model_validator(mode="after")
    def _keys_fit_the_type(self) -> Self:
        if self.pre_emphasis and self.type != "esr":
            raise ValueError("only type=esr uses pre_emphasis", "set type=esr", "pre_emphasis")
        for key in ("quantiles", "mean"):
            if key in self.model_fields_set and self.type != "quantile":
                raise ValueError(f"only type=quantile uses {key}", "add type=quantile", key)
        if any(low >= high for low, high in pairwise(self.quantiles)):
            raise ValueError("the quantiles don't rise", "list each once, in order", "quantiles")
        return self

    @property
    def target_kind(self) -> TargetKind:
        return "labels" if self.type == "logistic" else "numbers"

    @property
    def levels(self) -> tuple[float, ...]:
        return self.quantiles if self.type == "quantile" else ()

    @property
    def estimates(self) -> int:
        return max(len(self.levels), 1) + self.mean

    @property
    def follows_softmax(self) -> bool:
        """Whether it can also compare probabilities, as darknet's types can."""
        return self.type not in ("quantile", "logistic", "esr")

    def output_width(self, targets: int, classes: int = 1) -> int:
        return targets * self.estimates

    def target_width(self, outputs: int) -> int:
        if outputs % self.output_width(1):
            wanted = f"{len(self.levels)} quantiles{' and the mean' * self.mean}"
            cause = f"{outputs} outputs can't hold {wanted} of each target"
            raise ConfigError(cause, "give the layer before it output=auto, or a multiple")
        return outputs // self.output_width(1)

    def forward(self, scope: Scope, x: Signal) -> Signal:
        if self.type == "logistic":
            return sigmoid(scope.dense(x))
        return self._sorted(scope, x) if len(self.levels) > 1 else x

    def terms(self, scope: Scope, x: Signal, targets: View, ids: bool) -> Iterator[LossTerm]:
        # Each output trains as its own quantile. Through the sort, they would stay tangled.
        if self.levels and not (scope.training or scope.trace.mode.from_outputs):
            x = self.forward(scope, x)
        graph, truth = scope.graph, load(targets)
        value = graph.settle(scope.dense(x), COLUMN_REDUCTIONS)
        if self.type == "esr":
            yield error_to_signal(scope, value, truth, self.pre_emphasis, self.scale)
            return
        if self.levels:
            truth = graph.concatenate([truth] * self.estimates, f"{scope.prefix}targets")
            levels = np.repeat([*self.levels, *[0] * self.mean], targets.width)
            loss, gradient = self._pinball(value - truth, scope.constant("levels", levels))
        else:
            loss, gradient = self.loss(value, truth)
        present = truth >= 0 if self.type == "logistic" else equal(truth, truth)
        scored = row_max(where(present, 1, 0))
        yield LossTerm(value, where(present, loss, 0), where(present, gradient, 0), scored)

    def loss(self, output: Expr, truth: Expr) -> tuple[Expr, Expr]:
        """The reported loss and the gradient. As in darknet, squares pass back half of theirs."""
        if self.type == "logistic":
            return softplus(output) - truth * output, self.scale * (sigmoid(output) - truth)
        error = output - truth
        if self.type == "masked":
            error = where(equal(truth, MASKED_TRUTH), 0, error)
        if self.type == "l1":
            return abs(error), where(error < 0, -self.scale, where(error > 0, self.scale, error))
        if self.type == "smooth":
            loss = where(abs(error) < 1, error * error, 2 * abs(error) - 1)
            return loss, self.scale * clip(error, -1, 1)
        return error * error, self.scale * error

    def _pinball(self, error: Expr, level: Expr) -> tuple[Expr, Expr]:
        """A level of 0 marks a mean."""
        slope = where(error > 0, 1 - level, -level)
        if not self.mean:
            return slope * error, self.scale * slope
        slope = where(level > 0, slope, _MEAN_WEIGHT * error)
        return slope * error * where(level > 0, 1, 0.5), self.scale * slope

    def check_targets(self, targets: np.ndarray, outputs: int) -> None:
        if self.type == "logistic" and (targets > 1).any():
            cause = "the targets of [cost] with type=logistic must lie from 0 to 1"
            raise ShapeError(cause, "use NaN for a label that is not known")

    def input_for(self, outputs: Expr) -> Expr:
        if self.type != "logistic":
            return outputs
        return log(outputs + LEAST_PROBABILITY) - log(where(outputs < 1, 1 - outputs, _BELOW_ONE))

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """The mean. Unless it was trained, each quantile stands for the levels nearest to it."""
        if self.type == "logistic":
            return (outputs > 0.5).astype(outputs.dtype)
        if not self.levels:
            return outputs
        weights = np.eye(self.estimates)[-1] if self.mean else mean_weights(self.levels)
        return _weighted(outputs, weights)

    def median(self, outputs: np.ndarray) -> np.ndarray:
        if not self.levels:
            return self.decode(outputs)
        return _weighted(outputs, np.append(quantile_weights(self.levels, 0.5), [0] * self.mean))

    def _sorted(self, scope: Scope, x: Signal) -> Expr:
        """So that quantiles never cross, which can only lower their loss."""
        self.target_width(x.width)
        values = list(map(load, scope.graph.store(scope.dense(x)).split(self.estimates)))
        for turn in range(len(self.levels)):
            for at in range(turn % 2, len(self.levels) - 1, 2):
                low, high = values[at : at + 2]
                values[at : at + 2] = where(high < low, high, low), where(high < low, low, high)
        return scope.graph.concatenate(values, f"{scope.prefix}sorted")


def mean_weights(levels: Sequence[float]) -> np.ndarray:
    return np.diff([0, *((low + high) / 2 for low, high in pairwise(levels)), 1])


def quantile_weights(levels: Sequence[float], level: float) -> np.ndarray:
    """What makes this quantile from the two around it. For a bell curve it is exact."""
    score, *scores = map(NormalDist().inv_cdf, [level, *levels])
    return np.array([np.interp(score, scores, each) for each in np.eye(len(levels))])


def _weighted(quantiles: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shape = (len(quantiles), len(weights), quantiles.shape[1] // len(weights))
    return np.einsum("rqt,q->rt", quantiles.reshape(shape), weights)
