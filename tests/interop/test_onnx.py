"""onnxruntime computes what `predict` does."""

import numpy as np
import pytest

from netrunner.api.model import Model
from netrunner.interop.exporting import export
from tests.support.exports import Onnx, assert_close, calls, random_saved, saved_of
from tests.support.random_networks import fill_label_columns, make_case, random_state

pytest.importorskip("onnx")
HEAD = {"connected": {"output": 4, "activation": "linear"}}


def exported(saved, folder, raw=False):
    return Onnx(export(saved, folder / "model.onnx", raw=raw)[0])


def network_of(*layers, **net):
    return saved_of(make_case({"net": {"inputs": 5} | net, "layers": list(layers)}, [1]))


def assert_takes_lengths_and_state(saved, runtime):
    random, lengths = np.random.default_rng(0), np.array([4, 0, 6, 1])
    network = saved.network
    inputs = random.standard_normal((4, 6, network.inputs), np.float32)
    state = random_state(network, random, 4)
    static = random.standard_normal((4, network.static_inputs), np.float32)
    fill_label_columns(network, random, inputs, static)
    extras = {"static": static} if network.static_inputs else {}
    model = Model(saved, "reference", precision="float64")
    expected = model.run(inputs, lengths=lengths, state=state, **extras)

    inputs[np.arange(6) >= lengths[:, None]] = np.nan  # padding must not matter
    given = {f"state.{name}": values for name, values in state.items()}
    results = runtime.run(inputs, lengths=lengths, **given, **extras)
    assert_close(results["output"], expected.output)
    for name, values in expected.state.items():
        assert_close(results[f"next_state.{name}"], values)


@pytest.mark.parametrize("seed", range(120))
def test_any_network_matches_predict(seed, tmp_path):
    saved = random_saved(seed)
    runtime = exported(saved, tmp_path, raw=True)
    for inputs, extras, expected in calls(saved):
        assert_close(runtime(inputs, **extras), expected)
    if saved.network.recurrent and saved.network.topology.window_layer is None:
        assert_takes_lengths_and_state(saved, runtime)


@pytest.mark.parametrize("direction", [{}, {"reverse": 1}, {"bidirectional": 1}])
@pytest.mark.parametrize(
    ("operator", "layer", "options"),
    [
        ("LSTM", "lstm", {}),
        ("LSTM", "lstm", {"batch_normalize": 1}),
        ("LSTM", "lstm", {"candidate_activation": "logistic", "cell_activation": "relu"}),
        ("GRU", "gru", {"batch_normalize": 1}),
        ("GRU", "gru", {"tanh": 1, "reset_after": 1, "batch_normalize": 1}),
        ("RNN", "elman", {"activation": "relu"}),
    ],
)
def test_usual_cells_become_native_operators(operator, layer, options, direction, tmp_path):
    keys = {"output": 6} | options | direction
    saved = network_of({layer: keys}, {layer: keys | {"last": 1}}, HEAD, static_inputs=2)
    runtime = exported(saved, tmp_path)
    assert runtime.operators.count(operator) == 2
    assert "Scan" not in runtime.operators
    assert_takes_lengths_and_state(saved, runtime)


@pytest.mark.parametrize(
    "layer", [{"lstm": {"layer_norm": 1, "output": 6}}, {"rnn": {"output": 6}}]
)
def test_other_cells_become_a_scan(layer, tmp_path):
    assert exported(network_of(layer, HEAD), tmp_path).operators.count("Scan") == 1


def test_an_embedding_takes_ids(tmp_path):
    saved = network_of({"embedding": {"output": 3}}, {"gru": {"output": 6}}, HEAD, "softmax")
    runtime = exported(saved, tmp_path)
    for ids, _, expected in calls(saved, ids=True):
        assert_close(runtime(ids), expected)


def test_only_the_input_is_required(tmp_path):
    runtime = exported(network_of({"lstm": {"output": 6}}, HEAD), tmp_path)
    (required,) = runtime.session.get_inputs()
    assert (required.name, required.shape) == ("input", ["batch", "steps", 5])
    assert runtime.session.get_outputs()[0].shape == ["batch", "steps", 4]


def test_peepholes_stay_out_of_the_lstm_operator(tmp_path):
    saved = network_of({"lstm": {"output": 4, "peepholes": 1, "bidirectional": 1}}, HEAD)
    runtime = exported(saved, tmp_path)
    assert "LSTM" not in runtime.operators
    assert_takes_lengths_and_state(saved, runtime)


def test_state_and_lengths_can_be_ordinary_inputs(tmp_path):
    saved = network_of({"conv1d": {"output": 3, "causal": 1, "stride": 2}}, "lstm", HEAD)
    runtime = Onnx(export(saved, tmp_path / "model.onnx", explicit_state=True)[0])
    states = {f"state.{name}" for name in saved.network.state_widths}
    assert {each.name for each in runtime.session.get_inputs()} == {"input", "lengths", *states}
    assert not runtime.session.get_overridable_initializers()
    assert_takes_lengths_and_state(saved, runtime)
