import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from netrunner.interop.darknet.conversion import to_darknet
from netrunner.support.errors import ConfigError, DataError, NetrunnerError, WeightsError
from netrunner.weights import read_weights
from tests.support.runs import (
    CONFIG,
    OTHER_DATA,
    assert_same_metrics,
    interrupted,
    metrics,
    tensors,
    train,
    write_other_data,
)

pytestmark = pytest.mark.usefixtures("project")
SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


def assert_same_run(resumed, straight):
    for name in ("final", "best", "checkpoint"):
        assert tensors(getattr(resumed, name)) == tensors(getattr(straight, name))
    assert_same_metrics(resumed.folder, straight.folder)


@pytest.mark.parametrize(
    "changes",
    [
        [],
        ["net.optimizer=sgd", "net.subdivisions=2", "net.policy=random", "net.power=1"],
        ["net.average=0.9", "net.eval_every=4", "net.policy=cosine", "net.burn_in=3"],
        ["0.batch_normalize=1", "0.recurrent_dropout=0.2", "net.max_grad_norm=0.1"],
        ["net.precision=bf16", "net.max_batches=500"],
    ],
    ids=" ".join,
)
def test_stopping_and_resuming_changes_nothing(changes):
    straight = train(*changes, out="straight")
    interrupted(7, *changes)
    assert read_weights("runs/model/checkpoint.weights").step in (7, 8)
    assert_same_run(train(resume=True), straight)


@pytest.mark.parametrize("kind", OTHER_DATA)
def test_every_type_of_data_resumes_exactly(kind):
    write_other_data(kind)
    straight = train("net.eval_every=5", out="straight")
    interrupted(7, "net.eval_every=5")
    resumed = train(resume=True)
    assert_same_run(resumed, straight)
    assert resumed.report["loss"] == pytest.approx(resumed.valid_loss, rel=1e-4)


@pytest.mark.parametrize("cell", ["gru", "rnn"])
def test_every_cell_resumes_exactly(cell):
    Path("model.cfg").write_text(CONFIG.replace("lstm", cell))
    train("net.max_batches=7")
    assert tensors(train("net.max_batches=20", resume=True).final) == tensors(train().final)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_other_signals_to_stop_save_too_and_their_handlers_are_put_back(number):
    handler = signal.getsignal(number)
    if handler == signal.SIG_IGN:
        pytest.skip("the signal is ignored here")
    interrupted(7, number=number)
    assert read_weights("runs/model/checkpoint.weights").step == 7
    assert signal.getsignal(number) == handler


def test_early_stopping_counts_on_across_a_resume(capsys):
    Path("other.txt").write_text("derneerg eulb" * 20)
    changes = ["data.valid=other.txt", "net.eval_every=3", "net.patience=3", "net.max_batches=99"]
    straight = train(*changes, out="straight")
    interrupted(straight.step - 2, *changes)
    assert_same_run(train(resume=True), straight)
    assert train(resume=True).step == straight.step
    assert "net.patience=0" in capsys.readouterr().err


def test_a_resumed_run_keeps_its_overrides_and_threads_from_any_working_folder(project, capsys):
    Path("more.txt").write_text("to be or not to be\n" * 40)
    changes = ["data.train=more.txt", "0.output=5"]
    straight = train(*changes, seed=3, threads=2, out=project / "straight")
    interrupted(7, *changes, seed=3, threads=2, out="out")
    assert str(project).encode() not in Path("out/checkpoint.weights").read_bytes()
    os.chdir("out")
    capsys.readouterr()
    assert_same_run(train(config="../model.cfg", out=".", resume=True, threads=None), straight)
    assert "2 threads" in capsys.readouterr().err


def test_resume_takes_the_newest_run_or_the_one_whose_resolved_config_is_named():
    straight = train(out="straight")
    interrupted(5)
    interrupted(9)
    assert train(resume=True).folder == Path("runs/model-2")
    assert_same_run(train(config="runs/model/resolved.cfg", resume=True), straight)


def test_resume_passes_over_the_runs_of_other_configs_with_a_like_name():
    interrupted(5)
    Path("model-2.cfg").write_text(CONFIG)
    interrupted(9, config="model-2.cfg")
    assert train(resume=True).folder == Path("runs/model")


def test_a_copied_checkpoint_resumes_in_a_new_folder_with_its_best_weights():
    Path("other.txt").write_text("derneerg eulb" * 20)
    changes = ["data.valid=other.txt", "net.eval_every=2"]
    straight = train(*changes)
    assert read_weights(straight.best).step < 15
    interrupted(15, *changes, out="lost")
    shutil.move("lost/checkpoint.weights", "kept.weights")
    resumed = train(weights="kept.weights", resume=True)
    assert tensors(resumed.best) == tensors(straight.best)
    assert tensors(resumed.final) == tensors(straight.final)


def test_what_a_kill_leaves_behind_is_tidied():
    straight = train(out="straight")
    interrupted(7)
    with Path("runs/model/metrics.jsonl").open("a") as file:
        file.write('{"step": 8, "loss": 9}\n{"step": 9, "lo')
    leftover = Path("runs/model/.checkpoint.weights.123.partial")
    leftover.write_bytes(b"half")
    assert_same_run(train(resume=True), straight)
    assert not leftover.exists()


def test_resuming_a_finished_run_says_how_to_train_longer(run):
    before = tensors(train().checkpoint)
    status, _, notes = run("train", "model.cfg", "--resume")
    assert status == 0 and "--set net.max_batches=40" in notes
    assert tensors("runs/model/checkpoint.weights") == before
    assert run("train", "model.cfg", "--resume", "--set", "net.max_batches=40").status == 0
    assert read_weights("runs/model/final.weights").step == 40


def test_a_run_can_be_ended_where_it_stands():
    interrupted(7)
    assert tensors(train("net.max_batches=7", resume=True).final) == tensors(
        train("net.max_batches=7").final
    )


def test_resuming_nothing_is_an_error_not_a_fresh_run():
    for out in [None, "typo"]:
        with pytest.raises(NetrunnerError, match="no checkpoint to resume"):
            train(resume=True, out=out)
    assert not Path("typo").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("output=8", "output=9"), r"model.cfg:12: .*layer 0 has output=9 \(was 8\)"),
        (("[lstm]", "[gru]"), r"layer 0 has \[gru\].*was \[lstm\]"),
        (("[net]", "[net]\nseed=2"), "started with seed=1"),
        (("=linear", "=relu"), r"layer 2 has activation=relu \(was linear\)"),
        (("type=text", "type=text\nvalid_fraction=0.2"), r"valid_fraction=0.2 \(was 0.1\)"),
    ],
)
def test_a_changed_network_or_split_is_named(change, words):
    interrupted(7)
    Path("model.cfg").write_text(CONFIG.replace(*change))
    with pytest.raises(ConfigError, match=words):
        train(resume=True)


def test_a_changed_data_file_is_named():
    interrupted(7)
    Path("text.txt").write_text(Path("text.txt").read_text()[::-1])
    with pytest.raises(DataError, match=r"text\.txt: this file has changed"):
        train(resume=True)


@pytest.mark.parametrize("change", ["batch=4", "optimizer=sgd", "average=0.5", "time_steps=3"])
def test_how_to_train_may_change_and_is_named(change, capsys):
    interrupted(7)
    assert train(f"net.{change}", resume=True).step == 20
    assert f"[net] has changed: {change}" in capsys.readouterr().err


def test_a_file_without_optimiser_state_continues_the_schedule_and_says_so(capsys):
    done = train("net.max_batches=8")
    resumed = train("net.policy=exp", "net.gamma=0.5", weights=done.final, resume=True)
    assert "momentum restarts" in capsys.readouterr().err
    first = metrics(resumed.folder)[0]
    assert (first["step"], first["rate"]) == (9, 0.02 * 0.5**9)


def test_a_bare_darknet_file_resumes_from_its_seen():
    stock = to_darknet(read_weights(train("net.max_batches=8").final))
    Path("bare.weights").write_bytes(b"".join(stock.weights))
    resumed = train(weights="bare.weights", resume=True)
    assert metrics(resumed.folder)[0]["step"] == 9
    assert read_weights(resumed.final).seen == 20 * 30


def test_fine_tuning_starts_at_step_0_keeps_the_vocabulary_and_names_what_is_new(capsys):
    first = train("net.max_batches=100")
    Path("more.txt").write_text("blue red ¿green end.\n" * 40)
    tuned = train("data.train=more.txt", weights=first.checkpoint)
    assert "¿" in capsys.readouterr().err
    assert read_weights(tuned.final).codec.vocabulary == read_weights(first.final).codec.vocabulary
    start, fresh_start = metrics(tuned.folder)[0], metrics(first.folder)[0]
    assert start["step"] == 1 and start["loss"] < 0.7 * fresh_start["loss"]


def test_loading_only_some_layers_must_be_asked_for(capsys):
    first = train()
    wider = CONFIG.replace("[dropout]\nprobability=0.1", "[connected]\noutput=8\nactivation=relu")
    Path("model.cfg").write_text(wider)
    with pytest.raises(WeightsError, match=r"1\.dontload=1"):
        train(weights=first.final)
    tuned = train("1.dontload=1", "0.freeze=1", weights=first.final)
    assert "layer 1, [connected], starts fresh" in capsys.readouterr().err
    old, new = (read_weights(each.final).arrays["0.recurrent.weights"] for each in (first, tuned))
    assert np.array_equal(old, new)


def test_a_few_real_kills_change_nothing():
    command = [sys.executable, SCRIPTS / "kill_and_resume.py", "--kills", "3", "--threads", "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
