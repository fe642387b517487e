"""Each loss's value and gradient, and the scoring of plain arrays by the same definition."""

import numpy as np
import pytest

import netrunner
from netrunner.backends.reference import ReferenceBackend
from netrunner.engine.predictor import Predictor, Scorer
from tests.support.random_networks import random_case, started


def test_soft_targets_give_the_cross_entropy():
    model = netrunner.build({"net": {"inputs": 3}, "layers": ["softmax"]}, device="reference")
    probabilities, truth = np.array([0.6, 0.3, 0.1]), np.array([0.9, 0.05, 0.05])
    loss = netrunner.Trainer(model).step(np.log(probabilities)[None, None], truth[None, None])
    assert loss == pytest.approx(-truth @ np.log(probabilities))


@pytest.mark.parametrize("seed", range(20))
def test_outputs_are_scored_as_training_scores_them(seed):
    case, backend = random_case(seed, widest=6), ReferenceBackend("float64")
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
