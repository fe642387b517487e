"""Fills in what a config leaves to the data: `inputs`, `output=auto` and balanced weights."""

from dataclasses import replace

from netrunner.config import Config
from netrunner.layers.base import Sized
from netrunner.layers.parts.data_shape import DataShape
from netrunner.layers.softmax import Softmax
from netrunner.support.errors import ConfigError


def with_sizes(config: Config, shape: DataShape) -> Config:
    sizes = {}
    hint = ": only training reads sizes from [data]" if config.data else ", or a [data] section"
    for key, supplied in [("inputs", shape.inputs), ("static_inputs", shape.static)]:
        given = getattr(config.net, key)
        if None not in (given, supplied) and given != supplied:
            raise ConfigError(
                f"{key}={given}, but the data gives {supplied}",
                "remove the line: the data supplies it",
                config.where("net", key),
            )
        if supplied:
            sizes[key] = supplied
    net = config.net.model_copy(update=sizes)
    if net.inputs is None:
        fix = f"add inputs=N to [net]{hint}"
        raise ConfigError("the width of the input is unknown", fix, config.where("net"))
    layers = list(config.layers)
    for index, layer in enumerate(layers):
        if isinstance(layer, Sized) and layer.output == "auto":
            if shape.outputs is None:
                fix = f"give a number{hint}"
                raise ConfigError("output=auto needs data", fix, config.where(index, "output"))
            layers[index] = layer.model_copy(update={"output": _auto_output(config, shape, index)})
        if isinstance(layer, Softmax) and layer.balances_classes:
            if not shape.class_counts:
                cause = "class_weights=balanced needs class targets in [data] to count"
                fix = "give a weight for each class, as in class_weights=1,5"
                raise ConfigError(cause, fix, config.where(index, "class_weights"))
            layers[index] = layer.balanced(shape.class_counts)
    return replace(config, net=net, layers=tuple(layers))


def _auto_output(config: Config, shape: DataShape, index: int) -> int:
    """What the loss that this layer leads to needs."""
    topology, counts = config.topology, shape.class_counts
    loss, classes = topology.losses[topology.head_of(index) or 0], max(map(len, counts), default=0)
    numbers = (shape.outputs or 0) - len(counts) * classes
    if counts and (loss.target_kind != "numbers" or not numbers):
        return loss.output_width(len(counts), classes)
    return loss.output_width(numbers)
