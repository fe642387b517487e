"""`init`: from data to a config that suits it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from netrunner.config import Config, parse_config
from netrunner.config.overrides import Override, Overrides, is_frame, parse_overrides
from netrunner.config.reading import YAML_SUFFIXES
from netrunner.recipes.choosing import tried_draft
from netrunner.recipes.draft import Draft
from netrunner.recipes.request import InitRequest
from netrunner.support.errors import ConfigError, DataError, NetrunnerError
from netrunner.support.files import FilePath, relative_path, replacing
from netrunner.support.processes import command_line
from netrunner.support.terminal import note, plain
from netrunner.tables.sources.opening import is_pattern
from netrunner.tables.sources.sound_folder import is_named_like_sound


def init(
    data: Any,
    output: FilePath | None = None,
    *,
    target: FilePath | Sequence[str] | None = None,
    id: str | Sequence[str] | None = None,
    time: str | None = None,
    text: str | None = None,
    audio: str | None = None,
    horizon: int | None = None,
    group: str | None = None,
    known: str | Sequence[str] | None = None,
    overrides: Overrides = (),
    quiet: bool = False,
) -> Config:
    """Do what `netrunner init` does, and give the config, which `train` takes.

    `data` is a file, a folder, a pattern or a DataFrame. A sound file's `target` is an amplifier's
    recording of it. With `output`, the config is written there too.
    `overrides` settle keys of [data], like {"data.date_order": "dmy"}.
    """
    path = Path(output) if output else None
    if path:
        _check_output(path)
    options = {"target": target, "id": id, "time": time, "text": text, "horizon": horizon}
    options |= {"group": group, "audio": audio, "known": known}
    if _is_sound_file(data) and _is_given(target):
        options |= {"target": None, "train_target": _one_path(target)}
    keys = {key: value for key, value in options.items() if _is_given(value)}
    changes = [Override.of(f"data.{key}", value) for key, value in keys.items()]
    changes += parse_overrides(overrides)
    for change in changes:
        if change.section != "data":
            fix = "write it like data.date_order=dmy, and edit other sections in the config"
            raise ConfigError("expected data.KEY=VALUE", fix, f"--set {change}")
    request = InitRequest.of(_source(data), changes)
    try:
        draft, notes = tried_draft(request)
    except NetrunnerError as error:
        if error.fix and "[data]" in error.fix:
            error.fix += "; init takes these as --set data.KEY=VALUE"
        raise
    place = path or Path(default_name(data, target))
    config_text = _text(draft, request, place)
    if path:
        with replacing(path) as file:
            file.write(config_text.encode(errors="surrogateescape"))
    if not quiet:
        note("\n".join([f"{request.name}:", *draft.findings, *notes, draft.summary]))
    frames = {key: each for key, each in request.sources.items() if is_frame(each)}
    return replace(parse_config(config_text, str(place), folder=place.parent), frames=frames)


def default_name(data: Any, target: Any = None) -> str:
    """Of the config, after the data's file or folder, or after an amplifier's recording."""
    data = _one_path(target) if _is_sound_file(data) and _is_given(target) else data
    path = Path("model") if is_frame(data) else Path(data).absolute()
    while is_pattern(path):
        path = path.parent
    return f"{path.resolve().name.split('.')[0] or 'model'}.cfg"


def train_command(config: Path) -> str:
    return plain(command_line(["netrunner", "train", config]))


def _is_given(value: Any) -> bool:
    return value is not None and (isinstance(value, str) or np.size(value) > 0)


def _is_sound_file(data: Any) -> bool:
    return (
        isinstance(data, str | os.PathLike)
        and is_named_like_sound(Path(data))
        and not is_pattern(Path(data))
    )


def _one_path(target: Any) -> str:
    first, *others = [target] if isinstance(target, str | os.PathLike) else target
    if others:
        fix = "list the pairs of files in a table, with a column for each knob"
        raise NetrunnerError("a sound file has one target", fix)
    return str(_source(first))


def _source(data: Any) -> Any:
    if is_frame(data):
        return data
    if not isinstance(data, str | os.PathLike):
        raise DataError("this is not a table", "pass a path, a DataFrame or a mapping of columns")
    if not (Path(data).exists() or is_pattern(Path(data))):
        raise DataError("there is no such file", "check the path", data)
    return Path(data)


def _check_output(output: Path) -> None:
    if output.is_file() or (output.is_symlink() and not output.exists()):
        raise NetrunnerError(
            "this file exists", "choose another name with -o, or delete it", output
        )
    if not output.parent.is_dir():
        raise NetrunnerError("there is no such folder", "make it first", output.parent)


def _text(draft: Draft, request: InitRequest, output: Path) -> str:
    paths = {
        key: _path_from(output, each) for key, each in request.sources.items() if not is_frame(each)
    }
    command = " ".join(train_command(output).splitlines())
    return draft.with_paths(paths).text(output.suffix.lower() in YAML_SUFFIXES, [command])


def _path_from(config: Path, file: Path) -> str:
    """Relative if the two are near each other, so that they can move together."""
    relative = relative_path(file, config.resolve().parent)
    return relative if relative.split("/").count("..") < 3 else file.absolute().as_posix()
