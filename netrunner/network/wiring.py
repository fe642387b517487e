"""A config's layers, given their sizes: parameters, shapes, and the tracing of the whole chain."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from netrunner.config import Config
from netrunner.graph.backward import Seed
from netrunner.graph.builder import Capacity, Graph, Signal, Symbols
from netrunner.graph.expr import load
from netrunner.graph.tensor import Rows, Tensor, View
from netrunner.layers.base import Sized
from netrunner.layers.parts.scope import DataShape, Mode, Scope, Trace
from netrunner.network.objective import Objective
from netrunner.support.errors import ConfigError


class Network:
    """Holds no weights. Its `config` has `inputs` and `output=auto` filled in."""

    def __init__(self, config: Config, shape: DataShape | None = None) -> None:
        self.config = _resolved(config, shape or DataShape())
        self.layers = self.config.layers
        self.topology = self.config.topology
        self.inputs: int = self.config.net.inputs or 0
        self.static_inputs: int = self.config.net.static_inputs or 0
        self.window_steps: int = (shape and shape.steps) or self.config.net.time_steps
        self._last_stopped = max(
            (index for index, layer in enumerate(self.layers) if layer.stopbackward), default=-1
        )

        trace = Trace(Graph(Capacity()), Mode())
        signals = self.trace(trace)
        self.parameters = {parameter.name: parameter for parameter in trace.parameters}
        self.state_widths = {name: tensor.width for name, tensor in trace.states.items()}
        self.widths = [signal.width for signal in signals[1:]]
        self.outputs = self.widths[-1]
        self.objective = Objective.of(self.layers, self.outputs)
        self.per_sequence = signals[-1].rows is Rows.STREAM  # one output row for each sequence

    @property
    def recurrent(self) -> bool:
        return bool(self.state_widths)

    @property
    def causal(self) -> bool:
        """Whether every output depends only on its own step and those before."""
        return self.topology.lookahead_layer is None

    @property
    def parameter_count(self) -> int:
        return sum(each.size for each in self.parameters.values() if each.kind != "statistic")

    @property
    def rows_per_call(self) -> int:
        return rows_per_call(max(self.widths))

    def rate(self, index: int) -> float:
        """The layer's share of the learning rate; 0 if training leaves it alone."""
        layer = self.layers[index]
        return 0.0 if layer.freeze or index <= self._last_stopped else layer.learning_rate

    def fresh_weights(self, seed: int | None = None) -> dict[str, np.ndarray]:
        random = np.random.default_rng(self.config.net.seed if seed is None else seed)
        return {name: parameter.fresh(random) for name, parameter in self.parameters.items()}

    def trace(self, trace: Trace, layers: int | None = None) -> list[Signal]:
        """The input, then the output of each of the first `layers` layers."""
        if trace.mode.symbols:
            signals: list[Signal] = [Symbols(trace.feed("inputs", Rows.STEP), self.inputs)]
        else:
            signals = [load(trace.feed("inputs", Rows.STEP, self.inputs))]
        for index, layer in enumerate(self.layers[:layers]):
            with self.blaming(index):
                scope = self.scope(trace, index)
                signal = layer.forward(scope, signals[-1])
            if trace.mode.debug:
                signal = load(trace.graph.copy(scope.dense(signal), f"{index}.shown", kept=True))
            signals.append(signal)
        return signals

    def trace_output(self, trace: Trace, signal: Signal) -> View:
        """Put a traced signal where the host can read it."""
        output = trace.graph.copy(self.scope(trace, 0).dense(signal), "output", kept=True)
        trace.graph.flush_effects()
        return output

    def trace_loss(
        self, trace: Trace, classes: bool
    ) -> tuple[list[Signal], list[Seed], Tensor, Tensor]:
        """The signals that lead to the objective, and then what `Objective.trace` gives."""
        first = self.objective.first_layer
        signals = self.trace(trace, first)
        scope = self.scope(trace, min(first, len(self.layers) - 1))
        return signals, *self.objective.trace(scope, signals[-1], classes)

    def scope(self, trace: Trace, index: int) -> Scope:
        return Scope(
            trace,
            layer=index,
            prefix=f"{index}.",
            training=trace.mode.training,
            frozen=self.layers[index].freeze,
            batch_norm=self.config.net.batch_norm,
            static_width=self.static_inputs,
            window_width=self.window_steps * self.inputs,
        )

    @contextmanager
    def blaming(self, index: int) -> Iterator[None]:
        """Layers know no line numbers, so their errors get them here."""
        try:
            yield
        except ConfigError as error:
            raise ConfigError(error.cause, error.fix, self.config.where(index)) from None


def rows_per_call(widest: int) -> int:
    """How much of a large input to run at once, so that the rows stay in cache."""
    return min(max((1 << 22) // widest, 64), 4096)


def _resolved(config: Config, shape: DataShape) -> Config:
    sizes = {}
    hint = ": only training reads sizes from [data]" if config.data else ", or a [data] section"
    for key, found in [("inputs", shape.inputs), ("static_inputs", shape.static)]:
        given = getattr(config.net, key)
        if None not in (given, found) and given != found:
            raise ConfigError(
                f"{key}={given}, but the data gives {found}",
                "remove the line: the data supplies it",
                config.where("net", key),
            )
        if found:
            sizes[key] = found
    net = config.net.model_copy(update=sizes)
    if net.inputs is None:
        fix = f"add inputs=N to [net]{hint}"
        raise ConfigError("the width of the input is unknown", fix, config.where("net"))
    layers = list(config.layers)
    for index, layer in enumerate(layers):
        if isinstance(layer, Sized) and layer.output == "auto":
            if shape.outputs is None:
                fix = f"give a number{hint}"
                raise ConfigError("output=auto needs data", fix, config.where(index, "output"))
            layers[index] = layer.model_copy(update={"output": shape.outputs})
    return replace(config, net=net, layers=tuple(layers))
