"""`[cost] type=esr`, against its definition in NumPy."""

import numpy as np
import pytest

import netrunner
from netrunner.support.errors import ConfigError

RANDOM = np.random.default_rng(0)
INPUTS, TARGETS = RANDOM.normal(size=(3, 9, 2)), RANDOM.normal(size=(3, 9, 2)) * [1, 5]
TARGETS[0, :3] = TARGETS[1, 5, 1] = np.nan


def built(device, **cost):
    layers = [{"lstm": {"output": 3}}, {"connected": {"output": 2, "activation": "linear"}}]
    parts = {"net": {"inputs": 2, "momentum": 0, "decay": 0}, "layers": [*layers, {"cost": cost}]}
    return netrunner.build(
        parts, device=device, precision="float64" if device == "reference" else "float32"
    )


def ratio(outputs, share):
    signals = [outputs - TARGETS, TARGETS]
    error, truth = (x[:, 1:] - share * x[:, :-1] if share else x for x in signals)
    power = np.nanmean(truth**2, (0, 1)) + 1e-5
    return np.nansum(error**2 / power) / (~np.isnan(truth)).any(2).sum()


@pytest.mark.parametrize("device", ["reference", "cpu"])
@pytest.mark.parametrize("share", [0, 0.85])
def test_its_value_and_gradient_follow_the_definition(device, share):
    model, exact = (built(each, type="esr", pre_emphasis=share) for each in (device, "reference"))
    before = exact.weights()
    loss = netrunner.Trainer(model).step(INPUTS, TARGETS, rate=1)
    assert loss == pytest.approx(ratio(exact.predict(INPUTS), share), rel=1e-5)
    for name, values in before.items():
        direction, ends = RANDOM.normal(size=values.shape), []
        for step in (1e-5, -1e-5):
            exact.set_weights(before | {name: values + step * direction})
            ends.append(ratio(exact.predict(INPUTS), share))
        half_slope = (ends[0] - ends[1]) / 4e-5  # like the other squares, it passes back half
        taken = np.sum((values - model.weights()[name]) * direction)
        assert taken == pytest.approx(half_slope, rel=1e-3, abs=1e-5)


def test_silence_gives_a_finite_loss():
    trainer = netrunner.Trainer(built("cpu", type="esr"))
    assert np.isfinite(trainer.step(INPUTS, np.zeros_like(TARGETS)))


def test_pre_emphasis_is_refused_where_it_has_no_meaning():
    with pytest.raises(ConfigError, match="only type=esr"):
        built("cpu", pre_emphasis=0.85)
