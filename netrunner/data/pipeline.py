"""The one way from a config to training data: read, split, fit and encode."""

from importlib import import_module
from typing import Any

from netrunner.config import Config
from netrunner.data.codec import Codec
from netrunner.data.sources import data_sources
from netrunner.data.training_data import Share, TrainingData
from netrunner.support.errors import ConfigError

KINDS = ("text", "table", "series", "sequences", "arrays")


def open_data(config: Config, codec: Codec | None = None, share: Share = Share()) -> TrainingData:  # noqa: B008
    """With a trained model's codec, every decision and scaler is that model's."""
    training_source, *other_sources = data_sources(config)
    kind, fitted = config.data_options.type, codec is not None
    if codec is None:
        codec, data = _codec_class(kind).decide(config, training_source)
    elif codec.kind != kind:
        raise ConfigError(
            f"type={kind}, but the weights were trained on type={codec.kind}",
            "use the same type of data, or train without those weights",
            config.where("data", "type"),
        )
    else:
        codec = codec.adopt(config)
        data = codec.read(training_source, config)
    validation = codec.read(other_sources[0], config) if other_sources else None
    split = codec.split(config, data, validation)
    if not fitted:
        codec = codec.fit(config, split)
    return codec.training_data(config, split, share)


def codec_to_dict(codec: Codec) -> dict[str, Any]:
    return {"type": codec.kind, **codec.model_dump(mode="json")}


def codec_from_dict(stored: dict[str, Any]) -> Codec:
    """Raises ValueError if it is not what `codec_to_dict` gives."""
    fields = dict(stored)
    kind = fields.pop("type", None)
    if kind not in KINDS:
        raise ValueError(f"unknown data type {kind!r}")
    return _codec_class(kind).model_validate(fields)


def _codec_class(kind: str) -> type[Codec]:
    """Each type of data is imported only when it is used."""
    return import_module(f"netrunner.data.{kind}.codec").CODEC
