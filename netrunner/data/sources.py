"""The files or frames that a config names as its data."""

import os
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any, NamedTuple

from netrunner.config import Config
from netrunner.config.overrides import SOURCE_KEYS
from netrunner.support.errors import ConfigError, DataError

DataSource = Any  # a Path, which for tables may be a folder or a pattern; a frame; or a SoundPair


class SoundPair(NamedTuple):
    """A sound file, an amplifier's recording of it, and where the knobs stood."""

    input: Path
    target: Path
    knobs: dict[str, float]


def data_sources(config: Config) -> list[DataSource]:
    """The training data, then any validation data."""
    if config.data is None or not config.has_source("train"):
        raise ConfigError(
            "there is no training data",
            "add [data] with type and train, or pass --set data.type=text --set data.train=FILE",
            config.where("data"),
        )
    return [_paired(config, key) for key in SOURCE_KEYS if config.has_source(key)]


def name_of(source: DataSource) -> str:
    source = source.input if isinstance(source, SoundPair) else source
    return str(source) if isinstance(source, Path) else "the columns given"


def bytes_of(source: DataSource) -> int:
    """On the disk, and so 0 for a frame."""
    if not isinstance(source, Path):
        return 0
    if source.is_file():
        return source.stat().st_size
    return sum(each.stat().st_size for each in _files_in(source))


def digest_of(source: DataSource) -> str:
    """It changes when the data does. A pipe, which can't be read again, has none."""
    if isinstance(source, Path) and source.is_file():
        with source.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    from netrunner.tables.sources.given import GivenColumns  # slow to import

    if not isinstance(source, Path):
        return GivenColumns(source).digest()
    files = _files_in(source)
    parts = "".join(f"{each.name}:{digest_of(each)}" for each in files)
    return sha256(os.fsencode(parts)).hexdigest() if files else ""


def _files_in(path: Path) -> list[Path]:
    """The tables and the sound files of a folder or a pattern."""
    from netrunner.tables.sources.opening import files_of  # slow to import
    from netrunner.tables.sources.sound_folder import sound_files

    files = sound_files(path) if path.is_dir() else []
    with suppress(*[DataError] * bool(files)):  # a folder of sound needs no table
        files += files_of(path)
    return [each for each in files if each.is_file()]


def _paired(config: Config, key: str) -> DataSource:
    source, target_key = _source(config, key), f"{key}_target"
    if not config.has_source(target_key):
        return source
    if not isinstance(source, Path):
        cause = f"{target_key} goes with a sound file, and not with a frame"
        raise ConfigError(cause, "use target_audio", config.where("data", target_key))
    return SoundPair(source, _source(config, target_key), {})


def _source(config: Config, key: str) -> DataSource:
    where, has_columns = config.where("data", key), config.data_options.has_columns
    if key in config.frames:
        if not has_columns:
            cause = f"type={config.data_options.type} is read from a file, not from a frame"
            raise ConfigError(cause, "give the file's path", where)
        return config.frames[key]
    # Path.expanduser would raise for a file named like ~draft.txt.
    path = config.folder / os.path.expanduser(getattr(config.data, key))  # noqa: PTH111
    several = has_columns and (path.is_dir() or any(mark in str(path) for mark in "*?["))
    if not (path.is_file() or several):
        fix = "check the path: in a config, it is relative to the config"
        raise DataError(f"there is no file {path}", fix, where)
    return path
