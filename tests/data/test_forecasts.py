"""Known columns, backtests, bands and forecasters' scores."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import netrunner
from netrunner.support.errors import ConfigError, DataError, NetrunnerError
from tests.support.forecasts import (
    HORIZON,
    LOOK_BACK,
    WITH_MEAN,
    config_for,
    rows_of,
    saved,
    shop_table,
)
from tests.support.tables import LAST, LINEAR, described, opened, parse

START = np.datetime64("2024-07-10")
EVERYTHING = {"holidays": "US", "future_calendar": "week", "features": "heat", "static": "shop"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shops")
    config = config_for(folder, shop_table(300), {"max_batches": 400, "batch": 32}, **EVERYTHING)
    return netrunner.train(config, out=folder / "run", threads=1, quiet=True, plot=False)


@pytest.fixture(scope="module")
def model(trained):
    return netrunner.load(trained.best, threads=1)


def assert_same(one, other):
    pd.testing.assert_frame_equal(pd.DataFrame(one), pd.DataFrame(other), rtol=1e-5)


def test_a_planned_offer_raises_the_forecast_of_its_own_day(model):
    table = shop_table(plan=True)
    rows = np.flatnonzero(table["shop"] == "large")[-HORIZON:]
    table["offer"][rows], table["price"][rows] = "full price", 51
    usual = model.predict(table)
    table["offer"][rows[1]], table["price"][rows[1]] = "half off", 25.5
    assert list(usual) == ["shop", "date", "sales", "sales_q0.1", "sales_q0.5", "sales_q0.9"]
    lift = model.predict(table)["sales"] / usual["sales"]
    assert lift[:HORIZON] == pytest.approx([1, 2, 1], rel=0.2)
    assert lift[HORIZON:] == pytest.approx(1)


def test_a_plan_may_come_from_a_file_of_its_own_in_any_order(model, tmp_path):
    table = shop_table(plan=True)
    waiting = np.isnan(table["sales"])
    plan = rows_of(table, np.flatnonzero(waiting)[::-1], ["date", "price", "offer", "shop"])
    for future in (plan, saved(tmp_path / "plan.csv", plan)):
        assert_same(model.predict(rows_of(table, ~waiting), future=future), model.predict(table))


def test_a_plan_without_ids_is_for_every_series(model):
    table = shop_table(plan=True)
    waiting = np.isnan(table["sales"])
    table["offer"][waiting], table["price"][waiting] = "half off", [1, 2, 3] * 3
    plan = rows_of(table, slice(-HORIZON, None), ["date", "price", "offer"])
    assert_same(model.predict(rows_of(table, ~waiting), future=plan), model.predict(table))
    with pytest.raises(DataError, match=r"the same time as(.|\n)*add the column 'shop'"):
        model.predict(table, future=rows_of(table, waiting, ["date", "price", "offer"]))


def test_a_missing_future_value_is_named(model):
    table = shop_table(plan=True)
    table["price"][np.flatnonzero(table["shop"] == "small")[-2]] = np.nan
    with pytest.raises(DataError, match="needs 'price' for 2024-07-25 of 'small'"):
        model.predict(table)
    with pytest.raises(DataError, match=r"'offer' for 2024-07-27 of 'large'(.|\n)*--future"):
        model.predict(shop_table())


def test_an_item_that_has_ended_needs_no_plan(model, capsys):
    table = shop_table(plan=True)
    forecast = model.predict(rows_of(table, (table["shop"] != "small") | (table["date"] < START)))
    assert set(forecast["shop"]) == {"large", "new"}
    assert "no forecast for 1 series that ended earlier" in capsys.readouterr().err


def test_a_plan_that_the_model_would_ignore_is_pointed_out(model, tmp_path, capsys):
    table = shop_table(plan=True)
    expected = model.predict(table)
    assert "ignores" not in capsys.readouterr().err
    table["heat"][-1] = 30
    assert_same(model.predict(table), expected)
    assert "ignores the future values of 'heat'" in capsys.readouterr().err

    steady = table | {"price": np.full(len(table["price"]), 2.0)}
    unvaried = netrunner.build(config_for(tmp_path, steady), threads=1)
    assert_same(unvaried.predict(table), unvaried.predict(steady))
    assert "'price' was always 2 in training" in capsys.readouterr().err
    with pytest.raises(NetrunnerError, match="would ignore --future"):
        netrunner.build(config_for(tmp_path, table, known="none")).predict(table, future=table)


@pytest.mark.parametrize("every", [None, 1, 5])
def test_a_backtest_is_what_predict_would_have_said_at_the_time(every, model):
    table = shop_table()
    backtest = pd.DataFrame(model.predict(table, start=START, every=every))
    assert list(backtest)[:4] == ["shop", "date", "origin", "step"]
    origins = np.unique(backtest["origin"]).astype("M8[D]")
    assert origins.tolist() == np.arange(START - 1, table["date"].max(), every or HORIZON).tolist()
    actual = backtest.merge(pd.DataFrame(table), on=["shop", "date"])["sales_y"]
    assert backtest["sales_actual"].tolist() == actual.tolist()
    for origin in origins[origins + HORIZON <= table["date"].max()]:
        then = table | {"sales": np.where(table["date"] > origin, np.nan, table["sales"])}
        forecast = model.predict(then)
        assert_same(
            backtest[backtest["origin"] == origin][list(forecast)].to_dict("list"), forecast
        )


@pytest.mark.parametrize(
    "keys",
    [
        EVERYTHING | {"differences": 1},
        {"center": "none"},
        {"center": "mean", "outliers": "sales", "gaps": "zero"},
    ],
)
def test_no_forecast_changes_when_targets_after_its_origin_do(keys, tmp_path):
    table, random = shop_table(), np.random.default_rng(0)
    table["sales"][[55, 61, 62, 143]] = np.nan
    model = netrunner.build(config_for(tmp_path, table, **keys), threads=1)
    model.set_weights({k: v + random.normal(0, 0.05, v.shape) for k, v in model.weights().items()})
    before = pd.DataFrame(model.predict(table, start=50, every=1)).drop(columns="sales_actual")
    for origin in START + np.array([-4, -1, 0, 9]):
        later, changed = table["date"] > origin, dict(table)
        for name in ("sales", "heat"):
            changed[name] = np.where(later, random.normal(0, 1e5, len(later)), table[name])
        after = pd.DataFrame(model.predict(changed, start=50, every=1))[list(before)]
        old, new = (each[each["origin"] <= origin] for each in (before, after))
        pd.testing.assert_frame_equal(
            *(x.reset_index(drop=True) for x in (old, new)), check_exact=True
        )
        assert before["sales"].iloc[-1] != after["sales"].iloc[-1]


def test_quantiles_are_ordered_and_never_negative_and_any_may_be_asked_for(model):
    levels = [0.05, 0.1, 0.25, 0.5, 0.9, 0.95]
    backtest = model.predict(shop_table(), start=20, every=1, quantiles=levels[::-1])
    quantiles = np.array([backtest[f"sales_q{level}"] for level in levels])
    assert (np.diff(quantiles, axis=0) >= 0).all() and quantiles.min() == 0
    assert list(model.predict(shop_table(plan=True), quantiles="none")) == ["shop", "date", "sales"]
    with pytest.raises(NetrunnerError, match=r"from 0\.05 to 0\.95, not 0\.99"):
        model.predict(shop_table(plan=True), quantiles=[0.99])


def test_shares_stay_below_their_ceiling(tmp_path):
    table = shop_table()
    table["sales"] = np.minimum(np.random.default_rng(0).normal(95, 8, len(table["sales"])), 100)
    model = netrunner.build(config_for(tmp_path, table), threads=1)
    assert model.predict(table, start=20)["sales_q0.9"].max() == 100


def test_calibration_widens_the_band_of_a_network_that_overfitted(tmp_path):
    table = shop_table(900)
    table["sales"] = np.random.default_rng(0).normal(100, 10, len(table["sales"]))
    early = rows_of(table, table["date"] < START + 60)
    net = {"max_batches": 150, "eval_every": 150, "batch": 32}
    config = config_for(tmp_path, early, net, valid_fraction=0.6, **EVERYTHING)
    run = netrunner.train(config, out=tmp_path / "run", threads=1, quiet=True, plot=False)
    assert 15 > run.model.codec.stretch > 1.5
    assert run.report["coverage"] == pytest.approx(0.8, abs=0.02) and run.report["calibrated"]
    assert run.model.evaluate(table, START + 60)["coverage"] == pytest.approx(0.8, abs=0.08)


def test_the_scores_are_those_of_the_backtest(model):
    table = rows_of(shop_table(), slice(160))
    report, levels = model.evaluate(table, START), np.arange(1, 10) / 10
    rows = pd.DataFrame(model.predict(table, start=START, every=1, quantiles=levels))
    rows = rows[rows["origin"] <= table["date"].max() - HORIZON]
    history = pd.DataFrame(table).set_index(["shop", "date"])["sales"]
    usual = history.groupby("shop").diff(7).abs().groupby("shop").expanding().mean().droplevel(0)
    actual, median = rows["sales_actual"], rows["sales_q0.5"]
    over = actual.to_numpy()[:, None] - rows[[f"sales_q{level}" for level in levels]].to_numpy()
    error = (actual - median).abs()
    scaled = error / usual[list(zip(rows["shop"], rows["origin"], strict=True))].to_numpy()
    expected = {
        "mase": scaled.mean(),
        "smape": 200 * (error / (actual + median)).mean(),
        "wape": error.sum() / actual.sum(),
        "bias": rows["sales"].sum() / actual.sum() - 1,
        "wql": 2 * np.maximum(levels * over, (levels - 1) * over).mean() / actual.mean(),
        "coverage": actual.between(rows["sales_q0.1"], rows["sales_q0.9"]).mean(),
        "rmse": ((actual - rows["sales"]) ** 2).mean() ** 0.5,
    }
    assert {name: report[name] for name in expected} == pytest.approx(expected, rel=1e-3)
    by_step, by_shop = (scaled.groupby(rows[key]).mean() for key in ("step", "shop"))
    assert [each["mase"] for each in report["steps"]] == pytest.approx(by_step.tolist(), rel=1e-3)
    worst = {each["series"]: each["mase"] for each in report["worst_series"]}
    assert worst == pytest.approx(by_shop.to_dict(), rel=1e-3)
    assert list(worst) == by_shop.sort_values(ascending=False).index.tolist()
    assert report["metric"] == "mase" and report["mase"] < report["baseline"]["mase"]


def test_the_reported_loss_is_the_one_that_chose_the_weights(tmp_path):
    config = config_for(tmp_path, shop_table())
    run = netrunner.train(config, out=tmp_path / "run", threads=1, quiet=True, plot=False)
    assert run.report["loss"] == pytest.approx(run.valid_loss, rel=1e-4)


def test_balance_draws_a_short_series_as_often_as_a_long_one(tmp_path):
    table = shop_table(200)
    table = rows_of(table, (table["shop"] == "large") | (table["date"] > START + 90))

    def shares(**keys):
        data = opened(config_for(tmp_path, table, static="shop", valid_fraction=0, **keys))
        return np.mean([data.batch(call).static[:, :3] for call in range(100)], (0, 1))

    assert shares(balance=0) == pytest.approx(np.array([199, 8, 45]) / 252, abs=0.02)
    assert shares(balance=1) == pytest.approx(np.array([45, 8, 45]) / 98, abs=0.02)


def test_a_truncated_window_is_that_of_an_item_with_so_few_rows(tmp_path):
    table = rows_of(shop_table(400), slice(400))
    table["sales"] = np.arange(400.0)
    data = opened(config_for(tmp_path, table, {"batch": 300}, truncate=0.5, recency=1))
    values, observed = data.batch(0).inputs.reshape(LOOK_BACK, 300, 2).T
    rows = observed.sum(1)
    assert np.mean(rows < LOOK_BACK) == pytest.approx(0.53, abs=0.1)
    assert set(rows) == set(range(1, LOOK_BACK + 1))
    assert (np.diff(observed) >= 0).all() and not values[observed == 0].any()
    assert all(each.inputs[:, 1].all() for each in data.validation())


def test_a_stockout_ends_a_window_in_zeros_which_go_on_if_there_are_many(tmp_path):
    table = rows_of(shop_table(400), slice(400))
    table["sales"] = np.full(400, 1000.0)
    data = opened(config_for(tmp_path, table, {"batch": 300}, stockouts=0.5, recency=1))
    batch = data.batch(0)
    values, observed = batch.inputs.reshape(LOOK_BACK, 300, 2).T
    values, targets = values[observed.all(1)], batch.targets[observed.all(1)]
    is_zero = values < values[:, :1] - 0.1
    zeros, ended = is_zero.sum(1), np.isclose(targets[:, 0], values[:, -1], atol=1e-6)
    assert np.mean(zeros > 0) == pytest.approx(0.5, abs=0.1) and (np.diff(1 * is_zero) >= 0).all()
    assert not ended[zeros == 1].any() and (zeros >= 12).any() and ended[zeros >= 12].all()
    assert all(abs(each.inputs[:, 0]).max() < 2 for each in data.validation())


@pytest.mark.parametrize("keys", [{}, {"target": "sales,heat"}, {"features": "heat"}])
def test_held_back_values_change_no_training_window_or_weight(keys, tmp_path):
    table, batches = rows_of(shop_table(200), slice(200)), []
    table["sales"][:40] = 0  # so that the weights depend on the series as a whole
    keys = keys | {"stockouts": 0.3, "truncate": 0.3, "balance": 1, "valid_fraction": 0.2}
    for factor in (1, 50):
        table["sales"][160:] *= factor
        batches.append(opened(config_for(tmp_path, table, {"batch": 150}, **keys)).batch(0))
    for name in ("inputs", "static", "targets", "weights"):
        np.testing.assert_array_equal(*(getattr(each, name) for each in batches))


def test_a_truncated_window_keeps_some_sales_before_a_stockout(tmp_path):
    config = config_for(tmp_path, shop_table(200), {"batch": 300}, stockouts=0.9, truncate=0.9)
    values, observed = opened(config).batch(0).inputs.reshape(LOOK_BACK, 300, 2).T
    assert values[observed.sum(1) > 3].any(1).all()


def test_a_gap_in_the_values_is_never_taught_as_a_stockout(tmp_path):
    table = rows_of(shop_table(400), slice(400))
    table["sales"] = np.where(np.arange(400) % 20 < 12, 1000.0, np.nan)
    batch = opened(config_for(tmp_path, table, {"batch": 300}, stockouts=0.9, recency=1)).batch(0)
    in_a_gap = batch.inputs[-300:, 1] == 0
    assert in_a_gap.sum() > 50 and np.nanmax(np.abs(batch.targets[in_a_gap])) < 0.1


@pytest.mark.parametrize("keys", [{"center": "last"}, {"log": "sales"}])
def test_stockouts_are_refused_for_weights_in_which_zero_means_another_value(keys, tmp_path):
    table, quiet = shop_table(), {"threads": 1, "quiet": True, "plot": False}
    table["sales"] += 1
    config = config_for(tmp_path, table, {"max_batches": 2}, **keys)
    run = netrunner.train(config, out=tmp_path / "first", **quiet)
    config["data"] = {k: x for k, x in config["data"].items() if k not in keys} | {"stockouts": 0.1}
    with pytest.raises(ConfigError, match="stockouts needs"):
        netrunner.train(config, run.best, out=tmp_path / "second", **quiet)


def test_a_trained_mean_is_refused_beside_logarithms(tmp_path):
    table = shop_table()
    table["sales"] += 1
    config = config_for(tmp_path, table, layers=WITH_MEAN, log="sales")
    keys = {"target": "sales", "features": "heat", "log": "sales"}
    plain = described(tmp_path / "shops.csv", [LINEAR, WITH_MEAN[-1]], type="table", **keys)
    for each in (config, plain):
        with pytest.raises(ConfigError, match="mean of the logarithms"):
            netrunner.train(each, out=tmp_path / "run", plot=False)


def test_items_that_stopped_selling_are_noted_but_not_those_that_seldom_sell(tmp_path):
    days = np.arange(100)
    sales = [days < 80, days % 25 == 0, days < 50, days < 95, days < 0, days < 75]
    table = {"shop": np.array(list("abcdef")).repeat(100), "sales": np.ravel(sales) * 9}
    table["date"] = np.tile(START + days, len(sales))
    config = config_for(tmp_path, table, {"time_steps": 28}, known="none")
    model = netrunner.build(config, device="reference")
    notes = "\n".join(model.prediction_inputs(tmp_path / "shops.csv")[1].notes)
    assert "shops.csv:81: the first of 2 series where 'sales' has long been 0" in notes


def test_holidays_are_read_for_the_days_being_forecast(tmp_path):
    table = rows_of(shop_table(), slice(55))  # to the first of July
    keys = {"known": "none", "holidays": "US", "known_history": 0, "center": "last"}
    model = netrunner.build(config_for(tmp_path, table, **keys), threads=1)
    cases = model.prediction_inputs(table)[1].examples.evaluation_batch(np.array([0]))
    assert (cases.batch.static > 0).tolist() == [[False, False, True]]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"holidays": "Atlantis"}, "no holidays are known for 'Atlantis'"),
        ({"known": "sales"}, "'sales' is in both target and known"),
        ({"bounded": "price"}, "'price' is no target"),
        ({"quantiles": "0.01"}, "doesn't forecast these quantiles"),
        ({"time": "none", "holidays": "US"}, "holidays needs dates"),
        ({"center": "last", "truncate": 0.1}, "truncate needs center=season"),
        ({"center": "mean", "differences": 1}, "differences needs center=season"),
    ],
)
def test_keys_that_cannot_work_are_refused(keys, message, tmp_path):
    with pytest.raises(ConfigError, match=message):
        netrunner.train(
            config_for(tmp_path, shop_table(), **keys), out=tmp_path / "run", plot=False
        )


def test_fine_tuning_keeps_the_known_columns(trained, tmp_path):
    def tuned(**keys):
        config = config_for(tmp_path, shop_table(320), **EVERYTHING | keys)
        return netrunner.train(config, trained.best, out=tmp_path / "run", threads=1, plot=False)

    with pytest.raises(ConfigError, match="known differs"):
        tuned(known="price")
    assert [column.name for column in tuned().model.codec.known] == ["offer", "price"]


def test_the_command_writes_a_backtest_and_plots_the_chosen_series(trained, run, tmp_path):
    table = shop_table()
    table["sales"][70] = np.nan
    command = ["predict", trained.best, saved(tmp_path / "shops.csv", table), "--from", START]
    outcome = run(
        *command, "--quantiles", "0.05,0.95", "--plot", tmp_path / "a.svg", "--series", "SMALL"
    )
    rows, picture = parse(outcome.stdout), (tmp_path / "a.svg").read_text()
    assert list(rows[0])[4:] == ["sales", "sales_q0.05", "sales_q0.95", "sales_actual"]
    assert [row["date"] for row in rows if not row["sales_actual"]] == ["2024-07-17"]
    assert all(text in picture for text in ("small, sales", "90% band", "actual"))
    assert "large" not in picture
    assert (
        "did you mean 'small'"
        in run(*command, "--plot", tmp_path / "a.svg", "--series", "smal").stderr
    )
    assert "--every spaces" in run(*command[:3], "--every", 2).stderr
    report = run("eval", *command[1:]).stdout
    assert all(
        text in report for text in ("recent mean", "steps ahead", "worst series", "80% band")
    )


def test_without_times_a_plan_is_in_order_and_a_backtest_counts_rows(tmp_path):
    table = rows_of(shop_table(plan=True), slice(160), ["shop", "sales", "offer", "price"])
    waiting = np.isnan(table["sales"])
    model = netrunner.build(config_for(tmp_path, table, time="none"), threads=1)
    plan = rows_of(table, waiting, ["shop", "offer", "price"])
    assert_same(model.predict(rows_of(table, ~waiting), future=plan), model.predict(table))
    backtest = model.predict(rows_of(table, slice(77)), start=72)
    assert backtest["origin"].tolist() == [71, 71, 71, 74, 74]
    assert backtest["sales_actual"].tolist() == table["sales"][72:77].tolist()


def test_labels_can_be_backtested_with_a_known_column(tmp_path):
    table = rows_of(shop_table(), slice(80), ["date", "offer", "price"])
    keys = {"type": "series", "target": "offer", "known": "price", "horizon": 2}
    layers = [LAST, LINEAR, {"softmax": {"groups": 2}}]
    config = described(saved(tmp_path / "a.csv", table), layers, {"time_steps": 4}, **keys)
    backtest = netrunner.build(config, threads=1).predict(table, start=75)
    assert backtest["offer_actual"].tolist() == table["offer"][75:].tolist()
    assert len(backtest["P(half off)"]) == 5


@pytest.mark.parametrize("balance", [0, 1])
def test_once_a_series_is_open_nothing_as_long_as_it_is_allocated(tmp_path, monkeypatch, balance):
    """Only while it is being opened can its arrays go to the disk."""
    monkeypatch.setattr("netrunner.data.batching.sampling._LONGEST_PERMUTATION", 1000)
    rows = 200_000
    table = {"shop": np.zeros(rows, int), "date": np.arange(rows), "sales": np.arange(rows) % 11}
    data = opened(config_for(tmp_path, table, known="none", balance=balance))
    tracemalloc.start()
    data.batch(0), data.held_back.evaluation_batch(np.arange(4))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < rows
