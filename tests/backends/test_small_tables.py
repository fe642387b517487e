"""Multiplying an embedding before the look-up changes nothing but rounding."""

import pytest

from netrunner.backends.cpu import backend as cpu
from netrunner.backends.cpu import sharing
from netrunner.backends.cpu.target import choose_target
from netrunner.graph.ops import Outer, Product, primitives
from netrunner.graph.tensor import Rows
from tests.support.random_networks import assert_conforms, make_case
from tests.test_cpu_backend import TOLERANCES

EMBEDDING = {"embedding": {"output": 36}}
LSTM = {"lstm": {"output": 36}}
# With each network, how many of a training step's products are then on the table.
NETWORKS = {
    "a chain": ([EMBEDDING, {"mingru": {"output": 40}}], 3),
    "a residual": ([EMBEDDING, LSTM, {"shortcut": {"from": 0}}], 2),
    "both ways": ([EMBEDDING, {"gru": {"output": 9, "bidirectional": 1}}], 4),
    "tied": ([EMBEDDING, LSTM, {"connected": {"tied": 0}}], 3),
    "tied at once": ([EMBEDDING, {"connected": {"tied": 0}}], 1),
    "frozen": ([{"embedding": {"output": 36, "freeze": 1}}, LSTM], 2),
    "dropped out": ([{"embedding": {"output": 36, "symbol_dropout": 0.2}}, LSTM], 0),
    "strided": ([EMBEDDING, LSTM, {"conv1d": {"output": 5, "stride": 2}}], 0),
}


@pytest.mark.parametrize("precision", choose_target().precisions)
@pytest.mark.parametrize("name", NETWORKS)
def test_the_cpu_matches_the_reference(name, precision, monkeypatch):
    (layers, expected), rewrite, programs = NETWORKS[name], cpu.with_small_tables_multiplied, []

    def recorded(program):
        programs.append(rewrite(program))
        return programs[-1]

    monkeypatch.setattr(cpu, "with_small_tables_multiplied", recorded)
    monkeypatch.setattr(sharing, "THREAD_COST", 1)
    monkeypatch.setattr(sharing, "_BARRIER_COST", 100)
    description = {"net": {"inputs": 11}, "layers": [*layers, "softmax"]}
    case = make_case(description, [9] * 12 + [5, 3, 1, 0] * 2, symbols=True)
    assert_conforms(case, cpu.CpuBackend(precision, 3), TOLERANCES[precision])
    on_tables = [
        sum(isinstance(op, Product | Outer) and op.rows is Rows.FIXED for op in primitives(each))
        for each in programs
    ]
    assert max(on_tables) == expected
