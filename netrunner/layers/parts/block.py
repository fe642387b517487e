"""darknet's building block: a product, optionally batch norm, then a bias."""

from netrunner.graph.builder import Signal
from netrunner.graph.expr import Expr, load
from netrunner.graph.tensor import View
from netrunner.layers.parts.normalization import BatchNorm
from netrunner.layers.parts.scope import Scope


class Block:
    """One block for each gate, held side by side so that they share a product."""

    def __init__(
        self,
        scope: Scope,
        inputs: int | None,
        units: int,
        batch_normalize: bool,
        gates: tuple[str, ...] = (),
        init_range: float | None = None,
        bias: tuple[float, ...] = (0.0,),
    ) -> None:
        """Without `inputs` there is no matrix: the caller has the product already."""
        self.scope, self.units, self.gates = scope, units, gates
        self.width = width = units * max(1, len(gates))
        if inputs is not None:
            self.weights = scope.matrix("weights", inputs, width, gates, init_range)
        self._bias = scope.vector("bias", width, gates, bias)
        self._norm = BatchNorm(scope, width, gates) if batch_normalize else None

    def product(self, x: Signal, gates: range | None = None, onto: View | None = None) -> View:
        weights = self.weights if gates is None else self.columns(self.weights, gates)
        return self.scope.graph.product(x, weights, f"{self.scope.prefix}product", onto)

    def columns(self, view: View, gates: range) -> View:
        return view.columns(gates.start * self.units, len(gates) * self.units)

    def normalized(self, product: View, gate: int = 0) -> Expr:
        return self._norm(load(product), gate) if self._norm else load(product)

    def bias(self, gate: int = 0) -> Expr:
        return load(self._bias.columns(gate * self.units, self.units))

    def finish(self, product: View) -> Expr:
        return self.normalized(product) + self.bias()
