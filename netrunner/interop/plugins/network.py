"""What the plug-ins' formats can hold: plain recurrent layers and a linear output, unscaled."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from netrunner.data.effect.codec import EffectCodec
from netrunner.data.effect.knobs import Knob, check_settings, range_notes
from netrunner.interop.exportable import Exportable
from netrunner.layers import Layer
from netrunner.layers.parts.parameter import reorder_gates
from netrunner.model.saved import SavedModel
from netrunner.support.errors import WeightsError
from netrunner.support.files import replacing
from netrunner.support.terminal import note_once_each

GATES = {
    "lstm": ("input", "forget", "candidate", "output"),
    "gru": ("update", "reset", "candidate"),
}
_PLAIN = {"layer_norm": False, "batch_normalize": False, "peepholes": False, "projected": False}
_NEEDED_OPTIONS: dict[str, dict[str, Any]] = {
    "lstm": _PLAIN
    | {"projection": None, "gate_activation": "logistic"}
    | {"candidate_activation": "tanh", "cell_activation": "tanh"},
    "gru": _PLAIN | {"tanh": True, "reset_after": True},
    "connected": {"activation": "linear", "batch_normalize": False},
    "shortcut": {"activation": "linear"},
}
_ONLY_FOR_TRAINING = ("dropout", "cost")
_FIX = "train the network that init writes, or export to ONNX or C"


@dataclass
class PluginLayer:
    """Matrices are [inputs, gates x units], with the gates in the order of `GATES`."""

    index: int
    section: str
    input: np.ndarray
    knobs: np.ndarray  # for those that are left to turn, each from 0 to 1
    recurrent: np.ndarray
    biases: np.ndarray  # the input's, then the recurrent one

    @property
    def units(self) -> int:
        return len(self.recurrent)

    def padded(self, inputs: int, units: int) -> "PluginLayer":
        """The added units have no weights, and so stay at 0."""

        def widened(values: np.ndarray, rows: int) -> np.ndarray:
            gates = values.reshape(len(values), len(GATES[self.section]), self.units)
            padding = [(0, rows - len(values)), (0, 0), (0, units - self.units)]
            return np.pad(gates, padding).reshape(rows, gates.shape[1] * units)

        parts = [(self.input, inputs), (self.knobs, len(self.knobs))]
        parts += [(self.recurrent, units), (self.biases, 2)]
        return PluginLayer(self.index, self.section, *(widened(*part) for part in parts))


@dataclass
class PluginNetwork:
    """The output is `head` times the last layer's, plus `bias`, plus `skip` times the input."""

    codec: EffectCodec
    layers: list[PluginLayer]
    head: np.ndarray
    bias: float
    skip: float
    knobs: list[Knob]

    @classmethod
    def of(
        cls, saved: SavedModel, name: str, sections: tuple[str, ...], settings: Mapping[str, float]
    ) -> Self:
        """`name` is the format's, which has these `sections`. Knobs with `settings` are fixed."""
        codec = saved.codec
        if not isinstance(codec, EffectCodec):
            fix = "make one with netrunner init INPUT.wav --target AMP.wav; or export to ONNX or C"
            raise WeightsError(f"{name} holds only amplifier models, and this is not one", fix)
        codec.check(saved.network)
        check_settings(codec.knobs, settings)
        note_once_each(range_notes(codec.knobs, settings))
        saved = Exportable.of(saved).saved
        *recurrent, last = chain = _checked_chain(saved, name, sections)
        options, gain, skip = vars(saved.network.layers[last]), codec.target_level, 0.0
        if saved.network.layers[last].section == "shortcut":
            *recurrent, last = chain[:-1]
            gain, skip = gain * options["alpha"], gain * options["beta"] / codec.input_level
        layers = [_plugin_layer(saved, codec, index, settings) for index in recurrent]
        layers[0].input /= codec.input_level
        head, bias = (saved.arrays[f"{last}.{part}"] * gain for part in ("weights", "bias"))
        turning = [knob for knob in codec.knobs if knob.name not in settings]
        return cls(codec, layers, head[:, 0], float(bias[0]), skip, turning)

    def pad(self, units: int) -> None:
        self.layers = [x.padded(units if at else 1, units) for at, x in enumerate(self.layers)]
        self.head = np.pad(self.head, (0, units - len(self.head)))


def write_json(path: Path, contents: dict[str, Any]) -> list[Path]:
    text = json.dumps(contents, default=lambda values: np.float32(values).tolist())
    with replacing(path) as file:
        file.write(text.encode())
    return [path]


def _checked_chain(saved: SavedModel, name: str, sections: tuple[str, ...]) -> list[int]:
    """The layers that compute something."""
    network, chain = saved.network, []
    for index, layer in enumerate(network.layers):
        sources = list(network.topology.sources[index])
        if layer.section in _ONLY_FOR_TRAINING:
            continue
        if layer.section not in sections:
            raise WeightsError(f"{name} can't hold layer {index}, [{layer.section}]", _FIX)
        if layer.section == "shortcut" and sources[1:] != ["input"]:
            raise WeightsError(f"{name} can hold a [shortcut] only with from=input", _FIX)
        _check_options(layer, index, name)
        chain.append(index)
    order = [network.layers[index].section for index in chain]
    ending = ["connected", "shortcut"] if order[-1:] == ["shortcut"] else ["connected"]
    start = order[: -len(ending)]
    if not start or order[len(start) :] != ending or not set(start) <= GATES.keys():
        cause = f"{name} holds recurrent layers and then one [connected], but this network has "
        raise WeightsError(cause + " ".join(f"[{each}]" for each in order), _FIX)
    return chain


def _check_options(layer: Layer, index: int, name: str) -> None:
    for key, needed in _NEEDED_OPTIONS[layer.section].items():
        if (value := vars(layer).get(key, needed)) != needed:
            setting = f"{key}={int(value) if isinstance(value, bool) else value}"
            change = f"with {key}={int(needed) if needed is True else needed}"
            fix = f"train it {change if needed else 'without that'}, or export to ONNX or C"
            raise WeightsError(
                f"{name} can't hold {setting} in layer {index}, [{layer.section}]", fix
            )


def _plugin_layer(
    saved: SavedModel, codec: EffectCodec, index: int, settings: Mapping[str, float]
) -> PluginLayer:
    layer = saved.network.layers[index]

    def array(name: str) -> np.ndarray:
        given = saved.network.parameters[f"{index}.{name}"].gates
        return reorder_gates(saved.arrays[f"{index}.{name}"], given, GATES[layer.section]).astype(
            float
        )

    biases = np.stack([array("input.bias"), array("recurrent.bias")])
    static = np.zeros((len(codec.knobs), biases.shape[1]))
    if f"{index}.static.weights" in saved.arrays:
        static = array("static.weights")
    # A knob that turns is seen as 2 x position - 1.
    biases[0] += (
        np.array([knob.scaled(settings.get(knob.name, knob.low)) for knob in codec.knobs]) @ static
    )
    turning = 2 * static[np.array([knob.name not in settings for knob in codec.knobs], bool)]
    return PluginLayer(
        index, layer.section, array("input.weights"), turning, array("recurrent.weights"), biases
    )
