"""Configs from files, text and dictionaries, with `--set` overrides."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from netrunner.config.cfg_syntax import parse_cfg, parse_value
from netrunner.config.description import Config, SectionKey
from netrunner.config.overrides import PATH_KEYS, Override, Overrides, is_frame, parse_overrides
from netrunner.config.sections import Entry, Section
from netrunner.config.validation import index_sections, validate
from netrunner.support.decoding import decode
from netrunner.support.errors import ConfigError, Location
from netrunner.support.files import FilePath, reading_errors
from netrunner.support.wording import listed, shortened

MAX_CONFIG_BYTES = 1 << 20
YAML_SUFFIXES = (".yaml", ".yml")
_QUOTED_ITEM = re.compile(r"""(?:^|,) ?(["']).*\1""")
# Setting one of these from the command line replaces the other in the file.
_EXCLUSIVE_KEYS = {"max_batches": "epochs", "epochs": "max_batches", "optimizer": "adam"}


ConfigSource = FilePath | Mapping[str, Any] | Config


def as_config(source: ConfigSource, overrides: Overrides = ()) -> Config:
    """From whichever form a Python caller gives."""
    changes = parse_overrides(overrides)
    if isinstance(source, Mapping):
        return config_from_dict(source, overrides=changes)
    if not isinstance(source, Config):
        return read_config(Path(source), changes)
    if not changes:
        return source
    frames = [Override("data", key, frame) for key, frame in source.frames.items()]
    return config_from_dict(source.to_dict(), source.source, frames + changes, source.folder)


def read_config(path: str | Path, overrides: Overrides = ()) -> Config:
    """Each override reads `SECTION.KEY=VALUE`, where SECTION is net, data or a layer."""
    path = Path(path)
    with reading_errors(path, ConfigError), path.open("rb") as file:
        raw = file.read(MAX_CONFIG_BYTES + 1)
    if len(raw) > MAX_CONFIG_BYTES:
        cause = f"a config may be {MAX_CONFIG_BYTES >> 20} MiB, and this file is larger"
        raise ConfigError(cause, "check that it is the config, not the data or weights", path)
    return parse_config(decode(raw, path), str(path), overrides, path.parent)


def parse_config(
    text: str, source: str = "config", overrides: Overrides = (), folder: Path = Path()
) -> Config:
    """The text is YAML if `source` is named like it."""
    if source.lower().endswith(YAML_SUFFIXES):
        from netrunner.config.yaml_syntax import parse_yaml  # slow to import

        return _finish(parse_yaml(text, source), source, overrides, folder)
    return _finish(parse_cfg(text, source), source, overrides, folder)


def config_from_dict(
    parts: Mapping[str, Any],
    source: str = "config",
    overrides: Overrides = (),
    folder: Path = Path(),
) -> Config:
    """From `net`, `data` and `layers`, laid out as in YAML."""
    where = Location(source)
    malformed = ConfigError(
        "the config is not laid out as net, data and layers",
        "write it like {'net': {...}, 'layers': [{'lstm': {'output': 128}}, 'softmax']}",
        where,
    )
    if not isinstance(parts, Mapping) or not set(parts) <= {"net", "data", "layers", "tune"}:
        raise malformed
    layers = parts.get("layers", [])
    if not isinstance(layers, list | tuple):
        raise malformed
    sections = []
    for item in [*({key: parts[key]} for key in ("net", "data", "tune") if key in parts), *layers]:
        item = {item: {}} if isinstance(item, str) else item
        if not isinstance(item, Mapping) or len(item) != 1:
            raise malformed
        ((name, options),) = item.items()
        if not isinstance(options, Mapping | None):
            raise malformed
        sections.append(Section(str(name), where))
        for key, value in (options or {}).items():
            if value is not None:
                sections[-1].add(str(key), str(value) if isinstance(value, Path) else value, where)
    return _finish(sections, source, overrides, folder)


def _finish(sections: list[Section], source: str, overrides: Overrides, folder: Path) -> Config:
    indexed = index_sections(sections, source)
    for override in parse_overrides(overrides):
        _apply(override, indexed)
    entries = indexed["data"].entries if "data" in indexed else {}
    given = [key for key in PATH_KEYS if key in entries and is_frame(entries[key].value)]
    frames = {key: entries.pop(key).value for key in given}
    return replace(validate(indexed, source, folder), frames=frames)


def _apply(override: Override, sections: dict[SectionKey, Section]) -> None:
    where, (name, key, value) = Location(f"--set {shortened(str(override), 300)}"), override
    if name == "data":
        sections.setdefault(name, Section(name, where))
    if override.is_path and isinstance(value, str):
        # Path.expanduser would raise for a file named like ~draft.txt.
        value = str(Path(os.path.expanduser(value)).absolute())  # noqa: PTH111
    elif isinstance(value, str) and _QUOTED_ITEM.search(value):
        value = parse_value(value, names=name == "data")
    named = {
        str(each.entries["name"].value).lower(): each
        for known, each in sections.items()
        if isinstance(known, int) and "name" in each.entries
    }
    section = (named | {str(known): each for known, each in sections.items()}).get(name)
    if section is None:
        last = max(known for known in sections if isinstance(known, int))
        fix = f"use net, data or a layer's index from 0 to {last}"
        fix += f", or its name: {listed(named)}" if named else ""
        raise ConfigError(f"there is no section '{name}'", fix, where)
    section.entries.pop(_EXCLUSIVE_KEYS.get(key, ""), None)
    section.entries[key] = Entry(value, where)
