"""Windows, gaps, times and baselines."""

from datetime import date

import numpy as np
import pytest

import netrunner
from netrunner.support.errors import DataError
from tests.support.tables import LAST, LINEAR, day, described, everything, fitted, opened, write


@pytest.fixture
def series(tmp_path):
    def config(rows, header=("t", "y"), look_back=3, layers=(LAST, LINEAR), **keys):
        path = write(tmp_path / "series.csv", header, rows)
        keys = {"target": "y", "time": "t", "center": "none", "valid_fraction": 0} | keys
        return described(path, list(layers), {"time_steps": look_back}, type="series", **keys)

    return config


def windows(data, batches=None):
    """Each distinct window's history and targets, in the user's units, with None for missing."""
    column, found = data.codec.targets[0], set()
    for batch in batches or map(data.batch, range(12)):
        rows = np.column_stack([batch.window, batch.targets]) * column.scale + column.offset
        found |= {tuple(None if x != x else round(x) for x in row) for row in rows.tolist()}
    return found


def untrained(config):
    return netrunner.build(config, threads=1)


def test_no_training_target_lies_past_the_one_cut_off_time(series):
    rows = [[t, s, t] for s, first in [("a", 0), ("b", 10)] for t in range(first, 20)]
    data = opened(series(rows, ["t", "s", "y"], id="s", horizon=2, valid_fraction=0.2))
    assert windows(data) == {tuple(range(t, t + 5)) for t in range(13)}
    assert windows(data, data.validation()) == {(14, 15, 16, 17, 18), (15, 16, 17, 18, 19)}


def test_changing_the_validation_rows_changes_nothing_in_training(series):
    def data(tail):
        rows = [[t, "" if t in (0, 15) else t * t if t < 16 else tail * t] for t in range(20)]
        return opened(series(rows, horizon=2, center="last", valid_fraction=0.2))

    one, other = data(1), data(-500)
    assert fitted(one.codec) == fitted(other.codec)
    assert everything(map(one.batch, range(5))) == everything(map(other.batch, range(5)))


def test_gaps_and_missing_values_carry_the_past_forward_and_are_not_scored(series):
    data = opened(
        series([[day(t), y] for t, y in [(0, 1), (1, 2), (2, ""), (4, 5), (5, 6)]], look_back=2)
    )
    assert windows(data) == {(1, 2, None), (2, 2, None), (2, 2, 5), (2, 5, 6)}
    notes = "\n".join(data.notes)
    assert "series.csv:5: the first of 1 gap" in notes
    assert "2 missing target values" in notes


def test_a_missing_first_value_never_comes_from_another_series(series):
    rows = [[t, "a", 10] for t in range(4)] + [[t, "b", y] for t, y in enumerate(["", 3, 3, 3])]
    assert (7, 3, 3) in windows(opened(series(rows, ["t", "s", "y"], look_back=2, id="s")))


def test_unsorted_rows_read_like_sorted_ones(series):
    rows = [[day(t), t * t] for t in range(9)]
    expected, data = windows(opened(series(rows))), opened(series(rows[::-1]))
    assert windows(data) == expected
    assert "not in time order" in data.notes[0]


@pytest.mark.parametrize(("rule", "value"), [("first", 2), ("last", 8), ("mean", 5), ("sum", 10)])
def test_a_repeated_time_is_named_and_merged_only_on_request(rule, value, series):
    rows = [[0, 1], [1, 2], [1, 8], [2, 3]]
    with pytest.raises(DataError, match=r"csv:4: the time 1 is also at .*csv:3(.|\n)*duplicates="):
        opened(series(rows))
    assert windows(opened(series(rows, look_back=1, duplicates=rule))) == {(1, value), (value, 3)}


def test_with_no_horizon_the_target_is_never_an_input(series):
    def inputs(factor):
        rows = [[t, t % 5, factor * t * t] for t in range(20)]
        return opened(series(rows, ["t", "x", "y"], horizon=0)).batch(0).inputs

    assert inputs(1).shape[1] == 1
    np.testing.assert_array_equal(inputs(1), inputs(-3))


def test_a_network_with_an_output_for_each_step_is_scored_on_the_last_alone(series):
    layers = [{"lstm": {"output": 4, "bidirectional": 1}}, LINEAR]
    batch = opened(series([[t, t] for t in range(20)], layers=layers)).batch(0)
    assert (~np.isnan(batch.packing.unpack(batch.targets)[..., 0])).tolist() == [[0, 0, 1]] * 8


def test_a_validation_file_that_goes_on_in_time_has_the_training_rows_as_history(series, tmp_path):
    later = write(tmp_path / "later.csv", ["y", "t"], [[t, t] for t in (10, 11)])
    data = opened(series([[t, t] for t in range(10)], valid=str(later)))
    assert windows(data, data.validation()) == {(7, 8, 9, 10), (8, 9, 10, 11)}
    assert data.codec.targets[0].mean == 4.5


@pytest.mark.parametrize(
    ("times", "following"),
    [
        ([f"2023-{month:02}" for month in range(5, 13)], ["2024-01", "2024-02"]),
        (["2023-09-30", "2023-10-31", "2023-11-30", "2023-12-31"], ["2024-01-31", "2024-02-29"]),
        ([f"2023-Q{quarter}" for quarter in range(1, 5)], ["2024-Q1", "2024-Q2"]),
        ([day(t) for t in range(12) if t % 7 < 5], ["2024-01-15", "2024-01-16"]),
        ([date(year, 7, 1) for year in range(2016, 2021)], ["2021-07-01", "2022-07-01"]),
        ([f"2024-01-01 23:{m}" for m in (15, 30, 45)], ["2024-01-02", "2024-01-02 00:15:00"]),
        ([0.1, 0.2, 0.3, 0.4], ["0.5", "0.6"]),
    ],
)
def test_a_forecast_goes_on_at_the_pace_of_the_data(times, following, series):
    config = series([[time, at % 3] for at, time in enumerate(times)], horizon=2)
    forecast = untrained(config).predict(config["data"]["train"])
    assert [time.removesuffix(" 00:00:00") for time in forecast["t"]] == following


def test_a_forecast_starts_after_the_last_value_of_each_series_that_has_one(series, capsys):
    model = untrained(series([[t, "a", t % 3] for t in range(20)], ["t", "s", "y"], id="s"))
    forecast = model.predict({"t": [1, 2, 3, 1, 1], "s": list("aaabc"), "y": [5, 6, None, None, 7]})
    assert (forecast["s"].tolist(), forecast["t"].tolist()) == (["a", "c"], [3, 2])
    assert "row 3: the first of 1 series with no target value" in capsys.readouterr().err


def test_a_model_remembers_the_date_order_that_its_training_file_showed(series):
    model = untrained(series([[f"{day(t):%d/%m/%Y}", t % 3] for t in range(20)]))
    forecast = model.predict({"t": ["01/03/2024", "02/03/2024"], "y": [1, 2]})
    assert forecast["t"].tolist() == ["2024-03-03"]


def test_rows_at_another_pace_than_in_training_are_refused(series):
    model = untrained(series([[day(t), t % 3] for t in range(20)]))
    with pytest.raises(DataError, match="is for a row every 1 day"):
        model.predict({"t": [day(7 * t) for t in range(9)], "y": [1] * 9})


@pytest.mark.parametrize("separate", [0, 1])
@pytest.mark.parametrize("start", ["30", "2024-01-31"])
def test_eval_scores_what_predict_forecasts_beside_naive_guesses(separate, start, series):
    values = np.random.default_rng(0).lognormal(size=(40, 2)) * [1, 50]
    rows = [[day(t), *row] for t, row in enumerate(values)]
    keys = {"target": "a,b", "horizon": 3, "center": "mean", "log": "b", "separate": separate}
    config = series(rows, ["t", "a", "b"], look_back=4, rows_per_step=2, **keys)
    model = untrained(config)
    report = model.evaluate(config["data"]["train"], start)

    def forecast(origin):
        table = model.predict(dict(zip("tab", zip(*rows[:origin], strict=True), strict=True)))
        return np.column_stack([table["a"], table["b"]])

    def recent_mean(origin):  # of b's logarithms, which are what the network sees
        return values[origin - 7 : origin, 0].mean(), np.exp(
            np.log(values[origin - 7 : origin, 1]).mean()
        )

    guesses = {
        "last value": lambda origin: values[origin - 1],
        "last season": lambda origin: values[origin - 7 : origin - 4],
        "recent mean": recent_mean,
        "recent median": lambda origin: np.median(values[origin - 7 : origin], 0),
        "training mean": lambda origin: values.mean(0),
    }
    baselines = [report["baseline"], *report["other_baselines"]]
    for scores, guess in [(report, forecast), *((own, guesses[own["name"]]) for own in baselines)]:
        errors = np.array([guess(at) - values[at : at + 3] for at in range(30, 38)])
        assert scores["mse"] == pytest.approx(np.mean((errors / values.std(0)) ** 2), rel=1e-4)
        assert scores["columns"]["b"]["mae"] == pytest.approx(
            np.abs(errors[..., 1]).mean(), rel=1e-4
        )
    assert report["baseline"]["mase"] == min(own["mase"] for own in baselines)


def test_labels_can_be_forecast_too(series):
    rows = [[t, ["dry", "wet", "snow"][t % 3]] for t in range(30)]
    config = series(rows, layers=[LAST, LINEAR, {"softmax": {"groups": 2}}], horizon=2, season=3)
    model, path = untrained(config), config["data"]["train"]
    forecast = model.predict(path)
    assert list(forecast) == ["t", "y", "P(dry)", "P(snow)", "P(wet)"]
    assert forecast["t"].tolist() == ["30", "31"]
    baseline = model.evaluate(path)["baseline"]
    assert (baseline["name"], baseline["accuracy"]) == ("last season", 1)


def test_naive_scores_on_etth1_are_the_published_ones(shared, tmp_path):
    lines = (shared / "datasets/etth1/ETTh1.csv").read_text().splitlines(keepends=True)
    (tmp_path / "train.csv").write_text("".join(lines[:8641]))
    (tmp_path / "test.csv").write_text("".join(lines[:14401]))
    keys = {"target": lines[0].strip().removeprefix("date,"), "time": "date", "horizon": 96}
    config = described(tmp_path / "train.csv", [LINEAR], type="series", valid_fraction=0, **keys)
    report = untrained(config).evaluate(tmp_path / "test.csv", 11520)
    found = {own["name"]: own["mse"] for own in [report["baseline"], *report["other_baselines"]]}
    assert (found["last value"], found["last season"]) == pytest.approx((1.294, 0.512), abs=6e-4)
