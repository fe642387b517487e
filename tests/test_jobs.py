"""Every kind of job, from files to predictions. Installed copies and other platforms run it too."""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import click
import numpy as np
import pytest
import soundfile
from filelock import FileLock

from netrunner.cli import main
from netrunner.support.files import replacing

DATA = Path(__file__).parents[1] / "data"
BRIEFLY = ["--set", "net.max_batches=20", "--set", "net.eval_every=10", "--threads", "2"]


@pytest.fixture(autouse=True)
def _in_an_awkward_folder(tmp_path, monkeypatch):
    (tmp_path / "my données & more").mkdir()
    monkeypatch.chdir(tmp_path / "my données & more")


def table():
    return [DATA / "penguins.csv", "--target", "species"], DATA / "penguins.csv"


def forecast():
    return [DATA / "co2.csv", "--target", "co2", "--horizon", 4], DATA / "co2.csv"


def recordings():
    random = np.random.default_rng(0)
    rows = [
        f"r{number},{step},{np.sin(step / (1 + number % 2)) + random.normal():.2f},k{number % 2}"
        for number in range(30)
        for step in range(20)
    ]
    Path("moves.csv").write_text("\n".join(["id,step,x,kind", *rows]))
    return ["moves.csv", "--target", "kind", "--id", "id"], "moves.csv"


def spoken_words():
    for name, pitch in [("low", 0.3), ("high", 1.5)]:
        Path("clips", name).mkdir(parents=True)
        for number in range(6):
            clip = np.sin(pitch * np.arange(2000 + 50 * number)) / 2
            soundfile.write(f"clips/{name}/{number}.wav", clip, 8000)
    return ["clips"], "clips/low/0.wav"


def amplifier():
    dry = np.random.default_rng(0).normal(0, 0.1, 48_000)
    soundfile.write("dry.wav", dry, 8000)
    soundfile.write("amp.wav", np.tanh(5 * dry) / 2, 8000)
    return ["dry.wav", "--target", "amp.wav"], "dry.wav"


def tags():
    towns = ["Paris", "Oslo", "Lima", "Cairo", "Łódź", "Turin", "Delhi", "Perth"]
    lines = (f"we O\nleft O\n{town} B-LOC\n\n{town} B-LOC\nis O\nfar O\n\n" for town in towns)
    Path("places.conll").write_text("".join(lines), "utf-8")
    return ["places.conll"], "places.conll"


def text():
    Path("towns.txt").write_bytes((DATA / "towns.txt").read_bytes().rpartition(b"\n")[0][:9000])
    return ["towns.txt"], None


@pytest.mark.parametrize("job", [table, forecast, recordings, spoken_words, amplifier, tags, text])
def test_init_train_predict_inspect_and_export(job, run):
    given, source = job()
    weights, output = "runs/model/best.weights", "out.wav" if job is amplifier else "out.txt"
    for command in [
        ["init", *given, "-o", "model.cfg"],
        ["train", "model.cfg", *BRIEFLY],
        ["predict", weights, *([source] if source else []), "-o", output],
        ["inspect", weights],
        ["export", weights, "-o", "model.h"],
    ]:
        done = run(*command)
        assert done.status == 0, done.stderr
    assert all(Path(name).stat().st_size for name in (output, "model.h", "runs/model/loss.png"))
    assert "\\" not in Path("model.cfg").read_text("utf-8")  # so that it works on any system


def test_tune_and_then_resume(run):
    run("init", DATA / "penguins.csv", "--target", "species", "-o", "model.cfg")
    done = run("tune", "model.cfg", "--budget", 2, "--out", "tuned", *BRIEFLY)
    assert done.status == 0, done.stderr
    assert run("train", "model.cfg", *BRIEFLY).status == 0
    assert run("train", "model.cfg", "--resume", "--set", "net.max_batches=30").status == 0
    scores = run("eval", "tuned/best.weights", DATA / "penguins.csv", "--json").stdout
    assert json.loads(scores)["scored"] > 300


def test_the_printed_command_runs_in_the_shell_and_any_letters_pass_through_a_pipe(run):
    names = (DATA / "penguins.csv").read_text("utf-8").replace("Gentoo", "ペンギン")
    Path("new birds.csv").write_text(names, "utf-8")
    run("init", "new birds.csv", "--target", "species", "-o", "R&D.cfg")
    printed = run("train", "R&D.cfg", "--set", "net.max_batches=200").stdout.splitlines()[-1]
    assert printed.startswith("netrunner predict")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    for command in (printed, printed.replace("predict", "eval")):
        done = subprocess.run(
            f'"{sys.executable}" -m {command}', shell=True, capture_output=True, env=environment
        )
        assert "ペンギン" in done.stdout.decode(), done.stderr


def test_a_pattern_reaches_init_as_it_was_typed(monkeypatch):
    header, *rows = (DATA / "penguins.csv").read_text().splitlines()
    for part in (0, 1):
        Path(f"birds{part}.csv").write_text("\n".join([header, *rows[part::2]]))
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["netrunner", "init", "birds*.csv", "--target", "species"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert "birds*.csv" in next(Path().glob("*.cfg")).read_text("utf-8")


def test_a_folder_in_use_is_refused(run):
    shutil.copy(DATA / "penguins.csv", ".")
    run("init", "penguins.csv", "--target", "species", "-o", "model.cfg")
    with FileLock("busy/.lock"):
        assert "another process is training" in run("train", "model.cfg", "--out", "busy").stderr


def test_a_file_that_is_briefly_open_is_still_replaced():
    path = Path("best.weights")
    path.write_bytes(b"old")
    with path.open("rb") as reader:
        threading.Timer(0.2, reader.close).start()
        with replacing(path) as file:
            file.write(b"new")
    assert path.read_bytes() == b"new"
