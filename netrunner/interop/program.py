"""The traced forward pass that C and ONNX are rendered from, so that they know no cell by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from netrunner.graph.builder import Capacity, Graph, Signal, Symbols
from netrunner.graph.expr import Expr, load
from netrunner.graph.ops import Pointwise, tensors
from netrunner.graph.passes import finish
from netrunner.graph.tensor import Rows, Tensor, View
from netrunner.interop.scalers import Scalers
from netrunner.interop.source import Exportable
from netrunner.layers import Layer
from netrunner.layers.parts.scope import Mode, Scope, Trace
from netrunner.layers.pool import Pool

Forward = Callable[[Layer, Scope, Signal], Signal]


@dataclass(eq=False)
class Flatten:
    """Lays all the steps of a sequence side by side, which in a session the host does."""

    out: View
    steps: View
    rows = Rows.STEP

    @property
    def reads(self) -> list[View]:
        return [self.steps]

    @property
    def writes(self) -> list[View]:
        return [self.out]


@dataclass(frozen=True)
class Program:
    """The renderer gives each state its first value, and finds its last in the same tensor."""

    ops: list[Any]  # the graph's, Flatten, and whatever `forward` added
    feeds: dict[str, Tensor]  # inputs and, as needed, static, lengths and target
    states: dict[str, Tensor]
    constants: dict[Tensor, np.ndarray]
    output: View
    window_steps: int | None  # if every sequence must have this many


def trace_program(source: Exportable, forward: Forward | None = None) -> Program:
    """`forward` traces a layer, and so can put an operation of the target's own in its place."""
    forward = forward or (lambda layer, scope, x: layer.forward(scope, x))
    network, graph = source.saved.network, Graph(Capacity())
    trace = Trace(graph, Mode(symbols=source.symbols))
    scalers, outside = Scalers(trace, source.scalings), network.scope(trace, 0).within("window")
    ops: list[Any] = graph.ops

    def pool(kind: str, x: Expr) -> Expr:
        return outside.dense(forward(Pool.model_validate({"type": kind}), outside, x))

    # Layers ask for `static` and `window` as feeds, and are handed them ready scaled.
    static = graph.tensor("static", Rows.STREAM, network.static_inputs)
    if static.width:
        scaled = scalers.scale("static", load(static.view))
        trace.feeds["static"] = graph.store(scaled, "static").tensor
    window = trace.feeds["window"] = graph.tensor("window", Rows.STREAM, outside.window_width)
    given = trace.feed("inputs", Rows.STEP, 1 if source.symbols else network.inputs)
    signal: Signal = Symbols(given, network.inputs)
    if not source.symbols:
        steps = graph.store(
            scalers.scale_window(scalers.scale("inputs", load(given)), pool), "scaled"
        )
        ops.append(Flatten(window.view, steps))
        signal = load(steps)
    for index, layer in enumerate(network.layers):
        signal = forward(layer, network.scope(trace, index), signal)
    output = network.trace_output(trace, scalers.unscale(outside.dense(signal)))

    states = {name: view.tensor for name, view in trace.final_states.items()}
    _leave_states_in_place(ops, trace)
    finish([ops])
    used, arrays = tensors(ops), source.saved.arrays | scalers.arrays
    feeds = trace.feeds | {"static": static}
    return Program(
        ops,
        {name: tensor for name, tensor in feeds.items() if tensor in used and tensor is not window},
        states,
        {each: arrays[each.name] for each in used if each.rows < Rows.STREAM},
        output,
        network.window_steps if any(isinstance(op, Flatten) for op in ops) else None,
    )


def _leave_states_in_place(ops: list[Any], trace: Trace) -> None:
    """A session copies states in and out around each loop. An export has no use for the copies."""
    working = [view.tensor for view in trace.final_states.values()]
    copies = {*working, *trace.states.values()}
    for op in ops:
        if isinstance(op, Pointwise):
            op.stores = [store for store in op.stores if store.view.tensor not in copies]
    for tensor in working:
        tensor.kept = True
