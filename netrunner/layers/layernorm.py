from netrunner.graph.builder import Signal
from netrunner.graph.expr import load
from netrunner.layers.base import Layer
from netrunner.layers.parts.normalization import layer_norm
from netrunner.layers.parts.scope import Scope


class Layernorm(Layer):
    """Layer norm: each row gets zero mean and unit variance, then a learned gain and bias."""

    section = "layernorm"

    def forward(self, scope: Scope, x: Signal) -> Signal:
        gain, bias = scope.vector("gain", x.width, fill=(1.0,)), scope.vector("bias", x.width)
        return layer_norm(scope, scope.dense(x)) * load(gain) + load(bias)
