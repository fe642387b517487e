"""What a layer can ask for while it is traced: parameters, state, extra inputs and randomness."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import sqrt
from typing import Literal, NamedTuple, Self
from zlib import crc32

from netrunner.graph.builder import Graph, Signal, Symbols
from netrunner.graph.expr import COLUMN, ZERO, Expr, equal, load, no_gradient, uniform, where
from netrunner.graph.ops import Store
from netrunner.graph.tensor import Rows, Tensor, View
from netrunner.layers.parts.parameter import Parameter
from netrunner.support.errors import ConfigError


@dataclass(frozen=True)
class DataShape:
    """What the data gives a network and asks of it."""

    inputs: int | None = None  # features a step, or the size of the vocabulary
    outputs: int | None = None  # what `output=auto` means
    symbols: bool = False  # inputs are ids, not rows of numbers
    static: int | None = None  # features that a sequence has once
    steps: int | None = None  # in a window, where that is not `time_steps`


class Mode(NamedTuple):
    """Which form of the network to trace."""

    symbols: bool = False
    training: bool = False  # dropout is on, and batch norm uses the batch
    truncated: bool = False  # in the training loop, where only some layers carry their state
    resets: bool = False  # batches have a continuation flag for every step
    weighted: bool = False  # batches have a weight for every output row's loss
    debug: bool = False  # keep each layer's output where the host can read it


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

    def feed(self, name: str, rows: Rows, width: int = 1) -> View:
        """A tensor that the host fills from the batch's attribute of this name."""
        if name not in self.feeds:
            self.feeds[name] = self.graph.tensor(name, rows, width, kept=True)
        return self.feeds[name].view


@dataclass(frozen=True)
class Scope:
    trace: Trace
    layer: int = 0
    prefix: str = ""
    training: bool = False
    frozen: bool = False
    batch_norm: Literal["pjreddie", "alexeyab"] = "pjreddie"
    static_width: int = 0
    window_width: int = 0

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
        spread: float | None = None,
    ) -> View:
        spread = sqrt(2 / inputs) if spread is None else spread
        shape = (inputs, outputs)
        return self._declare(
            Parameter(self.prefix + name, self.layer, "matrix", shape, gates, spread=spread)
        )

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
        self.graph.pointwise(stores, Rows.STREAM, stores[0].view.width)

    def dropout_mask(self, probability: float, whole_rows: bool = False) -> Expr:
        """0 or 1 / (1 - probability), drawn afresh for every call."""
        key = load(self.trace.feed("key", Rows.ONE))
        salt = crc32(self.prefix.encode()) >> 8
        draw = uniform(key, salt, 0 if whole_rows else COLUMN)
        return where(draw < probability, 0, 1 / (1 - probability))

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
