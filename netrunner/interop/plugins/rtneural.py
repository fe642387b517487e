"""`--to rtneural`: RTNeural's JSON, as the AIDA-X plug-in reads it."""

from collections.abc import Mapping
from math import log10
from pathlib import Path

import numpy as np

from netrunner.interop.plugins.network import PluginNetwork, write_json
from netrunner.model.saved import SavedModel
from netrunner.support.errors import WeightsError
from netrunner.support.terminal import note
from netrunner.support.wording import listed

_SIZES, _MOST_KNOBS = (8, 12, 16, 20, 24, 32, 40, 64, 80), 2


def write(
    saved: SavedModel, path: Path, raw: bool, knobs: Mapping[str, float] | None = None
) -> list[Path]:
    sections = ("lstm", "gru", "connected", "shortcut")
    network = PluginNetwork.of(saved, "AIDA-X", sections, knobs or {})
    _check_limits(network)
    network.pad(next(size for size in _SIZES if size >= network.layers[0].units))
    (layer,), rate = network.layers, network.codec.sample_rate
    biases = layer.biases if layer.section == "gru" else layer.biases.sum(0)
    gain = network.skip or 1  # the plug-in adds the input as it is, and then applies this
    parts = [
        (
            layer.section,
            layer.units,
            [np.vstack([layer.input, layer.knobs]), layer.recurrent, biases],
        ),
        ("dense", 1, [network.head[:, None] / gain, [network.bias / gain]]),
    ]
    contents = {
        "in_shape": [None, None, 1 + len(network.knobs)],
        "in_skip": int(bool(network.skip)),
        "out_gain": 20 * log10(gain),
        "layers": [
            {"type": kind, "activation": "", "shape": [None, None, units], "weights": weights}
            for kind, units, weights in parts
        ],
        "metadata": {"name": path.stem, "samplerate": str(rate)},
    }
    written = write_json(path, contents)
    note(f"AIDA-X doesn't resample, so run it at {rate:,} Hz")
    for number, knob in enumerate(network.knobs, 1):
        note(f"its parameter {number}, from 0 to 1, turns {knob}")
    return written


def _check_limits(network: PluginNetwork) -> None:
    layers, knobs = network.layers, network.knobs
    if len(layers) > 1:
        cause = f"AIDA-X runs one recurrent layer, and this network has {len(layers)}"
        raise WeightsError(cause, "train it with one; a .nam file can hold several [lstm]")
    if layers[0].units > _SIZES[-1]:
        cause = f"AIDA-X runs up to {_SIZES[-1]} units, and this network has {layers[0].units}"
        raise WeightsError(cause, "lower output; a .nam file can hold any [lstm]")
    if len(knobs) > _MOST_KNOBS:
        cause = (
            f"AIDA-X has {_MOST_KNOBS} knobs, and this model has {listed(x.name for x in knobs)}"
        )
        raise WeightsError(cause, "fix the others with --knob NAME=VALUE")
    if network.skip < 0:
        raise WeightsError("AIDA-X can't hold a negative beta in [shortcut]", "train with beta=1")
