"""Exports take and give the data's own units, and so agree with `predict` on a table."""

import csv
import json

import numpy as np
import pytest

import netrunner
from tests.support.exports import HOSTILE, Header, Onnx

ROWS, LOOK_BACK = 60, 12
GRU = {"gru": {"output": 5}}
LAST = {"gru": {"output": 5, "last": 1}}
HEAD = {"connected": {"output": "auto", "activation": "linear"}}


def columns():
    random, rows = np.random.default_rng(0), np.arange(ROWS)
    return {
        "price": np.round(np.exp(random.normal(3, 0.5, ROWS)), 2),
        "units": np.round(500 + 9 * rows + random.normal(0, 20, ROWS), 1),
        "heat": np.round(random.normal(-5, 3, ROWS), 2),
        "sky": random.choice(["sun", "rain", "snow"], ROWS),
        "open": random.choice(["yes", "shut"], ROWS),
        "shop": np.where(rows < ROWS // 2, "north", "south"),
        "area": np.where(rows < ROWS // 2, 120.5, 340.5),
    }


def write_csv(path, table):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(table), *zip(*table.values(), strict=True)])


def cell(table, name, row):
    """The input that an export calls `name`."""
    if name in table:
        return table[name][row]
    column = next(each for each in table if name.startswith(f"{each}="))
    return table[column][row] == name[len(column) + 1 :]


class Exported:
    """A model with random weights, its predictions for its own table, and both exports."""

    def __init__(self, run, folder, table, data, layers):
        self.data, self.weights = folder / "data.csv", folder / "own.weights"
        write_csv(self.data, table)
        data = data | {"train": str(self.data), "valid_fraction": 0}
        net = {"time_steps": LOOK_BACK} if data["type"] == "series" else {}
        model = netrunner.build({"net": net, "data": data, "layers": layers}, device="reference")
        random, fresh = np.random.default_rng(1), model.weights().items()
        model.set_weights({name: v + random.normal(0, 0.05, v.shape) for name, v in fresh})
        model.save(self.weights)
        self.predicted = model.predict(self.data)
        for name in ("model.onnx", "model.h"):
            assert run("export", self.weights, "-o", folder / name).status == 0
        self.onnx, self.header = Onnx(folder / "model.onnx"), Header(folder / "model.h")
        self.both = [self.onnx, self.header]

    def names(self, kind):
        names = json.loads(self.onnx.metadata[f"{kind}_names"])
        assert self.header.names(kind) == names
        return names


@pytest.fixture
def exported(run, tmp_path):
    return lambda *arguments: Exported(run, tmp_path, *arguments)


def rows_of(table, names, rows):
    return np.array([[[cell(table, name, row) for name in names] for row in rows]], np.float32)


def test_a_table_goes_in_and_comes_out_in_its_own_units(exported):
    table = columns()
    data = {
        "type": "table",
        "target": "price,units",
        "features": "heat,sky,area",
        "log": "price,area",
    }
    model = exported(table, data, [HEAD])
    inputs = rows_of(table, model.names("input"), range(ROWS))
    expected = np.stack([model.predicted[name] for name in model.names("output")], 1)
    for runtime in model.both:
        np.testing.assert_allclose(runtime(inputs)[0], expected, rtol=1e-5)


def test_each_target_has_probabilities_for_its_own_labels(exported):
    table, data = columns(), {"type": "table", "target": "open,sky", "features": "heat,price"}
    model = exported(table, data, [HEAD, {"softmax": {"groups": 2}}])
    inputs = rows_of(table, model.names("input"), range(ROWS))
    labels = zip(np.repeat(["open", "sky"], 3), model.names("output"), strict=True)
    expected = [model.predicted[f"P({t}={x})"] if x else np.zeros(ROWS) for t, x in labels]
    for runtime in model.both:
        np.testing.assert_allclose(runtime(inputs)[0], np.stack(expected, 1), atol=1e-5)


def test_sequences_bring_their_static_columns(exported):
    table = columns() | {"kind": np.repeat(["a", "b"], ROWS // 2)}
    data = {
        "type": "sequences",
        "id": "shop",
        "target": "kind",
        "features": "heat,sky",
        "static": "area",
    }
    model = exported(
        table, data, [{"lstm": {"output": 4, "bidirectional": 1}}, "pool", HEAD, "softmax"]
    )
    inputs = rows_of(table, model.names("input"), range(ROWS)).reshape(2, ROWS // 2, -1)
    static = rows_of(table, model.names("static"), [0, -1])[0]
    expected = np.stack([model.predicted[f"P({label})"] for label in model.names("output")], 1)
    for runtime in model.both:
        np.testing.assert_allclose(runtime(inputs, static=static), expected, atol=1e-5)


@pytest.mark.parametrize("layers", [[LAST, HEAD, "linear_path"], [GRU, HEAD]])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"center": "none"},
        {"center": "mean", "rescale": 0, "log": "price"},
        {"rows_per_step": 3, "features": "heat,sky"},
        {
            "rows_per_step": 4,
            "features": "sky,heat",
            "separate": 1,
            "log": "price",
            "center": "mean",
        },
    ],
)
def test_a_forecast_scales_its_own_window(options, layers, exported):
    table = columns()
    data = {"type": "series", "target": "price,units", "features": "none", "horizon": 3} | options
    model, stacked = exported(table, data, layers), options.get("rows_per_step", 1)
    runs = 2 if "separate" in options else 1
    for target in range(runs):
        names, outputs = (
            np.reshape(model.names(k), (runs, -1))[target] for k in ("input", "output")
        )
        inputs = rows_of(table, names[: len(names) // stacked], range(ROWS - LOOK_BACK, ROWS))
        inputs = inputs.reshape(1, -1, len(names))
        expected = np.stack([model.predicted[name] for name in dict.fromkeys(outputs)], 1).ravel()
        for runtime in model.both:
            found = runtime(inputs, **({"target": np.array([target])} if runs > 1 else {}))
            np.testing.assert_allclose(found.ravel()[-len(expected) :], expected, rtol=1e-5)


def test_hostile_names_stay_plain_text_everywhere(exported, run):
    random = np.random.default_rng(0)
    table = {name: np.round(random.normal(size=90), 3) for name in HOSTILE}
    table["=label\x1b[2J"] = np.tile(HOSTILE, 10)
    model = exported(table, {"type": "table", "target": "=label\x1b[2J"}, [HEAD, "softmax"])
    assert model.names("input") == HOSTILE
    assert sorted(model.names("output")) == sorted(HOSTILE)

    shown = run("inspect", model.weights).stdout
    assert r"=label\x1b[2J" in shown and "\x1b" not in shown
    written = run("predict", model.weights, model.data, "--device", "reference").stdout
    cells = [cell for row in csv.reader(written.splitlines()) for cell in row]
    assert "P([red])" in cells and "\x1b" not in written
    assert not any(cell.startswith("=") for cell in cells)
