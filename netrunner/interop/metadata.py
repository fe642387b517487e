"""What an export says of its model: the names of its inputs and outputs, and its scalers."""

import json
from dataclasses import asdict
from itertools import cycle

import numpy as np

from netrunner.data import codec_to_dict
from netrunner.data.scaling import Scaling
from netrunner.layers.loss import Loss
from netrunner.model.saved import SavedModel, portable


def names(saved: SavedModel) -> dict[str, list[str]]:
    """What each symbol, input and output is called. Target columns follow one another."""
    network, scalings = saved.network, scalings_of(saved)
    vocabulary = getattr(saved.codec, "vocabulary", None)
    listed = {"symbol": list(vocabulary.entries) if vocabulary else []}
    for key, part in [("input", "inputs"), ("static", "static")]:
        scalers = [getattr(scaling, part) for scaling in scalings if getattr(scaling, part)]
        listed[key] = [name for scaler in scalers for name in scaler.names]
        for position, labels in scalers[0].ids.items() if scalers else ():
            listed[f"{key}{position}_label"] = ["", *labels]  # by id, and 0 is unknown
    listed["output"] = [
        name
        for scaling in scalings
        for loss, span, _ in network.objective.parts()
        for name in _output_names(saved, scaling, loss, span.stop - span.start)
    ]
    return {f"{key}_name": each for key, each in listed.items() if each}


def metadata(saved: SavedModel) -> dict[str, str]:
    """The config as a cfg, and the rest as JSON."""
    parts: dict[str, object] = {f"{key}s": each for key, each in names(saved).items()}
    if scalings := scalings_of(saved):
        parts["scalers"] = [asdict(scaling) for scaling in scalings]
    if saved.codec:
        parts["data"] = codec_to_dict(saved.codec)
    texts = {key: json.dumps(part, default=np.ndarray.tolist) for key, part in parts.items()}
    return {"config": portable(saved.network.config).to_cfg()} | texts


def _output_names(saved: SavedModel, scaling: Scaling, loss: Loss, outputs: int) -> list[str]:
    if loss.target_kind == "numbers":
        suffixes = [f"_q{level:g}" for level in loss.levels] or [""]
        has_mean = (scaling.bands and loss.levels) or loss.trains_mean
        suffixes += [""] * bool(has_mean)
        numbers = scaling.outputs.names if scaling.outputs else ()
        return [name + suffix for suffix in suffixes for name in numbers]
    if loss.target_kind == "labels":
        targets = cycle(getattr(saved.codec, "class_targets", ()))
        return [
            f"{each.name}={labels[1]}"
            for each, labels in zip(targets, scaling.labels, strict=False)
        ]
    width = outputs // loss.target_width(outputs)
    return [name for labels in scaling.labels for name in [*labels, *[""] * (width - len(labels))]]


def scalings_of(saved: SavedModel) -> list[Scaling]:
    """Text has none, and arrays of numbers an empty one."""
    scalings = saved.codec.scalings() if saved.codec else []
    return [scaling for scaling in scalings if any(vars(scaling).values())]
