from collections.abc import Iterator

from pydantic import Field

from netrunner.graph.builder import Signal
from netrunner.graph.expr import COLUMN_REDUCTIONS, Expr, exp, load, log, row_max, row_sum
from netrunner.layers.base import Layer
from netrunner.layers.parts.scope import Scope
from netrunner.options import Flag
from netrunner.support.errors import ConfigError


class Softmax(Layer):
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
