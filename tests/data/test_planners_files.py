"""Tills' logs and plans that don't match the history, as a demand planner has them."""

import numpy as np
import pytest

import netrunner
from netrunner.support.errors import DataError
from tests.support.forecasts import HORIZON, config_for, rows_of, saved, shop_table

FIRST_PLANNED = np.datetime64("2024-07-24")
PLAN = ["shop", "date", "offer", "price"]


def history_and_plan():
    table = shop_table(plan=True)
    waiting = np.isnan(table["sales"])
    return rows_of(table, ~waiting), rows_of(table, waiting, PLAN)


def till_log():
    """The small shop has rows for about a third of its days."""
    table = shop_table(300)
    table["sales"] += 1
    sold = np.random.default_rng(0).random(len(table["sales"])) < 0.35
    return rows_of(table, (table["shop"] != "small") | sold)


def test_days_still_to_come_are_not_read_as_days_without_sales(tmp_path):
    table = shop_table(plan=True)
    sparse = rows_of(table, (table["date"] < FIRST_PLANNED) | (table["date"] == FIRST_PLANNED + 2))
    model = netrunner.build(config_for(tmp_path, table, known="none", gaps="zero"), threads=1)
    forecast = model.predict(sparse)
    assert (forecast["date"][::HORIZON] == FIRST_PLANNED).all()
    assert forecast["sales"] == pytest.approx(model.predict(table)["sales"])


@pytest.mark.parametrize("known", ["offer", "price"])
def test_a_known_column_may_not_reveal_the_days_without_sales(known, tmp_path):
    with pytest.raises(DataError, match=f"'{known}' has no value in .* give the answer away"):
        netrunner.build(config_for(tmp_path, till_log(), known=known, gaps="zero"))
    table = shop_table()
    table["price"][::3] = np.nan  # whatever was sold
    assert netrunner.build(config_for(tmp_path, table)).codec.known


def test_init_asks_about_the_gaps_of_slow_items_among_fast_ones(tmp_path):
    log = till_log()
    fast = rows_of(log, log["shop"] == "large")
    parts = [log, *(fast | {"shop": np.full(300, f"shop{at}")} for at in range(5))]
    table = {x: np.concatenate([each[x] for each in parts]) for x in ("shop", "date", "sales")}
    with pytest.raises(DataError, match="rows of 'small' have many gaps"):
        netrunner.init(saved(tmp_path / "log.csv", table), target="sales", horizon=HORIZON)


@pytest.mark.parametrize("times", ["numbers", "dates with gaps=zero"])
def test_an_ended_item_does_not_hold_up_the_others(times, tmp_path, capsys):
    table, keys = shop_table(plan=True), {} if times == "numbers" else {"gaps": "zero"}
    selling = (table["shop"] != "small") | (table["date"] < FIRST_PLANNED - 9)
    if times == "numbers":
        table["date"] = (table["date"] - table["date"].min()).astype(int)
    model = netrunner.build(config_for(tmp_path, table, **keys), threads=1)
    assert set(model.predict(rows_of(table, selling))["shop"]) == {"large", "new"}
    assert "no plan for the rows just after: 'small'" in capsys.readouterr().err
    with pytest.raises(DataError, match="the forecast needs 'offer'"):
        model.predict(rows_of(table, selling & ~np.isnan(table["sales"])))


def test_new_items_and_strange_values_in_a_plan_are_named(tmp_path, capsys):
    history, plan = history_and_plan()
    model = netrunner.build(config_for(tmp_path, history), threads=1)
    model.predict(history, future=plan)
    assert "no history" not in (notes := capsys.readouterr().err)
    assert "check its unit" not in notes
    cents = plan | {"price": np.full(len(plan["price"]), 5100)}
    model.predict(rows_of(history, history["shop"] != "new"), future=cents)
    assert "no forecast for 1 series with no history: 'new'" in (notes := capsys.readouterr().err)
    assert "the plan has 5100 in 'price', far outside" in notes


def test_a_backtest_of_one_item_is_told_that_its_rows_trained(tmp_path, capsys):
    table = shop_table(300)
    config = config_for(tmp_path, table, {"max_batches": 2, "refit": 1})
    run = netrunner.train(config, out=tmp_path / "run", threads=1, quiet=True, plot=False)
    model, item = netrunner.load(run.best, threads=1), rows_of(table, table["shop"] == "large")
    model.predict(item, start=290)
    assert "10 of the 10 rows trained this model" in capsys.readouterr().err
    model.predict(item | {"sales": item["sales"] + 0.5}, start=290)
    assert "trained this model" not in capsys.readouterr().err


def test_an_empty_label_is_a_plan_only_if_the_history_has_some(tmp_path, capsys):
    history, plan = history_and_plan()
    plan["offer"][1] = ""
    future = saved(tmp_path / "plan.csv", plan)
    model = netrunner.build(config_for(tmp_path, history), threads=1)
    with pytest.raises(DataError, match="needs 'offer' for 2024-07-25 of 'large'"):
        model.predict(history, future=future)
    history["offer"][history["offer"] == "full price"] = ""
    model = netrunner.build(config_for(tmp_path, history), threads=1)
    assert len(model.predict(tmp_path / "shops.csv", future=future)["sales"]) == 3 * HORIZON
    assert "1 series with fewer than 14 rows: with so little history" in capsys.readouterr().err


def test_empty_labels_may_not_reveal_the_days_without_sales(tmp_path):
    table = shop_table()
    table["sales"] += 1
    table["sales"][::3], table["offer"][::3] = 0, ""
    with pytest.raises(DataError, match="give the answer away"):
        netrunner.build(config_for(tmp_path, table))
