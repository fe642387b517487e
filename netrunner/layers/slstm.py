from collections.abc import Sequence

from netrunner.graph.expr import Expr, exp, maximum, sigmoid, softplus, tanh, where
from netrunner.layers.parts.cell import Cell
from netrunner.layers.recurrent import Recurrent

_NOTHING = -1e30  # as a logarithm


class Slstm(Recurrent):
    """The scalar LSTM of xLSTM (Beck and others, 2024), with an exponential input gate."""

    section = "slstm"
    gates = ("input", "forget", "output", "candidate")
    states = ("hidden", "cell", "normalizer", "stabilizer")

    forget_bias: float = 3.0
    """The initial bias of the forget gate."""

    def step(self, cell: Cell, states: list[Expr]) -> Sequence[Expr]:
        hidden, memory, normalizer, stabilizer = states
        log_write, forget, show, draft = cell.gates(hidden)
        log_keep = where(normalizer > 0, stabilizer - softplus(-forget), _NOTHING)
        # Memory and normaliser are both held divided by exp(stabilizer), so neither overflows.
        stabilizer = maximum(log_keep, log_write)
        keep, write = exp(log_keep - stabilizer), exp(log_write - stabilizer)
        memory, normalizer = keep * memory + write * tanh(draft), keep * normalizer + write
        return sigmoid(show) * memory / normalizer, memory, normalizer, stabilizer

    def fresh_bias(self, gate: str) -> float:
        return self.forget_bias if gate == "forget" else 0.0
