"""Files to batches, and predictions back to the user's names and units.

Each type of data is a module with its codec's class, `CODEC`, and `open_data(config, share)`.
It is imported only when it is used.
"""

from importlib import import_module
from types import ModuleType
from typing import Any

from netrunner.config import Config
from netrunner.data.base import Codec, Share, TrainingData
from netrunner.support.errors import ConfigError

KINDS = ("text", "table", "series", "sequences", "arrays")


def open_data(config: Config, codec: Codec | None = None, share: Share = Share()) -> TrainingData:  # noqa: B008
    """The config's training data. Without a codec, one is fitted to the training rows."""
    if config.data is None or config.data.train is None:
        raise ConfigError(
            "there is no training data",
            "add [data] with type and train, or pass --set data.type=text --set data.train=FILE",
            config.where("data"),
        )
    if codec is None:
        return _module(config.data.type).open_data(config, share)
    if codec.kind != config.data.type:
        raise ConfigError(
            f"type={config.data.type}, but the weights were trained on type={codec.kind}",
            "use the same type of data, or train without those weights",
            config.where("data", "type"),
        )
    return codec.open(config, share)


def codec_to_dict(codec: Codec) -> dict[str, Any]:
    return {"type": codec.kind, **codec.model_dump(mode="json")}


def codec_from_dict(stored: dict[str, Any]) -> Codec:
    """Raises ValueError if it is not what `codec_to_dict` gives."""
    fields = dict(stored)
    kind = fields.pop("type", None)
    if kind not in KINDS:
        raise ValueError(f"unknown data type {kind!r}")
    return _module(kind).CODEC.model_validate(fields)


def _module(kind: str) -> ModuleType:
    return import_module(f"{__name__}.{kind}")
