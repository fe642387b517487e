"""Sound gets log-mel bands, a convolution and a forward LSTM: small, and causal for a device."""

from contextlib import suppress
from math import ceil

import numpy as np

from netrunner.config import Config
from netrunner.data.audio.clips import paths_in
from netrunner.data.audio.files import opened
from netrunner.data.columns.roles import Roles
from netrunner.data.training_data import TrainingData
from netrunner.recipes.columns import column_keys, heads, predicted
from netrunner.recipes.draft import AVERAGED, Commented, Draft, Keys, training
from netrunner.recipes.signals import convolution, on_few_examples, varied
from netrunner.support.errors import DataError

_SAMPLED_FILES = 300
_HOP, _WINDOW, _LONGEST_CLIP = 0.02, 0.032, 10  # seconds
_BATCH, _EPOCHS = 32, 80
_MOST_UPDATES = 12_000  # of clips of half a second at 8 kHz, with those of a refit
_MANY_CLIPS, _MANY_GROUPS = 1000, 20  # from here on, the part that is held back is not missed
_NO_GROUP = (
    "the speakers (or other sources) of the clips are not known, so the same ones will train and "
    "validate; to score on new speakers, list the files in a table and name its column of "
    "speakers with --group"
)


def draft(roles: Roles) -> Draft:
    rates, seconds = _rates_and_seconds(roles)
    # A band that only some files reach would tell the network where they came from.
    rate = 8000 if np.percentile(rates, 10) < 16_000 else 16_000
    longest = int(np.clip(ceil(3 * np.percentile(seconds, 95)), 1, _LONGEST_CLIP))
    clips = roles.frame.rows * np.ceil(seconds / longest).mean()
    few = clips < _MANY_CLIPS or bool(roles.group and roles.levels(roles.group) < _MANY_GROUPS)
    # A third of an update's time doesn't depend on the clips' length.
    cost = (1 + 4 * seconds.clip(max=longest).mean() * (rate / 8000) ** 0.5) / 3
    updates = min(max(_EPOCHS * clips / _BATCH, 1000), _MOST_UPDATES / cost / (1 + few))
    net = training(updates, _BATCH, rate=0.008, decay=0.05, held=clips / 10) | AVERAGED
    data = column_keys(roles) | {
        "type": "audio",
        "text": None,
        "categorical": roles.named["categorical"],
        "audio": roles.text,
        "max_seconds": Commented(longest, "predict searches longer files for separate sounds"),
        "warp": Commented(0.17, "augmentation: varies each clip's speed"),
        "time_shift": Commented(
            0.1, "augmentation: moves a clip's ends by up to this many seconds"
        ),
        "time_mask": Commented(0.1, "augmentation: silences up to this share of a clip"),
        "noise": Commented(0.03, "augmentation: adds noise, up to this share of its peak"),
    }
    layers = [
        ("mel", _front_end(rate, roles.classes)),
        convolution(48, 5, stride=2, causal=1),
        ("lstm", {"output": 56}),
        ("pool", {"type": "max"}),
        *heads(roles),
    ]
    summary = f"Predicts {predicted(roles, 'a class')} for each clip of sound."
    findings = [_NO_GROUP] * (not roles.group)
    if not roles.classes:  # a number may well depend on the pace, the noise or the spectrum's slope
        data |= dict.fromkeys(["warp", "time_mask", "noise"])
    return Draft(summary, on_few_examples(roles, net) if few else net, data, layers, findings)


def alternatives(config: Config, data: TrainingData) -> dict[str, Config]:
    """Other configs for `tune` to try, the likeliest to be better first."""
    choices = {
        "longer": varied(config, longer=1.5),
        "with other pitches": varied(config, pitch=0.05),
    }
    if len(config.topology.heads) > 1:
        return choices
    mel = config.to_dict()["layers"][0]["mel"]
    rest = [
        convolution(64, 5, stride=2),
        ("lstm", {"output": 64, "bidirectional": 1}),
        ("pool", {"type": "max"}),
        ("connected", {"output": "auto", "activation": "linear"}),
    ]
    levels = mel | {"memory": 0, "dynamic_range": 80, "equalize": 0}
    return {
        "bidirectional": varied(config, [("mel", mel), *rest]),
        **choices,
        "without gain control": varied(config, [("mel", levels), *rest]),
    }


def _front_end(rate: int, classes: bool) -> Keys:
    sizes = {"sample_rate": rate, "hop": round(_HOP * rate), "window": round(_WINDOW * rate)}
    sizes["bands"] = 24 if rate == 8000 else 32
    if not classes:
        return sizes
    return sizes | {
        "memory": Commented(2, "automatic gain control, in seconds; set 0 if volume matters"),
        "dynamic_range": Commented(40, "sound this many decibels below the peak is ignored"),
        "equalize": Commented(6, "augmentation: a random equaliser, in decibels"),
        "mask": Commented(0.15, "augmentation: masks up to this share of the bands"),
    }


def _rates_and_seconds(roles: Roles) -> np.ndarray:
    """Of some of the files. Any that are damaged are named later, all together."""
    paths, sizes = paths_in(roles.frame, str(roles.text)), []
    for path in paths[:: len(paths) // _SAMPLED_FILES + 1]:
        with suppress(DataError), opened(path) as file:
            sizes.append((file.samplerate, max(file.frames / file.samplerate, _HOP)))
    return np.array(sizes or [(8000, 1)]).T
