"""netrunner's side of each contest."""

from tempfile import NamedTemporaryFile

import numpy as np

import netrunner
import netrunner.backends.cpu.backend  # up front, as PyTorch's imports are, for the memory figures
from netrunner.backends import open_backend
from netrunner.config import config_from_dict
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch, Packing
from netrunner.engine.learner import Learner
from netrunner.network.wiring import Network

_CELL_OPTIONS = {"gru": {"reset_after": 1, "tanh": 1}, "connected": {"activation": "relu"}}


def description(shape):
    cell = {"output": shape.units} | _CELL_OPTIONS.get(shape.cell, {})
    if shape.option:
        cell[shape.option] = 1
    layers = [{"embedding": {"output": shape.embedding}}] * bool(shape.embedding)
    layers += [{shape.cell: cell}] * shape.layers
    layers += [{"connected": {"output": shape.symbols, "activation": "linear"}}, "softmax"]
    net = {"inputs": shape.inputs or shape.symbols, "batch": shape.batch, "time_steps": shape.steps}
    return {"net": net | {"learning_rate": 0.01, "momentum": 0.9, "decay": 1e-4}, "layers": layers}


def training_step(shape, precision):
    return training_step_on(open_backend("cpu", precision), shape)


def training_step_on(backend, shape):
    network = Network(config_from_dict(description(shape)))
    weights = Arena(network, backend)
    weights.load(network.fresh_weights())
    learner, packing, random = Learner(weights), Packing(shape.lengths()), np.random.default_rng(0)
    rows = packing.extent.rows
    if shape.inputs:
        inputs = random.standard_normal((rows, shape.inputs), np.float32)
    else:
        inputs = random.integers(0, shape.symbols, rows)
    carry = None if shape.option == "bidirectional" else np.ones(shape.batch)
    batch = Batch(packing, inputs, random.integers(0, shape.symbols, rows), carry=carry)

    def step():
        learner.accumulate(batch)
        learner.update(network.config.net.learning_rate)

    return step


def _recurrent_layers(shape, precision):
    """A model without its head, and inputs for it."""
    described = description(shape)
    del described["layers"][-2:]
    x = np.random.default_rng(0).standard_normal(
        (shape.batch, shape.steps, shape.inputs), np.float32
    )
    return netrunner.build(described, device="cpu", precision=precision), x


def whole_sequences(shape, precision="float32"):
    model, x = _recurrent_layers(shape, precision)
    return lambda: model.predict(x)


def step_by_step(shape, precision="float32"):
    model, x = _recurrent_layers(shape, precision)
    step, steps = model.stream().step, list(x[0])
    return lambda: list(map(step, steps))


def largest_error(shape, precision):
    """Of the outputs, against float32's."""
    exact, x = _recurrent_layers(shape, "float32")
    return float(np.abs(_recurrent_layers(shape, precision)[0].predict(x) - exact.predict(x)).max())


def generation(shape):
    with NamedTemporaryFile("w", encoding="utf-8") as text:
        text.write("".join(chr(0x100 + at) for at in range(shape.symbols)) * 100)
        text.flush()
        data = {"type": "text", "symbols": "chars", "train": text.name}
        model = netrunner.build(description(shape) | {"data": data}, device="cpu")
    return lambda: model.generate("\u0100", shape.steps)
