"""Files in the shapes that people publish, each taken through init, train and predict."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from netrunner.config import read_config
from tests.support.tables import day, parse, write

CASES = Path(__file__).parents[1] / "fixtures/cases"

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


@pytest.fixture
def forecast(init, train, run):
    def rows(name, target, *options, updates=None, later=None):
        init(CASES / name, *["--target", target] * bool(target), "--horizon", 4, *options)
        weights = train(*[f"net.max_batches={updates}"] * bool(updates))
        outcome = run("predict", weights, CASES / (later or name))
        assert outcome.status == 0, outcome.stderr
        return parse(outcome.stdout)

    return rows


def column(rows, name, kind=str):
    return [kind(row[name]) for row in rows]


def offered(message, key):
    """The setting that an error's fix offers for this key."""
    return "--set", "data." + re.search(rf"\b{key}=[^ ;]+", message)[0]


@pytest.mark.parametrize(
    ("name", "target", "time", "expected"),
    [
        ("opening-hours.csv", "sales", "time", [f"2024-01-21 {h:02}:00:00" for h in (9, 10)]),
        ("stray-weekend-row.csv", "sales", "date", ["2024-02-12", "2024-02-13"]),
        ("local-midnight.csv", "sales", "date", [f"2024-02-{d} 00:00:00+05:30" for d in (12, 13)]),
        ("twice-a-month.csv", "sales", "date", ["2023-01-01", "2023-01-15", "2023-02-01"]),
        ("every-30th.csv", "sales", "date", ["2024-03-30", "2024-04-30", "2024-05-30"]),
        ("year-week.csv", "sales", "yearweek", ["202301", "202302"]),
        ("unix-months.csv", "sales", "timestamp", ["1672531200", "1675209600", "1677628800"]),
        ("nanoseconds.csv", "v", "t", ["1700000000000600000", "1700000000000601000"]),
        ("epi-week-53.csv", "cases", "year+week", ["2016-02-15", "2016-02-22"]),
        ("hour-24.csv", "load", "Date", ["2024-01-06 01:00:00", "2024-01-06 02:00:00"]),
        ("zone-word.csv", "load", "time", [f"2024-01-06 0{h}:00:00 EST" for h in (0, 1)]),
        ("yfinance-header.csv", "Close", "Date", ["2023-08-14", "2023-08-15"]),
    ],
)
def test_a_forecast_has_the_times_that_the_file_would_have_gone_on_with(
    name, target, time, expected, forecast, init
):
    assert "gap" not in init(CASES / name, "--target", target, "--horizon", 4, output="a.cfg")[1]
    assert column(forecast(name, target, updates=2), time)[: len(expected)] == expected


@pytest.mark.parametrize(
    ("name", "target", "time", "first_time", "value"),
    [
        ("newest-first-unix.csv", "close", "open_time", "1700287200000", 181),
        ("two-digit-years.csv", "sales", "date", "1974-01-15", 220),
    ],
)
def test_a_forecast_goes_on_from_the_newest_row(name, target, time, first_time, value, forecast):
    first = forecast(name, target)[0]
    assert first[time] == first_time
    assert float(first[target]) == pytest.approx(value, abs=2.5)


@pytest.mark.parametrize(
    ("name", "target", "line"),
    [("one-blank-date.csv", "Close", 42), ("mistyped-year.csv", "v", 22)],
)
def test_a_wrong_date_is_named(name, target, line, run):
    outcome = run("init", CASES / name, "--target", target, "--horizon", 4)
    assert outcome.status == 2
    assert f"{name}:{line}: " in outcome.stderr


def test_items_that_share_no_dates_are_series_of_their_own(forecast):
    rows = forecast("panel-merged.csv", "sales", updates=50)[::4]
    assert column(rows, "item_id") == ["a", "b", "c"]
    assert column(rows, "timestamp") == ["2023-10-08", "2023-10-10", "2023-10-13"]
    assert column(rows, "sales", float) == pytest.approx([10, 500, 9000], abs=10)


def test_a_weekly_item_among_daily_ones_is_asked_about(forecast, run):
    asked = run("init", CASES / "mixed-pace.csv", "--target", "sales", "--horizon", 4)
    assert asked.status == 2
    assert "'c'" in asked.stderr
    rows = forecast("mixed-pace.csv", "sales", *offered(asked.stderr, "frequency"), updates=2)
    assert column(rows, "timestamp")[8:10] == ["2023-03-26", "2023-04-02"]
    assert np.diff(np.array(column(rows, "timestamp")[:4], "M8[D]")).tolist()[0].days == 1


def test_each_row_of_a_wide_table_is_a_series(forecast):
    rows = forecast("wide-years.csv", None)
    assert [list(row.values())[:2] for row in rows[:2]] == [
        ["Land Aa", "2020"],
        ["Land Aa", "2021"],
    ]
    assert len(rows) == 40 * 4
    assert float(rows[0]["value"]) == pytest.approx(11518 * 1.02, rel=0.01)


@pytest.mark.parametrize(
    ("name", "target", "rows"),
    [("leading-quote.tsv", "column1", 290), ("reviews.jsonl", "label", 40)],
)
def test_texts_are_read_as_they_are(name, target, rows, init, train, run):
    text = {"column1": "column2", "label": "text"}[target]
    init(CASES / name, "--target", target, "--text", text)
    predicted = parse(run("predict", train("net.max_batches=2"), CASES / name).stdout)
    assert len(predicted) == rows
    assert target == "label" or predicted[282][text] == '"Be kind" she said, see you at'


def test_a_mark_for_no_value_is_asked_about(forecast, run):
    asked = run("init", CASES / "sentinel-200.csv", "--target", "co", "--horizon", 4)
    assert asked.status == 2
    rows = forecast("sentinel-200.csv", "co", *offered(asked.stderr, "missing"))
    assert all(0.5 < value < 4 for value in column(rows, "co", float))
    real = offered(asked.stderr, "not_missing")
    assert run("init", CASES / "sentinel-200.csv", "--target", "co", *real).status == 0


def test_real_payments_stay_and_are_scored(forecast, run):
    forecast("quarterly-payments.csv", "spend", updates=20)
    assert not read_config("model.cfg").data.outliers
    scored = run("eval", "run/best.weights", CASES / "quarterly-payments.csv", "--json")
    assert json.loads(scored.stdout)["rmse"] > 800


@pytest.mark.parametrize("keys", [(), ("data.outliers=v", "data.center=none")])
def test_a_lasting_jump_is_followed(keys, forecast):
    """The keys are those that the first release wrote for this file."""
    options = [part for key in keys for part in ("--set", key)]
    rows = forecast("glitch.csv", "v", *options, later="glitch-then-jump.csv")
    assert column(rows, "v", float) == pytest.approx([400] * 4, abs=6)


def test_a_missing_day_in_a_sales_log_is_asked_about(forecast, run):
    name = "sales-log-no-zero-rows.csv"
    asked = run("init", CASES / name, "--target", "units", "--horizon", 4)
    assert asked.status == 2
    rows = forecast(name, "units", *offered(asked.stderr, "gaps"))
    assert column(rows, "date")[:2] == ["2024-02-02", "2024-02-03"]
    assert np.mean(column(rows, "units", float)) == pytest.approx(0.75, abs=0.45)


@pytest.mark.parametrize(
    ("name", "target", "labels"),
    [
        ("class-na.csv", "region", ["APAC", "EU", "NA"]),
        ("case-matters.csv", "label", ["AAA", "AAa", "Aaa", "aaa"]),
    ],
)
def test_no_class_vanishes(name, target, labels, init, train, run):
    init(CASES / name, "--target", target)
    report = json.loads(run("eval", train("net.max_batches=2"), CASES / name, "--json").stdout)
    assert (report["columns"][target]["labels"], report["scored"]) == (labels, 600)


def test_a_logarithm_that_init_chose_takes_a_later_zero(init, train, run):
    values = np.exp(np.arange(200) / 60) * (10 + np.arange(200) % 7)
    rows = [[day(t), f"{value:.2f}"] for t, value in enumerate(values)]
    config, _ = init(write(Path("grows.csv"), ["date", "y"], rows), "--horizon", 2)
    assert config.data.log == ("y",)
    rows[-20][1] = 0
    outcome = run("predict", train(), write(Path("later.csv"), ["date", "y"], rows))
    assert all(0.3 < y / values[-1] < 3 for y in column(parse(outcome.stdout), "y", float))
