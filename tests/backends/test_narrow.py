"""A narrow network's threads keep to their streams, and give what the reference gives."""

import pytest

from netrunner.backends.cpu import narrow, sharing
from netrunner.backends.cpu.backend import CpuBackend
from tests.support.random_branches import branching_case
from tests.support.random_networks import assert_conforms, make_case, random_case


@pytest.fixture
def rewritten(monkeypatch):
    """Lowers the thresholds, and lists the gradients that each thread then sums on its own."""
    gradients, by_thread = [], narrow._by_thread
    monkeypatch.setattr(sharing, "THREAD_COST", 1)
    monkeypatch.setattr(narrow, "_FEWEST_STEPS", 1)
    monkeypatch.setattr(narrow, "_by_thread", lambda *x: gradients.append(x) or by_thread(*x))
    return gradients


@pytest.mark.parametrize("draw", [random_case, branching_case])
def test_random_networks_conform(draw, rewritten):
    for seed in range(8):
        assert_conforms(draw(seed, widest=12), CpuBackend(threads=2 + seed % 2), 2e-3)
    assert len(rewritten) > 10


@pytest.mark.parametrize("lengths", [[150] * 8, [200, 31, 0, 97, 1], [3, 3]])
@pytest.mark.parametrize("thread_cost", [1, 10**12])
def test_long_and_unequal_sequences_conform(lengths, thread_cost, rewritten, monkeypatch):
    monkeypatch.setattr(sharing, "THREAD_COST", thread_cost)
    layers = [{"lstm": {"output": 40, "recurrent_dropout": 0.1}}, {"gru": {"output": 7}}]
    layers += [{"connected": {"output": 1, "activation": "linear"}}, {"cost": {"type": "esr"}}]
    case = make_case({"net": {"inputs": 1, "static_inputs": 2}, "layers": layers}, lengths)
    assert_conforms(case, CpuBackend(threads=2), 1e-4)
    assert rewritten
