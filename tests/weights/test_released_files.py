"""Checkpoints that release 0.1.0 wrote, one for each type of data, with what it predicted."""

import json
import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "fixtures/release-0.1.0"
NAMES = sorted(path.stem for path in FOLDER.glob("*.weights"))
NUMBER = re.compile(r"(?<![\w-])-?\d+\.\d+(?:e[-+]\d+)?")


def recorded(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def predicted(run, name, weights):
    inputs = {
        "text": ["--prompt", "the ", "--temperature", 0, "--length", 30],
        "arrays": [FOLDER / "arrays.npy"],
    }
    outcome = run("predict", weights, *inputs.get(name, [FOLDER / f"{name}.csv"]))
    assert outcome.status == 0, outcome.stderr
    return outcome.stdout


def assert_same(text, expected, tolerance):
    assert NUMBER.sub("#", text) == NUMBER.sub("#", expected)
    values, expected_values = ([*map(float, NUMBER.findall(each))] for each in (text, expected))
    assert values == pytest.approx(expected_values, rel=tolerance, abs=tolerance)


def test_every_type_of_data_has_a_checkpoint():
    assert {"text", "table", "series", "sequences", "arrays"} <= set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_it_predicts_and_scores_the_same(name, run):
    weights = FOLDER / f"{name}.weights"
    assert_same(predicted(run, name, weights), recorded(name)["predicted"], 1e-5)
    data = {"text": "text.txt", "arrays": "arrays.npz"}.get(name, f"{name}.csv")
    report = json.loads(run("eval", weights, FOLDER / data, "--json").stdout)
    assert report["loss"] == pytest.approx(recorded(name)["loss"], rel=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_it_resumes_to_the_same_model(name, run, tmp_path):
    files = [FOLDER / f"{name}.cfg", FOLDER / f"{name}.weights"]
    outcome = run("train", *files, "--resume", "--set", "net.max_batches=40", "--out", tmp_path)
    assert outcome.status == 0, outcome.stderr
    resumed = predicted(run, name, tmp_path / "final.weights")
    assert_same(resumed, recorded(name)["predicted_after_resuming"], 1e-3)
