"""Random layers, wiring and options, as cfg, YAML and `--set`: a network or a clear error."""

import random
from collections import Counter

import yaml

from netrunner.config import config_from_dict, parse_config
from netrunner.config.net_options import NetOptions
from netrunner.engine.footprint import training_footprint
from netrunner.layers import LAYERS
from netrunner.layers.parts.data_shape import DataShape, LabelColumn
from netrunner.network.summary import format_layer_table
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError

REFERENCES = ["-1", "-2", "-3", "0", "1", "input", "static", "window", "a", "b", "-1,-2", "-1,a"]
PLAUSIBLE = {
    **dict.fromkeys(["layers", "from", "tied"], REFERENCES),
    "name": ["a", "b"],
    "output": ["1", "4", "4", "16", "auto"],
    "activation": ["relu", "linear"],
    "kernels": ["rocket"],
    "quantiles": [".5", ".1,.9"],
    "class_weights": ["balanced", "1,2,3,4"],
    "type": ["quantile", "logistic", "esr", "smooth", "max,attention", "positive", "last"],
    "hop": ["4"],
}
USUAL = ["0", "1", "1", "1", "2", "4", ".5"]
EXTREME = [
    "-1",
    "1024",
    "65536",
    "16777216",
    "1e9",
    "1e38",
    "1e-320",
    "nan",
    "²",
    "a,,b",
    "9" * 5000,
]
SHAPES = [
    DataShape(4, 4),
    DataShape(4, 4, static=2, class_counts=((3, 0, 1, 2),)),
    DataShape(4, 4, symbols=True),
    DataShape(4, 1, static=2, label_columns=(LabelColumn("input", 1, 7, 3),)),
]


def random_options(kind, chance):
    keys = [key for key, field in kind.model_fields.items() if field.is_required()]
    keys += chance.sample(sorted(kind.model_fields), chance.choice([0, 1, 1, 2, 3]))
    keys += [key for key in ("output", "hop") if key in kind.model_fields]
    options = {}
    for key in keys:
        usual = USUAL if kind.model_fields[key].annotation is not float else ["0", ".5", ".5", "1"]
        usual = ["0", "1"] if kind.model_fields[key].annotation is bool else usual
        options[key] = chance.choice(
            EXTREME if chance.random() < 0.03 else PLAUSIBLE.get(key, usual)
        )
    return options


def random_config(chance):
    names = chance.choices([*sorted(LAYERS), "route", "shortcut"], k=chance.randint(1, 5))
    net = {"time_steps": "4"} | random_options(NetOptions, chance)
    layers = [(name, random_options(LAYERS[name], chance)) for name in names]
    spelling = chance.choice(["cfg", "yaml", "set"])
    if spelling == "yaml":
        parts = {"net": net, "layers": [{name: options} for name, options in layers]}
        return parse_config(yaml.safe_dump(parts), "a.yaml")
    text, overrides = "", []
    for index, (name, options) in enumerate([("net", net), *layers], -1):
        text += f"[{name}]\n"
        for key, value in options.items():
            if spelling == "cfg":
                text += f"{key}={value}\n"
            else:
                overrides.append(f"{'net' if index < 0 else index}.{key}={value}")
    return parse_config(text, "a.cfg", overrides)


def attempt(seed):
    chance = random.Random(seed)
    shape = chance.choice(SHAPES)
    try:
        config = random_config(chance)
        assert config_from_dict(config.to_dict()) == parse_config(config.to_cfg()) == config
        network = Network(config, shape)
        assert "total" in format_layer_table(network, shape.symbols)
        assert training_footprint(network, symbols=shape.symbols).total > 0
    except ConfigError as error:
        assert error.where and error.fix and len(str(error)) < 1000, (seed, error)
        return "refused"
    return "built"


def test_a_random_config_gives_a_network_or_a_clear_error():
    tally = Counter(map(attempt, range(400)))
    assert min(tally["built"], tally["refused"]) > 40
