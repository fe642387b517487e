from netrunner.graph.builder import Signal
from netrunner.graph.expr import load
from netrunner.graph.tensor import Rows
from netrunner.layers.base import Layer
from netrunner.layers.parts.scope import Scope
from netrunner.support.errors import ConfigError


class LinearPath(Layer):
    """Adds a linear function, at first zero, of the whole window of inputs."""

    section = "linear_path"
    reads_window = True

    @property
    def sees_later_steps(self) -> bool:
        return True

    def forward(self, scope: Scope, x: Signal) -> Signal:
        if x.rows is not Rows.STREAM or "window" not in scope.trace.given:
            raise ConfigError(
                "[linear_path] needs numeric inputs, and one row for each sequence to add to",
                "put it after a [pool] or a recurrent layer with last=1",
            )
        window = scope.trace.given["window"]
        weights = scope.matrix("weights", window.width, x.width, init_range=0.0)
        return scope.dense(x) + load(scope.graph.product(window, weights, f"{scope.prefix}product"))
