from netrunner.graph.builder import Signal
from netrunner.graph.expr import load
from netrunner.layers.base import Sized
from netrunner.layers.parts.scope import Scope
from netrunner.options import Probability


class Embedding(Sized):
    """A learned row for each symbol. Fresh rows are within `init_range` of 0, by default 1."""

    section = "embedding"
    reads_symbols = True

    symbol_dropout: Probability = 0.0
    """In training, the chance that a step's whole row is zeroed."""

    def forward(self, scope: Scope, x: Signal) -> Signal:
        table = scope.matrix("weights", x.width, self.units, spread=self.init_range or 1.0)
        rows = load(scope.graph.product(x, table, f"{scope.prefix}rows"))
        if scope.training and self.symbol_dropout:
            return rows * scope.dropout_mask(self.symbol_dropout, whole_rows=True)
        return rows
