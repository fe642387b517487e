"""Sections of text become typed options, or an error with file, line, cause and fix."""

import re
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from netrunner.config.darknet_syntax import IGNORED_KEYS, IGNORED_LAYER_KEYS, LAYER_KEY_ALIASES
from netrunner.config.data_options import DataOptions
from netrunner.config.description import Config, SectionKey
from netrunner.config.mistakes import bad_value, unknown_key, unknown_section
from netrunner.config.net_options import NetOptions
from netrunner.config.sections import Entry, Section
from netrunner.layers import LAYERS, Layer
from netrunner.layers.linear_path import LinearPath
from netrunner.layers.softmax import Softmax
from netrunner.options import Options, Width
from netrunner.support.errors import ConfigError

MAX_LAYERS = 256
MAX_ENSEMBLE_LAYERS = 16 * MAX_LAYERS
MAX_GROUPS = 4096  # each is traced on its own
_POWER_OF_TEN = re.compile(r"(?<![^, ])\d{1,9}(?:\.\d{0,9})?[eE]\+?\d{1,2}(?![^, ])")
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
        is_layer = section.name not in ("net", "data", "tune")
        if is_layer and section.name not in LAYERS:
            raise unknown_section(section)
        indexed[layers if is_layer else section.name] = section
        layers += is_layer
        if layers > MAX_LAYERS:
            cause = f"a network may have at most {MAX_LAYERS} layers"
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
        _typed(LAYERS[section.name], section, ignored)
        for key, section in sections.items()
        if isinstance(key, int)
    )
    for index, layer in enumerate(layers):
        if data and layer.lacks_activation:
            raise ConfigError(
                "[connected] names no activation, and darknet's default, logistic, rarely suits",
                "add activation=linear before [softmax] or [cost], or activation=relu further in",
                sections[index].where,
            )
    names = ", ".join(dict.fromkeys(ignored))
    notes = [f"{source}: ignoring darknet keys that don't apply here: {names}"] if names else []
    config = Config(net, data, layers, source, folder, sections)
    _check_size(config)
    _check_wiring(config)
    unused = [index for index in range(len(layers)) if config.topology.head_of(index) is None]
    notes += [f"{config.where(at)}: no output depends on layer {at}" for at in unused]
    return replace(config, notes=tuple(notes))


def _check_size(config: Config) -> None:
    """Refuses what would take minutes to trace. Memory is checked once the data is known."""
    if len(config.layers) * config.net.ensemble > MAX_ENSEMBLE_LAYERS:
        cause = f"an ensemble may have {MAX_ENSEMBLE_LAYERS:,} layers in all"
        raise ConfigError(cause, "lower ensemble", config.where("net", "ensemble"))
    groups = 0
    for index, layer in enumerate(config.layers):
        if isinstance(layer, Softmax | LinearPath):
            copies = config.net.ensemble if config.topology.readers(index) else 1
            groups += layer.groups * copies
            if groups > MAX_GROUPS:
                cause = f"a network's layers may have {MAX_GROUPS:,} groups in all"
                raise ConfigError(cause, "lower groups", config.where(index, "groups"))


def _check_wiring(config: Config) -> None:
    topology, text = config.topology, config.data and config.data.type == "text"
    readers = topology.readers("input") + topology.readers("window")
    if all(topology.head_of(index) is None for index in readers):
        cause = "no output depends on the network's input"
        raise ConfigError(cause, "add `input` to a [route]", config.where(len(config.layers) - 1))
    for index, layer in enumerate(config.layers):
        if topology.branches and "onlyforward" in config.sections[index].entries:
            cause = "onlyforward can't be used in a network that branches"
            raise ConfigError(
                cause, "use freeze or stopbackward", config.where(index, "onlyforward")
            )
        if text and vars(layer).get("class_weights"):
            cause = "class weights would distort a text model's probabilities and its scores"
            raise ConfigError(cause, "remove the line", config.where(index, "class_weights"))
    if text and config.net.time_steps % topology.period:
        cause = f"text is read on from call to call, which needs whole strides of {topology.period}"
        fix = f"make time_steps a multiple of {topology.period}"
        raise ConfigError(cause, fix, config.where("net", "time_steps"))


def _with_inputs(net: Section) -> Section:
    image = {key: entry for key, entry in net.entries.items() if key in _ImageSize.model_fields}
    entries = {key: entry for key, entry in net.entries.items() if key not in image}
    if image and "inputs" not in entries:
        size = _typed(_ImageSize, Section(net.name, net.where, image), [])
        entries["inputs"] = Entry(prod(size.model_dump().values()), net.locate("width"))
    return Section(net.name, net.where, entries)


def _typed(kind: type[Kind], section: Section, ignored: list[str]) -> Kind:
    ignorable, aliases = IGNORED_KEYS.get(section.name, set()), {}
    if issubclass(kind, Layer):
        ignorable, aliases = ignorable | IGNORED_LAYER_KEYS, LAYER_KEY_ALIASES
    values = {}
    for written, entry in section.entries.items():
        key = aliases.get(written, written)
        if key in kind.model_fields:
            values[key] = entry.value if _may_be_a_name(kind, key) else _whole(entry.value)
        elif key in ignorable:
            ignored.append(key)
        else:
            raise unknown_key(key, kind, section)
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise bad_value(error, section) from None


def _may_be_a_name(kind: type[Options], key: str) -> bool:
    """A column or a file can be called 1e4."""
    return kind is DataOptions and kind.model_fields[key].annotation not in (int, int | None)


def _whole(value: object) -> object:
    """Spell out a number like 1e4, so that it can stand where a whole one is wanted."""
    if isinstance(value, list):
        return [_whole(item) for item in value]
    return _POWER_OF_TEN.sub(_spelt_out, value) if isinstance(value, str) else value


def _spelt_out(number: re.Match[str]) -> str:
    value = float(number[0])
    return str(int(value)) if value.is_integer() else number[0]
