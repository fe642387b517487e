import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import netrunner
from netrunner import NetrunnerError, ShapeError, Trainer
from netrunner.support.errors import DivergedError
from tests.support.models import HEAD, normal, random_model, text_model

LSTM = {"lstm": {"output": 5}}


@pytest.fixture
def model():
    return random_model([LSTM, *HEAD])


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, netrunner; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_saved_model_loads_and_predicts_alike(model, tmp_path):
    model.save(tmp_path / "m.weights")
    loaded = netrunner.load(str(tmp_path / "m.weights"), device="reference")
    assert_allclose(loaded.predict(normal(6, 3)), model.predict(normal(6, 3)), atol=1e-6)


def test_outputs_take_the_form_of_the_inputs(model):
    padded = normal(3, 4, 3)
    whole = model.predict(padded, lengths=[2, 4, 0])
    listed = model.predict([padded[0, :2], padded[1].tolist(), []])
    assert [each.shape for each in listed] == [(2, 4), (4, 4), (0, 4)]
    assert_allclose(listed[0], whole[0, :2])
    assert not whole[0, 2:].any()
    assert_allclose(model.predict(padded[1].tolist()), whole[1])
    assert_allclose(model.predict(padded[1], last=True), whole[1, -1])
    assert_allclose(model.predict(np.asfortranarray(padded))[1], whole[1])


@pytest.mark.parametrize("shape", [(0, 3), (0, 5, 3), (2, 0, 3)])
def test_no_input_gives_no_output(model, shape):
    assert model.predict(np.zeros(shape)).shape == (*shape[:-1], 4)


def test_whole_numbers_are_values_unless_the_model_takes_symbols(model):
    ids = np.array([[0, 2, 1], [1, 1, 0]])
    assert_array_equal(model.predict(ids), model.predict(ids.astype(float)))
    model.symbols = True
    assert_allclose(model.predict(ids), model.predict(np.eye(3)[ids]))
    assert_allclose(model.predict([[0, 2], [1]])[1], model.predict([1]))
    with pytest.raises(ShapeError, match="knows 0 to 2"):
        model.predict([1, 3])


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        (normal(4, 7), {}, r"\(4, 7\).*\(steps, 3\)"),
        (normal(3), {}, r"\(3,\).*\(steps, 3\)"),
        ([normal(2, 3), normal(2, 4)], {}, r"inputs\[1\].*\(2, 4\).*\(2, 3\)"),
        ([[1, 2, 3], [1, 2]], {}, "different lengths"),
        ([["a", "b", "c"]], {}, "not real numbers"),
        ([[1, np.nan, 3]], {}, "NaN"),
        ([[1, 1e300, 3]], {}, "huge"),
        (normal(2, 4, 3), {"lengths": [1]}, r"\(1,\).*\(2,\)"),
        (normal(2, 4, 3), {"lengths": [1, 5]}, r"lengths\[1\] is 5.*4 steps"),
        (normal(2, 4, 3), {"lengths": [1.5, 2]}, r"lengths\[0\] is 1.5"),
        (normal(2, 4, 3), {"continues": np.ones((4, 2))}, r"\(4, 2\).*\(2, 4\)"),
        (normal(2, 4, 3), {"static": normal(2, 1)}, "takes no 'static'"),
        (normal(2, 4, 3), {"state": {"0.cell": normal(3, 5)}}, r"\(3, 5\).*\(2, 5\)"),
        (normal(2, 4, 3), {"state": {"0.cel": normal(2, 5)}}, "did you mean '0.cell'"),
    ],
)
def test_a_wrong_array_is_named_with_both_shapes(model, inputs, options, message):
    with pytest.raises(ShapeError, match=message):
        model.predict(inputs, **options)


def test_one_hot_rows_of_whole_numbers_are_not_mistaken_for_ids():
    model, ids = random_model([LSTM], inputs=9), [4, 0, 8]
    model.symbols = True
    assert_allclose(model.predict(np.eye(9, dtype=int)[ids]), model.predict(ids))
    assert_allclose(model.predict(np.eye(9, dtype=int)[None, ids])[0], model.predict(ids))


def test_padding_may_hold_anything(model):
    inputs = normal(2, 4, 3)
    inputs[0, 2:] = np.nan
    assert np.isfinite(model.predict(inputs, lengths=[2, 4])).all()


def test_a_final_state_carries_a_sequence_on(model):
    inputs = normal(2, 9, 3)
    _, state = model.run(inputs[:, :4])
    assert_allclose(model.predict(inputs[:, 4:], state=state), model.predict(inputs)[:, 4:])


def test_threads_may_share_a_model(model):
    inputs = normal(16, 30, 3)
    with ThreadPoolExecutor(4) as pool:
        assert_allclose(list(pool.map(model.predict, inputs)), model.predict(inputs))


def test_weights_are_read_and_set_in_any_gate_order(model):
    order, ours = ("candidate", "output", "input", "forget"), model.weights()
    theirs = model.weights(order)
    assert_array_equal(theirs["0.input.bias"][:5], ours["0.input.bias"][15:])
    other = netrunner.build(model.network.config, seed=3, device="reference", precision="float64")
    other.set_weights(theirs, order)
    assert_array_equal(other.predict(normal(4, 3)), model.predict(normal(4, 3)))
    with pytest.raises(ShapeError, match="name each of them once"):
        model.weights(("input", "forget", "cell", "output"))


def test_a_wrong_weight_changes_nothing(model):
    before = model.weights()
    with pytest.raises(ShapeError, match=r"\(4, 5\).*\(5, 4\)"):
        model.set_weights({"1.bias": np.zeros(4), "1.weights": np.zeros((4, 5))})
    assert_array_equal(model.weights()["1.bias"], before["1.bias"])


def test_a_streams_state_can_be_read_set_and_reset(model):
    inputs, stream = normal(2, 6, 3), model.stream()
    whole = model.predict(inputs)
    for step in range(3):
        stream.step(inputs[:, step])
    kept = stream.state
    stream.step(inputs[:, 5])
    stream.state = kept
    assert_allclose(stream.step(inputs[:, 3]), whole[:, 3])
    stream.reset([0])
    assert_allclose(stream.step([inputs[0, 0], inputs[1, 4]]), [whole[0, 0], whole[1, 4]])
    stream.reset()
    assert_allclose(stream.step(inputs[:, 0]), whole[:, 0])


def test_streams_may_join_and_leave(model):
    inputs, stream = normal(3, 4, 3), model.stream()
    whole = model.predict(inputs)
    stream.step(inputs[:2, 0])
    assert_allclose(stream.step(inputs[0, 1]), whole[0, 1])
    assert_allclose(stream.step(inputs[[0, 1, 2], [2, 0, 0]]), whole[[0, 1, 2], [2, 0, 0]])
    assert_allclose(stream.step(inputs[[0, 1, 2], [3, 1, 1]]), whole[[0, 1, 2], [3, 1, 1]])


def test_a_refused_step_leaves_the_state_alone(model):
    model.symbols = True
    stream, rows = model.stream(), model.stream()
    stream.step(1), rows.step(np.eye(3)[1])
    for target, wrong in [(stream, 3), (stream, -1), (rows, np.full(3, np.nan)), (rows, [0.5])]:
        with pytest.raises(ShapeError):
            target.step(wrong)
    assert_allclose([stream.step(2), rows.step(np.eye(3)[2])], [model.predict([1, 2])[1]] * 2)


def test_a_stream_sees_new_weights():
    model = random_model([{"connected": {"output": 2, "activation": "linear"}}], "cpu")
    stream = model.stream()
    stream.step(np.ones(3))
    model.set_weights({"0.weights": np.ones((3, 2)), "0.bias": [0, 1]})
    assert stream.step(np.ones(3)).tolist() == [3, 4]


def test_a_network_that_looks_ahead_cannot_be_stepped():
    with pytest.raises(NetrunnerError, match="needs whole sequences"):
        random_model([{"gru": {"output": 2, "reverse": 1}}]).stream()


def test_passes_go_backward_in_any_order_until_the_weights_change(model):
    inputs, seed = normal(2, 8, 3), normal(2, 8, 4)
    whole = model.forward(inputs).backward(seed)
    first = model.forward(inputs[:, :3])
    second = model.forward(inputs[:, 3:], state=first.state)
    late = second.backward(seed[:, 3:])
    early = first.backward(seed[:, :3], late.state)
    assert_allclose(np.concatenate([early.inputs, late.inputs], 1), whole.inputs)
    for name, total in whole.weights.items():
        assert_allclose(early.weights[name] + late.weights[name], total)
    assert_array_equal(first.backward(seed[:, :3], late.state).inputs, early.inputs)
    model.set_weights({})
    with pytest.raises(NetrunnerError, match="weights have changed"):
        first.backward(seed[:, :3])


def test_a_trainer_carries_each_sequences_own_state_when_lengths_change():
    model = random_model([LSTM], learning_rate=0)
    inputs, trainer = normal(3, 8, 3), Trainer(model)
    whole = model.predict(inputs)
    cuts = [2, 6, 4]
    for part in (lambda cut: slice(cut), lambda cut: slice(cut, None)):
        pieces = [[each[at, part(cut)] for at, cut in enumerate(cuts)] for each in (inputs, whole)]
        assert trainer.step(*pieces, carry=True) < 1e-20
    assert trainer.step(*pieces) > 1e-4


def test_a_trainer_follows_the_schedule_and_counts_its_steps():
    model = random_model([LSTM, "pool", *HEAD], policy="step", step=2, scale=0.5)
    trainer, rates = Trainer(model), []
    for _ in range(4):
        rates.append(trainer.rate)
        trainer.step(normal(2, 5, 3), [3, 0])
    assert_allclose(rates, [1e-3, 5e-4, 5e-4, 2.5e-4])
    assert (model.step, model.seen) == (4, 40)


def test_an_infinite_loss_never_reaches_the_weights():
    model = random_model([LSTM])
    before = model.weights()
    with pytest.raises(DivergedError):
        Trainer(model).step(normal(4, 3), np.full((4, 5), np.inf))
    assert all(np.array_equal(before[name], each) for name, each in model.weights().items())


def test_a_model_can_be_copied_and_sent_to_another_process():
    model, inputs = random_model([{"lstm": {"output": 5}}, *HEAD]), normal(2, 4, 3)
    expected, copies = model.predict(inputs), [deepcopy(model), pickle.loads(pickle.dumps(model))]
    model.set_weights({"1.bias": np.arange(4)})
    for copied in copies:
        np.testing.assert_allclose(copied.predict(inputs), expected, atol=1e-6)


@pytest.mark.parametrize("overrides", ["0.output=7", ["0.output=7"], {"0.output": 7}])
def test_overrides_may_be_one_string_a_list_or_a_mapping(overrides):
    config = {"net": {"inputs": 3}, "layers": ["lstm"]}
    assert netrunner.build(config, overrides=overrides).network.outputs == 7


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.evaluate("nowhere.txt"), "nowhere.txt: can't read it"),
        (lambda model: model.save("."), "can't write it"),
        (lambda model: model.run([1], state=(np.ones(12), np.ones(12))), "0.hidden, 0.cell"),
        (lambda model: netrunner.build(model.network.config, seed=-1), "at least 0"),
        (lambda model: netrunner.build(model.network.config, precision="fp16"), "'bf16'"),
    ],
)
def test_what_a_caller_can_correct_is_our_own_error(call, message):
    with pytest.raises(NetrunnerError, match=message):
        call(text_model(__file__))


def test_predict_takes_a_prompt_as_the_command_does():
    model, options = text_model(__file__), {"length": 5, "seed": 1}
    assert model.predict(prompt="def", **options) == model.predict("def", **options)
    assert len(model.predict(**options)) == 5


@pytest.mark.parametrize("shape", [(7, 3), (1, 1, 3), (4, 7, 3)])
@pytest.mark.parametrize("options", [{}, {"bidirectional": 1}, {"last": 1}])
def test_a_short_array_gives_what_the_general_path_does(shape, options):
    model = netrunner.build({"net": {"inputs": 3}, "layers": [{"lstm": {"output": 5, **options}}]})
    x = np.random.default_rng(0).standard_normal(shape)
    expected = model.run(x).output  # and it leaves a state behind, which must not be used
    actual = model.predict(x)
    model.predict(-x)
    assert actual.shape == expected.shape
    np.testing.assert_array_equal(actual, expected)


def test_averaged_weights_are_the_moving_average_of_the_updates():
    net = {"inputs": 3, "average": 0.5, "learning_rate": 0.1}
    model = netrunner.build({"net": net, "layers": [{"connected": {"activation": "linear"}}]})
    trainer, x, seen = Trainer(model), np.ones((2, 4, 3)), []
    for _ in range(2):
        trainer.step(x, np.full((2, 4, 1), 5.0))
        seen.append(model.weights()["0.weights"])
    assert not np.allclose(*seen)
    assert_allclose(trainer.averaged_weights()["0.weights"], (seen[0] + 2 * seen[1]) / 3, atol=1e-6)
