"""From raw readings, a header gives what `predict` does on the same rows."""

from pathlib import Path

import numpy as np
import pytest

import netrunner
from netrunner.evaluation.quantiles import trained_levels
from netrunner.interop.exporting import export
from netrunner.interop.metadata import names
from netrunner.weights import SavedModel
from tests.support.devices import (
    SELF_TEST,
    assert_states_its_needs_and_shows_a_use,
    on_host,
    probabilities,
    pushing,
    readings,
    with_random_weights,
)
from tests.support.exports import HOSTILE, run_c
from tests.support.forecasts import HORIZON, config_for, rows_of, saved, shop_table
from tests.support.tables import LAST, LINEAR, described

CASES = Path(__file__).parents[1] / "fixtures" / "cases"
GRU, ROWS = {"gru": {"output": 5}}, 150


def sensors():
    """With missing values, a mark for one, a glitch, a stuck sensor and a true jump."""
    random = np.random.default_rng(0)
    table = {
        "unit": np.repeat(["a", "b", "c"], [61, 50, 39]),
        "size": np.repeat([3.0, np.nan, 8.0], [61, 50, 39]),
        "heat": random.normal(20, 3, ROWS).round(2),
        "load": np.exp(random.normal(size=ROWS)).round(3),
        "mode": random.choice(HOSTILE[:4], ROWS).astype(object),
        "state": random.choice(["on", "off", "worn"], ROWS),
        "kind": np.repeat(["x", "y", "x"], [61, 50, 39]),
    }
    later = {name: values.copy() for name, values in table.items()}
    later["heat"][[0, 5, 6, 61]], later["load"][[0, 9]] = np.nan, [np.nan, -999]
    later["heat"][[12, 62]], later["heat"][20:32] = 5000, 900
    later["heat"][40:55] += 900
    later["mode"][[3, 4]] = "new", ""
    return table, later


def sensor_model(folder, layers, **keys):
    keys = {"type": "sequences", "id": "unit", "features": "heat,mode,load"} | keys
    keys = {"log": "load", "outliers": "heat", "missing": "load:-999", "valid_fraction": 0} | keys
    table, later = sensors()
    path = saved(folder / "sensors.csv", table)
    model = with_random_weights(described(path, [*layers, LINEAR, "softmax"], **keys))
    model.export(folder / "model.h", self_test=True)
    return model, later, probabilities(model, model.predict(saved(folder / "later.csv", later)))


def test_each_row_of_a_table_gives_a_result(tmp_path):
    model, table, expected = sensor_model(tmp_path, [], type="table", id="none", target="state")
    results = on_host(tmp_path, *pushing([readings(table, model.codec.features)]))
    np.testing.assert_allclose(results.reshape(expected.shape), expected, atol=1e-5)
    assert_states_its_needs_and_shows_a_use(tmp_path)
    assert run_c(tmp_path, SELF_TEST) == b"1"
    lookups = 'model_category(1, "*/"), model_category(1, "*"), model_category(9, "")'
    printed = run_c(tmp_path, f'int main(void) {{ printf("%g %g %g", {lookups}); }}')
    assert printed.decode() == f"{model.codec.features[1].labels.index('*/')} -1 -1"


@pytest.mark.parametrize(
    ("layers", "keys"),
    [
        ([{"conv1d": {"output": 3, "causal": 1, "stride": 2}}, GRU], {"target": "state"}),
        ([{"embedding": {"output": 2}}, GRU, "pool"], {"target": "kind"}),
        (
            [{"lstm": {"output": 3, "bidirectional": 1}}, "pool"],
            {"target": "kind", "rows_per_step": 4},
        ),
    ],
)
def test_logs_and_recordings_of_any_length(layers, keys, tmp_path):
    model, table, expected = sensor_model(tmp_path, layers, static="size", **keys)
    units, codec = [table["unit"] == unit for unit in "abc"], model.codec
    rows = [readings(table, codec.features, each) for each in units]
    statics = [readings(table, codec.statics, each)[0] for each in units]
    results = on_host(tmp_path, *pushing(rows, statics, ends=not codec.per_step))
    np.testing.assert_allclose(results.reshape(expected.shape), expected, atol=1e-5)
    assert_states_its_needs_and_shows_a_use(tmp_path)
    assert run_c(tmp_path, SELF_TEST) == b"1"
    header = tmp_path / "model.h"  # as if the compiler took no number for missing
    header.write_text(header.read_text().replace("<< 1 < 0xFF000000u;", "!= 1;"))
    assert run_c(tmp_path, SELF_TEST) == b"0"


def test_a_stream_is_cut_into_windows_whose_length_can_be_chosen(tmp_path, capsys):
    model, table, _ = sensor_model(tmp_path, [LAST], target="kind")
    assert "MODEL_WINDOW 61 " in (tmp_path / "model.h").read_text()
    older = SavedModel(model.network, model.weights(), model.codec.updated(longest_rows=None))
    export(older, tmp_path / "model.h")
    assert "--window ROWS" in capsys.readouterr().err
    export(older, tmp_path / "model.h", window=25)
    assert "RAM: " in capsys.readouterr().err
    table["unit"] = np.arange(ROWS) // 25
    expected = probabilities(model, model.predict(saved(tmp_path / "later.csv", table)))
    results = on_host(tmp_path, *pushing([readings(table, model.codec.features)]))
    np.testing.assert_allclose(results.reshape(expected.shape), expected, atol=1e-5)


def last_forecast(folder, model, table, time="date", plan=None, **how):
    """The header's, after all rows of one series, by output name."""
    codec = model.codec
    rows = readings(table, codec.targets + codec.features)
    if time:
        how["times"] = [np.asarray(table[time], "M8[s]").astype(float)]
    if codec.statics:
        how["statics"] = [readings(table, codec.statics)[0]]
    if codec.known:
        how["plans"] = [np.tile(readings(plan, codec.known), (len(rows), 1, 1))]
    outputs = np.array(names(SavedModel(model.network, {}, codec))["output_name"])
    results = on_host(folder, *pushing([rows], **how))[-len(outputs) :]
    return {name: results[outputs == name] for name in outputs}


def assert_same_forecast(actual, expected, tolerance=1e-4):
    for name, values in actual.items():
        np.testing.assert_allclose(values, expected[name], atol=tolerance * np.abs(values).max())


@pytest.mark.parametrize(
    "keys",
    [
        {"known": "price,offer", "log": "price", "holidays": "US", "future_calendar": "week"}
        | {"static": "shop", "features": "heat", "rows_per_step": 7, "calendar": "year"},
        {"target": "sales,heat", "separate": 1, "known": "none", "gaps": "zero"},
        {"target": "sales,heat", "known": "price", "known_history": 0, "center": "mean"},
    ],
)
def test_a_forecaster_sees_to_its_gaps_plans_calendar_and_holidays(keys, tmp_path):
    table = shop_table(days=60, plan=True)
    model = with_random_weights(config_for(tmp_path, table, **keys))
    model.export(tmp_path / "model.h")
    assert_states_its_needs_and_shows_a_use(tmp_path)
    for shop in ("small", "new") if model.codec.window.center == "season" else ("small",):
        rows = np.delete(np.flatnonzero(table["shop"] == shop), [-6, -7])
        table["sales"][rows[-HORIZON - 2]] = np.nan
        expected = model.predict(rows_of(table, rows), quantiles=trained_levels(model.network))
        history, plan = rows_of(table, rows[:-HORIZON]), rows_of(table, rows[-HORIZON:])
        assert_same_forecast(last_forecast(tmp_path, model, history, plan=plan), expected)


def dates(kind):
    days = np.datetime64("2023-01-02") + np.arange(400)
    if kind == "month ends":
        return (np.datetime64("2015-01") + np.arange(90)).astype("M8[D]") - 1
    if kind == "opening hours":
        return (days[:20, None] + np.arange(9, 14).astype("m8[h]")).ravel()
    return days[::7] if kind == "weeks" else days[np.is_busday(days)]


@pytest.mark.parametrize("kind", ["month ends", "opening hours", "weeks", "working days"])
def test_times_follow_the_rule_of_the_training_file(kind, tmp_path):
    times = dates(kind)
    table = {"date": times, "y": np.random.default_rng(0).normal(9, 1, len(times)).round(2)}
    keys = {"type": "series", "target": "y", "time": "date", "horizon": 6, "holidays": "DE"}
    keys |= {"calendar": "day,year", "future_calendar": "week,year"}
    config = described(saved(tmp_path / "y.csv", table), [LAST, LINEAR], {"time_steps": 8}, **keys)
    model = with_random_weights(config)
    model.export(tmp_path / "model.h")
    for skipped in ([-3, -4, -5], range(-16, -2)):
        later = rows_of(table, np.delete(np.arange(len(times)), skipped))
        assert_same_forecast(last_forecast(tmp_path, model, later), model.predict(later), 1e-5)


def case(name, column):
    days, values = np.loadtxt(CASES / name, str, delimiter=",", skiprows=1).T
    return {"date": days.astype("M8[D]"), column: values.astype(float)}


@pytest.mark.parametrize(
    ("center", "int8"), [("last", False), ("last", True), ("season", False), ("none", False)]
)
def test_a_meter_keeps_its_last_digits(center, int8, tmp_path):
    keys = {"type": "series", "target": "reading", "time": "date", "horizon": 3, "center": center}
    config = described(CASES / "meter.csv", [LAST, LINEAR], {"time_steps": 14}, **keys)
    model, table = with_random_weights(config), case("meter.csv", "reading")
    export(model._saved(), tmp_path / "model.h", int8=int8, self_test=True)
    assert run_c(tmp_path, SELF_TEST) == b"1"
    assert_states_its_needs_and_shows_a_use(tmp_path)
    actual = last_forecast(tmp_path, model, table, number="double")["reading"]
    tolerance = 0.1 if int8 else 0.001
    np.testing.assert_allclose(actual, model.predict(table)["reading"], 0, tolerance)


@pytest.mark.parametrize("keys", [{}, {"center": "none"}, {"center": "none", "log": "v"}])
def test_a_glitch_is_passed_over_and_a_jump_is_followed(keys, tmp_path):
    keys = keys | {"type": "series", "target": "v", "time": "date", "horizon": 3, "outliers": "v"}
    config = described(CASES / "glitch.csv", [LAST, LINEAR], {"time_steps": 14}, **keys)
    model, table = with_random_weights(config), case("glitch-then-jump.csv", "v")
    model.export(tmp_path / "model.h")
    jump = np.flatnonzero(table["v"] < 200)[-1] + 1
    for end in (table["v"].argmax() + 2, jump + 10, None):
        rows = rows_of(table, slice(end))
        assert_same_forecast(last_forecast(tmp_path, model, rows), model.predict(rows), 1e-5)


def test_a_series_without_a_horizon_gives_each_rows_target(tmp_path):
    table, _ = sensors()
    keys = {"type": "series", "target": "state", "features": "heat,mode", "horizon": 0}
    path, layers = saved(tmp_path / "s.csv", table), [GRU, LINEAR, "softmax"]
    model = with_random_weights(described(path, layers, {"time_steps": 5}, **keys, id="none"))
    model.export(tmp_path / "model.h")
    results = on_host(tmp_path, *pushing([readings(table, model.codec.features)]))
    expected = probabilities(model, model.predict(path))
    np.testing.assert_allclose(results.reshape(expected.shape), expected, atol=1e-5)


def test_extreme_readings_times_and_plans_are_clean_under_the_sanitizers(tmp_path):
    keys = {"holidays": "US", "calendar": "year", "static": "shop", "outliers": "sales"}
    model = netrunner.build(config_for(tmp_path, shop_table(), **keys), device="reference")
    export(model._saved(), tmp_path / "model.h", int8=True)
    extremes = [0, -1, 1.7e9, 4e9, 1e-42, 3e38, -3e38, np.inf, -np.inf, np.nan]
    draw = np.random.default_rng(0).choice
    given = [draw(extremes, (200, 3))], [[np.inf]], [draw(extremes, 200)]
    assert on_host(tmp_path, *pushing(*given, [draw(extremes, (200, HORIZON, 2))])).size
