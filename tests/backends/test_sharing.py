"""However cores share the work, the result is the same; and new rates compile nothing."""

from itertools import cycle

import numpy as np
import pytest

from netrunner.backends.cpu import jit, sharing
from netrunner.backends.cpu.backend import CpuBackend
from netrunner.backends.cpu.balance import Balance
from netrunner.backends.cpu.layouts import LINE_WORDS
from netrunner.backends.cpu.target import choose_target
from tests.support.random_networks import (
    assert_conforms,
    everything,
    make_case,
    random_case,
    relative_error,
)


@pytest.mark.parametrize("precision", choose_target().precisions)
@pytest.mark.parametrize("seed", [0, 3, 5, None])
def test_results_do_not_depend_on_the_threads_shares(precision, seed, monkeypatch):
    monkeypatch.setattr(sharing, "THREAD_COST", 1)
    monkeypatch.setattr(sharing, "_BARRIER_COST", 100)
    wide = {"net": {"inputs": 700}, "layers": [{"lstm": {"output": 90}}, "softmax"]}
    case = make_case(wide, range(1, 30)) if seed is None else random_case(seed, 70)
    even = everything(case, CpuBackend(precision, 3))
    cuts, start = cycle([[0, 1, 2, 12], [0, 7, 11, 12], [0, 2, 9, 12]]), Balance.__init__

    def start_unevenly(balance, threads):
        start(balance, threads)
        if threads == 3:
            balance.cuts[:] = next(cuts)

    monkeypatch.setattr(Balance, "__init__", start_unevenly)
    uneven = everything(case, CpuBackend(precision, 3))
    assert all(relative_error(uneven[group], even[group]) == 0 for group in even)


@pytest.mark.parametrize(
    ("speeds", "shares"),
    [([1, 0.6], [5, 3]), ([1, 0.95], [4, 4]), ([0.3, 1, 1, 0.6], [1, 6, 6, 3])],
)
def test_faster_cores_come_to_take_more_slices(speeds, shares):
    balance = Balance(len(speeds))
    for _ in range(40):
        balance.busy[::LINE_WORDS] = 1e6 * np.diff(balance.cuts) / speeds
        balance.count(10**10)
    assert np.diff(balance.cuts).tolist() == shares


def test_changed_rates_take_effect_and_compile_nothing(monkeypatch):
    def train(dropout, **net):
        layers = [{"lstm": {"output": 9, "recurrent_dropout": dropout}}]
        layers += [{"dropout": {"probability": dropout}}, "softmax"]
        net |= {"inputs": 3, "optimizer": "adamw"}
        assert_conforms(make_case({"net": net, "layers": layers}, [4, 2]), CpuBackend(), 1e-4)

    train(0.1, max_grad_norm=1, average=0.9)
    monkeypatch.setattr(jit, "cached_code", lambda *_: pytest.fail("a new kernel was needed"))
    train(0.5, max_grad_norm=0.3, average=0.5, decay=0, b1=0.5, b2=0.9, eps=1e-3)
