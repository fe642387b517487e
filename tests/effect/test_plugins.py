"""The plug-ins' files play what `predict` writes."""

import json
from pathlib import Path

import numpy as np
import pytest

import netrunner
from netrunner.config import config_from_dict
from netrunner.data.effect.codec import EffectCodec
from netrunner.data.effect.knobs import Knob
from netrunner.network.wiring import Network
from netrunner.support.errors import NetrunnerError
from netrunner.weights import SavedModel
from tests.support.amplifiers import RATE, plucks
from tests.support.plugins import play_aidax, play_nam

SOUND = plucks(0.12).astype(np.float32)
HEAD = {"connected": {"output": 1, "activation": "linear"}}
LSTM, GRU = {"lstm": {"output": 8}}, {"gru": {"output": 10, "tanh": 1, "reset_after": 1}}
SKIP = {"shortcut": {"from": "input", "alpha": 0.5, "beta": 2}}
KNOBS = [Knob(name=name, low=2, high=10) for name in ("gain", "tone", "bass")]


def model_of(layers, knobs=0):
    """Every weight, bias and statistic is random."""
    codec = EffectCodec(sample_rate=RATE, knobs=KNOBS[:knobs], input_level=0.3, target_level=0.2)
    network = Network(config_from_dict({"net": {}, "layers": layers}, "test"), codec.shape)
    random = np.random.default_rng(0)
    arrays = {
        name: np.float32(random.uniform(-0.7, 0.7, each.shape) + (each.kind == "statistic"))
        for name, each in network.parameters.items()
    }
    return netrunner.Model(SavedModel(network, arrays, codec))


def assert_close(played, expected):
    assert np.ptp(expected) > 1e-4
    np.testing.assert_allclose(played, expected, rtol=0, atol=min(1e-5, 1e-3 * np.ptp(expected)))


def test_a_trained_model_plays_the_same_in_both(captured, run, tmp_path):
    expected = netrunner.load(captured.weights).predict(SOUND)
    for name, play in [("amp.nam", play_nam), ("amp.json", play_aidax)]:
        assert run("export", captured.weights, "-o", tmp_path / name).status == 0
        assert_close(play(tmp_path / name, SOUND), expected)
    assert json.loads((tmp_path / "amp.nam").read_text())["sample_rate"] == RATE


@pytest.mark.parametrize(
    "layers",
    [
        [LSTM, {"dropout": {"probability": 0.1}}, {"lstm": {"output": 5}}, HEAD, "cost"],
        [{"lstm": {"output": 3, "batch_normalize": 1, "static": 0}}, LSTM, HEAD],
    ],
)
def test_nam_holds_several_layers_at_one_setting(layers, tmp_path):
    model, knobs = model_of(layers, 2), {"gain": 3, "tone": 9.5}
    model.export(tmp_path / "amp.nam", knobs=knobs)
    assert_close(play_nam(tmp_path / "amp.nam", SOUND), model.predict(SOUND, knobs=knobs))


@pytest.mark.parametrize("layers", [[LSTM, HEAD], [GRU, HEAD], [LSTM, HEAD, SKIP, "cost"]])
def test_aidax_turns_two_knobs_over_their_range(layers, tmp_path):
    model = model_of(layers, 3)
    model.export(tmp_path / "amp.aidax", knobs={"tone": 5})
    expected = model.predict(SOUND, knobs={"gain": 4, "tone": 5, "bass": 10})
    assert_close(play_aidax(tmp_path / "amp.aidax", SOUND, [0.25, 1]), expected)


@pytest.mark.parametrize(
    ("to", "layers", "knobs", "message"),
    [
        ("nam", [GRU, HEAD], 0, r"can't hold layer 0, \[gru\]"),
        ("nam", [LSTM, HEAD, SKIP], 0, r"layer 2, \[shortcut\]"),
        ("nam", [LSTM, HEAD], 1, "--knob gain=6"),
        ("nam", [{"lstm": {"output": 8, "peepholes": 1}}, HEAD], 0, "peepholes=1"),
        ("nam", [{"lstm": {"output": 8, "projection": 4}}, HEAD], 0, "projection=4"),
        ("nam", [{"lstm": {"output": 8, "bidirectional": 1}}, HEAD], 0, "whole sequences"),
        ("nam", [LSTM, {"connected": {"output": 1, "activation": "tanh"}}], 0, "activation=tanh"),
        ("nam", [HEAD, LSTM, HEAD], 0, r"has \[connected\] \[lstm\] \[connected\]"),
        ("rtneural", [{"gru": {"output": 8, "tanh": 1}}, HEAD], 0, "with reset_after=1"),
        ("rtneural", [LSTM, LSTM, HEAD], 0, "one recurrent layer"),
        ("rtneural", [{"lstm": {"output": 81}}, HEAD], 0, "up to 80 units"),
        ("rtneural", [LSTM, HEAD], 3, "has 2 knobs"),
        ("rtneural", [LSTM, HEAD, {"shortcut": {"from": -1}}], 0, "from=input"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_by_name(to, layers, knobs, message, tmp_path):
    with pytest.raises(NetrunnerError, match=message):
        model_of(layers, knobs).export(tmp_path / "amp", to)
    assert not list(tmp_path.iterdir())


def test_a_stored_model_still_plays_what_its_nam_file_does():
    folder = Path(__file__).parents[1] / "fixtures/effect"
    played = netrunner.load(folder / "pedal.weights").predict(SOUND, knobs={"gain": 3})
    assert_close(play_nam(folder / "pedal.nam", SOUND), played)


def test_other_models_and_other_formats_are_told_apart(tmp_path):
    with pytest.raises(NetrunnerError, match="this is not one"):
        netrunner.build({"net": {"inputs": 1}, "layers": [LSTM, HEAD]}).export(tmp_path / "a.nam")
    with pytest.raises(NetrunnerError, match="--knob is for nam or rtneural"):
        model_of([LSTM, HEAD], 1).export(tmp_path / "a.h", knobs={"gain": 3})


def test_onnx_takes_samples_and_knobs_in_their_own_units(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    model = model_of([LSTM, HEAD], 1)
    session = onnxruntime.InferenceSession(*model.export(tmp_path / "amp.onnx"))
    feeds = {"input": np.r_[np.zeros(999, "f"), SOUND][None, :, None], "static": np.float32([[7]])}
    assert_close(session.run(None, feeds)[0].ravel()[999:], model.predict(SOUND, knobs={"gain": 7}))
