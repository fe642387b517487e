"""Recordings with a class each get convolutions and an LSTM, and train on warped copies."""

from math import ceil

import numpy as np

from netrunner.config import Config
from netrunner.data.columns.roles import Roles
from netrunner.data.training_data import TrainingData
from netrunner.recipes import signals
from netrunner.recipes.columns import column_keys, input_width
from netrunner.recipes.draft import BUDGET, Commented, Draft, Keys, head, training
from netrunner.recipes.signals import Layers, convolution, varied

_STEPS = 40  # that the strides leave of a recording of the usual length
_FEW, _MANY = 100, 2000  # recordings
_BATCH = 32
_STEP_WORK = 360_000  # to train the layers after the first convolution on one step
_ROW_WORK, _VALUE_WORK = 4000, 1000  # to warp and gather them, in a product's operations
_FEWEST_UPDATES = 300
_KERNELS, _DILATIONS, _KERNEL_STEPS = 2048, 6, 64
_FEWEST_KEPT_ROWS, _MOST_KEPT_ROWS = 2000, 50_000
# With darknet's first constants, a feature that hardly varies in training would swamp the others.
_STEADY_NORM = {"batch_norm": Commented("alexeyab", "is more stable if a feature hardly varies")}


def draft(roles: Roles) -> Draft:
    stacked, count = roles.options.rows_per_step, len(roles.edges) - 1
    lengths = np.ceil(np.diff(roles.edges) / stacked)
    longest = int(np.clip(4 * np.median(lengths), _FEWEST_KEPT_ROWS, _MOST_KEPT_ROWS))
    lengths, thinned = lengths.clip(max=longest), lengths.max() > longest
    usual, few = float(np.median(lengths)), count < _FEW
    linear, (_, softmax) = head(len(roles.targets))
    layers = [*signals.with_differences(signals.difference_scale(roles)), *_network(usual), linear]
    if few:
        layers = _beside_random_kernels(layers, usual)
    layers.append(("softmax", softmax | {"smoothing": 0.1}))

    row_work = stacked * (_ROW_WORK + _VALUE_WORK * input_width(roles))
    work = lengths.mean() * (row_work + _STEP_WORK * _STEPS / max(usual, _STEPS))
    affordable = (0.4 if count < _MANY else 0.7) * BUDGET / work  # recordings, over the whole run
    batch = _BATCH if affordable > _FEWEST_UPDATES * _BATCH else _BATCH // 2
    wanted = 400 if few else np.clip(count, 500, 10_000)
    updates = min(wanted, max(affordable / batch, _FEWEST_UPDATES))
    net = training(updates, batch, rate=0.01, decay=0.5 if count < _MANY else 0.1, held=count / 10)
    if count < _MANY:
        net = signals.on_few_examples(roles, net)
    net |= signals.TWO_MEMBERS | (_STEADY_NORM if few else {})
    data = column_keys(roles) | {
        "max_steps": Commented(longest if thinned else None, "longer recordings are subsampled"),
        "warp": Commented(0.2, "augmentation: varies the speed along each recording"),
        "gain": Commented(0.15, "augmentation: varies each input's amplitude"),
        "shift": Commented(0.15, "augmentation: adds an offset to each input"),
    }
    findings = [f"with under {_FEW} recordings, the network also gets fixed random kernels"] * few
    return Draft("Predicts a class for each sequence.", net, data, layers, findings)


def alternatives(config: Config, data: TrainingData) -> dict[str, Config]:
    usual = float(np.median(signals.sampled_lengths(data)))
    front = signals.with_differences(signals.stored_difference_scale(config))
    linear = head(None)
    wide = [*front, *_network(usual, 96, 1.5 * _STEPS), *linear]
    both = _beside_random_kernels([*front, *_network(usual), *linear], usual)
    return {
        "wider and longer": varied(config, wide, longer=2),
        "beside random kernels": varied(config, both, net=_STEADY_NORM),
        "less warping": varied(config, longer=1.5, warp=0.07, gain=0.05, shift=0.05),
    }


def _network(length: float, width: int = 64, steps: float = _STEPS) -> Layers:
    first, second = signals.two_strides(length / steps)
    return [
        convolution(width // 2, max(9, 2 * first + 1), stride=first),
        convolution(width, max(7, 2 * second + 1), stride=second),
        convolution(width, 5, dilation=3),
        ("lstm", {"output": width // 2, "bidirectional": 1}),
        (
            "route",
            {
                "layers": Commented(
                    [-1, -2, -3], "pools the last two convolutions as well as the LSTM"
                )
            },
        ),
        ("pool", {"type": ["mean", "max"]}),
    ]


def _beside_random_kernels(trained: Layers, length: float) -> Layers:
    """Adds a linear function of how often each kernel responds, as in MiniRocket."""
    dilations = np.unique(np.geomspace(1, max((length - 1) / 8, 1), _DILATIONS).astype(int))
    kernels: Keys = {"output": _KERNELS // len(dilations) // 16 * 16, "size": 9}
    kernels |= {"stride": min(ceil(length / _KERNEL_STEPS), 1024), "kernels": "rocket", "freeze": 1}
    *layers, (section, keys) = trained
    layers.append((section, {"name": "trained"} | keys))
    for dilation in dilations.tolist():
        layers += [
            ("route", {"layers": "signal"}),
            ("conv1d", kernels | {"dilation": dilation}),
            ("pool", {"name": f"apart{dilation}", "type": "positive"}),
        ]
    slow = Commented(0.03, "times the usual rate, since this layer has many inputs")
    return [
        *layers,
        ("route", {"layers": [f"apart{dilation}" for dilation in dilations]}),
        ("batchnorm", {"learning_rate": 0}),
        (section, keys | {"init_range": 0.0001, "learning_rate": slow}),
        ("shortcut", {"from": "trained"}),
    ]
