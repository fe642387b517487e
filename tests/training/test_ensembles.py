"""An ensemble is one weight file, which works wherever a single network's does."""

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import netrunner
from netrunner.network.members import of_member
from tests.support.tables import KINDS, example_of

BRANCHING = [
    {"conv1d": {"output": 6, "size": 3, "stride": 2, "causal": 1, "batch_normalize": 1}},
    {"lstm": {"output": 6}},
    {"shortcut": {"from": -2}},
    {"connected": {"output": 3, "activation": "linear"}},
]


def train(config, out, *overrides, **options):
    options = {"quiet": True, "plot": False, "threads": 2} | options
    return netrunner.train(config, out=out, overrides=["net.ensemble=3", *overrides], **options)


def assert_same_weights(one, other):
    one, other = (netrunner.load(each).weights() for each in (one, other))
    assert list(one) == list(other)
    for name in one:
        assert_array_equal(one[name], other[name])


def test_the_output_is_the_members_mean_in_a_call_a_stream_and_onnx(tmp_path, run):
    net, x = {"inputs": 2}, np.random.default_rng(0).normal(size=(4, 8, 2)).astype(np.float32)
    ensemble = netrunner.build({"net": net | {"ensemble": 3}, "layers": BRANCHING})
    single, outputs = netrunner.build({"net": net, "layers": BRANCHING}), []
    for member in range(3):
        single.set_weights(of_member(ensemble.weights(), member))
        outputs.append(single.predict(x))
    assert np.std(outputs, 0).mean() > 0.01
    mean = np.mean(outputs, 0)
    assert_allclose(ensemble.predict(x), mean, atol=1e-6)
    stream = ensemble.stream()
    assert_allclose([stream.step(row) for row in x[0]], mean[0], atol=1e-6)
    ensemble.save(tmp_path / "e.weights")
    assert run("export", tmp_path / "e.weights", "-o", tmp_path / "e.onnx").status == 0
    session = onnxruntime.InferenceSession(str(tmp_path / "e.onnx"))
    assert_allclose(session.run(["output"], {"input": x})[0], mean, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_members_train_apart_on_any_number_of_cores_and_resume(kind, tmp_path, run):
    config = example_of(kind, tmp_path)
    whole = train(config, tmp_path / "whole", "net.max_batches=40")
    first, second = (of_member(whole.model.weights(), member) for member in (0, 1))
    assert first.keys() == second.keys()
    assert not any(np.array_equal(first[name], second[name]) for name in first)
    train(config, tmp_path / "parts", "net.max_batches=15", threads=1)
    resumed = train(config, tmp_path / "parts", "net.max_batches=40", resume=True, threads=1)
    assert_same_weights(whole.final, resumed.final)
    assert "member3." in run("inspect", whole.best).stdout
    assert "can't hold an ensemble" in run("export", whole.best, "-o", tmp_path / "x.cfg").stderr


def test_an_ensemble_of_text_models_carries_state_resumes_and_generates(project):
    whole = train("model.cfg", "whole", "net.max_batches=20", "net.policy=constant")
    train("model.cfg", "parts", "net.max_batches=7", "net.policy=constant")
    resumed = train("model.cfg", "parts", "net.max_batches=20", resume=True)
    assert_same_weights(whole.final, resumed.final)
    assert len(whole.model.generate(length=20)) == 20


def test_an_ensemble_can_start_from_one_network(tmp_path):
    config = example_of("table", tmp_path)
    single = train(config, tmp_path / "single", "net.ensemble=1")
    grown = train(config, tmp_path / "grown", "net.learning_rate=0", weights=single.best)
    assert grown.valid_loss == pytest.approx(single.valid_loss, rel=1e-5)
