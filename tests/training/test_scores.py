"""Ranges and verdicts, `eval --plot` and `compare`."""

import numpy as np
import pytest

import netrunner
from netrunner.evaluation.report import format_report
from netrunner.evaluation.scorecard import MODEL, Scorecard
from tests.support.tables import KINDS, LINEAR, described, example_of, write


def train(config, out, *overrides):
    return netrunner.train(config, out=out, overrides=overrides, quiet=True, plot=False, threads=1)


def report_of(model, naive, blocks=20):
    """From whether each example was right."""

    def scores(sums):
        return {"accuracy": float(sums["n"][0] / sums["n"][1]), "scored": int(sums["n"][1])}

    card = Scorecard(scores)
    for parts in zip(*(np.array_split(each, blocks) for each in (model, naive)), strict=True):
        sums = ({"n": np.array([part.sum(), len(part)])} for part in parts)
        card.add_block(dict(zip((MODEL, "naive"), sums, strict=True)))
    return card.report()


def test_ranges_hold_the_true_score_and_chance_seldom_wins():
    random = np.random.default_rng(0)
    reports = [report_of(*random.random((2, 200)) < 0.7) for _ in range(300)]
    low, high = np.array([each["ranges"]["accuracy"] for each in reports]).T
    assert 0.93 < np.mean((low < 0.7) & (high > 0.7)) < 0.995
    assert np.mean([each["beats_baseline"] for each in reports]) < 0.05
    assert report_of(random.random(200) < 0.9, random.random(200) < 0.7)["beats_baseline"]


def test_a_few_right_answers_prove_little():
    report = report_of(np.ones(3, bool), np.zeros(3, bool), blocks=3)
    assert report["ranges"]["accuracy"][0] < 0.5 and not report["beats_baseline"]


def test_subjects_that_differ_widen_the_range(tmp_path):
    random = np.random.default_rng(0)
    rows = [[f"s{s}", x, x + 3 * np.sin(s)] for s in range(20) for x in random.normal(size=100)]
    path = write(tmp_path / "t.csv", ["subject", "x", "y"], rows)
    config = described(path, [LINEAR], type="table", target="y", features="x", valid_fraction=0.3)
    reports = [train(config, tmp_path / x, f"data.group={x}").report for x in ("subject", "none")]
    by_subject, by_row = (np.ptp(each["ranges"]["rmse"]) for each in reports)
    assert by_subject > 4 * by_row


def test_noise_does_not_beat_the_baseline(tmp_path):
    claims = 0
    for seed in range(10):
        x = np.random.default_rng(seed).normal(size=(300, 4))
        columns = dict(zip("abc", x.T, strict=False)) | {"y": x[:, 3] > 0 if seed % 2 else x[:, 3]}
        config = netrunner.init(columns, target="y", quiet=True)
        claims += train(config, tmp_path / str(seed)).report["beats_baseline"]
    assert claims <= 1


def test_classes_are_listed_worst_first(tmp_path):
    rows = [
        [i / 1000 + (label == "easy") * 9, label]
        for i, label in enumerate(["easy", "common", "common", "rare"] * 50)
    ]
    path = write(tmp_path / "t.csv", ["x", "y"], rows)
    config = described(path, [LINEAR, "softmax"], {"max_batches": 400}, type="table", target="y")
    report = train(config, tmp_path / "run").report
    assert report["columns"]["y"]["recall"] == [1, 1, 0]
    assert report["columns"]["y"]["precision"] == [pytest.approx(2 / 3), 1, None]
    table = format_report(report).partition("precision")[2].splitlines()[1:4]
    assert [line.split()[0] for line in table] == ["rare", "common", "easy"]


@pytest.mark.parametrize("kind", KINDS)
def test_eval_draws_its_result(kind, tmp_path, run):
    config = example_of(kind, tmp_path)
    best, picture = train(config, tmp_path / "run").best, tmp_path / "scores.svg"
    assert run("eval", best, config["data"]["train"], "--plot", picture).status == 0
    assert ("actual" if kind in ("series", "arrays") else "true") in picture.read_text()


def test_compare_ranks_runs_on_the_same_rows_and_refuses_to_rank_others(tmp_path, run):
    config = example_of("series", tmp_path)
    longer = ["net.max_batches=300", "net.seed=2", "data.rescale=0"]
    short, long = train(config, tmp_path / "short"), train(config, tmp_path / "long", *longer)
    said = run("compare", short.folder, long.best, "--plot", tmp_path / "curves.png").stdout
    metric = short.report["metric"]
    order = sorted([short, long], key=lambda each: each.report[metric])
    assert [line.split()[0] for line in said.splitlines()[1:3]] == [str(x.folder) for x in order]
    assert "net.seed" in said and "net.batch" not in said and "different units" in said
    assert "not comparable" not in said and (tmp_path / "curves.png").exists()
    for key, reason in [("valid_fraction=0.3", "other rows"), ("horizon=2", "horizon differs")]:
        other = train(config, tmp_path / key, f"data.{key}")
        assert reason in run("compare", short.folder, other.folder).stdout
    assert "not a run's folder" in run("compare", tmp_path).stderr
    with (short.folder / "metrics.jsonl").open("a") as file:
        file.write('5\n{"loss": 1}\n{"step": 1, "loss": "low"}\n{"step')
    assert run("compare", short.folder, "--plot", tmp_path / "curves.png").status == 0
    summary = short.folder / "summary.json"
    summary.write_text(summary.read_text().replace('"baseline"', '"naive"'))
    assert "summary.json: this is not a run's summary" in run("compare", short.folder).stderr
