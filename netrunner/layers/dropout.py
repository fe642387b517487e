from netrunner.graph.builder import Signal
from netrunner.layers.base import Layer
from netrunner.layers.parts.scope import Scope
from netrunner.options import Probability


class Dropout(Layer):
    """In training, zeroes values at random and scales the rest up."""

    section = "dropout"

    probability: Probability = 0.5
    """The chance that a value is zeroed."""

    def forward(self, scope: Scope, x: Signal) -> Signal:
        if not (scope.training and self.probability):
            return x
        return scope.dense(x) * scope.dropout_mask(self.probability)
