from collections.abc import Sequence

from netrunner.graph.builder import Signal
from netrunner.graph.expr import Expr, load
from netrunner.graph.ops import Store
from netrunner.graph.tensor import View
from netrunner.layers.parts.activations import ACTIVATIONS, Activation
from netrunner.layers.parts.block import Block
from netrunner.layers.parts.cell import Cell
from netrunner.layers.parts.normalization import layer_norm
from netrunner.layers.parts.scope import Scope
from netrunner.layers.recurrent import Recurrent
from netrunner.options import Flag, Width
from netrunner.support.errors import ConfigError

PROJECTED_ORDER = ("candidate", "input", "forget", "output")


class Lstm(Recurrent):
    """Long short-term memory."""

    section = "lstm"
    gates = ("input", "forget", "output", "candidate")
    states = ("hidden", "cell")

    peepholes: Flag = False
    """Peephole connections: the input and forget gates see the old cell state, and the output gate
    the new one."""
    gate_activation: Activation = "logistic"
    """The activation of the input, forget and output gates."""
    candidate_activation: Activation = "tanh"
    """The activation of the values that are written to the cell state."""
    cell_activation: Activation = "tanh"
    """The activation of the cell state on its way to the output."""
    forget_bias: float = 0.0
    """The initial bias of the forget gate."""
    projected: Flag = False
    """The layer has no input weights: its input is already 4 x `output` wide, in the order
    candidate, input, forget, output."""
    projection: Width | None = None
    """Project the output and the recurrent state down to this width, as PyTorch's `proj_size`
    does."""

    @property
    def output_width(self) -> int:
        return self.projection or self.units

    @property
    def state_widths(self) -> list[int]:
        return [self.output_width, self.units]

    def step(self, cell: Cell, states: list[Expr]) -> Sequence[Expr]:
        hidden, memory = states
        gate = ACTIVATIONS[self.gate_activation]
        write, keep, show, draft = cell.gates(hidden)
        if self.peepholes:
            write += cell.vector("peephole.input") * memory
            keep += cell.vector("peephole.forget") * memory
        memory = gate(keep) * memory + gate(write) * ACTIVATIONS[self.candidate_activation](draft)
        if self.peepholes:
            show += cell.vector("peephole.output") * memory
        exposed = memory
        if self.layer_norm:
            exposed = layer_norm(cell.scope, memory) * cell.vector("cell.gain", 1.0)
            exposed += cell.vector("cell.bias")
        hidden = gate(show) * ACTIVATIONS[self.cell_activation](exposed)
        if self.projection:
            hidden, memory = cell.store(hidden, memory)
            hidden = cell.product("projection", hidden, self.projection)
        return hidden, memory

    def fresh_bias(self, gate: str) -> float:
        return self.forget_bias if gate == "forget" else 0.0

    def project(self, scope: Scope, x: Signal) -> tuple[Block, View]:
        if not self.projected:
            return super().project(scope, x)
        if x.width != 4 * self.units:
            raise ConfigError(
                f"[lstm] with projected=1 needs {4 * self.units} inputs, but gets {x.width}",
                "make the layer before it four times as wide as its output",
            )
        graph = scope.graph
        given = dict(zip(PROJECTED_ORDER, graph.store(scope.dense(x)).split(4), strict=True))
        out = graph.tensor(f"{scope.prefix}input.product", x.rows, x.width).view
        stores = map(Store, out.split(4), (load(given[gate]) for gate in self.gates))
        graph.pointwise(list(stores), x.rows, self.units)
        return self.input_block(scope, None), out
