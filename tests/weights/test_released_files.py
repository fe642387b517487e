"""Checkpoints that release 0.1.0 wrote, one for each type of data, with what it predicted.

`format-2` has the same configs' checkpoints in that version of the format. The later ones
have configs and data of their own.
"""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import soundfile

from netrunner.data.pipeline import KINDS
from netrunner.weights import read_weights

FOLDER = Path(__file__).parents[1] / "fixtures/release-0.1.0"
NAMES = sorted(path.stem for path in FOLDER.glob("*.weights"))
FILES = sorted(FOLDER.parent.glob("*-[0-9]*/*.weights"))
CHECKPOINTS = [path for path in FILES if path.stem != "calibrated"]
NUMBER = re.compile(r"(?<![\w-])-?\d+\.\d+(?:e[-+]\d+)?")


def each_of(paths):
    return pytest.mark.parametrize("weights", paths, ids=lambda x: f"{x.parent.name}-{x.stem}")


@pytest.fixture(autouse=True)
def beside_its_data(request, monkeypatch):
    if "weights" in request.fixturenames:
        folder = request.getfixturevalue("weights").parent
        monkeypatch.chdir(FOLDER if folder.name == "format-2" else folder)


def recorded(weights):
    return json.loads(weights.with_suffix(".json").read_text())


def data_of(weights):
    usual = {"text": "text.txt", "arrays": "arrays.npz"}.get(weights.stem, f"{weights.stem}.csv")
    return recorded(weights).get("data", usual)


def played(run, weights):
    with TemporaryDirectory() as folder:
        assert run("predict", weights, "dry.wav", "-o", f"{folder}/out.wav").status == 0
        return " ".join(f"{x:.7f}" for x in soundfile.read(f"{folder}/out.wav")[0][::500])


def predicted(run, original, weights):
    if original.stem == "effect":
        return played(run, weights)
    inputs = {
        "text": ["--prompt", "the ", "--temperature", 0, "--length", 30],
        "arrays": ["arrays.npy"],
    }
    outcome = run("predict", weights, *inputs.get(original.stem, [data_of(original)]))
    assert outcome.status == 0, outcome.stderr
    return outcome.stdout


def assert_same(text, expected, tolerance):
    assert NUMBER.sub("#", text) == NUMBER.sub("#", expected)
    values, expected_values = ([*map(float, NUMBER.findall(each))] for each in (text, expected))
    assert values == pytest.approx(expected_values, rel=tolerance, abs=tolerance)


def test_every_type_of_data_has_a_checkpoint():
    assert {"text", "table", "series", "sequences", "arrays"} <= set(NAMES)
    assert {*KINDS, "effect"} == {read_weights(path).codec.kind for path in CHECKPOINTS}


@each_of(FILES)
def test_it_predicts_and_scores_the_same(weights, run):
    assert_same(predicted(run, weights, weights), recorded(weights)["predicted"], 1e-5)
    target = ["--target", "wet.wav"] * (weights.stem == "effect")
    report = json.loads(run("eval", weights, data_of(weights), *target, "--json").stdout)
    score = "esr" if target else "loss"
    assert report[score] == pytest.approx(recorded(weights)[score], rel=1e-5)


@each_of(CHECKPOINTS)
def test_it_resumes_to_the_same_model(weights, run, tmp_path):
    files = [f"{weights.stem}.cfg", weights]
    outcome = run("train", *files, "--resume", "--set", "net.max_batches=40", "--out", tmp_path)
    assert outcome.status == 0, outcome.stderr
    resumed = predicted(run, weights, tmp_path / "final.weights")
    assert_same(resumed, recorded(weights)["predicted_after_resuming"], 1e-3)
