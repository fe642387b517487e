from pydantic import Field

from netrunner.graph.builder import Signal
from netrunner.graph.expr import load
from netrunner.graph.tensor import Rows
from netrunner.layers.base import Layer
from netrunner.layers.parts.scope import Scope
from netrunner.options import Flag
from netrunner.support.errors import ConfigError


class LinearPath(Layer):
    """Adds a linear function of the whole window of inputs, as a skip connection for forecasts. Its
    weights start at zero."""

    section = "linear_path"
    reads_window = True

    groups: int = Field(1, ge=1, le=1000)
    """Add the same values to each of this many equal slices, such as a forecast's quantiles."""
    static: Flag = False
    """Read the static input too, which holds what is known of a forecast's rows."""

    @property
    def sees_later_steps(self) -> bool:
        return True

    def forward(self, scope: Scope, x: Signal) -> Signal:
        if x.rows is not Rows.STREAM or "window" not in scope.trace.given:
            raise ConfigError(
                "[linear_path] needs numeric inputs, and one row for each sequence to add to",
                "put it after a [pool] or a recurrent layer with last=1",
            )
        if x.width % self.groups:
            cause = f"[linear_path] can't cut {x.width} values into {self.groups} equal groups"
            raise ConfigError(cause, "set groups to the number of quantiles", "groups")
        graph, given, width = scope.graph, scope.trace.given, x.width // self.groups
        weights = scope.matrix("weights", given["window"].width, width, init_range=0.0)
        path = load(graph.product(given["window"], weights, f"{scope.prefix}product"))
        if self.static and "static" in given:
            weights = scope.matrix("static.weights", given["static"].width, width, init_range=0.0)
            path += load(graph.product(given["static"], weights, f"{scope.prefix}static.product"))
        if self.groups > 1:
            path = load(graph.store(path, f"{scope.prefix}path"))
        return scope.dense(x) + graph.concatenate([path] * self.groups, f"{scope.prefix}paths")
