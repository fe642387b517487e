"""`--to nam`: an LSTM for the Neural Amp Modeler plug-in."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from netrunner.backends import open_backend
from netrunner.engine.arena import Arena
from netrunner.evaluation.effects import EffectRunner
from netrunner.interop.plugins.network import PluginNetwork, write_json
from netrunner.model.saved import SavedModel
from netrunner.support.errors import WeightsError
from netrunner.support.wording import listed, shortened

_VERSION = "0.5.4"


def write(
    saved: SavedModel, path: Path, raw: bool, knobs: Mapping[str, float] | None = None
) -> list[Path]:
    knobs = knobs or {}
    network = PluginNetwork.of(saved, "a .nam file", ("lstm", "connected"), knobs)
    if turning := network.knobs:
        settings = " ".join(f"--knob {shortened(x.name)}={x.middle:g}" for x in turning)
        cause = f"a .nam file has no knobs, and this model has {listed(x.name for x in turning)}"
        raise WeightsError(cause, f"export one setting, as with {settings}; or use --to rtneural")
    units = max(layer.units for layer in network.layers)
    network.pad(units)
    weights = Arena(saved.network, open_backend("cpu", "float32", 1))
    weights.load(saved.arrays)
    settled, parts = EffectRunner(weights, network.codec, knobs).state(), []
    for layer in network.layers:
        parts += [np.vstack([layer.input, layer.recurrent]).T.ravel(), layer.biases.sum(0)]
        for state in (settled[f"{layer.index}.{name}"][0] for name in ("hidden", "cell")):
            parts.append(np.pad(state, (0, units - len(state))))
    contents = {
        "version": _VERSION,
        "metadata": {"name": path.stem},
        "architecture": "LSTM",
        "config": {"input_size": 1, "hidden_size": units, "num_layers": len(network.layers)},
        "weights": np.concatenate([*parts, network.head, [network.bias]]),
        "sample_rate": network.codec.sample_rate,
    }
    return write_json(path, contents)
