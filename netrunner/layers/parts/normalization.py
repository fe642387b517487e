"""Batch norm, across the rows of an operation, and layer norm, across its units."""

from netrunner.graph.expr import (
    COLUMN_REDUCTIONS,
    ROW_COUNT,
    ROW_REDUCTIONS,
    Expr,
    column_sum,
    load,
    no_gradient,
    row_sum,
    sqrt,
    where,
)
from netrunner.layers.parts.scope import Scope

LAYER_NORM_EPSILON = 1e-5
# The denominator is sqrt(variance + inside) + outside.
BATCH_NORM_EPSILONS = {"pjreddie": (0.0, 1e-6), "alexeyab": (1e-5, 0.0)}
_ROLLING_WEIGHT = {"pjreddie": 0.01, "alexeyab": 0.05}
_ALIKE = 1.001  # a mean square over a squared mean, which is 1 only for equal values


class BatchNorm:
    """A scale and rolling statistics for each unit of each gate.

    `mass` is how much of the rolling average real batches make up: 0 when fresh, 1 in the limit and
    for darknet's files. Dividing by it removes the pull of the starting values.
    """

    def __init__(
        self, scope: Scope, width: int, gates: tuple[str, ...] = (), weight: float | None = None
    ) -> None:
        self._scope = scope
        self._weight = weight or _ROLLING_WEIGHT[scope.batch_norm]
        self._scale = scope.vector("scale", width, gates, (1.0,))
        self._statistics = [
            scope.statistic(name, width, gates, fill)
            for name, fill in [("mean", 0.0), ("variance", 1.0), ("mass", 0.0)]
        ]

    def __call__(self, x: Expr, gate: int = 0) -> Expr:
        scope, span = self._scope, (gate * x.width, x.width)
        mean, variance, _ = (load(settled.columns(*span)) for settled, _ in self._statistics)
        scale = load(self._scale.columns(*span))
        if scope.training and not scope.frozen:
            x = scope.graph.settle(x, ROW_REDUCTIONS)
            batch_mean = column_sum(x) * (1 / ROW_COUNT)
            centred = x - no_gradient(batch_mean)  # its share of the variance's gradient sums to 0
            degrees = where(ROW_COUNT > 1, ROW_COUNT - 1, 1)
            batch_variance = column_sum(centred * centred) * (1 / degrees)
            self._roll(batch_mean, batch_variance, span)
            mean = where(ROW_COUNT > 1, batch_mean, mean)
            variance = where(ROW_COUNT > 1, batch_variance, variance)
            scale = where(ROW_COUNT > 1, where(_all_alike(centred), 0, scale), scale)
        inside, outside = BATCH_NORM_EPSILONS[scope.batch_norm]
        factor = scale * (1 / (sqrt(variance + inside) + outside))
        return (x - mean) * factor

    def _roll(self, batch_mean: Expr, batch_variance: Expr, span: tuple[int, int]) -> None:
        mean, variance, mass = (pending.columns(*span) for _, pending in self._statistics)
        new_mass = load(mass) + self._weight * (1 - load(mass))
        share = self._weight / new_mass
        for view, value in [
            (mean, load(mean) + share * (batch_mean - load(mean))),
            (variance, load(variance) + share * (batch_variance - load(variance))),
            (mass, new_mass),
        ]:
            self._scope.graph.effect(view, where(ROW_COUNT > 1, value, load(view)))


def _all_alike(centred: Expr) -> Expr:
    """Whether a unit's rows are all one value, as when every sequence starts the same way.

    Its result is then 0, and the rows' gradients cancel in the weights. Computed, both would be
    rounding error over epsilon, which grows up to a million times with each such step.
    """
    offset = column_sum(centred)
    return column_sum(centred * centred) * ROW_COUNT <= _ALIKE * offset * offset


def layer_norm(scope: Scope, x: Expr) -> Expr:
    """Zero mean and unit variance in each row. The caller scales and shifts."""
    x = scope.graph.settle(x, COLUMN_REDUCTIONS)
    mean = row_sum(x) / x.width
    centred = x - no_gradient(mean)
    return (x - mean) * (1 / sqrt(row_sum(centred * centred) / x.width + LAYER_NORM_EPSILON))
