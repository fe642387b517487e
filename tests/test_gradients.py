"""The reference's gradients match float64 finite differences, whatever the layers and options."""

from dataclasses import replace

import numpy as np
import pytest

from netrunner.backends.reference import ReferenceBackend
from netrunner.engine.backpropagator import Backpropagator
from netrunner.engine.learner import Learner
from netrunner.network.wiring import PHASE
from tests.support.random_branches import branching_case
from tests.support.random_networks import DROPOUT_KEY, cotangents, random_case, started

STEP = 1e-7


def assert_slope(objective, point, gradient, random):
    """Compares along one random direction for each array."""
    for name, values in point.items():
        direction = random.standard_normal(values.shape)
        up, down = (objective(point | {name: values + s * direction}) for s in (STEP, -STEP))
        slope = np.sum(gradient[name] * direction)
        assert slope == pytest.approx((up - down) / (2 * STEP), rel=2e-4, abs=2e-5), name


def trained(case):
    parameters = case.network.parameters
    return {name: v for name, v in case.weights.items() if parameters[name].kind != "statistic"}


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.parametrize("draw", [random_case, branching_case])
def test_backward_is_the_derivative_of_forward(draw, seed):
    case = draw(seed, widest=9)
    session = started(Backpropagator, case, ReferenceBackend("float64"), True)
    d_output, d_final = cotangents(case, session.forward(case.batch, DROPOUT_KEY))
    gradients = session.backward(d_output, d_final)
    fed = {name: getattr(case.batch, name) for name in ("inputs", "static") if name in gradients}
    gradients |= session.gradients.fetch()

    def with_ids(name, values):
        """Ids can't be nudged, and have no gradient."""
        values = values.copy()
        for column in case.network.shape.label_columns:
            if name.startswith(column.feed):
                values[:, column.position] = fed[name][:, column.position]
        return values

    def objective(point):
        session.weights.load(case.weights | point)
        session.set_state({name: point.get(name, given) for name, given in case.state.items()})
        batch = replace(case.batch, **{name: with_ids(name, point[name]) for name in fed})
        total = np.sum(session.forward(batch, DROPOUT_KEY) * d_output)
        return total + sum(np.sum(v * d_final[name]) for name, v in session.state().items())

    point = trained(case) | case.state | fed
    point.pop(PHASE, None)
    assert_slope(objective, point, gradients, np.random.default_rng(seed))


@pytest.mark.parametrize("seed", range(60, 85))
@pytest.mark.parametrize("draw", [random_case, branching_case])
def test_training_follows_the_gradient_of_the_loss(draw, seed):
    case = draw(seed, widest=9)
    learner = started(Learner, case, ReferenceBackend("float64"))
    cost = case.network.objective.cost
    share = (
        0.5 if cost and cost.type in ("sse", "smooth") else 1
    )  # squares pass back half their gradient

    def objective(point):
        learner.weights.load(case.weights | point)
        learner.set_state(case.state)
        learner.backend.write(learner.tally, np.zeros((1, 2)))
        learner.accumulate(case.batch, DROPOUT_KEY)
        return share * learner.backend.read(learner.tally)[0, 0]

    objective({})
    assert_slope(objective, trained(case), learner.gradients.fetch(), np.random.default_rng(seed))
