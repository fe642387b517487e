"""An int8 header computes what `export --data` scores, and that is close to float32."""

import numpy as np
import pytest

from netrunner.api.model import Model
from netrunner.interop.exporting import export
from netrunner.interop.int8_backend import int8_weights
from netrunner.interop.quantizing import pack_matrix
from tests.support.exports import Header, calls, random_saved, saved_of, takes_ids
from tests.support.random_networks import make_case


def simulated(saved):
    model = Model(saved)
    model._arena = int8_weights(saved)
    return model.predict


def typical_error(header, saved, ids=False, predict=None):
    """The 90th percentile, since a kink or a layer norm can make much of a small change."""
    errors = []
    for inputs, extras, expected in calls(saved, ids=ids):
        expected = predict(inputs, **extras) if predict else expected
        error = np.abs(header(inputs, **extras) - expected).ravel()
        errors.append(error / max(1, np.abs(expected).max()))
    return np.percentile(np.concatenate(errors), 90)


def test_each_weight_is_within_half_a_step_of_its_own_units():
    weights = np.random.default_rng(0).normal(size=(37, 5)) * [1e-6, 1, 1e3, 0, 1]
    packed = pack_matrix(weights)
    assert (np.abs(packed.rounded - weights) <= np.abs(weights).max(0) / 254 * 1.001).all()
    assert packed.words.nbytes == 40 * 5


@pytest.mark.parametrize("seed", range(100, 124))
def test_any_network_matches_its_simulation(seed, tmp_path):
    saved = random_saved(seed)
    ids, flags = takes_ids(saved), ["-DMODEL_SOFT_FLOAT"] * (seed % 4 > 1)
    header = Header(export(saved, tmp_path / "model.h", raw=not ids, int8=True)[0], *flags)
    assert typical_error(header, saved, ids, simulated(saved)) < (1e-3 if flags else 2e-4)
    assert typical_error(header, saved, ids) < 3e-2


def test_the_simulation_rounds_the_inputs_too(tmp_path):
    layers = [{"connected": {"output": 3, "activation": "linear"}}]
    saved = saved_of(make_case({"net": {"inputs": 600}, "layers": layers}, [1]))
    saved.arrays["0.weights"][:], saved.arrays["0.bias"][:] = 1, 0
    saved.arrays["0.weights"][0] = 0
    inputs = np.ones((1, 1, 600), np.float32)
    inputs[..., 0] = 1e6  # beside which the other 511 of its block round to 0
    header = Header(export(saved, tmp_path / "model.h", int8=True)[0])
    for outputs in (header(inputs), simulated(saved)(inputs)):
        np.testing.assert_allclose(outputs, 88, 1e-2)


@pytest.mark.parametrize("width", [10, 518])
def test_a_tied_table_is_stored_once(width, tmp_path):
    layers = [{"embedding": {"output": width}}, {"connected": {"tied": 0, "activation": "linear"}}]
    saved = saved_of(make_case({"net": {"inputs": 39}, "layers": layers}, [1]))
    header = Header(export(saved, tmp_path / "model.h", int8=True)[0])
    assert "static const int8_t" not in header.text
    assert typical_error(header, saved, True, simulated(saved)) < 1e-5
    assert typical_error(header, saved, True) < 1e-2


def test_no_sum_overflows_however_many_inputs_agree(tmp_path):
    layers = [{"connected": {"output": 3, "activation": "linear"}}]
    saved = saved_of(make_case({"net": {"inputs": 1101}, "layers": layers}, [1]))
    saved.arrays["0.weights"][:], saved.arrays["0.bias"][:] = [1, -1, 0], 0
    header = Header(export(saved, tmp_path / "model.h", int8=True)[0])
    inputs = np.ones((1, 2, 1101), np.float32)
    inputs[0, 1, 1:] = 0
    np.testing.assert_allclose(header(inputs)[0], [[1101, -1101, 0], [1, -1, 0]], 1e-2)
