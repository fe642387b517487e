"""Seeded random networks and batches, and everything that a back end computes for them."""

from dataclasses import dataclass, replace

import numpy as np

from netrunner.backends.reference import ReferenceBackend
from netrunner.config import config_from_dict
from netrunner.engine.arena import Arena
from netrunner.engine.backpropagator import Backpropagator
from netrunner.engine.batch import Batch, Packing
from netrunner.engine.learner import Learner
from netrunner.engine.predictor import Predictor, Scorer
from netrunner.layers.parts.activations import ACTIVATIONS
from netrunner.network.wiring import PHASE, Network

# Rounding can put a value on the other side of a kink, and then gradients rightly differ.
SMOOTH = ["linear", "logistic", "loggy", "tanh", "elu", "gelu"]
DROPOUT_KEY = 7


@dataclass
class Case:
    network: Network
    weights: dict
    batch: Batch
    state: dict
    seed: int

    def __repr__(self):
        return f"{self.network.config.to_dict()} lengths={self.batch.lengths.tolist()}"


def random_case(seed, widest=40, smooth=False):
    """With `smooth`, leave out what amplifies rounding: kinks, and norms over very few values."""
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def maybe(chance=0.25):
        return bool(random.random() < chance)

    def width():
        return int(random.integers(8 if smooth else 1, widest + 1))

    def activation():
        return pick(*(SMOOTH if smooth else ACTIVATIONS))

    streams, steps = pick(1, 2, 3, 7, 13, 20), pick(1, 2, 3, 5, 9)
    even = maybe(0.4)
    lengths = np.full(streams, steps) if even else random.integers(0, steps + 1, streams)
    lengths[random.integers(streams)] = steps
    symbols, resets = maybe(0.4), maybe(0.2)
    normable = even and streams > 7 if smooth else True

    def recurrent(last):
        kind = pick("lstm", "lstm", "gru", "elman", "rnn")
        options = {"output": width(), "last": last, pick("reverse", "bidirectional"): maybe(0.35)}
        options |= {"batch_normalize": normable and maybe(0.3), "layer_norm": maybe()}
        options["recurrent_dropout"] = pick(0, 0, 0.3)
        if kind == "lstm":
            options |= {"peepholes": maybe(0.4), "forget_bias": 1, "projected": maybe(0.15)}
            for key in ("gate_activation", "candidate_activation", "cell_activation"):
                if maybe(0.15):
                    options[key] = pick("logistic", "loggy", "tanh")
        elif kind == "gru":
            options |= {"tanh": maybe(0.5), "reset_after": maybe(0.5)}
        elif kind == "elman":
            options["activation"] = activation()
        else:
            options |= {"activation": activation(), "hidden": width(), "shortcut": maybe()}
            options["logistic"] = pick(0, 0, 1, 2)
        feeder = {"connected": {"output": 4 * options["output"], "activation": "linear"}}
        return [feeder, {kind: options}] if options.get("projected") else [{kind: options}]

    def between():
        connected = {"output": width(), "activation": activation()}
        return pick(
            [],
            [],
            [{"dropout": {"probability": 0.25}}],
            [{"connected": connected | {"batch_normalize": normable and maybe(0.4)}}],
            ["batchnorm"] if normable else [],
        )

    layers = [{"embedding": {"output": width(), "symbol_dropout": 0.2}}] if maybe() else between()
    if maybe(0.4):
        layers += recurrent(last=False) + between()
    ending = pick("steps", "steps", "last", "pool")
    if maybe(0.9) or ending == "last":
        layers += recurrent(last=ending == "last")
    if ending == "pool":
        layers.append({"pool": {"type": pick("mean", "last", *[] if smooth else ["mean,max"])}})
    groups, classes = pick(1, 1, 1, 3), width()
    layers += [*between(), {"connected": {"output": groups * classes, "activation": "linear"}}]
    if ending != "steps" and even and not symbols and maybe(0.5):
        layers.append("linear_path")
    softmax = maybe(0.6)
    cost = {"cost": {"type": pick("sse", "smooth", *[] if smooth else ["l1"])}}
    layers.append({"softmax": {"groups": groups}} if softmax else cost)

    net = {"inputs": width(), "static_inputs": pick(0, 0, 3), "time_steps": steps}
    net |= {"optimizer": pick("sgd", "adam", "adamw"), "decay": 0.01, "eps": 0.01}
    net |= {"max_grad_norm": pick(0, 0.5), "average": pick(0, 0.9)}
    net["batch_norm"] = "alexeyab" if smooth or symbols or resets else pick("pjreddie", "alexeyab")
    return make_case({"net": net, "layers": layers}, lengths, seed, symbols, resets)


def make_case(description, lengths, seed=0, symbols=False, resets=False, shape=None):
    """Random weights, inputs, targets and starting state for a network given as a dictionary."""
    random = np.random.default_rng([seed, 1])
    network = Network(config_from_dict(description), shape)

    def normal(*shape):
        return random.standard_normal(shape).astype(np.float32)

    weights = network.fresh_weights(seed)
    for name, parameter in network.parameters.items():
        if name.endswith((".variance", ".mass")):
            weights[name] = random.uniform(0.5, 1, parameter.shape).astype(np.float32)
        elif not parameter.init_range:
            weights[name] += 0.2 * normal(*parameter.shape)

    packing = Packing(lengths)
    rows, streams = packing.extent.rows, packing.extent.streams
    scored = streams if network.per_sequence else rows
    targets = np.hstack(
        [random_targets(random, scored, *part) for part in network.objective.parts()]
    )
    batch = Batch(
        packing,
        random.integers(0, network.inputs, rows) if symbols else normal(rows, network.inputs),
        targets,
        static=normal(streams, network.static_inputs) if network.static_inputs else None,
        carry=np.ones(streams),
        continues=random.random(rows) < 0.7 if resets else None,
    )
    fill_label_columns(network, random, batch.inputs, batch.static)
    state = random_state(network, random, streams)
    return Case(network, weights, batch, state, seed)


def random_targets(random, rows, loss, outputs, targets):
    shape = (rows, targets.stop - targets.start)
    if loss.target_kind == "classes":
        values = random.integers(0, (outputs.stop - outputs.start) // shape[1], shape)
    else:
        values = random.standard_normal(shape).astype(np.float32)
        values = (values > 0).astype(np.float32) if loss.target_kind == "labels" else values
    values[1:][random.random(values[1:].shape) < 0.1] = -1 if values.dtype.kind == "i" else np.nan
    return values


def fill_label_columns(network, random, inputs, static):
    for column in network.shape.label_columns:
        values = inputs if column.feed == "input" else static
        values[..., column.position] = random.integers(0, column.labels, values.shape[:-1])


def random_state(network, random, streams):
    """One that sequences could have reached together."""
    state = {}
    for name, width in network.state_widths.items():
        state[name] = 0.5 * random.standard_normal((streams, width)).astype(np.float32)
        if name.endswith("normalizer"):
            state[name] = 1 + np.abs(state[name])
    if PHASE in state:
        state[PHASE][:] = random.integers(network.period)
    return state


def started(session_type, case, backend, *arguments):
    weights = Arena(case.network, backend)
    weights.load(case.weights)
    session = session_type(weights, *arguments)
    session.set_state(case.state)
    return session


def cotangents(case, output):
    """Fixed random gradients for the output and the final state."""
    random = np.random.default_rng([case.seed, 2])
    final = {name: random.standard_normal(values.shape) for name, values in case.state.items()}
    return random.standard_normal(output.shape), final


def everything(case, backend):
    """Prediction, loss, all gradients and two updates, as groups of named arrays."""
    predictor = started(Predictor, case, backend)
    results = {"output": {"rows": predictor(case.batch).copy()}, "state": predictor.state()}
    results["losses"] = {"rows": started(Scorer, case, backend)(case.batch)[0]}

    propagator = started(Backpropagator, case, backend, True)
    output = propagator.forward(case.batch, DROPOUT_KEY).copy()
    results["training output"] = {"rows": output}
    results["input gradients"] = propagator.backward(*cotangents(case, output))
    results["weight gradients"] = propagator.gradients.fetch()

    learner = started(Learner, case, backend)
    for key in (1, 2):
        carry = np.arange(len(case.batch.carry)) % 2 * (case.network.period == 1)
        learner.accumulate(replace(case.batch, carry=carry), key)
        learner.update(0.01)
    results["weights"] = learner.result()
    results["optimiser"] = learner.optimizer_state()
    results["totals"] = {"all": np.array(learner.take_totals())}
    return results


def relative_error(actual, expected):
    """The distance between two groups of arrays, over the size of the expected one."""
    assert actual.keys() == expected.keys()
    distance = sum(np.sum((actual[name] - expected[name]) ** 2, dtype=float) for name in expected)
    size = sum(np.sum(values**2, dtype=float) for values in expected.values())
    return float(np.sqrt(distance / max(size, 1e-12)))


def assert_conforms(case, backend, tolerance, reference=None):
    """The back end agrees with the float64 reference on everything."""
    expected = everything(case, reference or ReferenceBackend("float64"))
    actual = everything(case, backend)
    errors = {group: relative_error(actual[group], expected[group]) for group in expected}
    assert all(error <= tolerance for error in errors.values()), f"{errors} for {case}"
    return max(errors.values())
