"""Once trained, batch norm only scales and shifts, which the weights before it can do instead."""

from dataclasses import replace

import numpy as np

from netrunner.layers import Layer
from netrunner.layers.batchnorm import Batchnorm
from netrunner.layers.parts.normalization import BATCH_NORM_EPSILONS
from netrunner.model.saved import SavedModel
from netrunner.network.wiring import Network


def fold_batch_norm(saved: SavedModel) -> SavedModel:
    """A network that predicts the same, with `batch_normalize` off wherever that is possible.

    A [batchnorm] on its own stays, restated with the usual epsilon unless other norms remain.
    """
    config, arrays = saved.network.config, dict(saved.arrays)
    layers = [
        layer.model_copy(update={"batch_normalize": False}) if _foldable(layer) else layer
        for layer in config.layers
    ]
    remaining = any(getattr(layer, "batch_normalize", False) for layer in layers)
    net = config.net if remaining else config.net.model_copy(update={"batch_norm": "alexeyab"})

    for name, parameter in saved.network.parameters.items():
        if not name.endswith(".variance"):
            continue
        block, layer = name.removesuffix("variance"), config.layers[parameter.layer]
        factor = arrays[block + "scale"] / _deviation(arrays[name], config.net.batch_norm)
        if _foldable(layer):
            arrays[block + "weights"] = arrays[block + "weights"] * factor
            arrays[block + "bias"] = arrays[block + "bias"] - arrays[block + "mean"] * factor
        elif isinstance(layer, Batchnorm):
            arrays[block + "scale"] = factor * _deviation(arrays[name], net.batch_norm)
            arrays.setdefault(block + "bias", np.zeros_like(factor))

    network = Network(replace(config, net=net, layers=tuple(layers)), saved.network.shape)
    arrays = {name: arrays[name].astype(np.float32, copy=False) for name in network.parameters}
    return replace(saved, network=network, arrays=arrays)


def _foldable(layer: Layer) -> bool:
    """Layer norm comes between batch norm and the bias, and some layers have no matrix."""
    options = dict(layer)
    blocked = options.get("layer_norm") or options.get("projected") or layer.tied_to is not None
    return bool(options.get("batch_normalize")) and not blocked


def _deviation(variance: np.ndarray, constants: str) -> np.ndarray:
    inside, outside = BATCH_NORM_EPSILONS[constants]
    return np.sqrt(variance.astype(np.float64) + inside) + outside
