"""Frames from Python: the same results as their files give, in the caller's own types."""

import os
import threading
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import netrunner
from tests.support.tables import LINEAR, described, write

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")

LIBRARIES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "mapping": lambda frame: frame.to_dict("list"),
}


def trained(data, updates=20, keys=(), **options):
    config = netrunner.init(data, overrides=dict(keys), quiet=True, **options)
    changes = {"net": {"max_batches": updates}}
    return netrunner.train(config, overrides=changes, threads=1, quiet=True, plot=False)


def table(seed=0, rows=120):
    draw = np.random.default_rng(seed)
    frame = pd.DataFrame({"order_id": draw.permutation(rows) * 7, "x": draw.normal(size=rows)})
    frame["region"] = draw.choice(["EU", "NA", "APAC"], rows)
    frame["grade"] = draw.choice(["good", "average", "Good", None], rows)
    frame["member"] = draw.random(rows) < 0.5
    frame["size"] = np.where(draw.random(rows) < 0.1, np.nan, draw.integers(1, 40, rows))
    return frame.assign(y=(frame.x > 0).astype(int))


def panel():
    days = pd.date_range("2024-01-01", periods=60)
    rows = [(shop, each, 10.0 * shop + at % 7) for shop in (7, 3) for at, each in enumerate(days)]
    return pd.DataFrame(rows, columns=["store", "date", "sales"])


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(("make", "keys"), [(table, {"target": "y"}), (panel, {"horizon": 3})])
def test_a_frame_and_its_csv_agree(make, keys, library):
    make().to_csv("data.csv", index=False)
    frame, keys = LIBRARIES[library](make()), {"target": "sales"} | keys
    from_frame, from_file = trained(frame, **keys).model, trained("data.csv", **keys).model
    assert from_frame.evaluate(frame) == from_file.evaluate("data.csv")
    ours, theirs = (
        pd.DataFrame(each).to_csv()
        for each in (from_frame.predict(frame), from_file.predict("data.csv"))
    )
    assert ours == theirs


@pytest.mark.parametrize("library", LIBRARIES)
def test_results_keep_the_callers_types_and_order(library):
    frame = LIBRARIES[library](panel())
    result = pd.DataFrame(trained(frame, target="sales", horizon=1).model.predict(frame))
    assert result["store"].tolist() == [7, 3]
    assert result["date"].tolist() == [pd.Timestamp("2024-03-01")] * 2
    frame = LIBRARIES[library](table())
    result = trained(frame, 200, target="y").model.predict(frame)
    assert result["order_id"].tolist() == table()["order_id"].tolist()
    assert np.mean(result["y"] == table()["y"]) > 0.9


def test_dates_stay_dates_and_a_time_index_is_the_time():
    one = panel().query("store == 7").drop(columns="store")
    model = trained(one.set_index("date").rename_axis(None), horizon=1).model
    assert model.predict(one.set_index("date").rename_axis(None))["index"].dtype.kind == "M"
    later = {"index": one["date"].dt.date.tolist(), "sales": one["sales"]}
    assert model.predict(later)["index"].tolist() == [date(2024, 3, 1)]


def test_a_pandas_index_in_parquet_is_no_input():
    table().drop(columns="order_id").sample(80, random_state=0).to_parquet("data.parquet")
    config = netrunner.init("data.parquet", target="y", quiet=True)
    assert (config.data.features, config.data.id) == (
        ("x", "region", "grade", "member", "size"),
        (),
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_rows_prediction_is_the_same_alone_and_among_others(seed):
    model, frame = trained(table(), target="y").model, table(seed + 1, 30)
    frame.loc[::7, "region"] = ["ASIA", "na", "eu", None, "null"]
    together = model.predict(frame)["P(1)"]
    alone = [model.predict(frame[at : at + 1])["P(1)"][0] for at in range(len(frame))]
    np.testing.assert_allclose(alone, together, rtol=1e-6)
    frame.to_csv("later.csv", index=False)
    np.testing.assert_allclose(model.predict("later.csv")["P(1)"], together, rtol=1e-6)


def test_numbers_are_numbers_whatever_the_training_files_decimal_mark(tmp_path):
    (tmp_path / "a.csv").write_text("x;y\n" + "".join(f"{at},5;{at % 7},25\n" for at in range(30)))
    model = trained("a.csv", target="y", keys={"data.decimal": "comma"}).model
    (tmp_path / "b.csv").write_text("x;z\n1,234;a\n")
    assert model.predict({"x": [1.234]})["y"] == model.predict("b.csv")["y"]
    assert model.predict({"x": [1.234]})["y"] != model.predict({"x": [1234]})["y"]


def test_every_row_gets_a_result_even_if_it_is_empty_or_is_labelled_average(tmp_path):
    model = trained(table()[["x", "grade", "y"]], target="y").model
    assert len(model.predict({"x": [1, None, 3], "grade": ["good", None, "average"]})["y"]) == 3
    path = write(tmp_path / "b.csv", ["x", "grade"], [[1, "good"], [3, "good"], [2, "average"]])
    assert len(model.predict(path)["y"]) == 3


def test_an_array_would_skip_the_scalers_and_must_be_asked_for():
    model, inputs = trained(table()[["x", "size", "y"]], target="y").model, np.zeros((4, 2))
    with pytest.raises(netrunner.ShapeError, match="raw=True"):
        model.predict(inputs)
    np.testing.assert_array_equal(model.predict(inputs, raw=True), model.run(inputs).output)
    assert list(model.predict(table(), probabilities=False)) == ["y"]


def test_a_run_on_a_frame_resumes_only_on_that_frame():
    config = described("replaced.csv", [LINEAR], type="table", target="x", features="size")
    settings = {"out": "run", "quiet": True, "plot": False}
    netrunner.train(config, overrides={"data.train": table()}, **settings)
    longer = {"net.max_batches": 9, "data.train": table()}
    assert netrunner.train(config, overrides=longer, resume=True, **settings).step == 9
    with pytest.raises(netrunner.NetrunnerError, match="has changed"):
        netrunner.train(
            config, overrides=longer | {"data.train": table(1)}, resume=True, **settings
        )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_child_forked_while_another_thread_predicts_can_predict():
    layers = [{"lstm": {"output": 64}}]
    model = netrunner.build({"net": {"inputs": 4}, "layers": layers}, threads=1)
    inputs, done = np.ones((16, 200, 4), np.float32), threading.Event()
    expected = model.predict(inputs)

    def keep_predicting():
        while not done.is_set():
            model.predict(inputs)

    thread = threading.Thread(target=keep_predicting)
    thread.start()
    try:
        for _ in range(5):
            if not (child := os.fork()):
                threading.Timer(20, os._exit, [2]).start()
                os._exit(int(not np.array_equal(model.predict(inputs), expected)))
            assert os.waitpid(child, 0)[1] == 0
    finally:
        done.set()
        thread.join()


def test_a_flag_reads_the_same_as_a_boolean_and_as_a_number():
    columns = {"flag": [True, False, False] * 20, "none": np.arange(60) % 7 * 1.5}
    config = netrunner.init(columns | {"y": np.arange(60) % 3 * 2.5}, target="y", quiet=True)
    model = netrunner.build(config, device="reference")
    assert [column.kind for column in model.codec.features] == ["label", "number"]
    flags = [True, False], [1, 0]
    first, second = (model.predict({"flag": each, "none": [1, 1]})["y"] for each in flags)
    assert first.tolist() == second.tolist() and first[0] != first[1]
