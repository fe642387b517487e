"""The two ways to get a model: from a weight file, or fresh from a config."""

from pathlib import Path

from netrunner.api.model import Model
from netrunner.config.overrides import Overrides, parse_overrides
from netrunner.config.reading import ConfigSource, as_config
from netrunner.data import open_data
from netrunner.network.wiring import Network
from netrunner.support.files import FilePath
from netrunner.support.terminal import note
from netrunner.weights import SavedModel, read_weights


def load(
    weights: FilePath,
    config: ConfigSource | None = None,
    dialect: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    precision: str = "float32",
) -> Model:
    """Read a weight file. A bare darknet file or a PyTorch state dict needs its `config`."""
    described = None if config is None else as_config(config)
    saved = read_weights(Path(weights), described, dialect)
    for line in saved.network.config.notes:
        note(line)
    return Model(saved, device, threads, precision)


def build(
    config: ConfigSource,
    *,
    overrides: Overrides = (),
    seed: int | None = None,
    device: str = "auto",
    threads: int | None = None,
    precision: str = "float32",
) -> Model:
    """A model with fresh weights, from a config file or a dictionary laid out like the YAML.

    If the config names training data, that is read for its sizes, vocabulary and scalers.
    """
    described, codec = as_config(config, parse_overrides(overrides, seed)), None
    if described.has_source("train"):
        data = open_data(described)
        described, codec = data.config, data.codec
    network = Network(described, codec.shape if codec else None)
    saved = SavedModel(network, network.fresh_weights(), codec)
    return Model(saved, device, threads, precision)
