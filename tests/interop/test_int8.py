"""An int8 header computes the network with its weights rounded, and that is close to the whole."""

import numpy as np
import pytest

from netrunner.interop.exporting import export
from netrunner.interop.quantizing import pack_matrix, with_rounded_weights
from tests.support.exports import Header, calls, random_saved, saved_of, takes_ids
from tests.support.random_networks import make_case


def typical_error(header, saved, ids=False):
    """The 90th percentile, since a kink or a layer norm can make much of a small change."""
    errors = [
        np.abs(header(inputs, **extras) - expected).ravel() / max(1, np.abs(expected).max())
        for inputs, extras, expected in calls(saved, ids=ids)
    ]
    return np.percentile(np.concatenate(errors), 90)


def test_each_weight_is_within_half_a_step_of_its_own_units():
    weights = np.random.default_rng(0).normal(size=(37, 5)) * [1e-6, 1, 1e3, 0, 1]
    packed = pack_matrix(weights)
    assert (np.abs(packed.rounded - weights) <= np.abs(weights).max(0) / 254 * 1.001).all()
    assert packed.words.nbytes == 40 * 5


@pytest.mark.parametrize("seed", range(100, 124))
def test_any_network_matches_its_rounded_weights(seed, tmp_path):
    saved = random_saved(seed)
    ids, flags = takes_ids(saved), ["-DMODEL_SOFT_FLOAT"] * (seed % 4 > 1)
    header = Header(export(saved, tmp_path / "model.h", raw=not ids, int8=True)[0], *flags)
    assert typical_error(header, with_rounded_weights(saved, ids), ids) < 1e-3
    assert typical_error(header, saved, ids) < 3e-2


def test_no_sum_overflows_however_many_inputs_agree(tmp_path):
    layers = [{"connected": {"output": 3, "activation": "linear"}}]
    saved = saved_of(make_case({"net": {"inputs": 1101}, "layers": layers}, [1]))
    saved.arrays["0.weights"][:], saved.arrays["0.bias"][:] = [1, -1, 0], 0
    header = Header(export(saved, tmp_path / "model.h", int8=True)[0])
    inputs = np.ones((1, 2, 1101), np.float32)
    inputs[0, 1, 1:] = 0
    np.testing.assert_allclose(header(inputs)[0], [[1101, -1101, 0], [1, -1, 0]], 1e-2)
