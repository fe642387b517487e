from collections.abc import Sequence

from netrunner.graph.expr import Expr, sigmoid, tanh
from netrunner.layers.parts.cell import Cell
from netrunner.layers.recurrent import Recurrent
from netrunner.options import Flag


class Gru(Recurrent):
    """Gated recurrent unit. PyTorch's form is `reset_after=1` with `tanh=1`."""

    section = "gru"
    gates = ("update", "reset", "candidate")

    tanh: Flag = False
    """The candidate uses tanh rather than, as in darknet, the logistic function."""
    reset_after: Flag = False
    """The reset gate acts after the recurrent product rather than before it, which is faster."""

    def step(self, cell: Cell, states: list[Expr]) -> Sequence[Expr]:
        (hidden,) = states
        if self.reset_after:
            given, recalled = cell.from_input(), cell.from_state(hidden)
            update, reset = given[0] + recalled[0], given[1] + recalled[1]
            draft = given[2] + sigmoid(reset) * recalled[2]
        else:
            update, reset = cell.gates(hidden, "update", "reset")
            (draft,) = cell.gates(sigmoid(reset) * hidden, "candidate")
        candidate = tanh(draft) if self.tanh else sigmoid(draft)
        return [candidate + sigmoid(update) * (hidden - candidate)]
