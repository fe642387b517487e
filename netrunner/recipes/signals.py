"""What the recipes for recordings and logs share: facts about signals, and layers to read them."""

from dataclasses import replace
from math import ceil, sqrt

import numpy as np

from netrunner.config import Config, config_from_dict
from netrunner.config.run_length import rescaled_schedule
from netrunner.data.columns.roles import Roles
from netrunner.data.training_data import TrainingData
from netrunner.layers.difference import Difference
from netrunner.recipes.columns import input_width
from netrunner.recipes.draft import Commented, Keys, value_of

Layers = list[tuple[str, Keys]]

TWO_MEMBERS = {
    "ensemble": Commented(2, "networks to average, each trained on a core of its own"),
    "precision": Commented("int16", "trains faster, and is nearly as exact"),
}
_FEWEST_ROWS = 12  # in a sequence of the usual length
_SAMPLE, _MOST_ROWS = 100_000, 200_000  # to measure differences on, and targets
_LARGEST_SCALE = 100
_SAMPLED_CALLS = 4


def are_signals(roles: Roles) -> bool:
    """Whether the sequences are mostly measurements, and long enough to have a shape."""
    numbers = sum(not roles.is_label(name) for name in roles.features)
    long_enough = np.median(np.diff(roles.edges)) >= _FEWEST_ROWS
    return bool(long_enough and numbers and 2 * numbers >= input_width(roles))


def difference_scale(roles: Roles) -> float:
    """What makes the usual input's differences as large as its values."""
    rows = np.arange(1, roles.frame.rows, roles.frame.rows // _SAMPLE + 1)
    rows = rows[~np.isin(rows, roles.edges)]
    columns = [roles.frame.numbers(name) for name in roles.features if not roles.is_label(name)]
    ratios = []
    for values in columns:
        changes = values[rows] - values[rows - 1]
        known = ~np.isnan(changes)
        if known.any() and (deviation := changes[known].std()):
            ratios.append(values[rows][known].std() / deviation)
    return float(f"{np.clip(np.median(ratios or [1]), 1, _LARGEST_SCALE):.2g}")


def with_differences(scale: float, levels: bool = True) -> Layers:
    """The last of these layers is called `signal`."""
    keys = {"scale": Commented(scale, "makes the changes from row to row as large as the inputs")}
    if not levels:
        return [("difference", {"name": "signal"} | keys)]
    return [("difference", keys), ("route", {"name": "signal", "layers": ["input", -1]})]


def convolution(output: int, size: int, **keys: int | None) -> tuple[str, Keys]:
    keys = {key: None if value == 1 and key != "causal" else value for key, value in keys.items()}
    return "conv1d", {
        "output": output,
        "size": size,
        **keys,
        "batch_normalize": 1,
        "activation": "relu",
    }


def two_strides(total: float) -> tuple[int, int]:
    """That multiply to about this, the larger first."""
    first = ceil(sqrt(max(round(total), 1)))
    return first, max(round(total / first), 1)


def on_few_examples(roles: Roles, net: Keys) -> Keys:
    """For data so scarce that the held-back part is both missed and too small to stop by."""
    if roles.given("valid") or not roles.options.valid_fraction:
        return net
    last = Commented(
        value_of(net["max_batches"]), "no early stopping: there is too little validation data"
    )
    return net | {
        "eval_every": last,
        "patience": None,
        "refit": Commented(1, "after validation, train again on all of the data"),
    }


def sampled_rows(roles: Roles, name: str) -> np.ndarray:
    """Some of those with a value in this column."""
    rows = np.flatnonzero(~roles.frame.absent(name))
    return rows if len(rows) <= _MOST_ROWS else np.random.default_rng(0).choice(rows, _MOST_ROWS)


def sampled_lengths(data: TrainingData) -> np.ndarray:
    return np.concatenate([data.batch(call).lengths for call in range(_SAMPLED_CALLS)])


def stored_difference_scale(config: Config) -> float:
    return next((each.scale for each in config.layers if isinstance(each, Difference)), 1.0)


def varied(
    config: Config,
    layers: Layers | None = None,
    longer: float = 1,
    net: Keys | None = None,
    **data: object,
) -> Config:
    """With other layers before the same loss, a run so many times as long, and other keys."""
    parts = config.to_dict()
    parts["net"] |= rescaled_schedule(parts["net"], longer) | _plain(net or {})
    parts["data"] = _plain(parts["data"] | data)
    if layers:
        losses = [parts["layers"][index] for index in config.topology.heads[0].layers]
        parts["layers"] = [*({name: _plain(keys)} for name, keys in layers), *losses]
    return replace(
        config_from_dict(parts, config.source), folder=config.folder, frames=config.frames
    )


def _plain(keys: Keys) -> Keys:
    return {key: value_of(given) for key, given in keys.items() if value_of(given) is not None}
