"""What a layer can ask for while it is traced: parameters, state, extra inputs and randomness."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from math import sqrt
from typing import Literal, NamedTuple, Self
from zlib import crc32

import numpy as np

from netrunner.graph.builder import Graph, Signal, Symbols
from netrunner.graph.expr import COLUMN, ZERO, Expr, equal, load, no_gradient, uniform, where
from netrunner.graph.ops import Store
from netrunner.graph.resampling import Taps
from netrunner.graph.tensor import Rows, Tensor, View
from netrunner.layers.parts.parameter import Draw, Parameter
from netrunner.support.errors import ConfigError


class Mode(NamedTuple):
    """Which form of the network to trace."""

    symbols: bool = False
    training: bool = False  # dropout is on, and batch norm uses the batch
    truncated: bool = False  # in the training loop, where only some layers carry their state
    resets: bool = False  # batches have a continuation flag for every step
    weighted: bool = False  # batches have a weight for every output row's loss
    debug: bool = False  # keep each layer's output where the host can read it
    from_outputs: bool = False  # losses are given what they would give out, so quantiles are sorted


def loose_tensor(parameter: Parameter) -> Tensor:
    """A tensor for the parameter, named after it."""
    if parameter.kind == "matrix":
        return Tensor(parameter.name, Rows.FIXED, parameter.shape[0], parameter.shape[1], kept=True)
    return Tensor(parameter.name, Rows.ONE, 1, parameter.size, kept=True)


@dataclass
class Trace:
    """One tracing of a network, and the tensors through which the host talks to it."""

    graph: Graph
    mode: Mode
    tensor_of: Callable[[Parameter], Tensor] = loose_tensor
    pending_of: Callable[[Parameter], Tensor] = loose_tensor  # where statistics wait for an update
    parameters: dict[Parameter, Tensor] = field(default_factory=dict)
    feeds: dict[str, Tensor] = field(default_factory=dict)
    states: dict[str, Tensor] = field(default_factory=dict)  # read at the start, written at the end
    final_states: dict[str, View] = field(default_factory=dict)
    constants: dict[Tensor, np.ndarray] = field(default_factory=dict)  # the host writes them once
    given: dict[str, Signal] = field(default_factory=dict)  # input, static and window, as read
    has_label_columns: bool = False
    repeated: dict[int | str, Signal] = field(default_factory=dict)  # see Network.at_every_step
    lengths: dict[int, Tensor] = field(default_factory=dict)  # fed, for each downsampling

    def feed(self, name: str, rows: Rows, width: int = 1) -> View:
        """A tensor that the host fills from the batch's attribute of this name."""
        if name not in self.feeds:
            self.feeds[name] = self.graph.tensor(name, rows, width, kept=True)
        return self.feeds[name].view

    def keep_output(self, signal: Signal) -> View:
        """Put a traced signal where the host can read it."""
        output = self.graph.copy(Scope(self).dense(signal), "output", kept=True)
        self.graph.flush_effects()
        return output


@dataclass(frozen=True)
class Scope:
    trace: Trace
    layer: int = 0
    prefix: str = ""
    training: bool = False
    frozen: bool = False
    batch_norm: Literal["pjreddie", "alexeyab"] = "pjreddie"
    tied_layer: int | str | None = None  # whose weights this layer uses
    skips_to_tied_layer: bool = False  # see Topology.skips_to_tied_layer

    @property
    def graph(self) -> Graph:
        return self.trace.graph

    def within(self, name: str) -> Self:
        return replace(self, prefix=f"{self.prefix}{name}.")

    def matrix(
        self,
        name: str,
        inputs: int,
        outputs: int,
        gates: tuple[str, ...] = (),
        init_range: float | None = None,
        table: bool = False,
    ) -> View:
        init_range = sqrt(2 / inputs) if init_range is None else init_range
        matrix = Parameter(self.prefix + name, self.layer, "matrix", (inputs, outputs), gates)
        return self._declare(replace(matrix, init_range=init_range, table=table))

    def tied_table(self) -> View | None:
        """The embedding that `tied` names, if that layer has one."""
        name, declared = f"{self.tied_layer}.weights", self.trace.parameters.items()
        return next((each.view for key, each in declared if key.name == name and key.table), None)

    def constant(self, name: str, values: np.ndarray) -> Expr:
        """A row of numbers that training leaves alone."""
        tensor = Tensor(self.prefix + name, Rows.ONE, 1, values.size, kept=True)
        self.trace.constants[tensor] = values.reshape(1, -1)
        return load(tensor.view)

    def constant_matrix(self, name: str, values: np.ndarray) -> View:
        """[inputs, outputs], for a product that training leaves alone."""
        tensor = Tensor(self.prefix + name, Rows.FIXED, len(values), values.shape[1], kept=True)
        self.trace.constants[tensor] = values
        return tensor.view

    def lengths(self) -> Expr:
        """Each sequence's rows in this call."""
        lengths = self.graph.tensor("lengths", Rows.STREAM, 1, kept=True)
        return load(self.trace.lengths.setdefault(self.graph.downsampling, lengths).view)

    def resample(self, x: Signal, offsets: Iterable[int], downsampling: int, history: int) -> Expr:
        """See `Taps`. The history is a state, like a recurrent layer's."""
        taps = Taps(tuple(offsets), self.graph.downsampling, downsampling, history)
        earlier = self.initial_state("history", history * x.width, True) if history else None
        rows, *next_history = self.graph.resample(self.dense(x), taps, earlier)
        if history:
            self.keep_states({"history": next_history[0]})
        return load(rows)

    def vector(
        self, name: str, width: int, gates: tuple[str, ...] = (), fill: tuple[float, ...] = (0.0,)
    ) -> View:
        return self._declare(
            Parameter(self.prefix + name, self.layer, "vector", (width,), gates, fill)
        )

    def statistic(
        self, name: str, width: int, gates: tuple[str, ...], fill: float
    ) -> tuple[View, View]:
        """A rolling statistic as the last update left it, and as the next one will."""
        parameter = Parameter(self.prefix + name, self.layer, "statistic", (width,), gates, (fill,))
        return self._declare(parameter), self.trace.pending_of(parameter).view

    def drawn(self, name: str, shape: tuple[int, ...], draw: Draw) -> View:
        """A matrix or a vector whose fresh values `draw` gives."""
        kind: Literal["matrix", "vector"] = "matrix" if len(shape) > 1 else "vector"
        return self._declare(Parameter(self.prefix + name, self.layer, kind, shape, draw=draw))

    def _declare(self, parameter: Parameter) -> View:
        if parameter not in self.trace.parameters:
            self.trace.parameters[parameter] = self.trace.tensor_of(parameter)
        return self.trace.parameters[parameter].view

    def initial_state(self, name: str, width: int, carried: bool) -> Expr:
        stored = self.graph.tensor(self.prefix + name, Rows.STREAM, width, kept=True)
        self.trace.states[stored.name] = stored
        if self.trace.mode.truncated and not carried:
            return ZERO
        return where(load(self.trace.feed("carry", Rows.STREAM)) > 0, load(stored.view), 0)

    def keep_states(self, finals: dict[str, View]) -> None:
        named = {self.prefix + name: view for name, view in finals.items()}
        self.trace.final_states.update(named)
        stores = [
            Store(self.trace.states[name].view, no_gradient(load(view)))
            for name, view in named.items()
        ]
        self.graph.store_all(stores, Rows.STREAM)

    def draw(self, whole_rows: bool = False) -> Expr:
        """In [0, 1), afresh for every call. Another scope gives other values."""
        key = load(self.trace.feed("key", Rows.ONE))
        return uniform(key, crc32(self.prefix.encode()) >> 8, 0 if whole_rows else COLUMN)

    def dropout_mask(self, probability: float, whole_rows: bool = False) -> Expr:
        """0 or 1 / (1 - probability)."""
        return where(self.draw(whole_rows) < probability, 0, 1 / (1 - probability))

    def dense(self, x: Signal) -> Expr:
        """The signal as numbers, spelling symbols out one-hot."""
        if not isinstance(x, Symbols):
            return x
        one_hot = self.graph.tensor("one_hot", x.rows, x.width).view
        return self.graph.assign(one_hot, where(equal(COLUMN, load(x.ids)), 1, 0))


def require_steps(x: Signal, section: str) -> None:
    if x.rows is not Rows.STEP:
        raise ConfigError(
            f"[{section}] needs a sequence, but an earlier layer has reduced it to one row",
            "move it before the [pool] or the layer with last=1",
        )
