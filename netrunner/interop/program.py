"""The traced forward pass that C and ONNX are rendered from, so that they know no cell by name."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from netrunner.graph.builder import Capacity, Graph
from netrunner.graph.expr import Expr, load, loads
from netrunner.graph.ops import Pointwise, tensors
from netrunner.graph.passes import finish
from netrunner.graph.resampling import Resample
from netrunner.graph.tensor import Rows, Tensor, View
from netrunner.interop.exportable import Exportable
from netrunner.interop.forecast_scalers import ForecastScalers
from netrunner.layers.parts.scope import Mode, Trace
from netrunner.layers.pool import Pool
from netrunner.network.wiring import Forward, layer_forward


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
class TracedNetwork:
    """The renderer gives each state its first value, and finds its last in the same tensor."""

    ops: list[Any]  # the graph's, Flatten, and whatever `forward` added
    feeds: dict[str, Tensor]  # inputs and, as needed, static, target and ranked
    lengths: dict[int, Tensor]  # to be given each sequence's rows, for each downsampling
    states: dict[str, Tensor]
    constants: dict[Tensor, np.ndarray]
    output: View
    window_steps: int | None  # if every sequence must have this many
    doubles: set[Tensor]  # the scalers' tensors, if float32 has too few digits for the data


def trace_program(source: Exportable, forward: Forward = layer_forward) -> TracedNetwork:
    """`forward` traces a layer, and so can put an operation of the target's own in its place."""
    network, graph = source.saved.network, Graph(Capacity(), one_stream=True)
    trace = Trace(graph, Mode(symbols=source.symbols))
    outside = network.scope(trace, 0).within("window")
    ops: list[Any] = graph.ops

    def pool(kind: str, x: Expr) -> Expr:
        return outside.dense(forward(Pool.model_validate({"type": kind}), outside, x))

    def flatten(steps: View) -> Expr:
        row = graph.tensor("window", Rows.STREAM, network.window_steps * steps.width).view
        ops.append(Flatten(row, steps))
        return load(row)

    # The network asks for its feeds, and is handed them ready scaled.
    scalers = ForecastScalers(trace, source.scalings, pool, flatten, source.new_levels)
    window = None
    given = trace.feed("inputs", Rows.STEP, 1 if source.symbols else network.inputs)
    if not source.symbols:
        steps = graph.store(scalers.inputs(load(given)), "scaled")
        window = flatten(steps).value.tensor
        trace.feeds |= {"inputs": steps.tensor, "window": window}
    static = graph.tensor("static", Rows.STREAM, source.static_inputs)
    if network.static_inputs:
        trace.feeds["static"] = graph.store(scalers.static(static.view), "static").tensor
    scaling = set(tensors(ops)) - {*trace.feeds.values(), *trace.lengths.values()}
    result = network.trace_output(trace, network.trace(trace, forward=forward))
    of_network = {*tensors(ops), *(view.tensor for view in loads([result]))}
    output = trace.keep_output(scalers.unscale(result, network.objective))
    scaling |= set(tensors(ops)) - of_network

    states = {name: view.tensor for name, view in trace.final_states.items()}
    _leave_states_in_place(ops, trace)
    finish([ops])
    used, arrays = tensors(ops), source.saved.arrays | scalers.arrays
    for tensor, values in trace.constants.items():
        arrays[tensor.name] = (values[0] if tensor.rows is Rows.ONE else values).astype(np.float32)
    feeds = trace.feeds | {"inputs": given.tensor, "static": static}
    feeds |= {"ranked": scalers.ranked.tensor} if scalers.ranked else {}
    return TracedNetwork(
        ops,
        {name: tensor for name, tensor in feeds.items() if tensor in used and tensor is not window},
        {downsampling: tensor for downsampling, tensor in trace.lengths.items() if tensor in used},
        states,
        {each: arrays[each.name] for each in used if each.rows < Rows.STREAM},
        output,
        network.window_steps if any(isinstance(op, Flatten) for op in ops) else None,
        scaling if source.needs_doubles else set(),
    )


def _leave_states_in_place(ops: list[Any], trace: Trace) -> None:
    """A session copies states in and out around each loop. An export has no use for the copies.

    A convolution so reads its history from the tensor that it writes the next one to.
    """
    working = [view.tensor for view in trace.final_states.values()]
    copies = {*working, *trace.states.values()}
    for op in ops:
        if isinstance(op, Resample):
            copies.update(op.sources[1:])
            op.sources[1:] = op.results[1:]
    for op in ops:
        if isinstance(op, Pointwise):
            op.stores = [store for store in op.stores if store.view.tensor not in copies]
    for tensor in working:
        tensor.kept = True
