"""A tiny text model, and ways to train it, stop it and compare what it leaves."""

import json
import signal
from contextlib import contextmanager
from pathlib import Path
from random import Random

import numpy as np
import pytest

import netrunner
from netrunner.engine.learner import Learner
from netrunner.weights import read_weights

CONFIG = """\
[net]
batch=6
time_steps=5
optimizer=adamw
learning_rate=0.02
max_batches=20

[data]
type=text
train=text.txt

[lstm]
output=8

[dropout]
probability=0.1

[connected]
output=auto
activation=linear

[softmax]
"""
OVERFLOWING = ["net.learning_rate=1e38", "net.decay=1000"]  # from a finite gradient


def write_project(folder):
    words = Random(0).choices(["red ", "green ", "blue ", "end.\n"], k=400)
    (folder / "text.txt").write_text("".join(words))
    (folder / "model.cfg").write_text(CONFIG)


# For each, the lines of [data] and of the first layer.
OTHER_DATA = {
    "table": (
        "train=rows.csv\ntarget=label\nfeatures=a,b\nnoise=0.1",
        "[connected]\nactivation=tanh",
    ),
    "series": ("train=rows.csv\ntarget=a\nfeatures=b\nhorizon=2", "[gru]\nlast=1"),
    "sequences": (
        "train=rows.csv\nid=id\ntarget=label\nnoise=0.1",
        "[lstm]\nbidirectional=1\nlast=1",
    ),
    "arrays": ("train=arrays.npz", "[lstm]"),
}


def write_other_data(kind):
    """Turn model.cfg, in the working folder, into a model of this type of data."""
    random = np.random.default_rng(0)
    ids = np.repeat(np.arange(50), random.integers(2, 9, 50))
    rows = [f"s{id},{random.normal()},{random.normal()},{'xy'[id % 2]}\n" for id in ids]
    Path("rows.csv").write_text("id,a,b,label\n" + "".join(rows))
    x, y = random.normal(size=(2, 50, 8, 2))
    np.savez("arrays.npz", x=x, y=y, lengths=random.integers(1, 9, 50))
    data, layer = OTHER_DATA[kind]
    config = CONFIG.replace("text\ntrain=text.txt", f"{kind}\n{data}").replace("[lstm]", layer)
    if kind != "series":
        config = config.replace("time_steps=5\n", "")
    Path("model.cfg").write_text(config if "label" in data else config.replace("softmax", "cost"))


def train(*overrides, config="model.cfg", **settings):
    settings = {"device": "cpu", "threads": 1, "plot": False} | settings
    return netrunner.train(config, overrides=overrides, **settings)


def tensors(path):
    """Every array in a weight file, training state included, as bytes."""
    saved = read_weights(path)
    arrays = saved.arrays | (saved.checkpoint.arrays if saved.checkpoint else {})
    return {name: array.tobytes() for name, array in arrays.items()}


def metrics(folder):
    return [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]


def assert_same_metrics(folder, other):
    def table(each):
        keys = ("step", "rate", "loss", "valid_loss")
        return np.array([[record[key] for key in keys] for record in metrics(each)], float)

    np.testing.assert_allclose(table(folder), table(other), rtol=1e-5)


@contextmanager
def before_update(number, action):
    """`action` gets the learner, just before its optimiser's update of that number."""
    update = Learner.update

    def watched(learner, rate):
        if learner.updates + 1 == number:
            action(learner)
        update(learner, rate)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Learner, "update", watched)
        yield


def interrupted(step, *overrides, number=signal.SIGINT, **settings):
    """Train until a real signal arrives during this step."""
    with (
        before_update(step, lambda _: signal.raise_signal(number)),
        pytest.raises(KeyboardInterrupt),
    ):
        train("net.checkpoint_seconds=1000", *overrides, **settings)
