"""netrunner's side of each contest."""

import numpy as np

from netrunner.backends import open_backend
from netrunner.config import config_from_dict
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch, Packing
from netrunner.engine.learner import Learner
from netrunner.network import Network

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
    network = Network(config_from_dict(description(shape)))
    weights = Arena(network, open_backend("cpu", precision))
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
