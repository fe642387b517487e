"""From a user's file to predictions, by the command line."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from netrunner.config import read_config
from tests.support.tables import day, parse, write

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


def sales():
    random = np.random.default_rng(0)
    rows = [
        [day(t), shop, f"zone {shop % 2}", random.integers(2), random.poisson(20 * shop + t % 7), 1]
        for t in range(90)
        for shop in (1, 2, 3)
    ]
    header = ["", "date", "store", "zone", "promo", "units", "version"]
    return write(Path("sales.csv"), header, [[at, *row] for at, row in enumerate(rows)])


def test_a_count_from_1_to_100_is_continued(init, train, run):
    init(write(Path("count.csv"), ["n"], [[n] for n in range(1, 101)]), "--horizon", 5)
    forecast = parse(run("predict", train(), "count.csv").stdout)
    assert [float(row["n"]) for row in forecast] == pytest.approx(range(101, 106), abs=0.2)


@pytest.mark.parametrize("output", ["model.cfg", "model.yaml"])
def test_init_finds_the_times_the_ids_and_what_is_no_input(output, init):
    config, said = init(sales(), "--target", "UNITS", "--horizon", 7, output=output)
    data = config.data
    assert (data.type, data.time, data.id, data.task) == ("series", "date", ("store",), "regress")
    assert (data.features, data.categorical) == (("promo",), ("promo",))
    assert data.static == ("zone", "store")
    assert "column1  left out" in said
    assert "left out: the same in every row" in said


def test_init_tells_many_series_apart_even_if_the_first_rows_show_each_once(init):
    rows = [[day(t), f"s{s}", t + s / 7] for t in range(8) for s in range(2500)]
    config, _ = init(write(Path("many.csv"), ["date", "outlet", "y"], rows), "--horizon", 1)
    assert (config.data.time, config.data.id) == ("date", ("outlet",))


def test_init_does_not_take_several_sales_a_day_for_a_series(run):
    write(Path("till.csv"), ["date", "y"], [[day(t // 3), t % 7 + 0.5] for t in range(90)])
    assert "duplicates=" in run("init", "till.csv", "--horizon", 1).stderr
    summed = run("init", "till.csv", "--horizon", 1, "--set", "data.duplicates=sum")
    assert "merged 60 rows" in summed.stderr


def test_a_forecast_has_the_users_ids_dates_and_a_picture(init, train, run):
    init(sales(), "--target", "units", "--horizon", 2)
    weights = train("net.max_batches=40")
    Path("model.cfg").unlink()
    outcome = run("predict", weights, "--plot", "units.png", stdin=Path("sales.csv").read_bytes())
    rows = parse(outcome.stdout)
    expected = [(shop, str(day(t))) for shop in "123" for t in (90, 91)]
    assert [(row["store"], row["date"]) for row in rows] == expected
    assert [float(row["units"]) for row in rows] == pytest.approx([23, 23, 43, 43, 63, 63], abs=12)
    assert Path("units.png").read_bytes().startswith(b"\x89PNG")


def test_predict_finds_columns_by_name_and_needs_no_target(init, train, run):
    init(ROOT / "data/penguins.csv", "--target", "species")
    weights = train("net.max_batches=200")
    new = "YEAR,sex,Body Mass G,flipper_length_mm,bill_depth_mm,bill_length_mm,island,seen by\n"
    new += "2008,male,5700,230,16.3,50,Biscoe,Al\n2008,,3700,185,18.5,37,Atlantis,Bo\n"
    outcome = run("predict", weights, "-", stdin=new)
    rows = parse(outcome.stdout)
    assert [row["species"] for row in rows] == ["Gentoo", "Adelie"]
    assert sum(float(rows[0][name]) for name in list(rows[0])[1:]) == pytest.approx(1)
    assert "'Atlantis'" in outcome.stderr
    assert "1 in 'sex'" in outcome.stderr
    report = json.loads(run("eval", weights, ROOT / "data/penguins.csv", "--json").stdout)
    confusion = np.array(report["columns"]["species"]["confusion"])
    assert confusion.sum(1).tolist() == [152, 68, 124]
    assert report["accuracy"] == confusion.trace() / 344 > 0.97
    assert report["baseline"]["accuracy"] == 152 / 344


def test_eval_says_plainly_when_the_model_is_no_better(init, train, run):
    rows = [[x, 3 * x] for x in np.random.default_rng(0).normal(size=50)]
    init(write(Path("t.csv"), ["x", "y"], rows), "--target", "y")
    weights = train("net.max_batches=100")
    assert "below the naive baseline" in run("eval", weights, "t.csv").stdout
    write(Path("other.csv"), ["x", "y"], [[x, -y] for x, y in rows])
    assert "no better than the naive baseline" in run("eval", weights, "other.csv").stdout


@pytest.mark.parametrize("output", ["model.cfg", "model.yaml"])
def test_names_and_labels_stay_plain_text(output, init, train, run):
    labels, names = ["=1+1", "\x1b[2Jred", "-5"], ['"; drop table x; --', "@a, b #c", "=cmd"]
    rows = [[at % 3 + 0.5, labels[at % 2], labels[at % 3]] for at in range(3600 * 2)]
    _, said = init(write(Path("t.csv"), names, rows), "--target", "=cmd", output=output)
    weights = train("net.max_batches=60", config=output)
    predicted, scored = (
        run("predict", weights, "t.csv").stdout,
        run("eval", weights, "t.csv").stdout,
    )
    assert [row["'=cmd"] for row in parse(predicted)[:3]] == ["'=1+1", "\\x1b[2Jred", "-5"]
    assert "\x1b" not in said + predicted + scored


def test_per_step_predictions_keep_the_files_order(init, train, run):
    random = np.random.default_rng(0)
    rows = [
        [f"u{s}", t, x := random.normal(), "up" if x > 0 else "down"]
        for t in range(6)
        for s in range(30)
    ]
    config, _ = init(
        write(Path("s.csv"), ["unit", "step", "x", "y"], rows), "--target", "y", "--id", "unit"
    )
    assert (config.data.type, config.data.time) == ("sequences", "step")
    assert not any(layer.sees_later_steps for layer in config.layers)
    found = parse(run("predict", train("net.max_batches=150"), "s.csv").stdout)
    assert [[row["unit"], int(row["step"])] for row in found] == [row[:2] for row in rows]
    assert np.mean([row["y"] == given[3] for row, given in zip(found, rows, strict=True)]) > 0.9


@pytest.mark.parametrize(
    ("name", "options", "kind", "symbols"),
    [
        ("towns.txt", [], "text", "chars"),
        ("towns.csv", ["--target", "country"], "sequences", "chars"),
        ("co2.csv", [], "series", None),
        ("adding.npz", [], "arrays", None),
    ],
)
def test_init_recognises_each_sample(name, options, kind, symbols, init):
    config, _ = init(ROOT / "data" / name, *options)
    assert (config.data.type, config.data.symbols) == (kind, symbols)


def test_init_overwrites_nothing_and_writes_nothing_that_cannot_train(run):
    Path("model.cfg").write_text("mine")
    assert run("init", sales(), "--target", "units", "-o", "model.cfg").status == 2
    assert Path("model.cfg").read_text() == "mine"
    rows = [[f"01/{month:02}/2024", month % 4 + 0.5] for month in range(1, 13)]
    arguments = ["init", write(Path("m.csv"), ["date", "y"], rows), "--horizon", 1]
    refused = run(*arguments)
    assert (refused.status, Path("m.cfg").exists()) == (2, False)
    assert "--set data.KEY=VALUE" in refused.stderr
    assert "every 1 month" in run(*arguments, "--set", "data.date_order=dmy").stderr
    assert read_config("m.cfg").data.date_order == "dmy"


@pytest.mark.parametrize("name", ["penguins", "co2", "countries", "adding"])
def test_each_sample_config_trains(name, train, run):
    shutil.copytree(ROOT / "configs", "configs")
    shutil.copytree(ROOT / "data", "data")
    weights = train("net.max_batches=3", config=f"configs/{name}.cfg")
    data = Path("configs") / read_config(f"configs/{name}.cfg").data.train
    assert json.loads(run("eval", weights, data, "--json").stdout)["scored"] > 300


def test_several_plain_texts_are_not_taken_for_tables(run):
    for number in range(2):
        Path(f"{number}.txt").write_text("Roses are red\nViolets are blue\n" * 9)
    assert "join the files into one" in run("init", "*.txt").stderr
