import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from netrunner.support.errors import NetrunnerError
from netrunner.training.run.folder import RunFolder
from netrunner.weights import read_weights
from tests.support.mpi import MPIEXEC, loopback_command
from tests.support.runs import OVERFLOWING, assert_same_metrics, train, write_other_data

pytestmark = pytest.mark.usefixtures("project")
needs_mpi = pytest.mark.skipif(not MPIEXEC.exists(), reason="the mpich wheel is not installed")
EXACT = ["1.probability=0", "net.batch=7", "net.eval_every=5"]


def start(ranks, *overrides, options=()):
    settings = [word for each in overrides for word in ("--set", each)]
    command = [sys.executable, "-m", "netrunner", "train", "model.cfg", "--device", "cpu"]
    return subprocess.Popen(
        loopback_command(ranks, [*command, "--threads", "1", *settings, *options]),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(job, status=0):
    try:
        printed, _ = job.communicate(timeout=120)
    finally:
        job.kill()
    assert job.returncode == status, printed
    return printed


def largest_difference(path, other):
    ours, theirs = read_weights(path).arrays, read_weights(other).arrays
    return max(np.abs(ours[name] - theirs[name]).max() for name in ours)


@needs_mpi
def test_two_ranks_match_one_and_only_the_first_writes_and_speaks():
    Path("other.txt").write_text(Path("text.txt").read_text()[::-1])  # long enough for 3 lanes
    alone = train(*EXACT, "data.valid=other.txt", out="alone")
    printed = finish(start(2, *EXACT, "data.valid=other.txt"))
    assert os.listdir("runs") == ["model"]  # noqa: PTH208
    assert printed.count("2 ranks") == printed.count("netrunner predict") == 1
    assert largest_difference("runs/model/final.weights", alone.final) < 1e-5
    assert_same_metrics("runs/model", alone.folder)


@needs_mpi
@pytest.mark.parametrize("kind", ["sequences", "arrays"])
def test_ranks_with_unequal_numbers_of_rows_match_one(kind):
    write_other_data(kind)
    alone = train(*EXACT, out="alone")
    finish(start(2, *EXACT))
    assert largest_difference("runs/model/final.weights", alone.final) < 1e-5
    assert_same_metrics("runs/model", alone.folder)


@needs_mpi
def test_a_run_resumes_on_other_numbers_of_ranks():
    alone = train(*EXACT, out="alone")
    train(*EXACT, "net.max_batches=6")
    finish(start(3, "net.max_batches=13", options=["--resume"]))
    assert largest_difference(train("net.max_batches=20", resume=True).final, alone.final) < 1e-5


@needs_mpi
def test_ranks_average_their_batch_norm_statistics():
    changes = [*EXACT, "net.batch=8", "2.batch_normalize=1", "net.max_batches=1"]
    alone = read_weights(train(*changes, out="alone").final).arrays
    finish(start(2, *changes))
    shared = read_weights("runs/model/final.weights").arrays
    for name in ("2.mean", "2.mass"):
        np.testing.assert_allclose(shared[name], alone[name], atol=1e-6)


@needs_mpi
def test_an_error_on_every_rank_is_told_once():
    assert finish(start(2, *OVERFLOWING), status=3).count("diverged") == 1


@needs_mpi
def test_an_error_on_one_rank_ends_the_job():
    with RunFolder(Path("out")).locked():
        assert "another process" in finish(start(2, options=["--out", "out"]), status=2)


@needs_mpi
def test_sigterm_to_the_launcher_saves_a_checkpoint():
    job = start(2, "net.max_batches=100000000")
    records = Path("runs/model/metrics.jsonl")
    while job.poll() is None and not (records.exists() and records.stat().st_size):
        time.sleep(0.05)
    job.send_signal(signal.SIGTERM)
    assert "interrupted at step" in job.communicate(timeout=60)[0]
    assert read_weights("runs/model/checkpoint.weights").step > 0


def test_ranks_without_mpi4py_are_refused_rather_than_run_apart(monkeypatch):
    monkeypatch.setenv("PMI_SIZE", "2")
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    with pytest.raises(NetrunnerError, match=r"pip install mpi4py"):
        train()


@needs_mpi
def test_ranks_share_one_search_and_train_its_result_together():
    command = [sys.executable, "-m", "netrunner", "tune", "model.cfg", "--budget", "12"]
    command += ["--threads", "1", "--out", "out"]
    done = subprocess.run(loopback_command(2, command), capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert "searching on 2 cores" in done.stderr and "2 ranks" in done.stderr
    assert Path("out/trials.csv").read_text().count("the given config") == 1
    assert read_weights("out/best.weights").network.config.net.refit
