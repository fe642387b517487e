"""Small models with random weights, built through the public interface."""

import numpy as np

import netrunner

HEAD = [{"connected": {"output": 4, "activation": "linear"}}, "softmax"]


def random_model(layers, device="reference", **net):
    """Three inputs unless told. No bias is left at zero, where a mistake could hide."""
    precision = "float64" if device == "reference" else "float32"
    config = {"net": {"inputs": 3} | net, "layers": layers}
    model = netrunner.build(config, device=device, threads=2, precision=precision)
    random, weights = np.random.default_rng(5), model.weights()
    for name, parameter in model.network.parameters.items():
        if parameter.kind == "vector":
            weights[name] += random.normal(0, 0.3, parameter.shape)
    model.set_weights(weights)
    return model


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape)


def random_state(model, sequences):
    widths = model.network.state_widths.items()
    return {name: normal(sequences, width, seed=at) / 2 for at, (name, width) in enumerate(widths)}


def text_config(path, layers=({"lstm": {"output": 12, "init_range": 1}},), net=(), **data):
    return {
        "net": {"batch": 8, "time_steps": 16, "max_batches": 4} | dict(net),
        "data": {"type": "text", "train": str(path)} | data,
        "layers": [*layers, {"connected": {"output": "auto", "activation": "linear"}}, "softmax"],
    }


def text_model(path, device="reference", **options):
    """Fresh weights, and the vocabulary of this file."""
    return netrunner.build(text_config(path, **options), device=device, threads=1)
