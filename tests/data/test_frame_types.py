"""Each library's nulls, long numbers, times and row labels are read for what they are."""

import json
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import netrunner
from tests.data.test_frames import LIBRARIES, panel, trained
from tests.support.tables import LINEAR, described

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")

ROWS, LONG = 120, 2**60
X = np.random.default_rng(0).normal(size=ROWS)
FORMS = LIBRARIES | {
    "pandas on arrow": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "mapping of series": lambda frame: dict(frame.items()),
}
TIMES = {
    "years": pd.Index(np.arange(1900, 1901 + ROWS)),
    "unix": pd.Index(1_700_000_000 + 60 * np.arange(ROWS + 1)),
    "weeks": pd.period_range("2010-01", periods=ROWS + 1, freq="W"),
    "months": pd.period_range("2010-01", periods=ROWS + 1, freq="M"),
    "fiscal quarters": pd.period_range("1990-01", periods=ROWS + 1, freq="Q-MAR"),
    "whole years": pd.period_range("1900", periods=ROWS + 1, freq="Y"),
    "durations": pd.to_timedelta(np.arange(ROWS + 1) * 250, "ms"),
}


def with_a_null(values):
    return pd.array([None, *values[1:]], "Int64")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("labels", [("low", "high"), (4, 7)])
def test_a_null_among_categories_is_no_category(form, labels):
    frame = pd.DataFrame({"x": X, "y": pd.Categorical(np.where(X > 0, *labels))})
    frame.loc[::3, "y"] = None
    model = trained(FORMS[form](frame), target="y", keys={"data.valid_fraction": 0}).model
    assert sum(model.codec.targets[0].counts) == 80
    assert set(model.predict(frame)["y"]) <= set(labels)


@pytest.mark.parametrize("form", FORMS)
def test_a_null_leaves_whole_numbers_whole(form):
    ids, codes = LONG + np.arange(ROWS), LONG + np.arange(ROWS) % 3
    frame = pd.DataFrame({"user_id": ids, "code": codes, "y": np.arange(ROWS) % 3})
    gapped = FORMS[form](frame.apply(with_a_null))
    model = trained(gapped, 200, target="y").model
    result = model.predict(gapped)
    assert result["user_id"].tolist() == [None, *ids[1:].tolist()]
    assert result["y"].dtype.kind == "i"
    assert result["y"][1:].tolist() == frame["y"][1:].tolist()
    assert model.predict(frame[:3])["y"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("first", [np.int64(1), None])
def test_a_list_of_numpys_numbers_holds_numbers(first):
    columns = {"x": X, "y": [first, *(X[1:] > 0).astype(np.int64)]}
    assert trained(columns, target="y").model.predict(columns)["y"].dtype.kind == "i"


@pytest.mark.parametrize("saved", [False, True])
def test_ids_too_close_for_a_float_are_told_apart(saved):
    def options(frame, **keys):
        frame.to_csv("data.csv", index=False)
        return netrunner.init("data.csv" if saved else frame, quiet=True, **keys).data

    users = pd.DataFrame({"user_id": LONG + 7 * np.arange(ROWS), "x": X, "y": X})
    assert options(users, target="y").features == ("x",)
    shops = panel().assign(k=LONG + panel().store).drop(columns="store")
    assert options(shops, target="sales", horizon=1).id == ("k",)


def test_long_numbers_that_turn_out_to_be_labels_keep_their_digits():
    kinds = 2**55 + 1 + 1000 * (np.arange(ROWS) % 3)
    config = described("replaced.csv", [LINEAR], type="table", target="y")
    changes = {"data.train": {"kind": kinds, "y": X}}
    model = netrunner.train(config, overrides=changes, quiet=True, plot=False).model
    assert model.codec.features[0].labels == tuple(map(str, kinds[:3]))


@pytest.mark.parametrize("form", [pd.DataFrame, pd.DataFrame.to_dict, dict])
@pytest.mark.parametrize("times", TIMES)
def test_an_index_of_times_orders_the_rows_and_goes_on_in_its_type(times, form):
    frame = form(pd.DataFrame({"y": np.arange(ROWS) + X}, TIMES[times][:-1])[::-1])
    result = trained(frame, 2, target="y", horizon=1).model.predict(frame)
    assert list(pd.Index(result["index"])) == [TIMES[times][-1]]
    assert result["y"][0] == pytest.approx(ROWS, abs=15)


def test_arrow_keeps_pandas_periods():
    table = pa.table(pd.DataFrame({"week": TIMES["weeks"][:-1], "y": X}))
    result = trained(table, 2, target="y", horizon=1).model.predict(table)
    assert result["week"].tolist() == [TIMES["weeks"][-1]]


def test_an_index_that_only_numbers_the_rows_is_not_the_time():
    frame = pd.DataFrame({"y": np.resize(X, 2000)})[::-1]
    assert netrunner.init(frame, horizon=1, quiet=True).data.time == "none"


@pytest.mark.parametrize("form", FORMS)
def test_durations_are_seconds(form):
    seconds = pd.DataFrame({"wait": 4e8 + np.arange(ROWS) % 17 * 1e7, "y": np.arange(ROWS) % 17.5})
    seconds.loc[3] = np.nan
    durations = FORMS[form](seconds.apply(pd.to_timedelta, unit="s"))
    model = trained(durations, 300, target="y").model
    np.testing.assert_array_equal(model.predict(durations)["y"], model.predict(seconds)["y"])
    assert model.predict({"wait": timedelta(seconds=4.5e8)})["y"] == pytest.approx(8, abs=5)


@pytest.mark.parametrize("form", FORMS)
def test_times_with_a_zone_keep_their_nanoseconds(form):
    times = pd.date_range("2020", periods=ROWS + 2, freq="100ns", tz="Europe/Paris")
    frame = FORMS[form](pd.DataFrame({"time": times[:-2], "y": X}))
    result = trained(frame, 2, target="y", horizon=2).model.predict(frame)
    assert list(pd.to_datetime(result["time"], utc=True)) == list(times[-2:])


def test_a_mapping_is_read_by_its_row_labels_or_as_one_row():
    frame = pd.DataFrame({"a": X.round(3), "b": np.where(X > 0, "up", "down"), "y": X})
    model, rows = trained(frame, target="y").model, frame.iloc[[7, 2, 30]]
    expected = model.predict(rows)["y"]
    for columns in (
        rows.to_dict(),
        json.loads(rows.to_json()),
        {"a": rows.a.to_dict(), "b": rows.b[::-1].to_dict()},
        {"a": rows.a, "b": rows.b[::-1]},
    ):
        np.testing.assert_array_equal(model.predict(columns)["y"], expected)
    np.testing.assert_allclose(model.predict(rows.iloc[0].to_dict())["y"], expected[:1], 1e-6)
    for columns, cause in [
        ({"a": [1, 2], "b": "up"}, "'b' holds a single value"),
        ({"a": [1, 2], "b": {0: "up", 1: "up"}}, "'b' holds values by row label"),
        ({"a": {1, 2}, "b": ["up", "up"]}, "'a' is a set"),
        ({"a": {0: 1}, "b": {1: "up"}}, "'b' has other row labels"),
        ({"a": rows.a, "b": frame.b[:3]}, "'b' has other row labels"),
    ]:
        with pytest.raises(netrunner.ShapeError, match=cause):
            model.predict(columns)


@pytest.mark.parametrize("names", [pd.Index, np.array, pl.Series])
def test_any_sequence_can_name_columns(names):
    changes = {"data.features": names(["a", "b"])}
    columns = {"a": X, "b": X**2, "c": X**3, "y": X}
    options = netrunner.init(columns, target=names(["y"]), overrides=changes, quiet=True).data
    assert (options.target, options.features) == (("y",), ("a", "b"))


def test_an_array_cannot_be_scored_as_a_table():
    with pytest.raises(netrunner.ShapeError, match="columns by name"):
        trained({"x": X, "y": X}, 2, target="y").model.evaluate(np.zeros((4, 2)))


@pytest.mark.parametrize("rows", [1, 7, 30])
def test_init_fits_its_window_to_the_keys_given(rows):
    changes = {"data.rows_per_step": rows, "data.calendar": "none"}
    config = netrunner.init(panel(), target="sales", overrides=changes, quiet=True)
    assert (config.data.rows_per_step, config.data.calendar) == (rows, ())
    assert config.net.time_steps % rows == 0
