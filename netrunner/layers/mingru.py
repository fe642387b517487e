from collections.abc import Sequence

from netrunner.graph.expr import Expr, sigmoid
from netrunner.layers.parts.cell import Cell
from netrunner.layers.recurrent import Recurrent


class MinGru(Recurrent):
    """The minimal GRU of Feng and others (2024), whose gates see only the input."""

    section = "mingru"
    gates = ("update", "candidate")
    has_recurrent_weights = False

    def step(self, cell: Cell, states: list[Expr]) -> Sequence[Expr]:
        (hidden,) = states
        update, candidate = cell.from_input()
        return [hidden + sigmoid(update) * (candidate - hidden)]
