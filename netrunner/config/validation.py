"""Sections of text become typed options, or an error with file, line, cause and fix."""

from math import prod
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from netrunner.config.darknet_keys import IGNORED_KEYS, IGNORED_LAYER_KEYS, MISSING_LAYERS
from netrunner.config.data_options import DataOptions
from netrunner.config.description import Config, SectionKey
from netrunner.config.net_options import NetOptions
from netrunner.config.sections import Entry, Section
from netrunner.errors import ConfigError, suggest
from netrunner.layers import LAYERS, Layer
from netrunner.options import Options, Width

MAX_LAYERS = 256
Kind = TypeVar("Kind", bound=Options)


class _ImageSize(Options):
    """darknet's other way to give `inputs`."""

    height: Width
    width: Width
    channels: Width


def index_sections(sections: list[Section], source: str) -> dict[SectionKey, Section]:
    indexed: dict[SectionKey, Section] = {}
    layers = 0
    for section in sections:
        if section.name in indexed:
            raise ConfigError(f"[{section.name}] appears twice", "join the two", section.where)
        is_layer = section.name not in ("net", "data")
        indexed[layers if is_layer else section.name] = section
        layers += is_layer
        if layers > MAX_LAYERS:
            cause = f"a network may have {MAX_LAYERS} layers"
            raise ConfigError(cause, "remove some", section.where)
    if "net" not in indexed:
        raise ConfigError("there is no [net] section", "start the config with one", source)
    if not layers:
        raise ConfigError("there are no layers", "add one, such as [lstm]", source)
    return indexed


def validate(sections: dict[SectionKey, Section], source: str, folder: Path) -> Config:
    ignored: list[str] = []
    net = _typed(NetOptions, _with_inputs(sections["net"]), ignored)
    data = _typed(DataOptions, sections["data"], ignored) if "data" in sections else None
    layers = tuple(
        _typed(_layer_kind(section), section, ignored)
        for key, section in sections.items()
        if isinstance(key, int)
    )
    for index, layer in enumerate(layers):
        where = sections[index].where
        if data and layer.section == "connected" and "activation" not in layer.model_fields_set:
            raise ConfigError(
                "[connected] names no activation, and darknet's default, logistic, rarely suits",
                "add activation=linear before [softmax] or [cost], or activation=relu further in",
                where,
            )
        if layer.section == "cost" and index != len(layers) - 1:
            raise ConfigError("[cost] is not the last layer", "move it to the end", where)
    names = ", ".join(dict.fromkeys(ignored))
    notes = (f"{source}: ignoring darknet keys that don't apply here: {names}",) if names else ()
    return Config(net, data, layers, source, folder, sections, notes)


def _layer_kind(section: Section) -> type[Layer]:
    if section.name in LAYERS:
        return LAYERS[section.name]
    if section.name in MISSING_LAYERS:
        raise ConfigError(
            f"netrunner has no [{section.name}] layer: it runs connected and recurrent networks",
            f"use these layers: {', '.join(sorted(LAYERS))}",
            section.where,
        )
    fix = suggest(section.name, [*LAYERS, "net", "data"])
    raise ConfigError(f"there is no section [{section.name}]", fix, section.where)


def _with_inputs(net: Section) -> Section:
    image = {key: entry for key, entry in net.entries.items() if key in _ImageSize.model_fields}
    entries = {key: entry for key, entry in net.entries.items() if key not in image}
    if image and "inputs" not in entries:
        size = _typed(_ImageSize, Section(net.name, net.where, image), [])
        entries["inputs"] = Entry(prod(size.model_dump().values()), net.locate("width"))
    return Section(net.name, net.where, entries)


def _typed(kind: type[Kind], section: Section, ignored: list[str]) -> Kind:
    ignorable = IGNORED_KEYS.get(section.name, set())
    if issubclass(kind, Layer):
        ignorable = ignorable | IGNORED_LAYER_KEYS
    values = {}
    for key, entry in section.entries.items():
        if key in kind.model_fields:
            values[key] = entry.value
        elif key in ignorable:
            ignored.append(key)
        else:
            fix = suggest(key, kind.model_fields)
            raise ConfigError(f"[{section.name}] has no option '{key[:60]}'", fix, entry.where)
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise _explained(error, section) from None


def _explained(error: ValidationError, section: Section) -> ConfigError:
    """Our own validators raise ValueError(cause, fix[, key])."""
    problem = error.errors()[0]
    key = str(problem["loc"][0]) if problem["loc"] else None
    if problem["type"] == "missing":
        return ConfigError(f"[{section.name}] needs '{key}'", f"add {key}=...", section.where)
    setting = f"{key}={str(section.entries[key].value)[:60]}: " if key in section.entries else ""
    own: tuple[str, ...] = getattr(problem.get("ctx", {}).get("error"), "args", ())
    if len(own) >= 2:
        where = section.locate(own[2] if len(own) > 2 else key)
        return ConfigError(f"{setting}{own[0]}", own[1], where)
    wanted = problem["msg"].replace("Input should be", "make it").split(", unable")[0]
    cause = f"{setting}[{section.name}] can't take this value"
    return ConfigError(cause, wanted.replace("valid integer", "whole number"), section.locate(key))
