"""Checkpoints that release 0.1.0 wrote, one for each type of data, with what it predicted.

`format-2` has the same configs' checkpoints in that version of the format.
"""

import json
import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "fixtures/release-0.1.0"
NAMES = sorted(path.stem for path in FOLDER.glob("*.weights"))
FORMAT_2 = FOLDER.with_name("format-2")
CHECKPOINTS = [*sorted(FOLDER.glob("*.weights")), *sorted(FORMAT_2.glob("*.weights"))]
NUMBER = re.compile(r"(?<![\w-])-?\d+\.\d+(?:e[-+]\d+)?")


each_checkpoint = pytest.mark.parametrize(
    "weights", CHECKPOINTS, ids=lambda path: f"{path.parent.name}-{path.stem}"
)


def recorded(weights):
    return json.loads(weights.with_suffix(".json").read_text())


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


@each_checkpoint
def test_it_predicts_and_scores_the_same(weights, run):
    name = weights.stem
    assert_same(predicted(run, name, weights), recorded(weights)["predicted"], 1e-5)
    data = {"text": "text.txt", "arrays": "arrays.npz"}.get(name, f"{name}.csv")
    report = json.loads(run("eval", weights, FOLDER / data, "--json").stdout)
    assert report["loss"] == pytest.approx(recorded(weights)["loss"], rel=1e-5)


@each_checkpoint
def test_it_resumes_to_the_same_model(weights, run, tmp_path):
    name = weights.stem
    files = [FOLDER / f"{name}.cfg", weights]
    outcome = run("train", *files, "--resume", "--set", "net.max_batches=40", "--out", tmp_path)
    assert outcome.status == 0, outcome.stderr
    resumed = predicted(run, name, tmp_path / "final.weights")
    assert_same(resumed, recorded(weights)["predicted_after_resuming"], 1e-3)
