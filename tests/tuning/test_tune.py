"""`tune` as a user runs it. How many trials fit in a budget depends on the machine."""

import pickle
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from optuna.trial import create_trial

import netrunner
from netrunner.config import config_from_dict, parse_config
from netrunner.data import open_data
from netrunner.data.pipeline import Dataset
from netrunner.support.errors import ConfigError
from netrunner.tuning.plan import Plan, trial_config
from netrunner.tuning.ranking import rank
from netrunner.tuning.space import DefaultSpace, GivenSpace, _scaled, changed, with_length
from netrunner.tuning.trial import FoldScore, Task
from netrunner.tuning.worker import Worker
from tests.support.tables import KINDS, everything, example_of, parse, write

CONFIG = """
[net]
batch=32
max_batches=150
optimizer=adam
learning_rate=0.00001
[data]
type=table
train=t.csv
target=y
[connected]
output=16
activation=relu
[connected]
output=auto
activation=linear
"""
COMMAND = [sys.executable, "-m", "netrunner", "tune", "t.cfg", "--threads", "1"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(netrunner.__file__).parents[1]))
    x = np.random.default_rng(0).normal(size=(12_000, 2))
    write(Path("t.csv"), ["a", "b", "y"], np.column_stack([x, abs(x[:, 0]) + x[:, 1]]).round(4))
    Path("t.cfg").write_text(CONFIG + "[tune]\nnet.learning_rate=0.02,1e30\n")


def test_it_finds_a_better_config_that_train_reproduces(run):
    outcome = run("tune", "t.cfg", "--budget", 15, "--threads", 2, "--out", "out")
    assert outcome.status == 0 and "is chosen" in outcome.stderr, outcome.stderr
    trials = parse(Path("out/trials.csv").read_text())
    assert any("diverged" in each["note"] for each in trials if each["state"] == "fail")
    again = netrunner.train("out/best.cfg", threads=2, quiet=True, plot=False)
    net, tuned = again.model.network.config.net, netrunner.load("out/best.weights").weights()
    assert (net.learning_rate, net.refit) == (0.02, True) and again.report["rmse"] < 0.5
    assert all(np.array_equal(tuned[name], x) for name, x in again.model.weights().items())
    assert "another run's" in run("tune", "t.cfg", "--out", "out", "--seed", 5).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_search_keeps_its_result_and_goes_on(number):
    search, folder = subprocess.Popen([*COMMAND, "--budget", "300"]), Path("runs/t-tuned")
    while not (folder / "trials.csv").exists() and search.poll() is None:
        time.sleep(0.05)
    search.send_signal(number)
    assert search.wait() == (130 if number == signal.SIGINT else -number)
    assert list(netrunner.load(folder / "best.weights").predict({"a": [1], "b": [1]})) == ["y"]
    before = parse((folder / "trials.csv").read_text())
    assert netrunner.tune("t.cfg", 5, threads=1, quiet=True).folder == folder
    after = parse((folder / "trials.csv").read_text())
    assert after[0] == before[0]
    assert sum(each["note"] == "the given config" for each in after) == 1


def test_a_worker_that_is_killed_is_replaced():
    config, worker = parse_config(CONFIG), Worker()
    task = Task(config, "rmse", "cpu", 100, Path("w.weights").absolute())

    def kill(_):
        worker._process.kill()
        worker._process.wait()

    halfway = replace(config, net=config.net.model_copy(update={"eval_every": 10}))
    assert "memory" in worker.run(replace(task, config=halfway), kill)
    assert isinstance(worker.run(task, lambda _: True), FoldScore)
    worker.close()


@pytest.mark.parametrize("kind", KINDS)
def test_trials_read_the_data_once_and_never_validate_on_the_final_rows(kind, tmp_path):
    given = config_from_dict(example_of(kind, tmp_path))
    given = replace(given, dataset=pickle.dumps(Dataset.read(given)))
    data = open_data(given)
    plan, space = Plan.make(given, data, None, 600, "cpu"), DefaultSpace(given, data)
    assert plan.folds and 0 not in plan.folds
    doubled = dict.fromkeys(space.distributions, 2) | {"network": "given"}
    for choices in [doubled, *space.first_choices]:
        config = trial_config(space.config(choices), given, plan.folds[0])
        kept, afresh = open_data(config), open_data(replace(config, dataset=None))
        assert kept.codec == afresh.codec
        assert everything(kept.validation()) == everything(afresh.validation())
    Path(given.data.train).write_text("")
    assert open_data(trial_config(space.config(doubled), given, 1)).has_validation


def test_the_given_config_stays_unless_another_wins_by_more_than_the_noise():
    noise = np.random.default_rng(0).normal(size=(3, 20)) * 0.01

    def trial(value, errors, **marks):
        outcome = {"folds": [FoldScore(value, list(value + errors), 1, 1)]}
        return create_trial(value=value, user_attrs={"outcome": outcome, **marks})

    given, lucky, better = (
        trial(1, noise[0], given=True),
        trial(0.97, noise[1]),
        trial(0.8, noise[2]),
    )
    assert rank([given, lucky], "rmse")[1:3] == (lucky, given)
    assert rank([given, lucky, better], "rmse").chosen == better


def space_of(lines):
    config = parse_config(f"{CONFIG}[tune]\n{lines}", "t.cfg")
    return GivenSpace(config, config.sections["tune"])


def test_a_search_space_has_ranges_and_choices():
    space = space_of("net.decay=1e-3..0.1\n0.output=8..32\n0.activation=relu, tanh\n")
    decay, units, activation = space.distributions.values()
    assert (decay.log, units.low, units.log, activation.choices) == (
        True,
        8,
        False,
        ("relu", "tanh"),
    )
    assert space.config({"0.output": 9, "net.decay": 0.012345}).net.decay == 0.0123


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("net.decay=0.1..0.01", "not a range"),
        (f"net.batch=1..{'9' * 400}", "not a range"),
        ("0.ouput=8,16", "ouput"),
        ("net.batch=0..8", "batch"),
        ("data.valid_fraction=0.1,0.2", "can't be searched"),
        ("rate=1,2", "SECTION.KEY"),
    ],
)
def test_a_mistake_in_the_search_space_names_its_line(line, cause):
    with pytest.raises(ConfigError, match=f"t.cfg:18: .*{cause}"):
        space_of(line)


def test_a_vocabulary_that_would_make_a_text_easier_is_not_searched():
    text = "[net]\n[data]\ntype=text\ntrain=t.txt\n[gru]\noutput=4\n[tune]\ndata.max_words=9..99"
    config = parse_config(text)
    with pytest.raises(ConfigError, match="can't be searched"):
        GivenSpace(config, config.sections["tune"])


def test_the_default_space_scales_the_schedule_and_every_augmentation_within_its_limit():
    net = "max_batches=1234\nburn_in=0\npolicy=steps\nsteps=600,900\nscales=.1,.1"
    data = "type=audio\ntrain=clips\npitch=0.4\ntime_shift=0.1\ntime_mask=0.6"
    config = parse_config(f"[net]\n{net}\n[data]\n{data}\n[gru]\noutput=4")
    longer = with_length(config, 2).net
    assert (longer.max_batches, longer.burn_in, longer.steps) == (2468, 0, (1200, 1800))
    options = changed(config, _scaled(config, "augmentation", 2)).data
    assert (options.pitch, options.time_shift, options.time_mask) == (0.5, 0.2, 0.9)


def test_an_unknown_metric_is_refused_and_leaves_the_folder_free(run):
    for typed, meant in [("rmes", "'rmse'"), ("maee", "'mae'")]:
        assert meant in run("tune", "t.cfg", "--metric", typed, "--out", "out").stderr
