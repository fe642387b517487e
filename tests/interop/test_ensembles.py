"""Ensembles of random networks export like any other."""

from dataclasses import replace

import numpy as np
import pytest

from netrunner.interop.exporting import export
from netrunner.network.members import joined
from netrunner.network.wiring import Network
from netrunner.weights import SavedModel
from tests.support.exports import Header, Onnx, assert_close, calls, random_saved


def ensemble_of(saved, members):
    config = saved.network.config
    config = replace(config, net=config.net.model_copy(update={"ensemble": len(members)}))
    return SavedModel(Network(config, saved.network.shape), joined(members))


@pytest.mark.parametrize("seed", range(12))
def test_exports_agree_with_predict_and_equal_members_with_one(seed, tmp_path):
    saved = random_saved(seed)
    twins = calls(ensemble_of(saved, [saved.arrays] * 2))
    for (*_, one), (*_, two) in zip(calls(saved), twins, strict=True):
        assert_close(two, one)
    smaller = {name: values * np.float32(0.7) for name, values in saved.arrays.items()}
    ensemble = ensemble_of(saved, [saved.arrays, smaller])
    for runner, name in [(Onnx, "model.onnx"), (Header, "model.h")]:
        export(ensemble, tmp_path / name, raw=True)
        exported = runner(tmp_path / name)
        for inputs, extras, expected in calls(ensemble):
            assert_close(exported(inputs, **extras), expected)
