"""Several updates of a language model, with state carried, beside torch.optim."""

import numpy as np
import pytest

from netrunner import Trainer
from tests.support.models import normal, random_model

torch = pytest.importorskip("torch")
F = torch.nn.functional

GATES = ("input", "forget", "candidate", "output")
SYMBOLS, UNITS, RATE, DECAY, EPSILON, CLIP = 11, 9, 0.05, 0.02, 1e-4, 0.3


def optimizer_for(name, parameters):
    matrices = {"params": [each for each in parameters if each.ndim == 2], "weight_decay": DECAY}
    vectors = {"params": [each for each in parameters if each.ndim == 1], "weight_decay": 0}
    if name == "sgd":
        return torch.optim.SGD([matrices, vectors], RATE, momentum=0.9)
    if name == "adam":
        return torch.optim.Adam(parameters, RATE, eps=EPSILON, weight_decay=DECAY)
    return torch.optim.AdamW([matrices, vectors], RATE, eps=EPSILON)


@pytest.mark.parametrize(
    ("optimizer", "device", "tolerance"),
    [(name, "reference", 1e-10) for name in ("sgd", "adam", "adamw")] + [("adamw", "cpu", 5e-5)],
)
def test_ten_updates_give_the_same_losses_and_weights(optimizer, device, tolerance):
    head = {"connected": {"output": SYMBOLS, "activation": "linear"}}
    net = {"learning_rate": RATE, "decay": DECAY, "eps": EPSILON, "max_grad_norm": CLIP}
    layers = [{"lstm": {"output": UNITS}}] * 2 + [head, "softmax"]
    model = random_model(layers, device, inputs=SYMBOLS, optimizer=optimizer, **net)
    model.symbols = True

    lstm = torch.nn.LSTM(SYMBOLS, UNITS, 2, batch_first=True).double()
    linear = torch.nn.Linear(UNITS, SYMBOLS).double()
    theirs = {"2.weights": linear.weight, "2.bias": linear.bias}
    for layer, values in enumerate(lstm.all_weights):
        names = ["input.weights", "recurrent.weights", "input.bias", "recurrent.bias"]
        theirs |= {f"{layer}.{name}": each for name, each in zip(names, values, strict=True)}
    for name, values in model.weights(GATES).items():
        theirs[name].data.copy_(torch.tensor(values.T))

    trainer, peer, state = Trainer(model), optimizer_for(optimizer, list(theirs.values())), None
    for ids in np.random.default_rng(0).integers(0, SYMBOLS, (10, 4, 8)):
        hidden, state = lstm(F.one_hot(torch.tensor(ids[:, :-1]), SYMBOLS).double(), state)
        loss = F.cross_entropy(linear(hidden).transpose(1, 2), torch.tensor(ids[:, 1:]))
        peer.zero_grad()
        loss.backward()
        norm = torch.nn.utils.get_total_norm([each.grad for each in theirs.values()])
        for each in theirs.values():  # clip_grad_norm_ would add 1e-6 to the norm
            each.grad *= min(1, CLIP / norm)
        peer.step()
        state = tuple(each.detach() for each in state)
        ours = trainer.step(ids[:, :-1], ids[:, 1:], carry=True)
        assert ours == pytest.approx(loss.item(), abs=tolerance)
    for name, values in model.weights(GATES).items():
        np.testing.assert_allclose(values.T, theirs[name].detach(), atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    ("cost", "objective"),
    [
        ("sse", lambda a, b: F.mse_loss(a, b, reduction="sum") / 2),
        ("smooth", lambda a, b: F.huber_loss(a, b, reduction="sum")),
        ("l1", lambda a, b: F.l1_loss(a, b, reduction="sum")),
    ],
)
def test_a_costs_gradient_is_its_objectives_over_all_the_rows_of_an_update(cost, objective):
    layers = [{"connected": {"output": 2, "activation": "tanh"}}, {"cost": {"type": cost}}]
    model = random_model(layers, learning_rate=1, momentum=0, decay=0)
    before = {k: torch.tensor(v, requires_grad=True) for k, v in model.weights().items()}
    inputs, targets = normal(10, 3), 2 * normal(10, 2)
    output = (torch.tensor(inputs) @ before["0.weights"] + before["0.bias"]).tanh()
    (objective(output, torch.tensor(targets)) / 10).backward()

    trainer = Trainer(model)
    trainer.accumulate(inputs[:3], targets[:3])
    trainer.accumulate(inputs[3:], targets[3:])
    trainer.update()
    for name, values in model.weights().items():
        np.testing.assert_allclose(values, (before[name] - before[name].grad).detach(), atol=1e-12)
