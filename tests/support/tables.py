"""Small files and configs for the tests of tables, series, sequences and arrays."""

import csv
import io
from datetime import date, timedelta

import numpy as np

from netrunner.config import config_from_dict
from netrunner.data import open_data
from netrunner.data.training_data import Share

LINEAR = {"connected": {"output": "auto", "activation": "linear"}}
LAST = {"gru": {"output": 8, "last": 1, "tanh": 1, "reset_after": 1}}
NET = {"batch": 8, "max_batches": 6, "optimizer": "adamw", "learning_rate": 0.01}


def write(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def parse(text):
    return list(csv.DictReader(io.StringIO(text)))


def day(number):
    return date(2024, 1, 1) + timedelta(int(number))


def described(path, layers, net=(), **data):
    return {"net": NET | dict(net), "data": {"train": str(path), **data}, "layers": layers}


def opened(config, codec=None, share=Share()):  # noqa: B008
    return open_data(config_from_dict(config), codec, share)


def fitted(codec):
    """Without its record of the split, which changes with any row of the file."""
    return codec.updated(split_record=None)


def everything(batches):
    """The inputs and targets of some batches, as bytes to compare."""
    return [
        (batch.inputs.tobytes(), batch.targets.tobytes(), np.asarray(batch.static).tobytes())
        if batch.static is not None
        else (batch.inputs.tobytes(), batch.targets.tobytes())
        for batch in batches
    ]


def example_of(kind, folder):
    """A config, with its file, that uses much of what its type offers."""
    random, path = np.random.default_rng(0), folder / f"{kind}.csv"
    if kind == "table":
        rows = [[i, random.normal(), "abc"[i % 3] * 3, "yn"[i % 2]] for i in range(60)]
        write(path, ["id", "x", "colour", "y"], rows)
        return described(path, [LINEAR, "softmax"], type=kind, target="y", id="id", noise=0.1)
    if kind == "series":
        rows = [[day(t), s, t + random.normal(), t % 7] for t in range(60) for s in "ab"]
        write(path, ["date", "shop", "y", "x"], rows)
        keys = {"target": "y", "id": "shop", "static": "shop", "time": "date", "horizon": 3}
        keys |= {"rows_per_step": 2, "calendar": "week", "noise": 0.1}
        return described(path, [LAST, LINEAR, "linear_path"], {"time_steps": 6}, type=kind, **keys)
    if kind == "sequences":
        rows = [[s, random.normal(s % 2), s % 2] for s in range(40) for _ in range(2 + s % 5)]
        write(path, ["id", "x", "y"], rows)
        keys = {"target": "y", "id": "id", "noise": 0.1, "shift": 0.1}
        return described(path, [LAST, LINEAR, "softmax"], type=kind, **keys)
    if kind == "sentences":
        rows = [
            [f"a {'good' if i % 2 else 'bad'} day" + " too" * (i % 3), i % 2] for i in range(40)
        ]
        write(path, ["text", "y"], rows)
        layers = [{"embedding": {"output": 8}}, LAST, LINEAR, "softmax"]
        return described(path, layers, type="sequences", target="y", text="text")
    path = path.with_suffix(".npz")
    x, lengths = random.normal(size=(30, 5, 2)), random.integers(1, 6, 30)
    np.savez(path, x=x, y=x[:, 0, :1], lengths=lengths)
    return described(path, [LAST, LINEAR], type=kind)


KINDS = ["table", "series", "sequences", "sentences", "arrays"]
