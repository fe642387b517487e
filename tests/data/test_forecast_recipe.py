"""What `init` makes of a planner's files, and what its forecasts are worth."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netrunner
from netrunner.config import config_from_dict
from netrunner.data import open_data
from netrunner.data.series.seasons import find_season
from netrunner.network.wiring import Network
from netrunner.recipes.series import alternatives
from tests.support.forecasts import rows_of, saved, shop_table

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")
CASES = Path(__file__).parents[1] / "fixtures" / "cases"
QUICK = ["net.ensemble=1", "net.max_batches=300"]


def fitted(config, overrides=QUICK):
    return netrunner.train(config, overrides=overrides, threads=1, quiet=True, plot=False).model


def season_of(*series):
    edges = np.cumsum([0, *map(len, series)])
    return find_season(np.concatenate(series), edges[:-1], edges[1:])


@pytest.mark.parametrize("season", [2, 5, 12, 50])
def test_a_season_is_found_beneath_a_trend_and_noise(season):
    random, rows = np.random.default_rng(season), np.arange(30 * season + 100)
    wave = np.cos(2 * np.pi * rows / season)
    assert season_of(wave + 0.02 * rows + random.normal(0, 0.4, len(rows))) == season


def test_no_season_is_found_in_noise_or_in_a_random_walk():
    random = np.random.default_rng(0)
    steps = [random.normal(size=rows) for rows in (5, 30, 100, 1000) * 8]
    assert {season_of(each) for each in steps + list(map(np.cumsum, steps))} == {None}
    assert season_of(np.ones(100)) is season_of(*map(np.cumsum, steps)) is None


def test_init_finds_the_season_of_numbered_rows_and_the_columns_that_run_ahead(init):
    table = shop_table(plan=True)
    config, said = init(saved(Path("shops.csv"), table), "--target", "sales", "--horizon", 3)
    assert (config.data.known, config.data.features) == (("offer", "price"), ("heat",))
    assert "it has values for 3 rows after the target's last" in said
    config, said = init("shops.csv", "--target", "sales", "--horizon", 5, output="far.cfg")
    assert not config.data.known and "by less than 5 rows" in said

    values = np.tile([5, 9, 2, 7, 1, 1], 30) + np.random.default_rng(0).normal(0, 0.5, 180)
    assert netrunner.init({"y": values}, horizon=2, quiet=True).data.season == 6


def test_counts_are_never_forecast_below_zero(init):
    config, _ = init(CASES / "negative-counts.csv", "--target", "units", "--horizon", 4)
    backtest = fitted(config).predict(CASES / "negative-counts.csv", start=20, quantiles=[0.01])
    assert backtest["units"].min() >= 0 and backtest["units_q0.01"].min() == 0


@pytest.mark.parametrize("order_size", [1, 8])
def test_forecasts_of_spare_parts_add_up_although_most_medians_are_zero(order_size):
    random = np.random.default_rng(0)
    rates = random.gamma(2, 0.07, 600)
    table = {"part": np.arange(600).repeat(30), "month": np.tile(np.arange(30), 600)}
    table["units"] = random.poisson(rates.repeat(30)) * random.geometric(1 / order_size, 18_000)
    config = netrunner.init(table, target="units", id="part", time="month", horizon=3, quiet=True)
    model = fitted(config, QUICK[:1])
    forecast = model.predict(table)
    assert forecast["units"].sum() == pytest.approx(3 * order_size * rates.sum(), rel=0.15)
    assert forecast["units_q0.5"].sum() < forecast["units"].sum() / 2
    assert model.codec.stretch == 1


def test_a_model_of_steady_items_is_fair_to_new_and_to_discontinued_ones():
    random = np.random.default_rng(0)

    def items(count, days):
        rates = np.exp(random.uniform(2, 5, (count, 1))) * (1 + 0.4 * (np.arange(days) % 7 > 4))
        dates = np.tile(np.datetime64("2024-01-01") + np.arange(days), count)
        sales = random.poisson(rates).ravel() * 1.0
        return pd.DataFrame({"item": np.arange(count).repeat(days), "date": dates, "sales": sales})

    config = netrunner.init(items(40, 400), target="sales", id="item", horizon=7, quiet=True)
    model = fitted(config, ["net.ensemble=1", "net.refit=0"])
    for rows in (1, 3, 7):
        new = items(200, rows + 7)
        new["item"] += 100
        is_past = new.groupby("item").cumcount() < rows
        forecast, actual = model.predict(new[is_past]), new["sales"][~is_past].to_numpy()
        assert (
            np.mean((forecast["sales_q0.1"] <= actual) & (actual <= forecast["sales_q0.9"])) > 0.65
        )
    old = items(40, 100)
    usual, day = model.predict(old)["sales"].sum(), old.groupby("item").cumcount()
    closed, ended = (model.predict(old.assign(sales=old["sales"] * (day < x))) for x in (99, 86))
    assert closed["sales"].sum() > 0.75 * usual and ended["sales"].sum() < 0.1 * usual


@pytest.mark.parametrize(("months", "cycles"), [(40, ()), (120, ("year",))])
def test_the_calendar_is_left_out_where_it_could_only_be_learned_by_heart(months, cycles):
    dates = pd.date_range("2010-01-01", periods=months, freq="MS")
    table = {"item": np.arange(200).repeat(months), "date": np.tile(dates, 200)}
    table["sales"] = np.random.default_rng(0).normal(50, 5, 200 * months)
    config = netrunner.init(table, target="sales", id="item", horizon=6, quiet=True)
    assert config.data.future_calendar == cycles


def test_one_command_trains_on_the_latest_rows_and_writes_their_forecast(init, run):
    table = shop_table(200, plan=True)
    waiting = np.isnan(table["sales"])
    saved(Path("shops.csv"), rows_of(table, ~waiting))
    saved(Path("plan.csv"), rows_of(table, waiting, ["shop", "date", "offer", "price"]))
    init("shops.csv", "--target", "sales", "--horizon", 3, "--known", "offer,price")
    command = ["train", "model.cfg", "--threads", 1, *(f"--set={each}" for each in QUICK)]
    assert run(*command, "--forecast", "shops.csv").status == 2
    assert "the forecast needs 'offer'" in run(*command, "--forecast", "next.csv").stderr
    assert not Path("runs").exists()
    assert run(*command, "--forecast", "next.csv", "--future", "plan.csv").status == 0
    forecast = pd.read_csv("next.csv").set_index("shop")
    plan = pd.DataFrame(rows_of(table, waiting)).set_index("shop").loc["large"]
    weekend = (plan["date"] - table["date"][0]).dt.days % 7 > 4
    expected = 500 * (1 + (plan["offer"] == "half off")) * (1 + 0.3 * weekend)
    assert forecast.loc["large", "sales"].tolist() == pytest.approx(expected.tolist(), rel=0.15)
    assert (forecast.loc["new", "sales"] < 6).all()


@pytest.mark.parametrize("rows", [slice(None), slice(60)])
def test_every_alternative_for_tune_suits_the_data(rows):
    table = rows_of(shop_table(), rows, ["shop", "date", "sales"])
    config = netrunner.init(table, target="sales", horizon=3, quiet=True)
    others = alternatives(config, open_data(config))
    assert 2 <= len(others) <= 4
    for other in others.values():
        assert config_from_dict(other.to_dict()).layers == other.layers
        data = open_data(other)
        data.codec.check(Network(other, data.codec.shape))


def test_an_item_that_starts_with_zeros_does_not_swamp_the_loss(tmp_path):
    sales = np.random.default_rng(0).poisson([[5], [30], [200], [1000]], (4, 300))
    sales[3, :20] = 0
    dates = np.tile(np.datetime64("2024-01-01") + np.arange(300), 4)
    table = {"item": np.arange(4).repeat(300), "date": dates, "sales": sales.ravel()}
    config = netrunner.init(table, target="sales", id="item", horizon=7, quiet=True)
    netrunner.train(config, out=tmp_path, overrides=QUICK, threads=1, quiet=True, plot=False)
    losses = pd.read_json(tmp_path / "metrics.jsonl", lines=True)["loss"].dropna()
    assert losses.max() < 20 * losses.median()  # with no floor on the scale, it is 600 times
