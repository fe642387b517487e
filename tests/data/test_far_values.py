"""Brief glitches are dropped only on request, and only a level that is new moves a window."""

import numpy as np
import pytest

import netrunner
from tests.support.tables import LINEAR


def forecaster(values, **keys):
    data = {"type": "series", "train": {"y": values}, "target": "y", "center": "none"} | keys
    config = {"net": {"time_steps": 6}, "data": data, "layers": [LINEAR]}
    model = netrunner.build(config, device="reference")
    return lambda history: model.predict({"y": history})["y"][0]


def test_a_burst_of_different_glitches_is_dropped_whole():
    values = 20 + np.sin(np.arange(600) / 3)
    forecast = forecaster(values, outliers="y")
    burst = [*values[:50], 65535, 32767, 65535, 16383]
    assert forecast(burst) == forecast([*values[:50], *[values[49]] * 4])


def test_only_a_level_that_training_never_saw_moves_the_window():
    values = 10 + np.sin(np.arange(6000))
    values[100:108] += 100
    forecast = forecaster(values)
    slope = forecast(np.full(6, 11.0)) - forecast(np.full(6, 10.0))  # the model is linear
    on_the_plateau = forecast(np.full(6, 10.0)) + 99 * slope
    assert forecast(np.full(6, 109.0)) == pytest.approx(on_the_plateau, rel=1e-3)
    assert forecast(np.full(6, 900.0)) == pytest.approx(900, rel=0.02)
