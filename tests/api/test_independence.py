"""A sequence's result depends on that sequence alone, however it is batched, cut or stepped."""

import numpy as np
import pytest

from netrunner import Model
from netrunner.weights import SavedModel
from tests.support.models import HEAD, normal, random_model, random_state
from tests.support.random_networks import random_case


def close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual, expected, atol=tolerance, rtol=tolerance)


def drawn(seed, device):
    """A random network, and sequences for it with all that they may come with."""
    case = random_case(seed, widest=12, smooth=True)
    precision = "float64" if device == "reference" else "float32"
    model = Model(SavedModel(case.network, case.weights), device, 2, precision)
    model.symbols = case.batch.inputs.ndim == 1
    packing, batch = case.batch.packing, case.batch
    extras = {"lengths": packing.unsort(packing.lengths), "static": batch.static}
    extras["continues"] = None if batch.continues is None else packing.unpack(batch.continues)
    given = {name: values for name, values in extras.items() if values is not None}
    return model, packing.unpack(batch.inputs), case.state, given


CASES = [(seed, "reference") for seed in range(60)] + [(seed, "cpu") for seed in range(3)]


@pytest.mark.parametrize(("seed", "device"), CASES)
def test_a_sequence_alone_gives_what_it_gave_in_a_batch(seed, device):
    model, inputs, state, extras = drawn(seed, device)
    together = model.run(inputs, state=state, **extras)
    for at in range(min(len(inputs), 5)):
        own = {name: values[at] for name, values in extras.items()}
        alone = model.run(inputs[at], state={k: v[at] for k, v in state.items()}, **own)
        close(alone.output, together.output[at])
        for name in state:
            close(alone.state[name][0], together.state[name][at])


def test_stepping_any_forward_network_gives_its_whole_sequence_output():
    stepped = 0
    for seed in range(150):
        model, inputs, state, extras = drawn(seed, "reference")
        if not model.network.causal:
            continue
        del extras["lengths"]
        whole, stream = model.run(inputs, state=state, **extras), model.stream(state)
        for step in range(inputs.shape[1]):
            flags = extras["continues"][:, step] if "continues" in extras else None
            static = None if step else extras.get("static")
            close(stream.step(inputs[:, step], static, flags), whole.output[:, step])
        for name in state:
            close(stream.state[name], whole.state[name])
        stepped += 1
    assert stepped > 30


@pytest.mark.parametrize("streams", [1, 2, 5, 64, 131])
def test_the_fast_path_steps_as_it_runs_whole_at_any_batch_size(streams):
    model = random_model([{"lstm": {"output": 33}}, {"gru": {"output": 17}}, *HEAD], "cpu")
    inputs, stream = normal(streams, 40, 3), model.stream()
    steps = [stream.step(inputs[:, step]) for step in range(40)]
    close(np.stack(steps, 1), model.predict(inputs))


@pytest.mark.parametrize("bidirectional", [False, True])
def test_cutting_a_large_input_into_calls_changes_nothing(bidirectional):
    layer = {"gru": {"output": 4, "bidirectional": bidirectional}}
    model = random_model([layer], static_inputs=2)
    lengths = np.random.default_rng(0).integers(0, 300, 150)
    lengths[:2] = 0, 300
    inputs, state = normal(150, 300, 3), random_state(model, 150)
    extras = {"lengths": lengths, "static": normal(150, 2), "continues": normal(150, 300) > -2}
    cut, whole = (way(inputs, state=state, **extras) for way in (model.run, model.forward))
    close(cut.output, whole.output, 1e-12)
    for name in state:
        close(cut.state[name], whole.state[name], 1e-12)
    last = model.predict(inputs, state=state, last=True, **extras)
    close(last, whole.output[np.arange(150), np.maximum(lengths - 1, 0)], 1e-12)


def test_a_long_input_needs_no_more_room_than_a_short_one():
    model = random_model([{"connected": {"output": 2}}])
    model.predict(np.zeros((200_000, 3)))
    assert model._predictor.capacity.rows <= 4096
