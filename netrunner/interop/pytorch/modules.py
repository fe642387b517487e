"""Which PyTorch module each layer is, and how their tensors correspond, in both directions."""

from dataclasses import dataclass

import numpy as np

from netrunner.config.cfg_syntax import format_value
from netrunner.layers import Layer
from netrunner.layers.batchnorm import Batchnorm
from netrunner.layers.connected import Connected
from netrunner.layers.conv1d import Conv1d
from netrunner.layers.elman import Elman
from netrunner.layers.embedding import Embedding
from netrunner.layers.gru import Gru
from netrunner.layers.layernorm import Layernorm
from netrunner.layers.linear_path import LinearPath
from netrunner.layers.lstm import Lstm
from netrunner.layers.parts.parameter import Parameter, reorder_gates
from netrunner.layers.recurrent import Recurrent
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError

_GATE_ORDERS = {
    Lstm: ("input", "forget", "candidate", "output"),
    Gru: ("reset", "update", "candidate"),
    Elman: ("hidden",),
}
_RECURRENT_NAMES = {
    "input.weights": "weight_ih",
    "recurrent.weights": "weight_hh",
    "input.bias": "bias_ih",
    "recurrent.bias": "bias_hh",
}
_NORM_NAMES = {"scale": "weight", "bias": "bias", "mean": "running_mean", "variance": "running_var"}
# PyTorch's modules have only these settings of these options.
_REQUIRED = {
    "layer_norm": False,
    "reverse": False,
    "peepholes": False,
    "projected": False,
    "gate_activation": "logistic",
    "candidate_activation": "tanh",
    "cell_activation": "tanh",
    "tanh": True,
    "reset_after": True,
    "batch_normalize": False,  # last: an export folds it away unless one of the others is set
}
_OTHER_FORMATS = "export to ONNX or C, which can hold any layer"


@dataclass(frozen=True)
class Link:
    """One of our parameters, as PyTorch holds it."""

    parameter: Parameter
    gates: tuple[str, ...] = ()
    transposed: bool = True
    taps: int = 0  # of a convolution, which has an axis for them

    @property
    def shape(self) -> tuple[int, ...]:
        if self.taps:
            return self.parameter.shape[1], self.parameter.shape[0] // self.taps, self.taps
        return self.parameter.shape[::-1] if self.transposed else self.parameter.shape

    def to_torch(self, values: np.ndarray) -> np.ndarray:
        if self.gates:
            values = reorder_gates(values, self.parameter.gates, self.gates)
        if self.taps:
            values = values.reshape(self.shape[::-1])
        return np.ascontiguousarray(values.T if self.transposed else values)

    def from_torch(self, values: np.ndarray) -> np.ndarray:
        values = values.T if self.transposed else values
        values = values.reshape(self.parameter.shape)
        if self.gates:
            values = reorder_gates(values, self.gates, self.parameter.gates)
        return np.ascontiguousarray(values)


@dataclass(frozen=True)
class Module:
    """A layer as a class of torch.nn. A recurrent tensor's name lacks its depth, such as `_l0`."""

    index: int
    kind: str
    arguments: tuple[int, ...]
    keywords: dict[str, object]
    links: dict[str, Link]

    @property
    def recurrent(self) -> bool:
        return "weight_hh" in self.links


def torch_modules(network: Network) -> list[Module]:
    """One for each layer that has parameters. A layer that PyTorch can't express is refused."""
    indices = sorted({parameter.layer for parameter in network.parameters.values()})
    modules = []
    for index in indices:
        with network.locating_errors(index):
            modules.append(_module(network, index))
    return modules


def _module(network: Network, index: int) -> Module:
    layer, prefix = network.layers[index], f"{index}."
    parameters = {
        name.removeprefix(prefix): parameter
        for name, parameter in network.parameters.items()
        if parameter.layer == index
    }
    if network.shape.label_columns:
        cause = "PyTorch has no module that embeds some of an input's columns"
        raise ConfigError(cause, _OTHER_FORMATS)
    for key, wanted in _REQUIRED.items():
        if getattr(layer, key, wanted) != wanted:
            given = format_value(getattr(layer, key))
            raise _no_module(index, layer, f"{key}={given}", f"{key}={format_value(wanted)}")
    if isinstance(layer, Recurrent) and type(layer) in _GATE_ORDERS:
        return _recurrent(layer, index, parameters)
    if type(layer) is Embedding:
        links = {"weight": Link(parameters["weights"], transposed=False)}
        return Module(index, "Embedding", parameters["weights"].shape, {}, links)
    if type(layer) is Connected and index in network.topology.tied:
        table = network.parameters[f"{network.topology.tied[index]}.weights"]
        links = {"weight": Link(table, transposed=False), "bias": Link(parameters["bias"])}
        return Module(index, "Linear", table.shape[::-1], {}, links)
    if type(layer) is Conv1d:
        return _convolution(layer, index, parameters)
    if type(layer) is Layernorm:
        links = {"weight": Link(parameters["gain"]), "bias": Link(parameters["bias"])}
        return Module(index, "LayerNorm", parameters["gain"].shape, {}, links)
    if type(layer) is Connected:
        links = {"weight": Link(parameters["weights"]), "bias": Link(parameters["bias"])}
        return Module(index, "Linear", parameters["weights"].shape, {}, links)
    if type(layer) is LinearPath and "static.weights" not in parameters:
        links = {"weight": Link(parameters["weights"])}
        return Module(index, "Linear", parameters["weights"].shape, {"bias": False}, links)
    if type(layer) is Batchnorm:
        if "bias" not in parameters:
            fix = "set batch_norm=alexeyab in [net]: those are PyTorch's constants"
            raise ConfigError("nn.BatchNorm1d doesn't compute pjreddie's [batchnorm]", fix)
        links = {theirs: Link(parameters[ours]) for ours, theirs in _NORM_NAMES.items()}
        return Module(index, "BatchNorm1d", parameters["scale"].shape, {}, links)
    raise _no_module(index, layer, instead="[elman]" * (layer.section == "rnn"))


def _no_module(index: int, layer: Layer, feature: str = "", instead: str = "") -> ConfigError:
    cause = f"PyTorch has no module for layer {index}, [{layer.section}]"
    fix = f"use {instead}, or {_OTHER_FORMATS}" if instead else _OTHER_FORMATS
    return ConfigError(f"{cause} with {feature}" if feature else cause, fix)


def _convolution(layer: Conv1d, index: int, parameters: dict[str, Parameter]) -> Module:
    """PyTorch pads both ends alike, so its outputs may run on past the last of ours."""
    links = {
        "weight": Link(parameters["weights"], taps=layer.size),
        "bias": Link(parameters["bias"]),
    }
    outputs, inputs, size = links["weight"].shape
    padding: int | str = -layer.offsets[0]
    if layer.offsets[-1] > -layer.offsets[0]:
        if layer.stride > 1:
            raise _no_module(index, layer, "a stride and no middle tap", "an odd size")
        padding = "same"
    keywords = {"stride": layer.stride, "dilation": layer.dilation, "padding": padding}
    return Module(index, "Conv1d", (inputs, outputs, size), dict(keywords), links)


def _recurrent(layer: Recurrent, index: int, parameters: dict[str, Parameter]) -> Module:
    if "static.weights" in parameters:
        raise _no_module(index, layer, "a static input")
    keywords: dict[str, object] = {"batch_first": True, "bidirectional": layer.bidirectional}
    if isinstance(layer, Elman):
        if layer.activation not in ("tanh", "relu"):
            raise _no_module(index, layer, f"activation={layer.activation}", "tanh or relu")
        keywords["nonlinearity"] = layer.activation
    directions = [("", ""), ("backward.", "_reverse")][: 1 + layer.bidirectional]
    links = {
        theirs + suffix: Link(parameters[direction + ours], _GATE_ORDERS[type(layer)])
        for direction, suffix in directions
        for ours, theirs in _RECURRENT_NAMES.items()
    }
    if isinstance(layer, Lstm) and layer.projection:
        if layer.projection >= layer.units:
            raise _no_module(index, layer, "a projection as wide as its output", "a narrower one")
        keywords["proj_size"] = layer.projection
        for direction, suffix in directions:
            links[f"weight_hr{suffix}"] = Link(parameters[f"{direction}projection.weights"])
    kind = "RNN" if isinstance(layer, Elman) else layer.section.upper()
    return Module(index, kind, (parameters["input.weights"].shape[0], layer.units), keywords, links)
