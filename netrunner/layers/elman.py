from collections.abc import Sequence

from netrunner.graph.expr import Expr
from netrunner.layers.parts.activations import ACTIVATIONS, Activation
from netrunner.layers.parts.cell import Cell
from netrunner.layers.recurrent import Recurrent


class Elman(Recurrent):
    """The plain recurrent layer: h = activation(W x + U h + biases)."""

    section = "elman"
    gates = ("hidden",)

    activation: Activation = "tanh"
    """Applied to the sum."""

    def step(self, cell: Cell, states: list[Expr]) -> Sequence[Expr]:
        return [ACTIVATIONS[self.activation](cell.gates(states[0])[0])]
