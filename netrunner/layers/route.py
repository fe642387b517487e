from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from netrunner.graph.builder import Signal
from netrunner.graph.expr import load
from netrunner.layers.base import Layer
from netrunner.layers.parts.references import Reference, References
from netrunner.layers.parts.scope import Scope
from netrunner.options import MAX_WIDTH
from netrunner.support.errors import ConfigError


class Route(Layer):
    """Concatenates the outputs of earlier layers. Given one layer, it starts a branch from
    there."""

    section = "route"
    sources_key = "layers"

    layers: References
    """The layers to read, by name, by index, or counted back like `-2`; or `input`, `static` or
    `window`."""
    groups: int = Field(1, ge=1)
    """Cut each of them into this many equal slices, and take one."""
    group_id: int = Field(0, ge=0)
    """The slice to take, counting from 0."""

    @model_validator(mode="after")
    def _group_exists(self) -> Self:
        if self.group_id >= self.groups:
            cause = f"with groups={self.groups} there is no group {self.group_id}"
            raise ValueError(cause, "they are numbered from 0", "group_id")
        return self

    @property
    def sources(self) -> tuple[Reference, ...]:
        return self.layers

    def join(self, scope: Scope, signals: Sequence[Signal]) -> Signal:
        if self.groups > 1:
            signals = [self._slice(scope, signal) for signal in signals]
        if sum(signal.width for signal in signals) > MAX_WIDTH:
            cause = f"[route] would give more than {MAX_WIDTH:,} values"
            raise ConfigError(cause, "join fewer layers, or narrower ones", "layers")
        if len(signals) == 1:
            return signals[0]
        return scope.graph.concatenate(list(map(scope.dense, signals)), f"{scope.prefix}output")

    def forward(self, scope: Scope, x: Signal) -> Signal:
        return x

    def _slice(self, scope: Scope, x: Signal) -> Signal:
        if x.width % self.groups:
            cause = f"[route] can't cut {x.width} values into {self.groups} equal groups"
            raise ConfigError(cause, "choose groups that divide each layer's output", "groups")
        return load(scope.graph.store(scope.dense(x)).split(self.groups)[self.group_id])
