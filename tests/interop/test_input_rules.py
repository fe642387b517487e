"""New levels, glitches and changes of the clock: every way into an export follows `predict`."""

import numpy as np
import pytest

from netrunner.interop.exporting import export
from netrunner.interop.metadata import names
from tests.interop.test_forecasts import feeds
from tests.interop.test_front_ends import GRU, sensor_model
from tests.support.devices import SELF_TEST, on_host, pushing, readings, with_random_weights
from tests.support.exports import Header, Onnx, run_c
from tests.support.forecasts import config_for, rows_of, saved, shop_table
from tests.support.tables import LAST, LINEAR, described

ROWS, WINDOW = 120, 12
BOTH_WAYS = [{"gru": {"output": 3, "bidirectional": 1}}, "pool"]


def forecaster(folder, layers, **keys):
    random = np.random.default_rng(0)
    table = {name: random.uniform(40, 60, ROWS).round(2) for name in "abc"}
    keys = {"type": "series", "target": "a,b", "features": "c", "horizon": 2} | keys
    config = described(
        saved(folder / "s.csv", table), [*layers, LINEAR], {"time_steps": WINDOW}, **keys
    )
    return with_random_weights(config), table


def forecast(runtime, model, table):
    """From the last window's raw rows, as [targets, horizon]."""
    window, results = model.codec.window, []
    for target, columns in enumerate(["ac", "bc"] if window.separate else ["abc"]):
        inputs = np.stack([table[name][-WINDOW:] for name in columns], 1).reshape(window.steps, -1)
        if window.center == "season":
            inputs = np.hstack([inputs, np.ones((window.steps, window.rows_per_step))])
        others = {"target": np.array([target])} if window.separate else {}
        outputs = runtime(inputs[None].astype("f4"), **others)
        results += outputs.reshape(-1, outputs.shape[-1])[-1].tolist()
    outputs = np.array(names(model._saved())["output_name"])
    return [np.array(results)[outputs == name] for name in "ab"]


def assert_follows_predict(runtimes, model, table):
    expected = model.predict(table)
    for runtime in runtimes:
        actual = forecast(runtime, model, table)
        np.testing.assert_allclose(actual, [expected["a"], expected["b"]], 1e-4, 1e-3)


@pytest.mark.parametrize(
    ("layers", "keys"),
    [
        ([GRU], {"log": "a", "bounded": "b"}),
        ([{"conv1d": {"output": 3, "causal": 1, "stride": 2}}, LAST], {"rows_per_step": 3}),
        (BOTH_WAYS, {"separate": 1, "log": "b"}),
        ([LAST, {"linear_path": {}}], {"separate": 1}),
    ],
)
def test_a_new_level_is_followed(layers, keys, tmp_path):
    model, table = forecaster(tmp_path, layers, center="none", **keys)
    model.export(tmp_path / "model.onnx")
    export(model._saved(), tmp_path / "model.h", self_test=True)
    assert run_c(tmp_path, SELF_TEST) == b"1"
    runtimes = [Onnx(tmp_path / "model.onnx"), Header(tmp_path / "model.h")]
    for jumps in ({}, {"a": (3, 900)}, {"a": (6, 900), "b": (20, 500)}, {"b": (7, -900)}):
        later = {name: values.copy() for name, values in table.items()}
        for name, (rows, size) in jumps.items():
            later[name][-rows:] += size
        assert_follows_predict(runtimes, model, later)
        pushed = on_host(tmp_path, *pushing([np.stack(list(later.values()), 1)]))[-4:]
        expected = model.predict(later)
        np.testing.assert_allclose(np.sort(pushed), np.sort([*expected["a"], *expected["b"]]), 1e-3)


@pytest.mark.parametrize(
    ("layers", "keys"),
    [
        ([GRU, "pool"], {"center": "none", "outliers": "a,c", "rows_per_step": 2}),
        (BOTH_WAYS, {"center": "season", "season": 3, "outliers": "b,c", "separate": 1}),
    ],
)
def test_a_window_of_raw_rows_has_its_glitches_passed_over(layers, keys, tmp_path):
    model, table = forecaster(tmp_path, layers, **keys)
    header = Header(model.export(tmp_path / "model.h")[0])
    for far in (slice(-1, None), slice(-5, -3), slice(-10, None), slice(-40, None)):
        later = {name: values.copy() for name, values in table.items()}
        for name in keys["outliers"].split(","):
            later[name][far] += 5000
        assert_follows_predict([header], model, later)


@pytest.mark.parametrize("kind", ["table", "sequences"])
def test_a_run_of_raw_rows_has_its_glitches_passed_over(kind, tmp_path):
    keys = {"type": kind, "features": "heat", "log": "none", "missing": "none", "target": "state"}
    keys |= {"id": "none"} if kind == "table" else {}
    model, table, _ = sensor_model(tmp_path, [GRU] * (kind != "table"), **keys)
    table = rows_of(table, slice(7, 61))
    predicted = model.predict(table)
    actual = Header(tmp_path / "model.h")(readings(table, model.codec.features)[None])[0]
    np.testing.assert_allclose(
        actual[:, 0], predicted[f"P({model.codec.targets[0].labels[0]})"], 1e-5
    )


def test_a_plan_has_its_glitches_passed_over(tmp_path):
    table = shop_table(days=60, plan=True)
    model = with_random_weights(config_for(tmp_path, table, outliers="price", static="shop"))
    header = Header(model.export(tmp_path / "model.h")[0])
    rows = np.flatnonzero(table["shop"] == "large")
    table["price"][rows[[-2, -5]]] = 1e5
    inputs, others = feeds(table, header.names("input"), header.names("static"), "large", 1)
    expected = model.predict(rows_of(table, rows))["sales"]
    np.testing.assert_allclose(header(inputs, **others)[0, -3:], expected, 1e-4)


@pytest.mark.parametrize("offsets", [(1, 2), (2, 1)])
def test_the_hour_that_the_clocks_skip_or_repeat_is_no_gap(offsets, tmp_path):
    ahead = np.repeat(offsets, [ROWS - 6, 6])
    times = np.datetime64("2024-03-26T07:00") + np.arange(ROWS).astype("m8[h]")
    spelt = [f"{t + np.timedelta64(n, 'h')}+0{n}:00" for t, n in zip(times, ahead, strict=True)]
    table = {"t": np.array(spelt), "y": np.random.default_rng(0).normal(9, 1, ROWS).round(2)}
    keys = {"type": "series", "target": "y", "time": "t", "horizon": 2, "calendar": "day"}
    path = saved(tmp_path / "y.csv", rows_of(table, slice(100)))
    model = with_random_weights(described(path, [LAST, LINEAR], {"time_steps": WINDOW}, **keys))
    model.export(tmp_path / "model.h")
    seconds, rows = times.astype("M8[s]").astype(float), np.delete(np.arange(ROWS), -3)
    program, given = pushing([table["y"][rows, None]], times=[seconds[rows]])
    change = f"if (time >= {seconds[-6]}) stream.utc_offset = {offsets[1] * 3600};"
    program = program.replace("if (model_push", f"{change}\nif (model_push")
    expected = model.predict(rows_of(table, rows))["y"]
    np.testing.assert_allclose(on_host(tmp_path, program, given)[-2:], expected, 1e-5)
