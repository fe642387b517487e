from collections.abc import Sequence

from pydantic import Field

from netrunner.graph.builder import Signal
from netrunner.graph.expr import Expr, load
from netrunner.graph.tensor import View
from netrunner.layers.parts.activations import ACTIVATIONS, Activation
from netrunner.layers.parts.block import Block
from netrunner.layers.parts.cell import Cell
from netrunner.layers.parts.scope import Scope
from netrunner.layers.recurrent import Recurrent
from netrunner.options import Flag, Width


class Rnn(Recurrent):
    """darknet's RNN, of three connected blocks: h = input(x) + self(h), and y = output(h)."""

    section = "rnn"
    gates = ("hidden",)

    activation: Activation = "logistic"
    """Applied by each block, and not to their sum."""
    hidden: Width | None = None
    """The width of the state, if not that of the output."""
    shortcut: Flag = False
    """Add the previous state to the new one."""
    logistic: int = Field(0, ge=0, le=2)
    """The activation of the self block: 0 for `activation`, 1 for `logistic`, 2 for `loggy`."""
    carry_state: Flag = False
    """In training on text, start each batch from the state that the one before left."""

    @property
    def gate_width(self) -> int:
        return self.hidden or self.units

    def step(self, cell: Cell, states: list[Expr]) -> Sequence[Expr]:
        (hidden,) = states
        self_activation = (self.activation, "logistic", "loggy")[self.logistic]
        given = ACTIVATIONS[self.activation](cell.from_input()[0])
        updated = given + ACTIVATIONS[self_activation](cell.from_state(hidden)[0])
        return [updated + hidden if self.shortcut else updated]

    def run(self, scope: Scope, x: Signal, reverse: bool, out: View) -> None:
        graph = scope.graph
        hidden = graph.tensor(f"{scope.prefix}hidden", out.tensor.rows, self.gate_width).view
        super().run(scope, x, reverse, hidden)
        block = Block(scope.within("output"), self.gate_width, self.units, self.batch_normalize)
        product = block.product(load(hidden))

        def output() -> Expr:
            return ACTIVATIONS[self.activation](block.finish(product))

        if self.batch_normalize and scope.training and not self.last:
            graph.loop([], [], lambda _: ([], output()), out, reverse)  # step by step
        else:
            graph.assign(out, output())
