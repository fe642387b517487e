"""The loss of `[cost] type=esr`: the error's power as a share of the target's."""

from netrunner.graph.expr import ZERO, Expr, column_sum, equal, load, row_max, where
from netrunner.graph.ops import Store
from netrunner.graph.tensor import Rows
from netrunner.layers.loss import LossTerm
from netrunner.layers.parts.scope import Scope
from netrunner.support.errors import ConfigError

_LEAST_POWER = 1e-5  # keeps the ratio finite for a call that holds only silence


def error_to_signal(
    scope: Scope, output: Expr, truth: Expr, pre_emphasis: float, scale: float
) -> LossTerm:
    """The mean over the scored rows is the ratio, summed over the columns."""
    present = where(equal(truth, truth), 1, 0)
    if pre_emphasis:
        output, truth, present = _emphasised(scope, output, truth, present, pre_emphasis)
    squares, count = column_sum(where(present > 0, truth * truth, 0)), column_sum(present)
    weight = scope.graph.tensor(f"{scope.prefix}weight", Rows.ONE, output.width).view
    inverse_power = 1 / (squares / where(count > 0, count, 1) + _LEAST_POWER)
    scope.graph.pointwise([Store(weight, inverse_power)], truth.rows, output.width)
    error = where(present > 0, output - truth, 0)
    weighted = error * load(weight)
    return LossTerm(output, error * weighted, scale * weighted, row_max(present))


def _emphasised(
    scope: Scope, output: Expr, truth: Expr, present: Expr, share: float
) -> tuple[Expr, Expr, Expr]:
    """A step is scored only if the one before it has a target too, in the same call."""
    if output.rows is not Rows.STEP:
        raise ConfigError("pre_emphasis needs an output at every step", "remove the line")
    graph = scope.graph

    def previous(value: Expr) -> Expr:
        stored = load(graph.store(value))
        earlier = graph.tensor(f"{scope.prefix}previous", Rows.STEP, value.width).view
        graph.loop([ZERO], [value.width], lambda states: ([stored], states[0]), earlier)
        return load(earlier)

    output, both = load(graph.store(output)), present * previous(present)
    if scope.trace.mode.resets:
        both = where(load(scope.trace.feed("continues", Rows.STEP)) > 0, both, 0)
    return output - share * previous(output), truth - share * previous(truth), both
