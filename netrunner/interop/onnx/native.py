"""Layers that ONNX has operators for, which runtimes run much faster than a Scan."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from netrunner.graph.builder import Signal, Symbols
from netrunner.graph.expr import load
from netrunner.graph.tensor import Rows
from netrunner.interop.onnx.graph import Builder, Operand
from netrunner.interop.onnx.program import Substitute
from netrunner.interop.onnx.sizes import CallSizes
from netrunner.layers import Layer
from netrunner.layers.elman import Elman
from netrunner.layers.gru import Gru
from netrunner.layers.lstm import Lstm
from netrunner.layers.parts.parameter import reorder_gates
from netrunner.layers.parts.scope import Scope
from netrunner.layers.pool import Pool
from netrunner.layers.recurrent import Recurrent

_ACTIVATIONS = {"logistic": "Sigmoid", "tanh": "Tanh", "relu": "Relu"}  # all runtimes have these
_MOST_ONE_HOT = 1024  # the operators can't look symbols up, so beyond this a Scan does less work


@dataclass(frozen=True)
class _Operator:
    layer: Recurrent
    kind: str
    gates: tuple[str, ...]
    activations: list[str]
    attributes: dict[str, Any]


def native_forward(
    arrays: Mapping[str, np.ndarray], layer: Layer, scope: Scope, x: Signal
) -> Signal:
    """Trace the layer as an operator of ONNX's if there is one, and otherwise as usual."""
    graph, ops = scope.graph, scope.graph.ops
    operator = _operator(layer)
    if type(layer) is Pool and "attention" not in layer.type:
        reads = [graph.store(scope.dense(x))]
        writes = [graph.tensor("pooled", Rows.STREAM, x.width * len(layer.type)).view]
        render = partial(_render_pool, layer)
    elif operator and not (isinstance(x, Symbols) and x.width > _MOST_ONE_HOT):
        cell = operator.layer
        directions = [scope.prefix, f"{scope.prefix}backward."][: 1 + cell.bidirectional]
        names = [direction + state for direction in directions for state in cell.states]
        states = [graph.tensor(name, Rows.STREAM, cell.units).view for name in names]
        scope.trace.final_states.update(zip(names, states, strict=True))
        reads = [graph.store(scope.dense(x)), *states]
        if f"{scope.prefix}static.weights" in arrays:
            reads.append(graph.store(scope.dense(scope.trace.given["static"])))
        rows = Rows.STREAM if cell.last else Rows.STEP
        writes = [graph.tensor("output", rows, cell.units * len(directions)).view, *states]
        render = partial(_render_recurrent, operator, directions, arrays)
    else:
        return layer.forward(scope, x)
    ops.append(Substitute(reads, writes, render))  # type: ignore[arg-type]
    return load(writes[0])


def _operator(layer: Layer) -> _Operator | None:
    """A subclass of a cell may step differently, so it gets none.

    Nor do peepholes, which OpenVINO's LSTM operator passes over without a word.
    """
    if type(layer) is Lstm and not (layer.projected or layer.projection or layer.peepholes):
        activations = [layer.gate_activation, layer.candidate_activation, layer.cell_activation]
        operator = _Operator(
            layer, "LSTM", ("input", "output", "forget", "candidate"), activations, {}
        )
    elif type(layer) is Gru:
        activations = ["logistic", "tanh" if layer.tanh else "logistic"]
        form = {"linear_before_reset": int(layer.reset_after)}
        operator = _Operator(layer, "GRU", ("update", "reset", "candidate"), activations, form)
    elif type(layer) is Elman:
        operator = _Operator(layer, "RNN", ("hidden",), [layer.activation], {})
    else:
        return None
    normalised = layer.layer_norm or layer.batch_normalize
    return None if normalised or not set(operator.activations) <= set(_ACTIVATIONS) else operator


def _render_recurrent(
    operator: _Operator,
    directions: list[str],
    arrays: Mapping[str, np.ndarray],
    graph: Builder,
    sizes: CallSizes,
    values: list[str],
) -> list[str]:
    """From the input, each direction's states and any static input, to the output and states."""
    layer, count = operator.layer, len(operator.layer.states)
    x, *states = values

    def gated(name: str) -> np.ndarray:
        return reorder_gates(arrays[name], layer.gates, operator.gates)

    def stacked(symbol: str, *names: str) -> str:
        parts = [np.concatenate([gated(each + name) for name in names]).T for each in directions]
        return graph.constant(directions[0] + symbol, np.stack(parts))

    matrices = ["input.weights"]
    if (static := arrays.get(f"{directions[0]}static.weights")) is not None:
        x = graph.joined([x, sizes.for_each_step(states.pop(), len(static))])
        matrices.append("static.weights")
    operands: list[Operand] = [
        x,
        stacked("W", *matrices),
        stacked("R", "recurrent.weights"),
        stacked("B", "input.bias", "recurrent.bias"),
        sizes.lengths,
    ]
    for kind in range(count):
        operands.append(
            graph.joined([graph.op("Unsqueeze", s, [0]) for s in states[kind::count]], 0)
        )
    one_way = "reverse" if layer.reverse else "forward"
    steps, *ends = graph.ops(
        operator.kind,
        1 + count,
        *operands,
        hidden_size=layer.units,
        direction="bidirectional" if layer.bidirectional else one_way,
        activations=[_ACTIVATIONS[name] for name in operator.activations] * len(directions),
        **operator.attributes,
    )

    # The operators zero the state of an empty sequence, which should keep it.
    finals = [graph.op("Gather", end, np.array(d)) for d in range(len(directions)) for end in ends]
    finals = [graph.op("Where", sizes.begun, *pair) for pair in zip(finals, states, strict=True)]
    if layer.last:
        output = graph.joined(finals[::count])
    elif layer.bidirectional:
        side_by_side = graph.op("Transpose", steps, perm=[0, 2, 1, 3])
        output = graph.op("Reshape", side_by_side, [0, 0, 2 * layer.units])
    else:
        output = graph.op("Squeeze", steps, [1])
    return [output, *finals]


def _render_pool(layer: Pool, graph: Builder, sizes: CallSizes, values: list[str]) -> list[str]:
    (x,) = values

    def total(chosen: str, value: str = x) -> str:
        return graph.op("ReduceSum", graph.op("Where", chosen, value, 0), [0], keepdims=0)

    def pooled(kind: str) -> str:
        if kind == "max":
            return graph.op(
                "ReduceMax", graph.op("Where", sizes.live, x, -np.inf), axes=[0], keepdims=0
            )
        if kind == "mean":
            return graph.op("Div", total(sizes.live), sizes.length_column)
        if kind == "positive":
            above = graph.op("Relu", graph.op("Sign", x))
            return graph.op("Div", total(sizes.live, above), sizes.length_column)
        return total(sizes.final)

    return [graph.op("Where", sizes.begun, graph.joined([pooled(kind) for kind in layer.type]), 0)]
