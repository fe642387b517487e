"""What `init` chooses, held to answers that a last-value forecast would fail."""

import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netrunner
from netrunner.engine.footprint import training_footprint
from tests.support.tables import parse

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")

STEPS = np.arange(407)
SHAPES = {
    "a week around a steady level": 50 + 20 * np.sin(STEPS * 2 * np.pi / 7),
    "a trend": 10 + 3.0 * STEPS,
    "a week on a trend": 2.0 * STEPS + 30 * (STEPS % 7 == 5),
    "growing swings": np.exp(STEPS / 120) * (10 + 4 * np.sin(STEPS * 2 * np.pi / 7)),
    "a meter": 1e9 + np.cumsum(3 + STEPS % 7),
}


def trained(data, updates=None, **options):
    config = netrunner.init(data, quiet=True, **options)
    changes = {"net.max_batches": updates} if updates else {}
    return netrunner.train(config, overrides=changes, threads=1, quiet=True, plot=False).model


def weekly_panel(seed, series=4, rows=150):
    """And the next week of each series."""
    draw, days = np.random.default_rng(seed), pd.date_range("2023-01-02", periods=rows + 7)
    values = draw.uniform(20, 60, (series, 1)) + 10 * np.sin(np.arange(rows + 7) * 2 * np.pi / 7)
    noisy = (values + draw.normal(0, 0.5, values.shape))[:, :rows]
    items = np.repeat([f"item {at}" for at in range(series)], rows)
    columns = {"item": items, "date": np.tile(days[:rows], series), "y": noisy.ravel().round(2)}
    return pd.DataFrame(columns), values[:, rows:]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_forecast_is_far_better_than_the_last_value(shape):
    truth = SHAPES[shape]
    noise = np.random.default_rng(0).normal(0, 0.2, 400)
    history = {"date": pd.date_range("2022-01-03", periods=400), "y": truth[:400] + noise}
    forecast = trained(history, horizon=7).predict(history)["y"]
    assert np.abs(forecast - truth[400:]).mean() < 0.2 * np.abs(truth[399] - truth[400:]).mean()


@pytest.mark.parametrize("seed", range(2))
def test_shuffling_or_reversing_a_dated_file_changes_nothing(seed):
    frame, _ = weekly_panel(seed)
    frame.insert(0, "row", np.arange(len(frame)))
    results = []
    for rows in (frame, frame[::-1], frame.sample(frac=1, random_state=seed)):
        rows.to_csv("data.csv", index=False)
        result = pd.DataFrame(trained("data.csv", 20, target="y", horizon=7).predict("data.csv"))
        results.append(result.sort_values(["item", "date"]).to_csv(index=False))
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("factor", [1e6, 1e-6])
def test_rescaling_one_series_leaves_every_forecast_about_as_good(factor):
    frame, truth = weekly_panel(0, series=8)

    def errors(scale):
        scaled = frame.assign(y=frame["y"] * np.where(frame["item"] == "item 3", scale, 1))
        forecast = trained(scaled, target="y", horizon=7).predict(scaled)["y"].reshape(8, 7)
        forecast[3] /= scale
        return np.abs(forecast - truth).mean(1)

    plain = errors(1)
    assert plain.max() < 0.7
    assert errors(factor).max() < 2 * plain.max()


def test_a_config_by_hand_is_judged_as_init_judges(capsys):
    frame = weekly_panel(0)[0][::-1]
    layers = [{"connected": {"output": "auto", "activation": "linear"}}]
    data = {"type": "series", "train": frame, "target": "y"}
    codec = netrunner.build({"net": {"time_steps": 4}, "data": data, "layers": layers}).codec
    assert (codec.time, codec.ids) == ("date", ("item",))


@pytest.mark.parametrize(
    ("column", "mark"),
    [
        (np.r_[np.linspace(600, 2000, 199).round(), -200], "-200"),
        (np.r_[np.linspace(-5, 30, 20).round(1), [-999] * 180], "-999"),
        (np.r_[np.arange(190) % 60 + 18, [-1] * 10], "-1"),
        (np.r_[np.arange(190) % 5 + 1, [99] * 10], "99"),
        (np.r_[np.linspace(0, 9, 198), -9999, -999], "-9999,-999"),
        (np.r_[np.arange(200) % 3 - 1], None),
        (np.r_[np.arange(190) % 60 + 50, [0] * 10], None),
        (np.r_[np.arange(190) % 60 + 50, [9000] * 10], None),
        (np.arange(200) * 7 % 100, None),
        (np.r_[np.linspace(-300, 300, 199).round(), -400], None),
    ],
)
def test_only_what_looks_like_a_mark_for_no_value_is_asked_about(column, mark):
    data = {"x": np.random.default_rng(0).permutation(column), "y": np.sin(np.arange(200))}
    if mark is None:
        assert netrunner.init(data, target="y", quiet=True).data.features == ("x",)
    else:
        with pytest.raises(netrunner.NetrunnerError, match=f"set missing={mark} in"):
            netrunner.init(data, target="y")


def test_a_mark_that_only_a_later_file_has_is_refused():
    frame, _ = weekly_panel(0, series=1)
    model = trained(frame, 2, target="y", horizon=1)
    frame.loc[140, "y"] = -999
    with pytest.raises(netrunner.NetrunnerError, match="row 140: -999"):
        model.predict(frame)


def test_na_as_a_common_class_is_asked_about_and_stray_capitals_are_not():
    data = {
        "x": np.sin(np.arange(90)),
        "y": ["Europe", "Asia", "NA"] * 29 + ["europe", "ASIA", "NA"],
    }
    with pytest.raises(netrunner.NetrunnerError, match="not_missing=NA"):
        netrunner.init(data, target="y")
    model = trained(data, 2, target="y", overrides={"data.not_missing": "NA"})
    assert model.codec.targets[0].labels == ("Asia", "Europe", "NA")


def test_a_column_that_counts_down_is_asked_about():
    data = {"k": np.arange(60)[::-1] * 5, "y": np.sin(np.arange(60))}
    with pytest.raises(netrunner.NetrunnerError, match=r'time="k".*time=none'):
        netrunner.init(data, target="y", horizon=1)
    assert netrunner.init(data, target="y", horizon=1, time="k", quiet=True).data.time == "k"


@pytest.mark.parametrize(
    ("header", "following"),
    [
        ([f"2023-{month:02}" for month in range(1, 13)], ["2024-01", "2023-10"]),
        ([f"1/{day}/23" for day in range(8, 20)], ["2023-01-20", "2023-01-17"]),
        ([f"V{step}" for step in range(2, 14)], ["14", "11"]),
    ],
)
def test_a_wide_table_with_ragged_ends_is_a_series_a_row(header, following, init, train, run):
    rows = [
        [f"s{at}", *(f"{at + t % 3}.5" if t < 12 - 3 * (at % 2) else "" for t in range(12))]
        for at in range(20)
    ]
    Path("wide.csv").write_text("\n".join(map(",".join, [["V1", *header], *rows])))
    init("wide.csv", "--horizon", 1)
    result = parse(run("predict", train("net.max_batches=2"), "wide.csv").stdout)
    assert [list(row.values())[:2] for row in result[:2]] == [
        ["s0", following[0]],
        ["s1", following[1]],
    ]


def test_a_files_name_is_its_id_unless_the_files_go_on_from_each_other(init, train, run):
    frame, _ = weekly_panel(0, series=2)
    for folder, key in [("items", frame["item"]), ("months", frame["date"].dt.month)]:
        Path(folder).mkdir()
        for name, rows in frame[: 300 if folder == "items" else 150].groupby(key):
            rows[["date", "y"]].to_csv(f"{folder}/{name}.csv", index=False)
    assert init("months", "--horizon", 1, output="months.cfg")[0].data.id == ("none",)
    assert init("items/*.csv", "--horizon", 1)[0].data.id == ("file",)
    weights = train("net.max_batches=2")
    together = parse(run("predict", weights, "items").stdout)
    assert [row["file"] for row in together] == ["item 0", "item 1"]
    assert parse(run("predict", weights, "items/item 1.csv").stdout) == together[1:]
    assert "also an input" in run("predict", weights, "items", "-o", "items/item 0.csv").stderr


def test_recordings_in_a_folder_for_each_class_are_sequences(init):
    for take in range(12):
        Path(f"takes/{'ab'[take % 2]}").mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"x": np.sin(np.arange(9) + take)}).to_csv(
            f"takes/{'ab'[take % 2]}/{take}.csv", index=False
        )
    data = init("takes", "--target", "folder")[0].data
    assert (data.type, data.id, data.features) == ("sequences", ("file",), ("x",))


def test_given_keys_are_honoured():
    frame, _ = weekly_panel(0)
    keys = {"data.static": "none", "data.valid_fraction": 0}
    config = netrunner.init(frame, target="y", horizon=1, overrides=keys, quiet=True)
    assert (config.data.static, config.net.patience) == ((), 0)
    words = {"id": np.arange(600) // 6, "word": [f"w{at * 7 % 40}" for at in range(600)]}
    words["tag"] = ["noun", "verb", "noun"] * 200
    model = trained(words, 2, target="tag", id="id", overrides={"data.max_words": 10})
    assert len(model.codec.features[0].labels) == 10


def test_the_whole_network_and_the_longest_example_fit_the_budget():
    draw = np.random.default_rng(0)
    classes = {"x": draw.normal(size=60_000), "y": [f"c{at % 10_000}" for at in range(60_000)]}
    config = netrunner.init(classes, target="y", quiet=True)
    units = config.layers[0].output
    assert 6 * units * 10_000 * config.net.batch * config.net.max_batches < 7e12
    ids = np.repeat(np.arange(60), [200_000] + [20] * 59)
    config = netrunner.init(
        {"id": ids, "x": draw.normal(size=len(ids)), "y": ids % 2}, target="y", id="id", quiet=True
    )
    data = netrunner.data.open_data(config)
    network = netrunner.build(config).network
    assert training_footprint(network, data.capacity).total < 1e8


def test_a_terminated_command_leaves_no_partial_file(init, train, run, monkeypatch):
    weekly_panel(0)[0].to_csv("data.csv", index=False)
    init("data.csv", "--target", "y", "--horizon", 1)
    weights = train("net.max_batches=2")
    monkeypatch.setattr("os.fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    assert run("predict", weights, "data.csv", "-o", "out.csv").status == 130
    assert not list(Path().glob("*out.csv*"))


@pytest.mark.parametrize(("products", "is_an_input"), [(3000, True), (30_000, False)])
def test_many_labels_are_an_input_if_each_has_rows_to_learn_from(products, is_an_input):
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=40_000) for name in ("x", "y")}
    columns["product"] = [f"item{each}" for each in random.integers(products, size=40_000)]
    features = netrunner.init(columns, target="y", quiet=True).data_options.features
    assert ("product" in features) == is_an_input


def test_uneven_unix_times_are_no_input():
    random = np.random.default_rng(0)
    columns = {"timestamp": 1_700_000_000 + random.integers(9, 9999, 200).cumsum()}
    columns |= {name: random.normal(size=200) for name in ("y", "x")}
    assert netrunner.init(columns, target="y", quiet=True).data_options.features == ("x",)
    del columns["x"]
    assert netrunner.init(columns, target="y", quiet=True).data_options.time == "timestamp"


def test_one_southern_town_is_no_mark():
    columns = {"latitude": [51.5, 48.85, 40.7, -33.87] * 30, "y": np.arange(120) % 7 * 1.5}
    assert netrunner.init(columns, target="y", quiet=True).data_options.features == ("latitude",)
