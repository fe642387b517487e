"""onnxruntime's side of each contest: bare LSTM operators, on one thread or on all."""

import logging
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic

from netrunner.support.resources import usable_cores

_RANDOM = np.random.default_rng(0)


def _in_int8(model):
    """With onnxruntime's dynamically quantised LSTM."""
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        quantize_dynamic(model, path, per_channel=True, reduce_range=True)  # or AVX2 overflows
        return path.read_bytes()


def _sessions(shape, precision="float32", head=False):
    random = np.random.default_rng(0)
    nodes, weights, source, width = [], {"axis": np.array([1])}, "x", shape.inputs or shape.symbols
    states = [f"{kind}{layer}" for layer in range(shape.layers) for kind in "hc"]

    def add_weights(name, *size):
        """Drawn as netrunner's fresh weights are, so that errors compare."""
        limit = (2 / size[-1]) ** 0.5 * (name[0] != "b")
        weights[name] = random.uniform(-limit, limit, size).astype(np.float32)
        return name

    for layer in range(shape.layers):
        gates, carried = 4 * shape.units, states[2 * layer : 2 * layer + 2]
        inputs = [source, add_weights(f"w{layer}", 1, gates, width)]
        inputs += [add_weights(f"r{layer}", 1, gates, shape.units)]
        inputs += [add_weights(f"b{layer}", 1, 2 * gates), "", *carried]
        outputs = [f"y{layer}", *(f"new_{name}" for name in carried)]
        nodes.append(helper.make_node("LSTM", inputs, outputs, hidden_size=shape.units))
        source, width = f"x{layer}", shape.units
        nodes.append(helper.make_node("Squeeze", [f"y{layer}", "axis"], [source]))
    if head:
        matrix = add_weights("head", width, shape.symbols)
        nodes.append(helper.make_node("MatMul", [source, matrix], ["logits"]))
        source = "logits"

    def described(names):
        return [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 3) for name in names
        ]

    graph = helper.make_graph(
        nodes,
        "lstm",
        described(["x", *states]),
        described([source, *(f"new_{name}" for name in states)]),
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    stored = _in_int8(model) if precision == "int8" else model.SerializeToString()
    for threads in {1, usable_cores()}:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        zeros = np.zeros((1, shape.batch, shape.units), np.float32)
        yield (
            onnxruntime.InferenceSession(stored, options),
            dict.fromkeys(states, zeros),
        )


def _caller(session, state):
    names = list(state)

    def call(x):
        state["x"] = x
        output, *final = session.run(None, state)
        state.update(zip(names, final, strict=True))
        return output

    return call


def whole_sequences(shape, precision="float32"):
    x = _RANDOM.standard_normal((shape.steps, shape.batch, shape.inputs), np.float32)
    return [partial(_caller(*each), x) for each in _sessions(shape, precision)]


def step_by_step(shape, precision="float32"):
    steps = list(_RANDOM.standard_normal((shape.steps, 1, 1, shape.inputs), np.float32))
    return [
        partial(lambda call: list(map(call, steps)), _caller(*each))
        for each in _sessions(shape, precision)
    ]


def largest_error(shape, precision):
    """Of the outputs, against float32's."""
    x = _RANDOM.standard_normal((shape.steps, shape.batch, shape.inputs), np.float32)
    exact, rough = (_caller(*next(_sessions(shape, each)))(x) for each in ("float32", precision))
    return float(np.abs(rough - exact).max())


def generation(shape):
    one_hot = list(np.eye(shape.symbols, dtype=np.float32)[:, None, None])

    def generate(call):
        symbol = 0
        for noise in _RANDOM.gumbel(size=(shape.steps, shape.symbols)):
            symbol = (call(one_hot[symbol]) + noise).argmax()

    return [partial(generate, _caller(*each)) for each in _sessions(shape, head=True)]
