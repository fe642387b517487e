"""What each darknet fork makes of a config, and which of them compute a network as we do."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from netrunner.config import Config
from netrunner.config.cfg_syntax import format_value
from netrunner.config.darknet_syntax import DARKNET_KEYS
from netrunner.interop.darknet.header import DIALECTS
from netrunner.layers import Layer
from netrunner.layers.cost import Cost
from netrunner.layers.parts.activations import ACTIVATIONS
from netrunner.layers.topology import Source
from netrunner.model.saved import SavedModel
from netrunner.network.wiring import Network

TITLES = {
    "pjreddie": "pjreddie's darknet",
    "alexeyab": "AlexeyAB's darknet",
    "old": "darknet of 2017",
}
# Keys of ours that shape only training, so that darknet's ignorance of them changes no output.
_TRAINING_KEYS = {
    "freeze", "init_range", "recurrent_dropout", "carry_state", "forget_bias", "static", "name",
    "smoothing", "class_weights",
}  # fmt: skip
_OTHER_FORKS_KEYS = {
    ("route", "pjreddie"): ("groups", "group_id"),
    ("route", "old"): ("groups", "group_id"),
    ("shortcut", "alexeyab"): ("alpha", "beta"),
    ("shortcut", "old"): ("alpha", "beta"),
}


def activations_of(dialect: str) -> set[str]:
    return set(ACTIVATIONS) - (set() if dialect == "alexeyab" else {"gelu", "revleaky"})


def batch_norm_of(dialect: str) -> str:
    return "alexeyab" if dialect == "alexeyab" else "pjreddie"


def in_dialect(config: Config, dialect: str) -> Config:
    """The config with that fork's defaults written out, and the keys that it ignores undone."""
    net: dict[str, Any] = {"batch_norm": batch_norm_of(dialect)}
    if dialect == "alexeyab":
        net["eps"] = 1e-6
    net = {key: value for key, value in net.items() if key not in config.net.model_fields_set}
    layers, notes = [], list(config.notes)
    for index, layer in enumerate(config.layers):
        changes = _defaults(layer, dialect)
        for key, value in _ignored(layer, dialect).items():
            changes[key] = value
            notes.append(f"{config.where(index, key)}: ignoring {key}, as {TITLES[dialect]} does")
        layers.append(layer.model_copy(update=changes))
    return replace(
        config, net=config.net.model_copy(update=net), layers=tuple(layers), notes=tuple(notes)
    )


def unknown_to_darknet(layer: Layer) -> list[str]:
    """The keys of ours with which one of darknet's layers computes something else."""
    fields, known = type(layer).model_fields, DARKNET_KEYS[layer.section].keys() | _TRAINING_KEYS
    keys = [key for key in fields if key not in known and vars(layer)[key] != fields[key].default]
    return keys + ["type"] * (isinstance(layer, Cost) and not layer.follows_softmax)


def obstacles(network: Network) -> dict[str, list[str]]:
    """For each fork, the reasons, if any, that it would not compute this network as we do."""
    return {dialect: list(dict.fromkeys(_obstacles(network, dialect))) for dialect in DIALECTS}


def matching_forks(network: Network) -> list[str]:
    """The forks whose outputs for this network are ours, in order of preference."""
    return [dialect for dialect, reasons in obstacles(network).items() if not reasons]


def _defaults(layer: Layer, dialect: str) -> dict[str, Any]:
    if layer.section == "rnn" and dialect != "pjreddie":
        return {} if vars(layer)["hidden"] else {"hidden": 1}
    if layer.section == "dropout" and dialect == "alexeyab":
        return {} if "probability" in layer.model_fields_set else {"probability": 0.2}
    return {}


def _ignored(layer: Layer, dialect: str) -> dict[str, Any]:
    """The keys that this fork ignores although they matter, and the values it acts on."""
    options, changes = vars(layer), {}
    if layer.section == "rnn" and dialect == "pjreddie":
        if options["hidden"] not in (None, options["output"]):
            changes["hidden"] = options["output"] if options["output"] != "auto" else None
        if options["logistic"]:
            changes["logistic"] = 0
    if layer.section == "gru" and dialect != "pjreddie" and options["tanh"]:
        changes["tanh"] = False
    for key in _OTHER_FORKS_KEYS.get((layer.section, dialect), ()):
        if options[key] != (default := type(layer).model_fields[key].default):
            changes[key] = default
    if layer.section == "shortcut" and dialect != "alexeyab" and len(options["from"]) > 1:
        changes["from"] = options["from"][:1]
    return changes


def _obstacles(network: Network, dialect: str) -> Iterator[str]:
    constants = network.config.net.batch_norm
    normalizes = any(each.kind == "statistic" for each in network.parameters.values())
    if normalizes and constants != batch_norm_of(dialect):
        yield f"its batch-norm constants are not those of batch_norm={constants}"
    if any(".static." in name for name in network.parameters):
        yield "it has no static inputs"
    if network.shape.label_columns:
        yield "it can't embed columns of labels"
    if len(network.topology.heads) > 1:
        yield "it gives only the last layer's output"
    # Some layers leave out the image shape from which others take their width.
    shapeless: dict[Source, str] = {}
    for index, layer in enumerate(network.layers):
        section, sources = layer.section, network.topology.sources[index]
        if section in (("gru",) if dialect == "alexeyab" else ("gru", "lstm", "rnn")):
            shapeless[index] = section
        lacking = next((shapeless[each] for each in sources if each in shapeless), None)
        if lacking and section in ("route", "dropout"):
            shapeless[index] = lacking
        if layer.sources_key and any(isinstance(each, str) for each in sources):
            yield f"its [{section}] can't read the network's input"
        if section not in DARKNET_KEYS or (section, dialect) == ("lstm", "old"):
            yield f"it has no [{section}]"
            continue
        for key in [*unknown_to_darknet(layer), *_ignored(layer, dialect)]:
            setting = f"{key}={format_value(vars(layer)[key])}" if key in ("type", "from") else key
            yield f"it ignores {setting} in [{section}]"
        activation = vars(layer).get("activation", "linear")
        if activation not in activations_of(dialect):
            yield f"it has no activation {activation}"
        if lacking and section in ("batchnorm", "shortcut"):
            yield f"its [{section}] is empty after [{lacking}]"


def config_for(saved: SavedModel, config: Config) -> Config:
    """The config to train these weights with: their fork's reading, and their constants."""
    if saved.dialect:
        return in_dialect(config, saved.dialect)
    if "batch_norm" in config.net.model_fields_set:
        return config
    constants = {"batch_norm": saved.network.config.net.batch_norm}
    return replace(config, net=config.net.model_copy(update=constants))
