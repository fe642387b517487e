from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field, create_model

from netrunner.graph.builder import Signal
from netrunner.layers.base import Layer
from netrunner.layers.parts.activations import ACTIVATIONS, Activation
from netrunner.layers.parts.references import Reference, References
from netrunner.layers.parts.scope import Scope
from netrunner.support.errors import ConfigError

# Python's grammar has no way to write a field called `from` in a class.
_FROM = Field(description="The layers to add, named as in `[route]`.")
if TYPE_CHECKING:
    _LayerWithFrom = Layer
else:
    _LayerWithFrom = create_model("_LayerWithFrom", __base__=Layer, **{"from": (References, _FROM)})


class Shortcut(_LayerWithFrom):
    """Adds earlier outputs to the previous layer's: a residual connection."""

    section = "shortcut"
    sources_key = "from"

    activation: Activation = "linear"
    """Applied to the sum."""
    alpha: float = 1.0
    """Multiplies the previous layer's output."""
    beta: float = 1.0
    """Multiplies what is added to it."""

    @property
    def sources(self) -> tuple[Reference, ...]:
        return (-1, *vars(self)["from"])

    def join(self, scope: Scope, signals: Sequence[Signal]) -> Signal:
        previous, *others = map(scope.dense, signals)
        total = self.alpha * previous
        for other in others:
            if other.width != previous.width:
                cause = f"[shortcut] can't add {other.width} values to {previous.width}"
                fix = "give both layers the same output, or put them side by side with [route]"
                raise ConfigError(cause, fix, "from")
            total += self.beta * other
        return total

    def forward(self, scope: Scope, x: Signal) -> Signal:
        return ACTIVATIONS[self.activation](scope.dense(x))
