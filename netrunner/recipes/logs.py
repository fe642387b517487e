"""Continuous logs, with a target for each row, get a GRU that reads forward only.

Where the target changes slowly, causal convolutions stride over the rows before it.
"""

from math import ceil

import numpy as np

from netrunner.config import Config
from netrunner.data.columns.roles import Roles
from netrunner.data.sequences.codec import FEWEST_LOGS
from netrunner.data.training_data import TrainingData
from netrunner.recipes import signals
from netrunner.recipes.columns import column_keys, heads, input_width, predicted
from netrunner.recipes.draft import BUDGET, Commented, Draft, head, training
from netrunner.recipes.levels import levels_tell_classes_apart
from netrunner.recipes.signals import Layers, convolution, varied
from netrunner.support.wording import counted

_STRIDES = (4, 8, 16, 32)
# What holding a result for a whole stride may cost: a share of each class's rows, or of a
# number's deviation.
_HOLDING_ERROR = 0.02
_WINDOW_STEPS, _SHORTEST_WINDOW = 32, 128
_BATCH, _UNITS, _MIXED_INPUTS = 32, 32, 8
_EPOCHS = 150
_FEW_LOGS, _HELD_LOGS = 500, 3
_ROW_WORK, _VALUE_WORK, _STEP_WORK = 15_000, 3000, 300_000  # in a product's operations


def draft(roles: Roles) -> Draft:
    lengths, inputs = np.diff(roles.edges), input_width(roles)
    stride = min(_stride(roles, name) for name in roles.targets)
    window = roles.options.window or max(_WINDOW_STEPS * stride, _SHORTEST_WINDOW)
    whole = roles.ids and len(lengths) >= FEWEST_LOGS and lengths.max() <= 4 * window
    levels = not roles.classes or stride == 1 or levels_tell_classes_apart(roles, stride)
    layers = _network(stride, inputs, signals.difference_scale(roles), levels, _UNITS)
    layers += heads(roles)
    for section, keys in layers:
        if section == "softmax":
            keys["class_weights"] = Commented(
                "balanced", "rare classes count as much as common ones"
            )

    rows = _BATCH * (lengths if whole else lengths.clip(max=window)).mean()
    work = rows * (_ROW_WORK + _VALUE_WORK * inputs + _STEP_WORK / stride)
    few = len(lengths) < _FEW_LOGS
    wanted = np.clip(_EPOCHS * lengths.sum() / rows, 500, 10_000)
    updates = min(wanted, max((0.55 if few else 1) * BUDGET / work, 300))
    memorises = few and updates * rows > _EPOCHS / 2 * lengths.sum()
    net = training(
        updates, _BATCH, rate=0.01, decay=0.5 if memorises else 0.1, held=len(lengths) / 10
    )
    net = (signals.on_few_examples(roles, net) if few else net) | signals.TWO_MEMBERS
    varies = roles.classes and stride > 1  # a number may depend on the inputs' size and speed
    data = column_keys(roles) | {
        "window": Commented(None if whole else window, "rows in a training example"),
        "stride": Commented(
            None if whole else max(window // 8, 1), "rows from the start of one window to the next"
        ),
        "warp": Commented(0.2 if varies else None, "augmentation: varies the speed"),
        "gain": Commented(0.2 if varies else None, "augmentation: varies each input's amplitude"),
        "valid_fraction": _held_share(len(lengths)),
    }
    findings = [f"{counted(len(lengths), 'log')} of about {int(np.median(lengths)):,} rows"]
    if stride > 1:
        findings.append(
            f"the target changes slowly, so the model predicts once every {stride} rows"
        )
    if not levels:
        findings.append(
            "the inputs' values differ more between logs than between classes, so the network "
            "reads only their changes from row to row"
        )
    summary = (
        f"Predicts {predicted(roles, 'a class')} for each step of a log, from the rows up to it."
    )
    return Draft(summary, net, data, layers, findings)


def alternatives(config: Config, data: TrainingData) -> dict[str, Config]:
    stride = int(np.prod([layer.time_stride for layer in config.layers]))
    scale, inputs = signals.stored_difference_scale(config), data.codec.shape.inputs
    levels, window = bool(config.topology.readers("input")[1:]), config.data_options.window
    wide = [*_network(stride, inputs, scale, levels, 2 * _UNITS), *head(None)]
    choices = {"wider": varied(config, wide), "longer": varied(config, longer=3)}
    if stride > 1:
        other = [*_network(stride, inputs, scale, not levels, _UNITS), *head(None)]
        choices["without levels" if levels else "with levels"] = varied(config, other)
    else:
        choices["with noise"] = varied(config, noise=0.3, shift=0.1)
    if window:
        batch = {"batch": max(config.net.batch // 2, config.net.subdivisions)}
        choices = {"longer windows": varied(config, net=batch, window=2 * window)} | choices
    return choices


def _network(stride: int, inputs: int, scale: float, levels: bool, units: int) -> Layers:
    gru = ("gru", {"output": units, "reset_after": 1, "tanh": 1})
    if stride == 1:
        mixed = units * _MIXED_INPUTS // _UNITS
        mixing = {
            "output": Commented(mixed, "reduces the inputs to this many"),
            "activation": "linear",
        }
        return [*[("connected", mixing)] * (inputs > mixed), gru]
    first = 1 << (stride.bit_length() - 1) // 2
    second = ceil(stride / first)
    return [
        *signals.with_differences(scale, levels),
        convolution(units, max(2 * first + 1, 5), stride=first, causal=1),
        convolution(units * 3 // 2, max(2 * second - 1, 5), stride=second, causal=1),
        gru,
    ]


def _held_share(logs: int) -> Commented:
    if logs < FEWEST_LOGS:
        return Commented(0.2, "the last rows are held back for validation")
    share = np.clip(np.floor(100 * _HELD_LOGS / logs) / 100, 0.1, 0.25)
    return Commented(float(share), "this share of the logs is held back for validation")


def _stride(roles: Roles, name: str) -> int:
    """The most rows for which this target's value can stand."""
    values, absent = roles.frame.comparable(name), roles.frame.absent(name)
    sample, stride = signals.sampled_rows(roles, name), 1
    starts = roles.edges[np.searchsorted(roles.edges, sample, "right") - 1]
    for longer in _STRIDES:
        earlier = np.maximum(sample - longer // 2, starts)  # the usual age of a held result
        now, before = (values[rows[~absent[earlier]]] for rows in (sample, earlier))
        if len(now) < len(sample) / 2 or longer * _WINDOW_STEPS > np.median(np.diff(roles.edges)):
            break
        if roles.is_label(name):
            counts = np.bincount(now)
            error = np.mean(np.bincount(now, now != before)[counts > 0] / counts[counts > 0])
        else:
            error = np.sqrt(np.mean((now - before) ** 2)) / (now.std() or 1)
        if error > _HOLDING_ERROR:
            break
        stride = longer
    return stride
