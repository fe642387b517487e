"""`netrunner export`, and its files for darknet."""

import json

import numpy as np
import pytest

import netrunner
from netrunner.interop.exporting import export
from netrunner.layers import LAYERS
from netrunner.layers.lstm import Lstm
from netrunner.weights import write_weights
from tests.support.darknet_cases import LOADABLE, folder_of
from tests.support.exports import HOSTILE, Header, Onnx, assert_close, calls, saved_of
from tests.support.models import text_model
from tests.support.random_networks import make_case


@pytest.fixture
def weights(tmp_path):
    def write(*layers, spoil=False):
        saved = saved_of(make_case({"net": {"inputs": 3}, "layers": list(layers)}, [1]))
        if spoil:
            saved.arrays["0.input.bias"][1] = np.nan
        write_weights(tmp_path / "own.weights", saved)
        return tmp_path / "own.weights"

    return write


@pytest.mark.parametrize("case", sorted(set(LOADABLE) - {"legacy-transposed"}))
def test_a_bare_file_exported_to_darknet_is_byte_identical(case, run, tmp_path):
    bare, config = folder_of(case) / "model.weights", folder_of(case) / "model.cfg"
    assert run("export", bare, "--config", config, "-o", tmp_path / "a.weights").status == 0
    again = ["--config", tmp_path / "a.cfg", "-o", tmp_path / "b", "--to", "darknet"]
    assert run("export", tmp_path / "a.weights", *again).status == 0
    assert (tmp_path / "a.weights").read_bytes() == bare.read_bytes()
    assert (tmp_path / "b.weights").read_bytes() == bare.read_bytes()


def test_what_darknet_lacks_is_refused_by_name(weights, run, tmp_path):
    refused = run("export", weights({"lstm": {"peepholes": 1}}), "-o", tmp_path / "a.weights")
    assert (refused.status, "peepholes" in refused.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["own.weights"]


@pytest.mark.parametrize(
    "output", ["own.weights", "own.cfg", "own", "mine.weights", "mine.cfg", "final.weights"]
)
def test_an_export_replaces_no_config_and_no_trained_weights(output, weights, run, tmp_path):
    own = weights("lstm")
    (tmp_path / "mine.cfg").write_text("my config")
    (tmp_path / "final.weights").write_bytes(own.read_bytes())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run("export", own, "-o", tmp_path / output, "--to", "darknet").status == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("output", "spoil", "cause"),
    [("a.bin", False, "--to"), ("no/a.h", False, "can't write"), ("a.h", True, "NaN")],
)
def test_a_bad_request_says_why(output, spoil, cause, weights, run, tmp_path):
    refused = run("export", weights("lstm", spoil=spoil), "-o", tmp_path / output)
    assert (refused.status, cause in refused.stderr) == (2, True)


@pytest.mark.parametrize("symbols", ["chars", "words"])
def test_a_text_model_takes_ids_and_brings_its_vocabulary(symbols, run, tmp_path):
    text = " ".join([*HOSTILE, "long" * 2000]) + "\n"
    (tmp_path / "a.txt").write_text(text * 50, "utf-8")
    text_model(tmp_path / "a.txt", symbols=symbols).save(tmp_path / "own.weights")
    for name in ("model.onnx", "model.h", "stock.weights"):
        assert run("export", tmp_path / "own.weights", "-o", tmp_path / name).status == 0

    model = netrunner.load(tmp_path / "own.weights", device="reference")
    runtime, header = Onnx(tmp_path / "model.onnx"), Header(tmp_path / "model.h")
    entries = list(model.codec.vocabulary.entries)
    assert json.loads(runtime.metadata["symbol_names"]) == header.names("symbol") == entries
    assert json.loads((tmp_path / "stock.json").read_text())["symbol_names"] == entries
    assert str(tmp_path) not in runtime.metadata["config"]
    ids = np.random.default_rng(0).integers(0, len(entries), (3, 17))
    assert_close(runtime(ids), model.predict(ids))
    assert_close(header(ids), model.predict(ids))


def test_a_cell_of_your_own_is_exported_as_it_steps(tmp_path):
    class Damped(Lstm):
        section = "damped"

        def step(self, cell, states):
            return [0.5 * state for state in super().step(cell, states)]

    try:
        layers = [{"damped": {"output": 4, "bidirectional": 1}}]
        saved = saved_of(make_case({"net": {"inputs": 3}, "layers": layers}, [1]))
    finally:
        del LAYERS["damped"]
    (graph,), (header,) = (export(saved, tmp_path / name) for name in ("model.onnx", "model.h"))
    runtimes = [Onnx(graph), Header(header)]
    for inputs, _, expected in calls(saved):
        for runtime in runtimes:
            assert_close(runtime(inputs), expected)
