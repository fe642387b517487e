"""Sound gets log-mel bands, a convolution and a forward LSTM: small, and causal for a device."""

from pathlib import Path

import numpy as np

from netrunner.data.audio.clips import paths_in
from netrunner.data.audio.files import opened
from netrunner.data.columns.roles import Roles
from netrunner.recipes.columns import column_keys, heads, predicted
from netrunner.recipes.draft import AVERAGED, Commented, Draft, Keys, training

_SAMPLED_FILES = 300
_HOP, _WINDOW = 0.02, 0.032  # seconds
_LONGEST_CLIP = 10


def draft(roles: Roles) -> Draft:
    paths = paths_in(roles.frame, str(roles.text))
    rates, seconds = np.array(
        list(map(_rate_and_seconds, paths[:: len(paths) // _SAMPLED_FILES + 1]))
    ).T
    # A band that only some files reach would tell the network where they came from.
    rate = 8000 if np.percentile(rates, 10) < 16_000 else 16_000
    longest = min(int(np.ceil(3 * np.percentile(seconds, 95))), _LONGEST_CLIP) or 1
    net = training(3000, 32, rate=0.008, decay=0.05, held=len(paths) / 10) | AVERAGED
    data = column_keys(roles) | {
        "type": "audio",
        "text": None,
        "categorical": None,
        "audio": roles.text,
        "max_seconds": Commented(longest, "predict searches a longer recording for sounds"),
        "warp": Commented(0.1, "in training, each clip's speed varies,"),
        "time_shift": Commented(0.1, "its ends move by up to this many seconds,"),
        "time_mask": Commented(0.1, "up to this share of it is silenced,"),
        "noise": Commented(0.03, "and noise is added, up to this share of its peak"),
    }
    mel: Keys = {
        "sample_rate": rate,
        "hop": round(_HOP * rate),
        "window": round(_WINDOW * rate),
        "output": 24,
    }
    mel |= {"memory": 2, "dynamic_range": 50, "equalize": 6, "mask": 0.15}
    layers: list[tuple[str, Keys]] = [
        ("mel", mel),
        (
            "conv1d",
            {
                "output": 48,
                "size": 5,
                "stride": 2,
                "causal": 1,
                "batch_normalize": 1,
                "activation": "relu",
            },
        ),
        ("lstm", {"output": 56}),
        ("pool", {"type": "max"}),
        *heads(roles),
    ]
    return Draft(
        f"Predicts {predicted(roles, 'a class')} for each clip of sound.", net, data, layers
    )


def _rate_and_seconds(path: Path) -> tuple[int, float]:
    with opened(path) as file:
        return file.samplerate, file.frames / file.samplerate
