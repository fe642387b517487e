"""darknet's weights never run under a reading of their cfg that darknet would not share."""

from typing import Any, get_args

from netrunner.config import Config, darknet_syntax
from netrunner.config.cfg_syntax import format_value
from netrunner.config.darknet_syntax import DARKNET_KEYS
from netrunner.config.net_options import Policy
from netrunner.interop.darknet.forks import (
    TITLES,
    activations_of,
    batch_norm_of,
    unknown_to_darknet,
)
from netrunner.support.errors import ConfigError

_COSTS = {"L1": "l1", "masked": "masked", "smooth": "smooth"}


def refuse_misreadings(config: Config, dialect: str) -> None:
    """A line that would crash darknet has no second reading, and passes."""
    fork = TITLES[dialect]
    if "batch_norm" in config.net.model_fields_set and _normalizes(config):
        ours, theirs = config.net.batch_norm, batch_norm_of(dialect)
        if ours != theirs:
            raise ConfigError(
                f"netrunner reads batch_norm={ours}, but {fork} uses batch_norm={theirs}",
                "remove the line, or name the weights' fork with --dialect",
                config.where("net", "batch_norm"),
            )
    if len(config.topology.heads) > 1:
        raise ConfigError(
            f"netrunner gives this loss's output too, but {fork} gives only the last layer's",
            "remove this layer",
            config.where(config.topology.heads[0].layers[0]),
        )
    _compare_lines(config, "net", vars(config.net), dialect)
    for index, layer in enumerate(config.layers):
        if layer.section not in DARKNET_KEYS:
            continue
        # Of a layer that starts fresh, all that concerns the file is that it does.
        options = {"dontload": True} if layer.dontload else vars(layer)
        _compare_lines(config, index, options, dialect)
        for key in [] if layer.dontload else unknown_to_darknet(layer):
            raise ConfigError(
                f"netrunner reads {key}={format_value(vars(layer)[key])}, but {fork} ignores"
                " this key, so its weights were not trained with it",
                "remove the line, or add dontload=1 if the file holds nothing for this layer",
                config.where(index, key),
            )


def _normalizes(config: Config) -> bool:
    return any(
        layer.section == "batchnorm" or vars(layer).get("batch_normalize")
        for layer in config.layers
    )


def _compare_lines(config: Config, index: str | int, options: dict[str, Any], dialect: str) -> None:
    section = config.sections.get(index)
    for key, entry in section.entries.items() if section else ():
        assert section is not None
        spelling, ours = DARKNET_KEYS[section.name].get(key), options.get(key)
        if entry.line is None or spelling is None or ours in (None, "auto"):
            continue
        written, text = darknet_syntax.key_and_value(entry.line)
        proper = f"{spelling}={darknet_value(ours)}"
        if written == spelling:
            theirs = _read_like(ours, key, text, dialect)
            reading = f"reads {spelling}={darknet_value(theirs)}"
        else:
            kind = type(config.net if isinstance(index, str) else config.layers[index])
            theirs = kind.model_fields[key].default
            reading = f"ignores the line, since it knows no '{written}'"
        if theirs == ours and (written == spelling or key not in ("probability", "eps")):
            continue
        fix = f"write what the weights were trained with; for netrunner's reading, exactly {proper}"
        if key == "activation" and ours not in activations_of(dialect):
            fix = "write activation=relu, or name the weights' fork with --dialect"
        if key in ("layers", "from"):
            fix = "give each layer by its number, such as -2"
        cause = f"netrunner reads {proper}, but {TITLES[dialect]} {reading}"
        raise ConfigError(cause, fix, entry.where)


def darknet_value(value: object) -> str:
    return "L1" if value == "l1" else format_value(value)


def _read_like(ours: Any, key: str, text: str, dialect: str) -> Any:
    """darknet's value for the text, of the same type as ours."""
    if key == "activation":
        return text if text in activations_of(dialect) else "relu"
    if key == "policy":  # a policy that only we have is asked for on purpose
        return text if text in get_args(Policy) else "constant"
    if key == "type":
        return _COSTS.get(text, "sse")
    if key in ("layers", "from"):  # to darknet a name is 0
        return tuple(map(darknet_syntax.integer, text.split(",")))
    if isinstance(ours, tuple):
        items = text.split(",")[: len(ours)] if key == "scales" else text.split(",")
        return tuple(_read_like(ours[0], "", item, dialect) for item in items) if ours else ours
    if isinstance(ours, float):
        return darknet_syntax.number(text)
    return type(ours)(darknet_syntax.integer(text))
