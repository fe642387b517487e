"""What `init` writes for recordings learns, exports, and has alternatives that train."""

import numpy as np
import pytest

import netrunner
from netrunner.data import open_data
from netrunner.network.wiring import Network
from netrunner.recipes.sequences import alternatives
from tests.support.exports import Header, Onnx
from tests.support.signals import recordings, wear_log

QUICK = {"net.max_batches": 60, "net.burn_in": 5, "net.eval_every": 60}


def drafted(table, **keys):
    return netrunner.init(
        table, **{"target": "label", "id": "clip", "time": "t", "quiet": True} | keys
    )


@pytest.mark.parametrize("count", [18, 120])
def test_it_learns_and_its_exports_agree(run, tmp_path, count):
    config, test = drafted(recordings(count)), recordings(30, seed=1)
    has_kernels = any(getattr(layer, "kernels", "") == "rocket" for layer in config.layers)
    assert has_kernels == (count < 100) and config.data.warp and config.net.refit
    trained = netrunner.train(
        config, out=tmp_path / "run", overrides=QUICK, threads=1, quiet=True, plot=False
    )
    assert trained.model.evaluate(test)["accuracy"] > 0.9
    predicted, first = trained.model.predict(test), test["clip"] == 0
    expected = [predicted[f"P({label})"][0] for label in ("down", "twice", "up")]
    inputs = np.stack([test["x"][first], test["y"][first]], 1)[None].astype(np.float32)
    for name, runner in [("model.onnx", Onnx), ("model.h", Header)]:
        assert run("export", trained.best, "-o", tmp_path / name).status == 0
        assert np.allclose(runner(tmp_path / name)(inputs)[0], expected, atol=2e-3)


def test_a_number_that_may_depend_on_size_or_speed_is_not_augmented():
    table = recordings(30)
    data = drafted(table | {"label": table["clip"] * 0.37}).data
    assert not (data.warp or data.gain or data.shift or data.noise)


@pytest.mark.parametrize(
    "config",
    [
        lambda: drafted(recordings(18)),
        lambda: drafted(wear_log(9), target="life", id="pump", time="cycle"),
    ],
)
def test_alternatives_differ_and_suit_the_data(config):
    config = config()
    others = alternatives(config, open_data(config))
    assert 2 <= len(others) <= 4 and any(each != config for each in others.values())
    for other in others.values():
        data = open_data(other)
        data.codec.check(Network(other, data.codec.shape))
        assert other != config


def test_random_kernels_ignore_a_level_and_pooling_counts_their_responses():
    layers = [{"conv1d": {"output": 64, "size": 9, "kernels": "rocket"}}]
    steps, pool = np.random.default_rng(0).normal(size=(40, 20)), {"pool": {"type": "positive"}}
    plain, pooled = (
        netrunner.build({"net": {"inputs": 20}, "layers": layers + more}) for more in ([], [pool])
    )
    responses, kernels = plain.predict(steps), plain.weights()["0.weights"].reshape(9, 20, 64)
    assert np.allclose(plain.predict(steps + 3)[4:-4], responses[4:-4], atol=1e-4)
    assert np.allclose(pooled.predict(steps), (responses > 0).mean(0))
    assert 1 <= kernels.any(0).sum(0).min() <= kernels.any(0).sum(0).mean() < 5
