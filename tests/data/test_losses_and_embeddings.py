"""Each loss, and columns of many labels, from a CSV file to train, predict, eval and export."""

import csv
import io
import json

import numpy as np
import pytest

import netrunner
from tests.support.exports import Header, Onnx

ROWS, ITEMS = 12_000, 1500
TRAINING = "batch=128 max_batches=600 optimizer=adam learning_rate=0.02 policy=cosine"
OUTPUT = "[connected] output=auto activation=linear"


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    item, x, noise = random.integers(0, ITEMS, ROWS), *random.standard_normal((2, ROWS))
    effect = random.standard_normal(ITEMS)[item]
    return {
        "visit": np.arange(ROWS) // 4,
        "shop": np.char.add("shop", (np.arange(ROWS) // 8).astype(str)),
        "item": np.char.add("item", item.astype(str)),
        "x": x.round(3),
        "sales": (100 + 10 * effect + 5 * x).round(2),
        "noisy": (50 + 10 * x + 4 * noise).round(2),
        "rare": np.where(x + noise > 2.3, "yes", "no"),
        "high": (x > 0.5).astype(int),
        "far": np.where(np.abs(x) > 1, "yes", "no"),
    }


@pytest.fixture
def project(run, table, tmp_path, monkeypatch):
    """Trains a config, each of whose words is a line. Gives its predictions and scores."""
    monkeypatch.chdir(tmp_path)
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([list(table), *zip(*table.values(), strict=True)])

    def trained(data, layers, net="", refused=None):
        text = f"[net] {TRAINING} {net} [data] train=a.csv {data} {layers}"
        (tmp_path / "a.cfg").write_text(text.replace(" ", "\n").replace("\n\n", "\n"))
        done = run("train", "a.cfg", "--out", "run", "--device", "cpu")
        assert done.status == (2 if refused else 0), done.stderr
        if refused:
            assert refused in done.stderr
            return None
        header, *rows = csv.reader(io.StringIO(run("predict", "run/best.weights", "a.csv").stdout))
        assert "values scored" in run("eval", "run/best.weights", "a.csv").stdout
        scores = json.loads(run("eval", "run/best.weights", "a.csv", "--json").stdout)
        return dict(zip(header, np.array(rows).T, strict=True)), scores

    return trained


@pytest.fixture
def exports(run, tmp_path):
    def both():
        for name in ("model.onnx", "model.h"):
            assert run("export", "run/best.weights", "-o", name).status == 0
        return Onnx(tmp_path / "model.onnx"), Header(tmp_path / "model.h")

    return both


def assert_exports_agree(exports, inputs, predicted, columns=None, **extras):
    """Each named output is the column of that name, or of the name that `columns` gives."""
    onnx, header = exports()
    names = [(columns or {}).get(name, name) for name in header.names("output")]
    assert json.loads(onnx.metadata["output_names"]) == header.names("output")
    for runtime in (onnx, header):
        outputs = runtime(np.asarray(inputs, np.float32), **extras)
        outputs = outputs.reshape(-1, len(set(names)))
        expected = np.array(
            [predicted[name][: len(outputs)] for name in dict.fromkeys(names)], float
        )
        np.testing.assert_allclose(outputs, expected.T, rtol=1e-5, atol=1e-5)


HIDDEN = "[connected] output=16 activation=relu name=trunk"


@pytest.mark.parametrize("front", ["", "[embedding] output=4"])
def test_a_column_of_many_labels_is_embedded(project, exports, table, run, front):
    data = "type=table target=sales features=x,item,far noise=0.01"
    predicted, scores = project(data, f"{front} {OUTPUT}")
    assert scores["rmse"] < 1.5  # without the items' own effects it is 10
    model = netrunner.load("run/best.weights")
    known = model.codec.features[1].labels
    assert model.weights()["0.labels.input1.weights"].shape == (len(known) + 1, 4 if front else 16)
    assert len(known) > 1400
    unknown = model.predict({"x": [0.0], "item": ["brand new"], "far": ["no"]})["sales"]
    assert unknown[0] == pytest.approx(100, abs=3)

    ids = {name: at for at, name in enumerate(exports()[1].names("input1_label"))}
    far = [1 + (table["far"] == "yes")] if front else [table["far"] == "no", table["far"] == "yes"]
    inputs = np.column_stack([table["x"], [ids.get(each, 0) for each in table["item"]], *far])
    assert_exports_agree(exports, inputs[None, :50], predicted)
    rows = json.loads(run("inspect", "run/best.weights", "--json").stdout)["input_rows"]
    assert list(*rows.values())[:3] == ["x", "item [0]", "item [1]"]
    with pytest.raises(netrunner.NetrunnerError, match="label ids run from"):
        model.predict(inputs[:1] + np.eye(inputs.shape[1])[1] * ITEMS, raw=True)


def test_sequences_embed_their_steps_and_their_static_columns(project):
    data = "type=sequences id=visit target=sales features=x,item static=shop"
    _, scores = project(data, f"[mingru] output=8 {OUTPUT}", net="time_steps=4")
    assert scores["rmse"] < 4
    assert {"0.labels.input1.weights", "0.labels.static0.weights"} < set(
        netrunner.load("run/best.weights").weights()
    )


def test_quantiles_come_with_their_mean_and_cover_their_share(project, exports, table):
    predicted, scores = project(
        "type=table target=noisy features=x", f"{OUTPUT} [cost] type=quantile"
    )
    assert list(predicted) == ["noisy", "noisy_q0.1", "noisy_q0.5", "noisy_q0.9"]
    mean, low, median, high = np.array(list(predicted.values()), float)
    assert np.mean(high - low) == pytest.approx(2 * 1.2816 * 4, rel=0.05)
    np.testing.assert_allclose(mean, 0.3 * low + 0.4 * median + 0.3 * high, rtol=1e-5)
    assert scores["coverage"] == pytest.approx(0.8, abs=0.02)
    assert "coverage" not in scores["baseline"]
    assert scores["mae"] == pytest.approx(np.abs(median - table["noisy"]).mean(), rel=1e-4)
    assert scores["rmse"] == pytest.approx(np.mean((mean - table["noisy"]) ** 2) ** 0.5, rel=1e-4)
    assert_exports_agree(exports, table["x"][None, :50, None], predicted)


def test_a_forecast_head_reads_the_window_and_gives_quantiles(project, exports, table, run):
    data = "type=series target=noisy,sales features=none horizon=3 id=none time=none log=sales"
    layers = f"[gru] output=4 last=1 [route] layers=-1,window {OUTPUT} [cost] type=quantile"
    predicted, scores = project(f"{data} center=mean", layers, net="time_steps=6")
    assert scores["coverage"] == pytest.approx(0.8, abs=0.03)
    assert len(predicted["sales_q0.9"]) == 3
    window = np.column_stack([table["noisy"], table["sales"]])[None, -6:].astype(np.float32)
    names = [[f"{name}_q{level}" for name in ("noisy", "sales")] for level in (0.1, 0.5, 0.9)]
    names.append(["noisy", "sales"])  # the means come last
    expected = np.array([[predicted[name] for name in level] for level in names], float)
    for runtime in exports():
        np.testing.assert_allclose(runtime(window)[0], expected.swapaxes(1, 2).ravel(), rtol=1e-5)
    rows = json.loads(run("inspect", "run/best.weights", "--json").stdout)["input_rows"]
    assert list(rows["2.weights"])[3:5] == ["layer 0 [3]", "noisy (step -5)"]


def test_balanced_weights_find_a_rare_class(project, run):
    data = "type=table target=rare features=x"
    _, scores = project(data, f"{OUTPUT} [softmax] class_weights=balanced smoothing=0.01")
    assert scores["balanced_accuracy"] > 0.8  # unweighted, it is about 0.6
    weights = netrunner.load("run/best.weights").network.layers[1].class_weights
    assert weights[1] / weights[0] == pytest.approx(18, rel=0.2)


def test_fine_tuning_balances_the_new_rows(project, run, table, tmp_path):
    project("type=table target=rare features=x", f"{OUTPUT} [softmax] class_weights=balanced")
    rows = [f"{x},{'Yes' if at % 4 else 'no'}" for at, x in enumerate(table["x"][:400])]
    (tmp_path / "b.csv").write_text("\n".join(["x,rare", *rows]))
    tuning = ("train", "a.cfg", "--out", "tuned", "--set", "data.train=b.csv")
    assert run(*tuning, "run/best.weights", "--set", "net.max_batches=2").status == 0
    assert run(*tuning, "--resume", "--set", "net.max_batches=4").status == 0
    weights = netrunner.load("tuned/final.weights").network.layers[1].class_weights
    assert weights == pytest.approx((2, 2 / 3), rel=0.05)


SERIES = "type=series target=noisy time=none id=none horizon=1"


def test_a_convolution_must_be_given_steps_and_reach_the_last(project, run):
    data, layers = f"{SERIES} features=x rows_per_step=2", f"[pool] {OUTPUT}"
    project(f"{SERIES} features=x", f"[conv1d] {layers}", refused="time_steps is missing")
    strided = f"[conv1d] stride=4 causal=1 {layers}"
    project(data, strided, net="time_steps=16", refused="set time_steps=18")
    project(data, strided, net="time_steps=18")
    rows = json.loads(run("inspect", "run/best.weights", "--json").stdout)["input_rows"]
    assert len(rows["0.weights"]) == 12
    assert list(rows["0.weights"])[1:3] == ["x (tap 0) (1 of 2)", "noisy (tap 0) (2 of 2)"]


def test_several_labels_are_predicted_at_once(project, exports, table):
    data = "type=table target=high,far features=x"
    predicted, scores = project(data, f"{HIDDEN} {OUTPUT} [cost] type=logistic")
    assert scores["accuracy"] > 0.99 > 0.75 > scores["baseline"]["accuracy"]
    assert np.mean(predicted["far"] == table["far"]) > 0.99
    columns = {"high=1": "P(high=1)", "far=yes": "P(far=yes)"}
    assert_exports_agree(exports, table["x"][None, :50, None], predicted, columns)


@pytest.mark.parametrize(
    "losses", [("[softmax] groups=2", "[cost] type=quantile"), ("[cost]", "[cost] type=logistic")]
)
def test_classes_and_numbers_are_targets_of_one_model(project, exports, table, losses):
    data = "type=table target=far,noisy,high categorical=high features=x"
    layers = f"{HIDDEN} {OUTPUT} {losses[0]} [route] layers=trunk {OUTPUT} {losses[1]}"
    predicted, scores = project(data, layers)
    assert scores["accuracy"] > 0.98
    assert scores["columns"]["noisy"]["rmse"] == pytest.approx(4, rel=0.05)
    assert scores["loss"] < scores["baseline"]["loss"] / 2
    columns = {"no": "P(far=no)", "yes": "P(far=yes)", "0": "P(high=0)", "1": "P(high=1)"}
    columns |= {"high=1": "P(high=1)", "far=yes": "P(far=yes)"}
    assert_exports_agree(exports, table["x"][None, :50, None], predicted, columns)


@pytest.mark.parametrize(
    ("data", "layers", "cause"),
    [
        ("type=table target=far,noisy", OUTPUT, "need a [cost] and a [softmax]"),
        (
            "type=table target=noisy",
            f"{OUTPUT} [softmax] [route] layers=input {OUTPUT}",
            "one loss",
        ),
        ("type=table target=item", f"{OUTPUT} [cost] type=logistic", "is for yes or no"),
        ("type=table target=far", f"{OUTPUT} [cost] type=quantile", "no [softmax]"),
        ("type=series target=far,noisy time=none id=none", f"[pool] {OUTPUT}", "mix numbers with"),
    ],
)
def test_losses_that_do_not_suit_the_targets_are_refused(project, data, layers, cause):
    project(f"{data} features=x", layers, net="time_steps=2", refused=cause)
