"""On networks that branch, the CPU computes what the reference does, in one call or in many."""

import numpy as np
import pytest

from netrunner.api.model import Model
from netrunner.backends.cpu.backend import CpuBackend
from netrunner.config import parse_config
from tests.support.exports import assert_close, saved_of
from tests.support.random_branches import branching_case
from tests.support.random_networks import assert_conforms, fill_label_columns, make_case
from tests.support.rounding import RoundingReference
from tests.test_cpu_backend import needs_bf16


@pytest.mark.parametrize("seed", range(16))
def test_the_cpu_matches_the_reference(seed):
    assert_conforms(branching_case(seed, widest=24), CpuBackend(threads=1 + seed % 3), 2e-5)


@needs_bf16
@pytest.mark.parametrize("seed", [2, 5, 9, 15, 27, 38])
def test_bf16_differs_only_by_the_rounding_of_operands(seed):
    """In these, rounding takes a few values across a kink, which moves gradients by up to 30%."""
    case = branching_case(seed, widest=24)
    assert_conforms(case, CpuBackend("bf16", 1 + seed % 3), 1e-3, RoundingReference())


@pytest.mark.parametrize("seed", range(30))
def test_a_causal_network_gives_the_same_however_its_input_is_cut(seed):
    case, random = branching_case(seed, causal=True), np.random.default_rng(seed)
    network, model = case.network, Model(saved_of(case), "reference" if seed > 3 else "cpu")
    inputs = random.standard_normal((2, 23, network.inputs), np.float32)
    static = random.standard_normal((2, network.static_inputs), np.float32)
    fill_label_columns(network, random, inputs, static)
    extras = {"static": static} if network.static_inputs else {}
    whole = model.run(inputs, **extras)

    stream = model.stream()
    steps = [stream.step(inputs[:, 0], **extras)] + [
        stream.step(inputs[:, t]) for t in range(1, 23)
    ]
    assert_close(np.stack(steps, 1), whole.output)
    state, parts = None, []
    for part in np.split(inputs, [5, 6, 13], 1):
        output, state = model.run(part, state=state, **extras)
        parts.append(output)
    assert_close(np.concatenate(parts, 1), whole.output)
    for name, values in whole.state.items():
        assert_close(state[name], values)
        assert_close(stream.state[name], values)


def test_long_unequal_sequences_come_out_as_each_does_alone():
    """These take several calls, in which some have ended and the strides start anywhere."""
    front = {"conv1d": {"output": 3, "stride": 7, "dilation": 5, "causal": 1}}
    layers = [front, {"mingru": {"output": 3}}, front]
    model = Model(saved_of(make_case({"net": {"inputs": 2}, "layers": layers}, [1])), "cpu")
    inputs = [np.random.default_rng(n).standard_normal((n, 2)) for n in (1400, 5000, 1, 2800)]
    for sequence, output in zip(inputs, model.predict(inputs), strict=True):
        assert_close(output, model.predict(sequence))


@pytest.mark.parametrize("seed", range(10))
def test_a_config_comes_back_from_its_cfg(seed):
    config = branching_case(seed).network.config
    assert parse_config(config.to_cfg()) == config
