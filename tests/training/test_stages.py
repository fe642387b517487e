"""Folds and the refit, and runs whose scores would mislead."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import netrunner
from netrunner.training.run.saving import Saver
from tests.support.tables import KINDS, LINEAR, described, example_of

CASES = Path(__file__).parents[1] / "fixtures/cases"


def train(config, out, *overrides, **options):
    options = {"quiet": True, "plot": False, "threads": 1} | options
    return netrunner.train(config, out=out, overrides=overrides, **options)


def weights_of(path):
    return [each.tolist() for each in netrunner.load(path).weights().values()]


@pytest.mark.parametrize("kind", KINDS)
def test_folds_score_more_rows_than_one_split(kind, tmp_path):
    config = example_of(kind, tmp_path)
    report = train(config, tmp_path / "run", "data.folds=3").report
    assert report["folds"] == 3
    assert report["scored"] == {"table": 60, "series": 72, "arrays": 30}.get(kind, 40)


def test_folds_of_a_text_are_its_last_stretches(project):
    one, three = train("model.cfg", "one").report, train("model.cfg", "3", "data.folds=3").report
    assert three["scored"] == pytest.approx(3 * one["scored"], abs=3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_refit_trains_on_all_rows_and_keeps_the_held_back_score(kind, tmp_path):
    config, once = example_of(kind, tmp_path), "net.eval_every=6"
    plain = train(config, tmp_path / "plain", once)
    refitted = train(config, tmp_path / "refitted", once, "net.refit=1")
    everything = train(config, tmp_path / "everything", "data.valid_fraction=0")
    assert refitted.report == plain.report | {"refitted": True}
    assert weights_of(refitted.best) == weights_of(everything.best) != weights_of(plain.best)
    assert weights_of(refitted.folder / "validated.weights") == weights_of(plain.best)
    again = train(config, refitted.folder, resume=True)
    assert (again.report, weights_of(again.best)) == (refitted.report, weights_of(everything.best))


@pytest.mark.parametrize("stage", ["fold-2", "refit"])
def test_a_run_resumes_within_any_stage(stage, tmp_path, monkeypatch):
    config, keys = example_of("table", tmp_path), ["net.refit=1", "data.folds=3"]
    keys.append("net.max_batches=300")
    whole = train(config, tmp_path / "whole", *keys)

    def stop(saver, fitting):
        fitting.stop_requested = saver.folder.path.name == stage

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Saver, "on_pause", stop)
        train(config, tmp_path / "parts", *keys)
    resumed = train(config, tmp_path / "parts", resume=True)
    assert (resumed.report, weights_of(resumed.best)) == (whole.report, weights_of(whole.best))
    assert not (resumed.folder / "stages").exists()


def test_the_starting_weights_compete_for_best(tmp_path):
    config = example_of("sequences", tmp_path)
    first = train(config, tmp_path / "first", "net.max_batches=200")
    ruined = ["net.learning_rate=0.5", "net.decay=1.9", "net.max_batches=3"]
    second = train(config, tmp_path / "second", *ruined, weights=first.best)
    assert weights_of(second.best) == weights_of(first.best) != weights_of(second.final)


def test_a_masked_cost_has_one_loss(tmp_path):
    x = np.random.default_rng(0).normal(size=(200, 2))
    np.savez(tmp_path / "a.npz", x=x, y=np.where(x > 1, -1234, x))
    layers = [LINEAR, {"cost": {"type": "masked"}}]
    config = described(tmp_path / "a.npz", layers, {"max_batches": 400}, type="arrays")
    run = train(config, tmp_path / "run")
    assert run.report["loss"] == pytest.approx(run.valid_loss, abs=1e-6)
    assert run.report["rmse"] < 0.1


@pytest.mark.parametrize(
    ("name", "status", "said"),
    [("adam-blow-up", 3, "had risen from"), ("overfit", 0, "overfitted")],
)
def test_a_run_that_went_wrong_says_so(name, status, said, tmp_path, run):
    for each in CASES.glob(f"{name}.*"):
        shutil.copy(each, tmp_path)
    outcome = run("train", tmp_path / f"{name}.cfg", "--out", tmp_path / "run", "--threads", 1)
    assert outcome.status == status and said in outcome.stderr


def test_a_run_that_is_resumed_elsewhere_or_given_a_refit_later_is_the_same(tmp_path):
    config, keys = example_of("table", tmp_path), ["data.folds=3", "net.eval_every=3"]
    whole = train(config, tmp_path / "whole", *keys, "net.refit=1", "net.max_batches=12")
    short = train(config, tmp_path / "short", *keys)
    moved = train(
        config, tmp_path / "moved", "net.max_batches=12", weights=short.checkpoint, resume=True
    )
    refitted = train(config, moved.folder, "net.refit=1", resume=True)
    assert (refitted.report, weights_of(refitted.best)) == (whole.report, weights_of(whole.best))


def test_eval_says_how_much_of_a_text_trained(project, run):
    best, size = train("model.cfg", "run").best, len(Path("text.txt").read_text())
    trained = int(size * 0.9)
    assert f"{trained:,} of the {size:,} symbols" in run("eval", best, "text.txt").stderr
    assert "trained" not in run("eval", best, "text.txt", "--from", trained).stderr
