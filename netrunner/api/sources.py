"""Checks that what a caller gave is the kind of data that a model is scored on."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from netrunner.config.overrides import is_frame
from netrunner.data.codec import Codec
from netrunner.data.sources import DataSource, SoundPair
from netrunner.support.errors import NetrunnerError, ShapeError
from netrunner.support.files import FilePath


def check_table(table: Any) -> None:
    if not (is_frame(table) or isinstance(table, str | PathLike)):
        fix = "pass a path, a DataFrame or a mapping of columns"
        raise ShapeError("this model takes columns by name", fix)


def scored_source(
    codec: Codec | None,
    data: Any,
    window: int | None,
    target: FilePath | None,
    knobs: Mapping[str, float] | None,
) -> tuple[Codec, DataSource]:
    if codec is None:
        fix = "score the output of predict, or train them here on a config with [data]"
        raise NetrunnerError("these weights don't say what kind of data they take", fix)
    if window is not None and (window < 1 or codec.kind != "text"):
        raise NetrunnerError(
            "--window is only for text models, and must be 1 or more", "leave it out"
        )
    if (target or knobs) and codec.kind != "effect":
        raise NetrunnerError(
            "--target and --knob are for a model of an amplifier", "leave them out"
        )
    if knobs and not target:
        fix = "add --target; a table of pairs has the settings in its columns"
        raise NetrunnerError("--knob gives the settings that --target was recorded with", fix)
    is_path = isinstance(data, str | PathLike)
    if codec.kind in ("text", "arrays") and not is_path:
        raise ShapeError(f"a model of {codec.kind} is scored on a file", "give its path")
    if codec.kind == "effect" and not (is_path or (is_frame(data) and not target)):
        raise ShapeError(
            "a model of sound is scored on files", "give the input's path, and target="
        )
    check_table(data)
    if target:
        return codec, SoundPair(Path(data), Path(target), dict(knobs or {}))
    return codec, Path(data) if is_path else data
