"""The contents of a weight file."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from netrunner.config import Config
from netrunner.config.overrides import PATH_KEYS
from netrunner.data.codec import Codec
from netrunner.network.wiring import Network


@dataclass
class Checkpoint:
    """Training state. The file format stores it without knowing what is in it."""

    values: dict[str, Any]  # anything that JSON can hold
    arrays: dict[str, np.ndarray]


@dataclass
class SavedModel:
    network: Network
    arrays: dict[str, np.ndarray]  # float32, by the names of `network.parameters`
    codec: Codec | None = None
    step: int = 0  # updates trained
    seen: int = 0  # darknet's count of rows trained on
    scores: dict[str, float] = field(default_factory=dict)
    checkpoint: Checkpoint | None = None
    dialect: str | None = None  # set only for a bare darknet file


def portable(config: Config) -> Config:
    """Without paths, and with the defaults that a reader must not have to guess written out."""
    net = config.net.model_copy(update={"batch_norm": config.net.batch_norm})
    data = config.data and config.data.model_copy(update=dict.fromkeys(PATH_KEYS))
    layers = tuple(
        layer.model_copy(
            update={key: vars(layer)[key] for key in vars(layer).keys() & {"activation"}}
        )
        for layer in config.layers
    )
    return replace(config, net=net, data=data, layers=layers, frames={})
