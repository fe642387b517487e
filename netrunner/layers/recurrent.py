"""What all recurrent layers share: direction, state, resets, static input and dropout."""

from collections.abc import Sequence
from typing import ClassVar, Self

from pydantic import model_validator

from netrunner.graph.builder import Signal
from netrunner.graph.expr import Expr, load, where
from netrunner.graph.tensor import Rows, View
from netrunner.layers.base import Sized
from netrunner.layers.parts.block import Block
from netrunner.layers.parts.cell import Cell
from netrunner.layers.parts.scope import Scope, require_steps
from netrunner.options import Flag, Probability


class Recurrent(Sized):
    """A subclass names its gates and states and writes `step`. Its first state is its output."""

    gates: ClassVar[tuple[str, ...]]
    states: ClassVar[tuple[str, ...]] = ("hidden",)
    has_recurrent_weights: ClassVar[bool] = True

    batch_normalize: Flag = False
    """Apply batch norm to each matrix product, at each step separately."""
    layer_norm: Flag = False
    """Apply layer norm to each gate and, in an LSTM, to the cell state before the output."""
    recurrent_dropout: Probability = 0.0
    """Variational dropout on the state that is fed back, with one mask for all steps."""
    reverse: Flag = False
    """Run from each sequence's end to its start."""
    bidirectional: Flag = False
    """Run both ways, with separate weights. The output is twice as wide, forward half first."""
    last: Flag = False
    """Output only each sequence's last step, so that there is one row for each sequence."""
    static: Flag = True
    """Add the static input, if the network has one, to every gate through its own weights."""
    carry_state: Flag = True
    """In training on text, start each batch from the state that the one before left."""

    @model_validator(mode="after")
    def _one_direction_key(self) -> Self:
        if self.reverse and self.bidirectional:
            raise ValueError("reverse and bidirectional are both set", "keep one of them")
        if self.recurrent_dropout and not self.has_recurrent_weights:
            cause = f"[{self.section}] has no recurrent product to drop values from"
            raise ValueError(cause, "put a [dropout] before it instead", "recurrent_dropout")
        return self

    def step(self, cell: Cell, states: list[Expr]) -> Sequence[Expr]:
        """The new states."""
        raise NotImplementedError

    @property
    def sees_later_steps(self) -> bool:
        return self.reverse or self.bidirectional or self.last

    @property
    def pools_steps(self) -> bool:
        return self.last

    @property
    def keeps_state(self) -> bool:
        return True

    @property
    def gate_width(self) -> int:
        return self.units

    @property
    def state_widths(self) -> list[int]:
        return [self.gate_width] * len(self.states)

    @property
    def output_width(self) -> int:
        """Of one direction."""
        return self.units

    def forward(self, scope: Scope, x: Signal) -> Signal:
        require_steps(x, self.section)
        directions = [(scope, self.reverse)]
        if self.bidirectional:
            directions.append((scope.within("backward"), True))
            if isinstance(x, Expr):
                x = load(scope.graph.store(x))
        rows = Rows.STREAM if self.last else Rows.STEP
        width = self.output_width * len(directions)
        out = scope.graph.tensor(f"{scope.prefix}output", rows, width).view
        for (direction, reverse), part in zip(directions, out.split(len(directions)), strict=True):
            self.run(direction, x, reverse, part)
        return load(out)

    def project(self, scope: Scope, x: Signal) -> tuple[Block, View]:
        """The input block, and its product for all steps at once."""
        block = self.input_block(scope, x.width)
        return block, block.product(x)

    def input_block(self, scope: Scope, inputs: int | None) -> Block:
        inner, width = scope.within("input"), self.gate_width
        bias = tuple(map(self.fresh_bias, self.gates))
        return Block(inner, inputs, width, self.batch_normalize, self.gates, self.init_range, bias)

    def fresh_bias(self, gate: str) -> float:
        return 0.0

    def run(self, scope: Scope, x: Signal, reverse: bool, out: View) -> None:
        """One direction, written to `out`."""
        widths, trace = self.state_widths, scope.trace
        input_block, projected = self.project(scope, x)
        recurrent = None
        if self.has_recurrent_weights:
            inner = scope.within("recurrent")
            recurrent = Block(inner, widths[0], self.gate_width, self.batch_normalize, self.gates)
        static = self._static_product(scope, input_block.width)
        carried = self.carry_state and not reverse
        initial = [
            scope.initial_state(name, width, carried)
            for name, width in zip(self.states, widths, strict=True)
        ]
        mask = self._dropout_mask(scope)
        if mask is not None:
            # Carrying the masked output as one more state saves a stage in every step.
            initial, widths = [*initial, initial[0] * mask], [*widths, widths[0]]

        def step(states: list[Expr]) -> tuple[Sequence[Expr], Expr]:
            if trace.mode.resets:
                name = "continues_backward" if reverse else "continues"
                continues = load(trace.feed(name, Rows.STEP))
                states = [where(continues > 0, state, 0) for state in states]

            def drop(value: Expr) -> Expr:
                if mask is None:
                    return value
                return states[-1] if value is states[0] else value * mask

            norms = (self.batch_normalize, self.layer_norm)
            cell = Cell(scope, input_block, recurrent, projected, static, *norms, drop)
            updated = list(self.step(cell, states[: len(self.states)]))
            if len(updated) != len(self.states):
                raise ValueError(f"step must return a list with a value for each of {self.states}")
            return updated if mask is None else [*updated, updated[0] * mask], updated[0]

        finals = scope.graph.loop(initial, widths, step, None if self.last else out, reverse)
        scope.keep_states(dict(zip(self.states, finals, strict=False)))
        if self.last:
            scope.graph.assign(out, load(finals[0]))

    def _static_product(self, scope: Scope, width: int) -> View | None:
        static = scope.trace.given.get("static")
        if static is None or not self.static:
            return None
        weights = scope.matrix("static.weights", static.width, width, self.gates)
        return scope.graph.product(static, weights, f"{scope.prefix}static.product")

    def _dropout_mask(self, scope: Scope) -> Expr | None:
        if not (scope.training and self.recurrent_dropout):
            return None
        mask = scope.graph.tensor(f"{scope.prefix}mask", Rows.STREAM, self.state_widths[0]).view
        return scope.graph.assign(mask, scope.dropout_mask(self.recurrent_dropout))
