from netrunner.graph.builder import Signal
from netrunner.graph.expr import load
from netrunner.layers.base import Layer
from netrunner.layers.parts.normalization import BatchNorm
from netrunner.layers.parts.scope import Scope

_ALEXEYAB_ROLLING_WEIGHT = 0.1


class Batchnorm(Layer):
    """Batch normalisation as a layer. It has a bias only with `batch_norm=alexeyab` in [net]."""

    section = "batchnorm"

    def forward(self, scope: Scope, x: Signal) -> Signal:
        if scope.batch_norm == "pjreddie":
            return BatchNorm(scope, x.width)(scope.dense(x))
        bias = load(scope.vector("bias", x.width))
        return BatchNorm(scope, x.width, weight=_ALEXEYAB_ROLLING_WEIGHT)(scope.dense(x)) + bias
