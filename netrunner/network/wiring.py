"""A config's layers, given their sizes: parameters, shapes, and the tracing of the whole."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from netrunner.config import Config
from netrunner.graph.backward import Seed
from netrunner.graph.builder import Capacity, Graph, Signal, Symbols
from netrunner.graph.expr import Expr, load
from netrunner.graph.tensor import Rows, Tensor, View
from netrunner.layers.base import Layer
from netrunner.layers.embedding import embed_label_columns
from netrunner.layers.parts.data_shape import DataShape
from netrunner.layers.parts.scope import Mode, Scope, Trace
from netrunner.layers.softmax import Softmax
from netrunner.layers.topology import Source
from netrunner.network.members import member_prefix
from netrunner.network.objective import Objective
from netrunner.network.sizes import with_sizes
from netrunner.support.errors import ConfigError

Signals = dict[Source, Signal]
Forward = Callable[[Layer, Scope, Signal], Signal]
PHASE = "phase"  # the state that says where a sequence is in the cycle of its strides
_MEMBER_SEEDS_APART = 1_000_003  # so that the ensembles of nearby seeds share no member


def layer_forward(layer: Layer, scope: Scope, x: Signal) -> Signal:
    return layer.forward(scope, x)


class Network:
    """Holds no weights. Its `config` has `inputs` and `output=auto` filled in."""

    def __init__(self, config: Config, shape: DataShape | None = None) -> None:
        self.shape = shape = shape or DataShape()
        self.config = with_sizes(config, shape)
        self.layers, self.topology = self.config.layers, self.config.topology
        self.inputs: int = self.config.net.inputs or 0
        self.static_inputs: int = self.config.net.static_inputs or 0
        self.window_steps: int = shape.steps or self.config.net.time_steps
        self.per_sequence = self.topology.per_sequence
        self.period, self.members = self.topology.period, self.config.net.ensemble
        self._last_stopped = max(
            (index for index, layer in enumerate(self.layers) if layer.stopbackward), default=-1
        )

        trace = Trace(Graph(Capacity()), Mode())
        signals, heads = self.trace(trace), self.topology.heads
        self.trace_output(trace, signals)
        self.parameters = {parameter.name: parameter for parameter in trace.parameters}
        self.state_widths = {name: tensor.width for name, tensor in trace.states.items()}
        self.state_widths |= {PHASE: 1} if self.period > 1 else {}
        self.source_widths = {source: signal.width for source, signal in signals.items()}
        self.widths = [signals[index].width for index in range(len(self.layers))]
        self.objective = Objective(heads, [signals[head.source].width for head in heads])
        self.outputs = self.objective.outputs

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

    def member(self, number: int) -> "Network":
        """One of an ensemble, as a network of its own with its own seed."""
        if self.members == 1:
            return self
        seed = self.config.net.seed + number * _MEMBER_SEEDS_APART
        net = self.config.net.model_copy(update={"ensemble": 1, "seed": seed})
        return Network(replace(self.config, net=net), self.shape)

    def rate(self, index: int) -> float:
        """The layer's share of the learning rate; 0 if training leaves it alone."""
        layer = self.layers[index]
        return 0.0 if layer.freeze or index <= self._last_stopped else layer.learning_rate

    def check_trainable(self) -> None:
        for head in self.topology.heads:
            if isinstance(head.loss, Softmax) and head.loss.noloss and not head.cost:
                cause = "[softmax] has noloss=1 and no [cost] after it, so it can't be trained"
                where = self.config.where(head.layers.start, "noloss")
                raise ConfigError(cause, "remove noloss", where)

    def fresh_weights(self, seed: int | None = None) -> dict[str, np.ndarray]:
        random = np.random.default_rng(self.config.net.seed if seed is None else seed)
        return {name: parameter.fresh(random) for name, parameter in self.parameters.items()}

    def trace(
        self, trace: Trace, layers: int | None = None, forward: Forward = layer_forward
    ) -> Signals:
        """What the network is given, and the output of each of the first `layers` layers.

        The layers of a head pass their input on: `trace_output` and `trace_loss` go on from there.
        `forward` lets an export put an operation of its target's in a layer's place.
        In an ensemble, what the heads read is the members' mean, and the rest are the first's.
        """
        signals = self._trace_member(trace, 0, layers, forward)
        if self.members == 1:
            return signals
        graph, heads = trace.graph, self.topology.heads
        ends = [head.source for head in heads if head.source in signals]
        totals: dict[Source, Expr] = {}
        for member in range(self.members):
            traced = self._trace_member(trace, member, layers, forward) if member else signals
            for source in dict.fromkeys(ends):
                graph.set_downsampling(self.topology.downsampling[source] or graph.downsampling)
                share = Scope(trace).dense(traced[source]) / self.members
                total = totals[source] + share if member else share
                totals[source] = load(graph.store(total, f"{source}.mean"))
        passed_on = {index: totals.get(head.source) for head in heads for index in head.layers}
        return (
            signals
            | totals
            | {at: x for at, x in passed_on.items() if x is not None and at in signals}
        )

    def _trace_member(
        self, trace: Trace, member: int, layers: int | None, forward: Forward
    ) -> Signals:
        graph, topology = trace.graph, self.topology
        graph.set_downsampling(1)
        signals = self._trace_feeds(trace, member)
        in_heads = {index for head in topology.heads for index in head.layers}
        for index, layer in enumerate(self.layers[:layers]):
            sources, scope = topology.sources[index], self.scope(trace, index, member)
            if index in in_heads:
                signals[index] = signals[sources[0]]
                continue
            graph.set_downsampling(topology.downsampling[sources[0]] or graph.downsampling)
            with self.locating_errors(index):
                signal = forward(layer, scope, layer.join(scope, [signals[s] for s in sources]))
            if trace.mode.debug:
                signal = load(graph.copy(scope.dense(signal), f"{index}.debug", kept=True))
            elif isinstance(signal, Expr) and not topology.is_used_at_once(index):
                signal = load(graph.store(signal, f"{index}.output"))
            signals[index] = signal
        return signals

    def trace_output(self, trace: Trace, signals: Signals) -> Expr:
        """The heads' outputs side by side."""
        outputs = []
        for head, x in zip(self.topology.heads, self._head_inputs(trace, signals), strict=True):
            index = min(head.layers.start, len(self.layers) - 1)
            with self.locating_errors(index):
                scope = self.scope(trace, index)
                outputs.append(scope.dense(head.loss.forward(scope, x)))
        return trace.graph.concatenate(outputs, "outputs")

    def trace_loss(self, trace: Trace, classes: bool) -> tuple[Signals, list[Seed], Tensor, Tensor]:
        """The layers' signals, and then what `Objective.trace` gives."""
        signals = self.trace(trace)
        return signals, *self.objective.trace(trace, self._head_inputs(trace, signals), classes)

    def at_every_step(self, trace: Trace, signals: Signals, source: Source) -> Signal:
        """A strided layer's latest row stands until its next, so that each step has an output."""
        downsampling = self.topology.downsampling[source] or 1
        if downsampling > 1 and source not in trace.repeated:
            trace.graph.set_downsampling(downsampling)
            scope = Scope(trace, prefix=f"{source}.output.")
            trace.repeated[source] = scope.resample(signals[source], [0], 1, int(self.period > 1))
        trace.graph.set_downsampling(1)
        return trace.repeated.get(source, signals[source])

    def scope(self, trace: Trace, index: int, member: int = 0) -> Scope:
        tied = self.topology.tied.get(index)
        return Scope(
            trace,
            layer=index,
            prefix=f"{member_prefix(member)}{index}.",
            training=trace.mode.training,
            frozen=self.layers[index].freeze,
            batch_norm=self.config.net.batch_norm,
            tied_layer=None if tied is None else f"{member_prefix(member)}{tied}",
            skips_to_tied_layer=self.topology.skips_to_tied_layer(index),
        )

    @contextmanager
    def locating_errors(self, index: int) -> Iterator[None]:
        """Layers know no line numbers. Their errors name a key at most, and get its line here."""
        try:
            yield
        except ConfigError as error:
            key = error.where if isinstance(error.where, str) else None
            raise ConfigError(error.cause, error.fix, self.config.where(index, key)) from None

    def _head_inputs(self, trace: Trace, signals: Signals) -> list[Signal]:
        return [self.at_every_step(trace, signals, head.source) for head in self.topology.heads]

    def _trace_feeds(self, trace: Trace, member: int) -> Signals:
        scope, given = self.scope(trace, 0, member), trace.given
        columns = self.shape.label_columns
        trace.has_label_columns = bool(columns) and not self.shape.symbols

        def embedded(name: str, feed: View) -> Expr:
            chosen = [column for column in columns if column.feed == name]
            return embed_label_columns(scope, self.layers[0], feed, chosen)

        if trace.mode.symbols:
            given["input"] = Symbols(trace.feed("inputs", Rows.STEP), self.inputs)
        else:
            given["input"] = embedded("input", trace.feed("inputs", Rows.STEP, self.inputs))
        if self.static_inputs:
            static = trace.feed("static", Rows.STREAM, self.static_inputs)
            given["static"] = embedded("static", static)
        if self.topology.window_layer is not None and not trace.mode.symbols:
            window = load(trace.feed("window", Rows.STREAM, self.window_steps * self.inputs))
            if ids := [column.position for column in columns if column.feed == "input"]:
                is_number = np.ones((self.window_steps, self.inputs))
                is_number[:, ids] = 0  # an id is no amount
                window *= Scope(trace).constant("window.numbers", is_number)
            given["window"] = window
        for name, fix in [("static", "list static columns in [data]"), ("window", "use `input`")]:
            for index in [] if name in given else self.topology.readers(name):
                where = self.config.where(index, self.layers[index].sources_key)
                raise ConfigError(f"this network's data gives no `{name}`", fix, where)
        return dict(given.items())


def rows_per_call(widest: int) -> int:
    """How much of a large input to run at once, so that the rows stay in cache."""
    return min(max((1 << 22) // widest, 64), 4096)
