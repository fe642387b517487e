"""An exported forecaster gives what `predict` does, with known columns, bands and bounds."""

import json
import re

import numpy as np
import pytest

import netrunner
from netrunner.data.series.public_holidays import holiday_dates
from netrunner.evaluation.quantiles import trained_levels
from netrunner.support.errors import WeightsError
from netrunner.weights import SavedModel
from tests.support.exports import Header, Onnx
from tests.support.forecasts import HORIZON, LOOK_BACK, WITH_MEAN, config_for, shop_table
from tests.support.tables import LAST, LINEAR, described

DAYS = {"day": 1, "week": 7, "year": 365.2425}


def randomised(config):
    model = netrunner.build(config, device="reference")
    random, fresh = np.random.default_rng(1), model.weights().items()
    arrays = {name: (v + random.normal(0, 0.05, v.shape)).astype("f4") for name, v in fresh}
    saved = SavedModel(model.network, arrays, model.codec.updated(stretch=9))
    return netrunner.Model(saved, "reference", precision="float64")


def given(table, name, row, first):
    """The input of this name, as the manual tells a caller to work it out."""
    if name == "observed":
        return row >= first
    row, date = max(row, first), table["date"][max(row, first)]
    if wave := re.fullmatch(r"(sin|cos)\((\d)/(\w+)\)", name):
        return getattr(np, wave[1])(2 * np.pi * int(wave[2]) * date.astype(int) / DAYS[wave[3]])
    if name == "holidays":
        return date.item() in holiday_dates("US", [2024])
    column, _, label = name.partition("=")
    return table[column][row] == label if label else table[column][row]


def feeds(table, names, statics, shop, stacked):
    rows = np.flatnonzero(table["shop"] == shop)
    first, origin = rows[0], rows[-HORIZON]
    inputs = np.zeros((1, LOOK_BACK // stacked, len(names)), np.float32)
    for step, at in np.ndindex(inputs.shape[1:]):
        within = names[:at].count(names[at]) if names.count(names[at]) == stacked else stacked - 1
        inputs[0, step, at] = given(
            table, names[at], origin - LOOK_BACK + step * stacked + within, first
        )
    parts = (re.fullmatch(r"(.*?)(?:\[(-?\d+)\])?(=.*)?", name).groups("") for name in statics)
    static = [given(table, a + b, origin + int(step or 0) - 1, first) for a, step, b in parts]
    return inputs, {"static": np.array([static], np.float32)} if static else {}


@pytest.mark.parametrize(
    "keys",
    [
        {"known": "price,offer", "log": "price", "holidays": "US", "future_calendar": "week"}
        | {"static": "shop", "features": "heat", "rows_per_step": 7, "calendar": "year"},
        {"target": "sales,heat", "separate": 1, "known": "none"},
        {"target": "sales,heat", "differences": 1, "rows_per_step": 2, "layers": WITH_MEAN},
        {"target": "sales,heat", "separate": 1, "differences": 1, "layers": WITH_MEAN},
        {"target": "sales,heat", "known": "price", "known_history": 0, "center": "mean"},
    ],
)
def test_exports_give_the_quantiles_and_the_mean_that_predict_does(keys, tmp_path):
    table = shop_table(days=60, plan=True)
    config = config_for(tmp_path, table, {"ensemble": 2}, **keys)
    model = randomised(config)
    table["sales"][np.flatnonzero(table["shop"] == "small")[-HORIZON - 2]] = -1  # lifts its bound
    expected = model.predict(table, quantiles=trained_levels(model.network))
    assert expected["sales_q0.05"][expected["shop"] == "small"].min() < 0
    assert (expected["sales_q0.05"][expected["shop"] == "new"] == 0).any()
    for name in ("model.onnx", "model.h"):
        model.export(tmp_path / name)
    onnx, runs = Onnx(tmp_path / "model.onnx"), 1 + keys.get("separate", 0)
    names, statics, outputs = (
        np.reshape(json.loads(onnx.metadata.get(f"{kind}_names", "[]")), (runs, -1)).tolist()
        for kind in ("input", "static", "output")
    )
    for runtime in (onnx, Header(tmp_path / "model.h")):
        for shop in ("large", "small", "new"):
            for at in range(runs):
                inputs, others = feeds(
                    table, names[at], statics[at], shop, keys.get("rows_per_step", 1)
                )
                others |= {"target": np.array([at])} if runs > 1 else {}
                steps = [outputs[at][:place].count(name) for place, name in enumerate(outputs[at])]
                rows = {name: values[expected["shop"] == shop] for name, values in expected.items()}
                wanted = np.array(
                    [rows[name][step] for name, step in zip(outputs[at], steps, strict=True)]
                )
                np.testing.assert_allclose(
                    runtime(inputs, **others)[0], wanted, atol=1e-4 * wanted.max()
                )


@pytest.mark.parametrize(
    ("level", "keys", "cause"),
    [
        (1e9, {}, "'y' varies too little"),
        (0, {"outliers": "y"}, "outliers= reads far values of 'y'"),
    ],
)
def test_onnx_that_would_differ_from_predict_is_refused(level, keys, cause, tmp_path):
    name = "model.onnx"
    values = level + np.cumsum(np.random.default_rng(0).integers(1, 4, 100))
    (tmp_path / "meter.csv").write_text("y\n" + "\n".join(f"{each:.0f}" for each in values))
    keys = keys | {"type": "series", "target": "y"}
    config = described(tmp_path / "meter.csv", [LAST, LINEAR], {"time_steps": 4}, **keys)
    model = netrunner.build(config, device="reference")
    with pytest.raises(WeightsError, match=cause):
        model.export(tmp_path / name)
    assert not (tmp_path / name).exists()
    model.export(tmp_path / name, raw=True)
    assert model.export(tmp_path / "model.safetensors")[0].exists()  # it holds no scalers
