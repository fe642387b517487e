import re
from pathlib import Path

import pytest

import netrunner
from netrunner.backends import open_backend
from netrunner.graph.expr import where
from netrunner.layers import LAYERS
from tests.support.random_networks import assert_conforms, make_case

PAGE = Path(__file__).parents[2] / "docs" / "new-cell.md"
CELL, USE = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)


@pytest.fixture
def namespace():
    names = {"__name__": __name__}
    exec(CELL, names)
    yield names
    del LAYERS["mgu"]


def test_the_documented_cell_is_short_and_learns_on_the_fast_path(namespace):
    assert len(CELL.splitlines()) < 30
    exec(USE, namespace)
    assert namespace["model"].arena().backend.kind == "cpu"
    assert namespace["loss"] < 0.05


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (lambda cell, h: [cell.gates(h)[0] + cell.gates(h, "forget")[0]], "'forget' twice"),
        (lambda cell, h: [cell.from_input()[0] * cell.gates(h, "forget")[0]], "'forget' twice"),
        (lambda cell, h: cell.gates(h, "froget"), "must be gates of this cell"),
        (lambda cell, h: cell.gates(h), "a value for each of"),
        (lambda cell, h: [where(h == 0, 1, h)], "equal"),
    ],
)
def test_a_mistake_in_a_step_is_named(namespace, monkeypatch, step, words):
    monkeypatch.setattr(namespace["Mgu"], "step", lambda _, cell, states: step(cell, *states))
    with pytest.raises((TypeError, ValueError), match=words):
        netrunner.build({"net": {"inputs": 1}, "layers": ["mgu"]})


def test_a_comparison_counts_as_0_or_1(namespace, monkeypatch):
    def step(_, cell, states):
        a, b = cell.gates(*states)
        return [(a > 0) * b + where((a > 0) + (b > 0), a, 0)]

    monkeypatch.setattr(namespace["Mgu"], "step", step)
    case = make_case({"net": {"inputs": 6}, "layers": [{"mgu": {"output": 19}}]}, [5, 2])
    assert_conforms(case, open_backend("cpu", threads=1), 1e-5)


def test_the_documented_cell_agrees_with_the_reference_under_shared_options(namespace):
    layer = {"output": 19, "peephole": 1, "bidirectional": 1, "layer_norm": 1}
    case = make_case({"net": {"inputs": 6}, "layers": [{"mgu": layer}]}, [5, 2, 7])
    assert_conforms(case, open_backend("cpu", threads=2), 1e-5)
