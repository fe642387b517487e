"""The one way from a config to training data: read, split, fit and encode."""

import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Self

from netrunner.config import Config
from netrunner.config.data_options import AUGMENTATION
from netrunner.data.codec import Codec
from netrunner.data.sources import DataSource, bytes_of, data_sources
from netrunner.data.training_data import Share, TrainingData
from netrunner.support.errors import ConfigError
from netrunner.support.resources import available_memory, local_ranks

KINDS = ("text", "table", "series", "sequences", "audio", "tags", "arrays")
# The keys of [data] that only divide or shape the examples, so that data need not be read again.
_SETTINGS = {"valid", "valid_fraction", "folds", "split_seed", "max_validation", "min_count"}
_SETTINGS |= AUGMENTATION | {"window", "stride", "max_steps", "rows_per_step", "max_seconds"}
_SETTINGS |= {"valid_target", "warm_up", "quantiles"}
_SETTINGS |= {"prefixes", "suffixes", "word_dropout"}
_SETTINGS |= {"center", "rescale", "calendar", "season", "future_calendar", "known_history"}
_SETTINGS |= {"holidays", "balance", "recency", "truncate", "stockouts", "differences"}
_PAIRED = "type=audio with sound as the target"
_SMALL_BYTES = 16 << 20  # for files below this, the free memory is not even looked up
_MOST_GROWTH = 16  # of a compressed file, as it is read and encoded
_ARRAYS_SHARE = 0.25  # of the free memory; the reader and the network need the rest


def open_data(
    config: Config,
    codec: Codec | None = None,
    share: Share = Share(),  # noqa: B008
    barrier: Callable[[], object] = lambda: None,
    first_fold: Codec | None = None,
) -> TrainingData:
    """With a trained model's codec, every decision and scaler is that model's.

    `barrier` waits for the other ranks, and is called once. Later folds name the first one's codec.
    """
    with _room_for(data_sources(config), barrier):
        return Dataset.read(config, codec).prepared(config, share, first_fold)


@contextmanager
def _room_for(sources: list[DataSource], barrier: Callable[[], object]) -> Iterator[None]:
    """Data that might not fit in memory is kept on the disk."""
    size, ranks = sum(map(bytes_of, sources)), local_ranks()
    on_disk = size >= _SMALL_BYTES and size * _MOST_GROWTH >= available_memory() // ranks
    on_disk &= sys.platform != "win32"  # where only the system's paging file can help
    sharing = on_disk and ranks > 1
    if on_disk:
        from netrunner.backends.cpu.disk_arrays import arrays_on_disk  # it loads the compiler

        budget = int(available_memory() // ranks * _ARRAYS_SHARE)
        with arrays_on_disk(budget, barrier if sharing else None):
            yield
    else:
        yield
    if not sharing:
        barrier()


@dataclass
class Dataset:
    """Data that has been read. Preparing it uses it up, so each use takes a copy."""

    codec: Codec
    trained: bool  # whether the codec is a trained model's
    data: Any
    validation: Any
    reading_keys: dict[str, Any]

    @classmethod
    def read(cls, config: Config, codec: Codec | None = None) -> Self:
        if config.dataset and codec is None:
            kept = pickle.loads(config.dataset)
            if kept.reading_keys == _reading_keys(config):
                return kept if config.has_source("valid") else replace(kept, validation=None)
        training_source, *other_sources = data_sources(config)
        kind, trained = config.data_options.kind, codec is not None
        if codec is None:
            codec, data = _codec_class(kind).decide(config, training_source)
        elif codec.kind != kind:
            given, stored = (_PAIRED if x == "effect" else f"type={x}" for x in (kind, codec.kind))
            raise ConfigError(
                f"{given}, but the weights were trained on {stored}",
                "use the same type of data, or train without those weights",
                config.where("data", "type"),
            )
        else:
            codec = codec.adopt(config)
            data = codec.read(training_source, config)
        validation = codec.read(other_sources[0], config) if other_sources else None
        return cls(codec, trained, data, validation, _reading_keys(config))

    def prepared(
        self,
        config: Config,
        share: Share = Share(),  # noqa: B008
        first_fold: Codec | None = None,
    ) -> TrainingData:
        """`config` may differ from the one it was read by in what `Codec.with_settings` takes."""
        codec = self.codec if self.trained else self.codec.with_settings(config)
        split = codec.split(config, self.data, self.validation, self.trained)
        codec = codec.refit(config, split) if self.trained else codec.fit(config, split)
        if first_fold:
            codec = codec.with_classes_of(first_fold)
        if split.record:
            codec = codec.updated(split_record=split.record)
        return codec.training_data(config, split, share)


def _reading_keys(config: Config) -> dict[str, Any]:
    return config.data_options.model_dump(exclude=_SETTINGS)


def codec_to_dict(codec: Codec) -> dict[str, Any]:
    return {"type": codec.kind, **codec.model_dump(mode="json")}


def codec_from_dict(stored: dict[str, Any]) -> Codec:
    """Raises ValueError if it is not what `codec_to_dict` gives."""
    fields = dict(stored)
    kind = fields.pop("type", None)
    if kind not in (*KINDS, "effect"):
        raise ValueError(f"unknown data type {kind!r}")
    return _codec_class(kind).model_validate(fields)


def _codec_class(kind: str) -> type[Codec]:
    """Each type of data is imported only when it is used."""
    return import_module(f"netrunner.data.{kind}.codec").CODEC
