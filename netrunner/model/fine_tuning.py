"""Starting a network from saved weights, less what `dontload` and `dontloadscales` leave out."""

from collections.abc import Mapping

import numpy as np

from netrunner.layers.parts.parameter import Parameter
from netrunner.model.saved import SavedModel
from netrunner.network.members import without_member
from netrunner.network.wiring import Network
from netrunner.support.errors import WeightsError

NORM_PARTS = ("scale", "mean", "variance")


def starting_weights(network: Network, saved: SavedModel) -> dict[str, np.ndarray]:
    """Each layer takes the saved layer with its index, which must be of its kind and size."""
    wanted = [each for each in network.parameters.values() if is_loaded(network, each)]
    # An ensemble's members beyond those that were saved start as the first one does.
    names = {x.name: x.name if x.name in saved.arrays else without_member(x.name) for x in wanted}
    for parameter in wanted:
        index, name = parameter.layer, names[parameter.name]
        section, theirs = network.layers[index].section, saved.network.layers[index : index + 1]
        if not theirs:
            trouble = f"the weights have only {len(saved.network.layers)} layers"
        elif theirs[0].section != section:
            trouble = f"the weights have [{theirs[0].section}] there"
        elif name not in saved.arrays:
            trouble = f"the weights have no '{name}'"
        elif saved.arrays[name].shape != parameter.shape:
            trouble = (
                f"'{name}' has shape {parameter.shape}, but {saved.arrays[name].shape} in them"
            )
        else:
            continue
        raise WeightsError(
            f"layer {index}, [{section}], does not fit the weights: {trouble}",
            f"make it match, or start it fresh with dontload=1 (--set {index}.dontload=1)",
            network.config.where(index),
        )
    return completed(network, {name: saved.arrays[stored] for name, stored in names.items()})


def is_loaded(network: Network, parameter: Parameter) -> bool:
    layer = network.layers[parameter.layer]
    normalizes = parameter.name.rpartition(".")[2] in (*NORM_PARTS, "mass")
    return not (layer.dontload or (normalizes and vars(layer).get("dontloadscales")))


def completed(network: Network, loaded: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Every parameter in the network's order, fresh where it was not loaded."""
    if loaded.keys() != network.parameters.keys():
        loaded = network.fresh_weights() | dict(loaded)
    return {name: loaded[name] for name in network.parameters}
