"""The contents of a weight file."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from netrunner.data.base import Codec
from netrunner.network import Network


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
