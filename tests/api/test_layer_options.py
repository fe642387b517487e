"""Options that shape training, used as a caller would."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import netrunner
from netrunner import Trainer, build
from tests.support.models import HEAD, normal, random_model

INPUTS, CLASSES = normal(6, 5, 3), normal(6, 5, 4).argmax(2)


def changed_by_an_update(model):
    before = model.weights()
    Trainer(model).step(INPUTS, CLASSES)
    return {name for name, each in model.weights().items() if (each != before[name]).any()}


def layers_of(names):
    return {int(name.split(".")[0]) for name in names}


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_a_frozen_layer_keeps_its_weights_and_statistics_and_passes_gradients_on(optimizer):
    frozen = {"gru": {"output": 4, "freeze": 1, "batch_normalize": 1}}
    model = random_model([{"lstm": {"output": 4}}, frozen, *HEAD], optimizer=optimizer, decay=0)
    assert layers_of(changed_by_an_update(model)) == {0, 2}


def test_stopbackward_leaves_that_layer_and_those_before_it_alone():
    layers = [{"lstm": {"output": 4}}, {"gru": {"output": 4, "stopbackward": 1}}, *HEAD]
    assert layers_of(changed_by_an_update(random_model(layers))) == {2}


def test_a_layers_rate_scales_its_own_step():
    steps = []
    for rate in (1, 0.25):
        model = random_model([{"elman": {"output": 4, "learning_rate": rate}}, *HEAD])
        before = model.weights()
        Trainer(model).step(INPUTS, CLASSES)
        steps.append({name: each - before[name] for name, each in model.weights().items()})
    assert_allclose(steps[1]["0.input.weights"], steps[0]["0.input.weights"] / 4)
    assert_allclose(steps[1]["1.weights"], steps[0]["1.weights"])


def test_debug_prints_each_layers_activation_and_gradient_and_changes_nothing(capsys):
    layers = [{"lstm": {"output": 4}}, *HEAD]
    plain, shown = random_model(layers), random_model(layers, debug=1)
    size = np.abs(random_model(layers[:1]).predict(INPUTS)).mean()
    assert Trainer(shown).step(INPUTS, CLASSES) == Trainer(plain).step(INPUTS, CLASSES)
    assert_allclose(shown.weights()["0.input.weights"], plain.weights()["0.input.weights"])
    printed = capsys.readouterr().err
    assert f"0 [lstm] activation: mean size {size:.4g}" in printed
    for label in ("0 [lstm] gradient", "1 [connected] activation", "1 [connected] gradient"):
        assert label in printed


def test_fresh_rolling_statistics_are_right_after_one_update():
    model = random_model(["batchnorm"], learning_rate=0)
    inputs = 50 + 7 * normal(40, 3)
    Trainer(model).step(inputs, inputs)
    assert_allclose(model.weights()["0.mean"], inputs.mean(0))
    assert_allclose(model.predict(inputs), model.forward(inputs, training=True).output)


def test_settled_rolling_statistics_move_as_in_darknet():
    model, inputs = random_model(["batchnorm"]), normal(40, 3)
    trainer = Trainer(model)
    trainer.step(inputs, inputs)
    model.set_weights({"0.mean": [1, 2, 3], "0.mass": np.ones(3)})
    trainer.step(inputs, inputs)
    assert_allclose(model.weights()["0.mean"], 0.99 * np.array([1, 2, 3]) + 0.01 * inputs.mean(0))


def test_a_step_with_one_row_leaves_the_rolling_statistics_alone():
    found = []
    for lengths in ([2, 2, 2, 2, 2, 2], [5, 2, 2, 2, 2, 2]):
        model = random_model([{"elman": {"output": 4, "batch_normalize": 1}}, *HEAD])
        Trainer(model).step(INPUTS, CLASSES, lengths=lengths)
        found.append(model.weights()["0.recurrent.variance"])
    assert_array_equal(*found)


def test_forget_bias_is_the_forget_gates_fresh_bias():
    config = {"net": {"inputs": 3}, "layers": [{"lstm": {"output": 2, "forget_bias": 1.5}}]}
    weights = netrunner.build(config).weights(("forget", "input", "output", "candidate"))
    assert (weights["0.input.bias"] + weights["0.recurrent.bias"]).tolist() == [1.5] * 2 + [0] * 6


def test_dropout_acts_only_in_training_and_keeps_the_mean():
    model, ones = random_model([{"dropout": {"probability": 0.2}}]), np.ones((4000, 3))
    first, again, other = (model.forward(ones, training=True, seed=n).output for n in (1, 1, 2))
    assert set(first.flat) == {0, 1.25}
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert_array_equal(model.predict(ones), ones)


def test_recurrent_dropout_keeps_one_mask_for_all_steps():
    layer = {"elman": {"output": 50, "activation": "linear", "recurrent_dropout": 0.5}}
    model = random_model([layer])
    zeros = {name: 0 * values for name, values in model.weights().items()}
    model.set_weights(zeros | {"0.recurrent.weights": np.eye(50) / 2})
    output = model.forward(INPUTS, state={"0.hidden": np.ones((6, 50))}, training=True).output
    assert set(output.flat) == {0, 1}
    assert (output == output[:, :1]).all()
    assert (output[0] != output[1]).any()


@pytest.mark.parametrize("options", [{}, {"reverse": 1}, {"bidirectional": 1}])
def test_a_continuation_flag_cuts_a_sequence_in_two_in_either_direction(options):
    model, inputs = random_model([{"lstm": {"output": 4} | options}]), normal(7, 3)
    passed = model.forward(inputs, continues=[1, 1, 1, 0, 1, 1, 1])
    assert_allclose(passed.output, np.concatenate(model.predict([inputs[:3], inputs[3:]])))
    seed = np.ones_like(passed.output) * (np.arange(7) >= 3)[:, None]
    assert passed.backward(seed).inputs.any(1).tolist() == [False] * 3 + [True] * 4


def test_a_layer_may_decline_the_static_input_and_the_rest_require_it():
    layers = [{"gru": {"output": 4, "static": 0}}, {"gru": {"output": 4}}]
    model = random_model(layers, static_inputs=2)
    assert [name for name in model.weights() if "static" in name] == ["1.static.weights"]
    with pytest.raises(netrunner.ShapeError, match=r"needs 'static', of shape \(6, 2\)"):
        model.predict(INPUTS)


@pytest.mark.parametrize(("options", "carried"), [({}, False), ({"carry_state": 1}, True)])
def test_darknets_rnn_restarts_between_batches_unless_told_to_carry(options, carried):
    trainer = Trainer(random_model([{"rnn": {"output": 4} | options}, *HEAD], learning_rate=0))
    first, second = (trainer.step(INPUTS, CLASSES, carry=True) for _ in range(2))
    assert (first != second) == carried


@pytest.mark.parametrize("size", [1e3, 1e22, 1e30])
def test_a_gradient_of_any_finite_length_is_clipped_to_the_limit(size):
    layers = [{"connected": {"output": 2, "activation": "linear"}}, {"cost": {"type": "l1"}}]
    model = random_model(layers, max_grad_norm=2, learning_rate=1, decay=0)
    before = model.weights()["0.weights"]
    Trainer(model).step(np.full((1, 3), size), np.zeros((1, 2)))
    assert np.linalg.norm(model.weights()["0.weights"] - before) == pytest.approx(2, rel=1e-5)


@pytest.mark.parametrize("constants", ["pjreddie", "alexeyab"])
@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
def test_batch_norm_learns_from_sequences_that_start_alike(cell, constants):
    layers = [{cell: {"output": 6, "batch_normalize": 1}}] * 2 + HEAD
    inputs = normal(7, 16, 3)
    inputs[:, :12] = inputs[0, :12]

    def gradients(**place):
        model = build({"net": {"inputs": 3, "batch_norm": constants}, "layers": layers}, **place)
        passed = model.forward(inputs, training=True)
        found = passed.backward(normal(*passed.output.shape)).weights
        return np.concatenate([values.ravel() for values in found.values()])

    fast, exact = gradients(device="cpu"), gradients(device="reference", precision="float64")
    assert 0.01 < np.abs(exact).max() < 100
    np.testing.assert_allclose(fast, exact, atol=1e-3 * np.abs(exact).max())
