import re
from pathlib import Path

import pytest

from netrunner.backends import open_backend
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


def test_the_documented_cell_agrees_with_the_reference_under_shared_options(namespace):
    layer = {"output": 19, "peephole": 1, "bidirectional": 1, "layer_norm": 1}
    case = make_case({"net": {"inputs": 6}, "layers": [{"mgu": layer}]}, [5, 2, 7])
    assert_conforms(case, open_backend("cpu", threads=2), 1e-5)
