"""PyTorch gives the same outputs, losses and gradients for networks that branch."""

from dataclasses import replace

import numpy as np
import pytest

from netrunner.backends.reference import ReferenceBackend
from netrunner.engine.learner import Learner
from netrunner.engine.predictor import Predictor, Scorer
from netrunner.network.wiring import Network
from tests.support.random_branches import branching_case
from tests.support.random_networks import started

torch = pytest.importorskip("torch")
from tests.support.torch_networks import logits, output_and_losses  # noqa: E402

# Options that PyTorch's modules lack, and those that would make training random.
PLAIN = {"peepholes": False, "layer_norm": False, "tanh": True, "reset_after": True}
PLAIN |= {"probability": 0.0, "recurrent_dropout": 0.0}


def expressible(seed):
    case = branching_case(seed)
    layers = [
        layer.model_copy(update={key: PLAIN[key] for key in PLAIN.keys() & vars(layer).keys()})
        for layer in case.network.layers
    ]
    network = Network(replace(case.network.config, layers=tuple(layers)), case.network.shape)
    weights = {name: case.weights[name] for name in network.parameters}
    return replace(
        case, network=network, weights=weights, state={}, batch=replace(case.batch, continues=None)
    )


def in_pytorch(case, weights, training):
    """Outputs and losses, for the output rows of the sequences that are not empty."""
    batch, network = case.batch, case.network
    streams, rows, results = batch.packing.stream_positions[0], [], []
    for stream in np.flatnonzero(batch.lengths):
        steps = np.flatnonzero(streams == stream)
        x = torch.tensor(batch.inputs[steps])
        static = torch.tensor(batch.static[stream] if network.static_inputs else []).double()
        rows.append([stream] if network.per_sequence else steps)
        targets = torch.tensor(batch.targets[rows[-1]]).double()
        heads = logits(network, weights, x.double() if x.ndim > 1 else x, static)
        parts = [
            output_and_losses(loss, each, targets[:, span], training)
            for each, (loss, _, span) in zip(heads, network.objective.parts(), strict=True)
        ]
        results.append((torch.cat([part[0] for part in parts], 1), sum(part[1] for part in parts)))
    rows = np.concatenate(rows)
    outputs, losses = map(torch.cat, zip(*results, strict=True))
    return rows, outputs, losses * torch.tensor(1 if batch.weights is None else batch.weights[rows])


@pytest.mark.parametrize("seed", range(60))
def test_pytorch_agrees(seed):
    case, backend = expressible(seed), ReferenceBackend("float64")
    weights = {name: torch.tensor(v).double().requires_grad_() for name, v in case.weights.items()}
    with torch.no_grad():
        rows, outputs, losses = in_pytorch(case, weights, training=False)
    np.testing.assert_allclose(
        started(Predictor, case, backend)(case.batch)[rows], outputs, atol=1e-9
    )
    np.testing.assert_allclose(
        started(Scorer, case, backend)(case.batch)[0][rows], losses, atol=1e-9
    )

    if any(each.kind == "statistic" for each in case.network.parameters.values()):
        return  # in training, batch norm would join the sequences, with darknet's unbiased variance
    case.batch.weights = np.isin(np.arange(len(case.batch.targets)), rows) * 0.5
    in_pytorch(case, weights, training=True)[2].sum().backward()
    learner = started(Learner, case, backend)
    learner.accumulate(case.batch)
    for name, gradient in learner.gradients.fetch().items():
        expected = 0 if weights[name].grad is None else weights[name].grad
        np.testing.assert_allclose(gradient, expected, atol=1e-8, err_msg=name)
