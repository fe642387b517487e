import errno
import os
import pty
import shlex
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import yaml

from netrunner.config import read_config
from netrunner.engine.learner import Learner
from netrunner.support.errors import ConfigError, DeviceError, DivergedError, NetrunnerError
from netrunner.training import checks, validation
from netrunner.training.run.folder import RunFolder
from netrunner.training.run.painter import Painter
from netrunner.weights import read_weights
from tests.support.runs import (
    CONFIG,
    OVERFLOWING,
    assert_same_metrics,
    before_update,
    metrics,
    tensors,
    train,
    write_other_data,
)

pytestmark = pytest.mark.usefixtures("project")


def test_a_run_learns_fills_its_folder_and_ends_with_a_command_that_works(run):
    status, printed, notes = run("train", "model.cfg", "--set", "net.max_batches=150")
    assert status == 0
    assert "lstm" in notes and "float32" in notes and "step 150/150" in notes
    assert "\x1b" not in notes
    folder = Path("runs/model")
    assert {path.name for path in folder.glob("[!.]*")} == {
        *("final.weights", "best.weights", "checkpoint.weights"),
        *("metrics.jsonl", "loss.png", "resolved.cfg", "summary.json"),
    }
    assert (folder / "loss.png").read_bytes().startswith(b"\x89PNG")
    records = metrics(folder)
    assert set(records[0]) == {"step", "seconds", "rate", "loss", "valid_loss"}
    assert records[-1]["valid_loss"] < 0.4 * records[0]["loss"]
    assert run(*shlex.split(printed.splitlines()[-1])[1:]).status == 0


def test_later_runs_get_numbered_folders():
    assert [train().folder.name for _ in range(3)] == ["model", "model-2", "model-3"]


def test_cfg_yaml_a_dict_a_config_and_the_resolved_config_give_the_same_weights():
    config = read_config("model.cfg")
    Path("model.yaml").write_text(yaml.safe_dump(config.to_dict()))
    first = train("net.momentum=0.5", seed=7)
    for source in ["model.yaml", config.to_dict(), config]:
        assert tensors(train(config=source, seed=7).final) == tensors(first.final)
    assert tensors(train(config=first.folder / "resolved.cfg").final) == tensors(first.final)
    assert tensors(train(seed=8).final) != tensors(first.final)


def test_subdivisions_make_one_update_from_several_calls(monkeypatch):
    calls, accumulate = [], Learner.accumulate

    def counted(learner, batch, key):
        calls.append((learner.updates, len(batch.lengths), key))
        accumulate(learner, batch, key)

    monkeypatch.setattr(Learner, "accumulate", counted)
    done = train("net.subdivisions=3", "net.max_batches=2")
    assert [call[:2] for call in calls] == [(0, 2)] * 3 + [(1, 2)] * 3
    assert len({key for *_, key in calls}) == 6
    assert read_weights(done.final).seen == 2 * 6 * 5


def test_epochs_count_passes_over_the_training_part():
    symbols = int(0.9 * len(Path("text.txt").read_text()))
    assert train("net.epochs=2").step == -(-2 * symbols // 30)


def test_best_weights_have_the_lowest_validation_loss_and_patience_stops_the_run():
    Path("other.txt").write_text("derneerg eulb" * 20)
    done = train("data.valid=other.txt", "net.eval_every=3", "net.patience=2", "net.max_batches=99")
    scores = {
        each["step"]: each["valid_loss"] for each in metrics(done.folder) if each["valid_loss"]
    }
    best = read_weights(done.best)
    assert best.step == min(scores, key=scores.get) == done.step - 2 * 3
    assert done.step < 99
    assert done.report["loss"] == pytest.approx(scores[best.step], rel=1e-4)


def test_validating_changes_nothing_in_training():
    assert tensors(train("net.eval_every=1").final) == tensors(train().final)


def test_validation_data_too_large_to_keep_scores_the_same(monkeypatch):
    write_other_data("series")
    kept = train("net.eval_every=4")
    monkeypatch.setattr(validation, "_KEPT_BYTES", 0)
    assert_same_metrics(train("net.eval_every=4").folder, kept.folder)


def test_the_average_is_what_is_validated_and_saved():
    done, plain = train("net.average=0.9"), train()
    assert done.report["loss"] == pytest.approx(done.valid_loss, rel=1e-4)
    assert done.loss == pytest.approx(plain.loss) and done.valid_loss > plain.valid_loss


def test_without_validation_the_best_weights_are_the_final_ones():
    done = train("data.valid_fraction=0")
    assert tensors(done.best) == tensors(done.final)
    assert done.valid_loss is None and not done.report


def test_default_validation_scores_few_rows_beside_those_trained_on():
    done = train("net.max_batches=2000")
    validations = sum(each["valid_loss"] is not None for each in metrics(done.folder))
    held_back = len(Path("text.txt").read_text()) // 10
    assert validations > 5 and validations * held_back < 0.07 * 2000 * 30


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("max_batches=20\n", ""), "max_batches=1000 or epochs"),
        (("time_steps=5\n", ""), "time_steps"),
        (("activation=linear\n", ""), "activation"),
        (("[data]\ntype=text\ntrain=text.txt", ""), "no training data"),
        (("[softmax]", "[softmax]\nstopbackward=1"), "no layer has weights"),
    ],
)
def test_a_config_that_would_train_nothing_useful_is_refused_before_any_folder_is_made(
    change, words
):
    Path("model.cfg").write_text(CONFIG.replace(*change))
    with pytest.raises(ConfigError, match=words):
        train()
    assert not Path("runs").exists()


def test_batch_norm_is_refused_only_where_it_would_see_one_row():
    for small in ["net.batch=1", "net.subdivisions=6"]:
        with pytest.raises(ConfigError, match="batch norm can't be trained"):
            train(small, "0.batch_normalize=1")
    assert train("net.batch=1", "2.batch_normalize=1", device="reference").step == 20


def test_a_network_too_large_for_memory_is_refused_with_the_key_to_lower(monkeypatch):
    with pytest.raises(DeviceError, match=r"(?s)needs [\d,.]+ TB.*lower output in layer 0"):
        train("0.output=1000000")
    monkeypatch.setattr(checks, "available_memory", lambda: 300_000)
    with pytest.raises(DeviceError, match=r"(?s)300 kB is free.*lower batch"):
        train("net.batch=100", "net.time_steps=15")


def test_a_folder_that_holds_another_run_is_left_alone():
    done = train(out="out")
    before = {path: path.read_bytes() for path in done.folder.iterdir()}
    for weights in [None, done.best]:
        with pytest.raises(NetrunnerError, match="holds another run"):
            train(out="out", weights=weights)
    assert before == {path: path.read_bytes() for path in done.folder.iterdir()}


def test_two_trainers_cannot_share_a_folder():
    done = train()
    with RunFolder(done.folder).locked(), pytest.raises(NetrunnerError, match="another process"):
        train("net.max_batches=40", resume=True)


def test_an_unwritable_folder_is_refused_before_the_first_step():
    with before_update(1, pytest.fail), pytest.raises(NetrunnerError, match="can't write it"):
        train(out="text.txt/run")


def test_a_full_disk_leaves_the_last_files_whole_and_the_run_resumable(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with (
        monkeypatch.context() as patch,
        before_update(8, lambda _: patch.setattr(os, "fsync", full)),
        pytest.raises(NetrunnerError, match="No space left"),
    ):
        train("net.checkpoint_seconds=1e-9")
    assert read_weights("runs/model/checkpoint.weights").step == 7
    assert not list(Path("runs/model").glob("*.partial"))
    assert tensors(train(resume=True).final) == tensors(train().final)


def spoil_gradient(value):
    def spoil(learner):
        whole = learner.gradients.whole
        learner.backend.write(whole, np.full((1, whole.width), value))

    return spoil


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_gradient_that_is_not_finite_exits_3_naming_its_step_and_the_last_good_file(run, value):
    with before_update(37, spoil_gradient(value)):
        status, _, notes = run("train", "model.cfg", "--set", "net.max_batches=5000")
    assert status == 3
    assert "step 37," in notes and "learning_rate" in notes
    assert "last good file: runs/model/checkpoint.weights" in notes
    assert not Path("runs/model/final.weights").exists()


@pytest.mark.parametrize("changes", [["net.max_batches=1"], ["net.checkpoint_seconds=1e-9"], []])
def test_weights_that_overflow_never_reach_a_file(changes):
    with pytest.raises(DivergedError):
        train(*OVERFLOWING, "data.valid_fraction=0", *changes)
    (kept,) = Path("runs/model").glob("*.weights")
    assert all(np.isfinite(array).all() for array in read_weights(kept).arrays.values())


@pytest.mark.parametrize("size", [1e12, 1e25, 3e38])
@pytest.mark.parametrize("limit", [0, 1])
def test_one_finite_spike_does_not_end_a_run(size, limit):
    with before_update(5, spoil_gradient(size)):
        done = train("net.max_batches=100", f"net.max_grad_norm={limit}")
    assert done.valid_loss < 1.5


def test_two_unusable_gradients_in_a_row_end_a_run():
    spike = spoil_gradient(1e25)
    with (
        before_update(5, spike),
        before_update(6, spike),
        pytest.raises(DivergedError, match="step 6,"),
    ):
        train()


def test_a_terminal_gets_a_bar(monkeypatch):
    controller, terminal = pty.openpty()
    with monkeypatch.context() as patch, os.fdopen(terminal, "w", encoding="utf-8") as screen:
        patch.setenv("TERM", "xterm")
        patch.setenv("COLUMNS", "80")
        patch.setattr(sys, "stderr", screen)
        train()
        screen.write("THE END\n")
        screen.flush()
        shown = b""
        while b"THE END" not in shown:
            shown += os.read(controller, 4096)
    os.close(controller)
    assert "━" in shown.decode() and b"20/20  loss" in shown and b"symbols/s" in shown


def test_python_can_train_quietly_in_any_thread_and_use_the_model(capsys):
    runs = []
    thread = threading.Thread(target=lambda: runs.append(train(quiet=True)))
    thread.start()
    thread.join()
    assert capsys.readouterr() == ("", "")
    assert runs[0].model.predict("red", length=5).startswith("red")


def test_a_painter_that_cannot_start_costs_only_the_picture(monkeypatch, capsys):
    monkeypatch.setattr(sys, "executable", "no such program")
    monkeypatch.setattr("netrunner.api.training.shared_painter", Painter)
    assert train(plot=True).final.is_file()
    assert "loss.png was not drawn" in capsys.readouterr().err


def test_patience_without_validation_trains_to_the_end():
    assert train("net.patience=1", "data.valid_fraction=0").step == 20
