import numpy as np
from pydantic import Field

from netrunner.graph.builder import Signal
from netrunner.graph.expr import equal, load, where
from netrunner.layers.base import Layer
from netrunner.layers.parts.scope import Scope, require_steps


class Difference(Layer):
    """Each value minus the one a step earlier, and 0 at a sequence's first step."""

    section = "difference"

    scale: float = Field(1.0, gt=0, le=1e6)
    """Multiplies the differences, which in a smooth signal are far smaller than its values."""

    @property
    def keeps_state(self) -> bool:
        return True

    def rows_reached(self, marked: np.ndarray) -> np.ndarray:
        return marked | np.concatenate([[False], marked[:-1]])

    def forward(self, scope: Scope, x: Signal) -> Signal:
        require_steps(x, self.section)
        graph, x = scope.graph, load(scope.graph.store(scope.dense(x)))
        # Ones travel with the values, to tell an earlier step from the padding before the first.
        marked = graph.concatenate([x, where(equal(x, x), 1, 0)], f"{scope.prefix}marked")
        taps = scope.resample(marked, [-1, 0], graph.downsampling, 1)
        earlier, present, current, _ = map(load, taps.value.split(4))
        return (current - earlier) * present * self.scale
