import pytest

from netrunner.config import read_config


@pytest.fixture
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def init(run):
    def drafted(*arguments, output="model.cfg"):
        outcome = run("init", *arguments, "-o", output)
        assert outcome.status == 0, outcome.stderr
        return read_config(output), outcome.stderr

    return drafted


@pytest.fixture
def train(run):
    def trained(*overrides, config="model.cfg"):
        settings = [part for each in overrides for part in ("--set", each)]
        outcome = run("train", config, "--out", "run", "--threads", 1, *settings)
        assert outcome.status == 0, outcome.stderr
        return "run/best.weights"

    return trained
