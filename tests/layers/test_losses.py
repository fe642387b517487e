"""Each loss's value and gradient, and the scoring of plain arrays by the same definition."""

import numpy as np
import pytest

import netrunner
from netrunner.backends.reference import ReferenceBackend
from netrunner.config import config_from_dict
from netrunner.engine.predictor import Predictor, Scorer
from netrunner.layers.parts.data_shape import DataShape
from netrunner.network.wiring import Network
from netrunner.support.errors import ShapeError
from tests.support.random_branches import branching_case
from tests.support.random_networks import random_case, started


def test_soft_targets_give_the_cross_entropy():
    model = netrunner.build({"net": {"inputs": 3}, "layers": ["softmax"]}, device="reference")
    probabilities, truth = np.array([0.6, 0.3, 0.1]), np.array([0.9, 0.05, 0.05])
    loss = netrunner.Trainer(model).step(np.log(probabilities)[None, None], truth[None, None])
    assert loss == pytest.approx(-truth @ np.log(probabilities))


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("draw", [random_case, branching_case])
def test_outputs_are_scored_as_training_scores_them(draw, seed):
    case, backend = draw(seed, widest=6), ReferenceBackend("float64")
    case.batch.weights = np.random.default_rng(seed).random(len(case.batch.targets))
    outputs = started(Predictor, case, backend)(case.batch)
    scorer = started(Scorer, case, backend, True)
    expected, scored = scorer(case.batch)
    np.testing.assert_allclose(scorer.outputs(case.batch), outputs)
    objective = case.network.objective
    losses, counted = objective.row_losses(outputs, case.batch.targets, case.batch.weights)
    np.testing.assert_allclose(losses, expected, atol=1e-9)
    assert counted.tolist() == scored.tolist()
    unweighted = objective.row_losses(outputs, case.batch.targets)[0]
    np.testing.assert_allclose(unweighted * case.batch.weights, expected, atol=1e-9)
    assert objective.decode(outputs).shape == case.batch.targets.shape


def trained(layers, inputs, targets, steps=1000):
    net = {"inputs": inputs.shape[-1], "optimizer": "adam", "b2": 0.9, "decay": 0}
    model = netrunner.build({"net": net, "layers": layers}, device="cpu")
    trainer = netrunner.Trainer(model)
    for step in range(steps):
        trainer.step(inputs, targets, rate=0.05 * (1 - step / steps))
    return model, trainer


def linear(outputs):
    return {"connected": {"output": outputs, "activation": "linear"}}


def test_quantiles_are_learned_in_order_and_decode_to_their_mean():
    targets = np.random.default_rng(0).exponential(size=(2000, 2)) * [1, 2]
    model, _ = trained([linear(6), {"cost": {"type": "quantile"}}], np.zeros((2000, 1)), targets)
    output = model.predict(np.zeros((1, 1)))
    expected = np.quantile(targets, [0.1, 0.5, 0.9], axis=0)
    np.testing.assert_allclose(output[0], expected.ravel(), atol=0.03)
    mean = model.network.objective.decode(output)[0]
    np.testing.assert_allclose(mean, [0.3, 0.4, 0.3] @ expected, atol=0.03)
    wild = model.predict(100 * np.random.default_rng(1).standard_normal((50, 1)))
    assert (np.diff(wild.reshape(50, 3, 2), axis=1) >= 0).all()


def test_a_trained_mean_follows_the_quantiles_and_sees_what_they_miss():
    targets = 20.0 * (np.arange(2000) % 40 == 0)[:, None]
    cost = {"cost": {"type": "quantile", "mean": 1}}
    model, _ = trained([linear(4), cost], np.zeros((2000, 1)), targets)
    output = model.predict(np.zeros((1, 1)))
    np.testing.assert_allclose(output[0], [0, 0, 0, 0.5], atol=0.05)
    assert model.network.objective.decode(output)[0] == output[0, -1]


def test_balanced_weights_make_each_class_count_alike():
    layers = [linear("auto"), {"softmax": {"class_weights": "balanced", "groups": 2}}]
    shape = DataShape(inputs=1, outputs=6, class_counts=((90, 10, 0), (25, 75)))
    network = Network(config_from_dict({"net": {}, "layers": layers}), shape)
    assert network.layers[1].class_weights == pytest.approx([5 / 9, 5, 0, 2, 2 / 3, 0])


def test_classes_labels_and_numbers_are_learned_together():
    x = np.random.default_rng(0).standard_normal((300, 2))
    targets = np.column_stack([x[:, 0] > x[:, 1], x > 0, 3 * x[:, 0]])
    branch = {"route": {"layers": "input"}}
    layers = [linear(2), "softmax", branch, linear(2), {"cost": {"type": "logistic"}}]
    model, trainer = trained([*layers, branch, linear(1)], x, targets)
    guesses = model.network.objective.decode(model.predict(x))
    assert np.mean(np.abs(guesses - targets) < 0.01) > 0.99
    for column, value, cause in [(0, 2, "knows 0 to 1"), (0, 0.5, "whole"), (1, 2, "from 0 to 1")]:
        wrong = targets.copy()
        wrong[0, column] = value
        with pytest.raises(ShapeError, match=cause):
            trainer.step(x, wrong)


def test_a_rows_weight_counts_as_repeating_it():
    x, y = np.random.default_rng(0).standard_normal((2, 3, 1))
    results = []
    for rows, weights in [([0, 1, 2], [2, 0, 1]), ([0, 0, 2], None)]:
        model = netrunner.build({"net": {"inputs": 1}, "layers": [linear(1)]}, device="reference")
        loss = netrunner.Trainer(model).step(x[rows], y[rows], weights=weights)
        results.append([loss, *(each.item() for each in model.weights().values())])
    assert results[0] == pytest.approx(results[1])
