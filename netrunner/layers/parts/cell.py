"""The products and parameters that a recurrent layer's `step` draws on."""

from collections.abc import Callable
from dataclasses import dataclass, field

from netrunner.graph.expr import ZERO, Expr, load
from netrunner.graph.ops import Store
from netrunner.graph.tensor import Rows, View
from netrunner.layers.parts.block import Block
from netrunner.layers.parts.normalization import layer_norm
from netrunner.layers.parts.scope import Scope


@dataclass(frozen=True)
class Cell:
    """Gates arrive before their activation, with normalisation, biases and static input applied.

    Each method takes the names of neighbouring gates, or none for all. Ask for a gate once: either
    through `gates`, or through `from_input` and `from_state`.
    """

    scope: Scope
    input: Block
    recurrent_block: Block | None
    projected: View  # the input block's product, for all steps
    static: View | None
    batch_normalize: bool
    layer_norm: bool
    drop: Callable[[Expr], Expr]
    _used_gates: set[int] = field(default_factory=set)

    @property
    def recurrent(self) -> Block:
        assert self.recurrent_block, "this cell says that it has no recurrent weights"
        return self.recurrent_block

    def gates(self, state: Expr, *names: str) -> list[Expr]:
        """Each gate's input product plus its product with `state`."""
        span = self._first_use(names)
        if self.batch_normalize:
            sums = [
                self._input_part(gate) + part
                for gate, part in zip(span, self._state_parts(state, span), strict=True)
            ]
        else:
            onto = self.input.columns(self.projected, span)
            self.recurrent.product(self.drop(state), span, onto)
            sums = [self._input_part(gate) for gate in span]
        return [
            self._normed(self.input, total, gate)
            + (self.input.bias(gate) + self.recurrent.bias(gate))
            for gate, total in zip(span, sums, strict=True)
        ]

    def from_input(self, *names: str) -> list[Expr]:
        block = self.input
        return [
            self._normed(block, self._input_part(gate), gate) + block.bias(gate)
            for gate in self._first_use(names)
        ]

    def from_state(self, state: Expr, *names: str) -> list[Expr]:
        block, span = self.recurrent, self._span(names)
        return [
            self._normed(block, part, gate) + block.bias(gate)
            for gate, part in zip(span, self._state_parts(state, span), strict=True)
        ]

    def vector(self, name: str, fill: float = 0.0) -> Expr:
        """A parameter with one value for each unit."""
        return load(self.scope.vector(name, self.input.units, fill=(fill,)))

    def product(self, name: str, value: Expr, width: int) -> Expr:
        """The value times a matrix of its own."""
        weights = self.scope.matrix(f"{name}.weights", value.width, width)
        return load(self.scope.graph.product(value, weights, self.scope.prefix + name))

    def store(self, *values: Expr) -> list[Expr]:
        """Compute these together now, where a later stage would otherwise compute them again."""
        graph = self.scope.graph
        views = [graph.tensor("stored", Rows.STEP, value.width).view for value in values]
        graph.store_all(list(map(Store, views, values)), Rows.STEP)
        return list(map(load, views))

    def _first_use(self, names: tuple[str, ...]) -> range:
        """`gates` adds to the input's product in place, so a second use would see the sum."""
        span = self._span(names)
        for gate in self._used_gates.intersection(span):
            name = self.input.gates[gate]
            raise ValueError(f"a step asks for the gate '{name}' twice: keep it in a variable")
        self._used_gates.update(span)
        return span

    def _span(self, names: tuple[str, ...]) -> range:
        every = self.input.gates
        if not names:
            return range(len(every))
        first = every.index(names[0]) if names[0] in every else len(every)
        if every[first : first + len(names)] != names:
            raise ValueError(f"{names} must be gates of this cell, and neighbours in {every}")
        return range(first, first + len(names))

    def _input_part(self, gate: int) -> Expr:
        block, span = self.input, range(gate, gate + 1)
        static = ZERO if self.static is None else load(block.columns(self.static, span))
        return block.normalized(block.columns(self.projected, span), gate) + static

    def _state_parts(self, state: Expr, span: range) -> list[Expr]:
        parts = self.recurrent.product(self.drop(state), span).split(len(span))
        return list(map(self.recurrent.normalized, parts, span))

    def _normed(self, block: Block, value: Expr, gate: int) -> Expr:
        if not self.layer_norm:
            return value
        gain = block.scope.vector("gain", block.width, block.gates, (1.0,))
        return layer_norm(block.scope, value) * load(block.columns(gain, range(gate, gate + 1)))
