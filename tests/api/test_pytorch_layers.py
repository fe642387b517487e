"""Outputs, final states and every gradient, beside PyTorch's own layers or cells written in it."""

import numpy as np
import pytest

from tests.support.models import normal, random_model, random_state

torch = pytest.importorskip("torch")
F = torch.nn.functional

GATES = ("input", "forget", "reset", "update", "candidate", "output")
LENGTHS, STEPS, UNITS = [4, 6, 1, 6, 3], 6, 5
TOLERANCES = {"reference": 1e-10, "cpu": 1e-5}


def assert_matches(model, peer, lengths=LENGTHS, ids=False, training=False, **extras):
    """`peer(weights, x, state, **extras)` gives the output and final state, in PyTorch's order."""

    def leaves(arrays):
        return {k: torch.tensor(v, dtype=float, requires_grad=True) for k, v in arrays.items()}

    count, state = len(lengths), random_state(model, len(lengths))
    inputs = normal(count, STEPS, model.network.inputs)
    inputs = inputs.argmax(2) if ids else inputs
    ours = model.forward(inputs, lengths=lengths, state=state, training=training, **extras)
    seeds = {name: normal(*values.shape, seed=9) for name, values in ours.state.items()}
    gradients = ours.backward(normal(*ours.output.shape, seed=8), seeds)

    weights, initial = leaves(model.weights(GATES)), leaves(state)
    fed = leaves(({} if ids else {"x": inputs}) | {k: extras[k] for k in {"static"} & set(extras)})
    output, final = peer(weights, state=initial, **({"x": torch.tensor(inputs)} | extras | fed))
    total = (output * torch.tensor(normal(*ours.output.shape, seed=8))).sum()
    (total + sum((final[name] * torch.tensor(seeds[name])).sum() for name in seeds)).backward()

    pairs = {"output": (ours.output, output)}
    pairs |= {f"final {name}": (ours.state[name], final[name]) for name in state}
    pairs |= {f"initial {name}": (gradients.state[name], initial[name].grad) for name in state}
    given = {"x": gradients.inputs, "static": gradients.static}
    pairs |= {name: (given[name], leaf.grad) for name, leaf in fed.items()}
    if not training:
        predicted = model.predict(inputs, lengths=lengths, state=state, **extras)
        pairs["prediction"] = (predicted, output)
    model.set_weights(gradients.weights)  # to read them in PyTorch's gate order
    ordered = model.weights(GATES)
    pairs |= {name: (ordered[name], weights[name].grad) for name in gradients.weights}
    tolerance = TOLERANCES[model.arena().backend.kind]
    for name, (actual, expected) in pairs.items():
        expected = expected.detach().numpy()
        assert actual.shape == expected.shape, name
        error = np.linalg.norm(actual - expected) / max(np.linalg.norm(expected), 1)
        assert error < tolerance, name


def builtin(kind, layers=1, bidirectional=False, first=0, **options):
    """torch.nn's layer, on packed sequences."""
    sides = [("", ""), ("backward.", "_reverse")][: 1 + bidirectional]
    parts = [(f"{first + n}.{a}", f"_l{n}{b}") for n in range(layers) for a, b in sides]
    names = {"weight_ih": "input.weights", "weight_hh": "recurrent.weights"}
    names |= {"bias_ih": "input.bias", "bias_hh": "recurrent.bias"}
    states = ["hidden", "cell"] if kind is torch.nn.LSTM else ["hidden"]

    def peer(weights, x, state):
        module = kind(x.shape[2], UNITS, layers, bidirectional=bidirectional, **options).double()
        values = {k + b: weights[a + v].t() for a, b in parts for k, v in names.items()}
        start = tuple(torch.stack([state[a + name] for a, _ in parts]) for name in states)
        packed = torch.nn.utils.rnn.pack_padded_sequence(x, LENGTHS, True, enforce_sorted=False)
        arguments = (packed, start if len(start) > 1 else start[0])
        output, end = torch.func.functional_call(module, values, arguments)
        ends = zip(states, end if len(start) > 1 else [end], strict=True)
        final = {a + name: each[at] for name, each in ends for at, (a, _) in enumerate(parts)}
        return torch.nn.utils.rnn.pad_packed_sequence(output, True)[0], final

    return peer


BUILTINS = {
    "lstm": ({}, torch.nn.LSTM, {}),
    "gru": ({"tanh": 1, "reset_after": 1}, torch.nn.GRU, {}),
    "elman": ({"activation": "relu"}, torch.nn.RNN, {"nonlinearity": "relu"}),
}


@pytest.mark.parametrize(
    ("section", "bidirectional", "device"),
    [(each, both, "reference") for each in BUILTINS for both in (False, True)]
    + [("lstm", True, "cpu")],
)
def test_stacked_layers_match_torch_nn_on_unequal_sequences(section, bidirectional, device):
    options, kind, theirs = BUILTINS[section]
    layer = {section: {"output": UNITS, "bidirectional": bidirectional} | options}
    assert_matches(random_model([layer] * 2, device), builtin(kind, 2, bidirectional, **theirs))


def test_last_gives_each_directions_final_output():
    def peer(weights, x, state):
        _, final = builtin(torch.nn.RNN, bidirectional=True)(weights, x, state)
        return torch.cat([final["0.hidden"], final["0.backward.hidden"]], 1), final

    layer = {"elman": {"output": UNITS, "bidirectional": 1, "last": 1}}
    assert_matches(random_model([layer]), peer)


def test_a_sentence_classifier_matches():
    def peer(weights, x, state):
        embedded = F.embedding(x, weights["0.weights"])
        rows, final = builtin(torch.nn.LSTM, 1, True, first=1)(weights, embedded, state)
        each = [rows[at, :length] for at, length in enumerate(LENGTHS)]
        pooled = torch.stack([torch.cat([one.mean(0), one.amax(0), one[-1]]) for one in each])
        return F.linear(pooled, weights["3.weights"].t(), weights["3.bias"]).softmax(1), final

    layers = [
        {"embedding": {"output": 4}},
        {"lstm": {"output": UNITS, "bidirectional": 1}},
        {"pool": {"type": "mean,max,last"}},
        {"connected": {"output": 3, "activation": "linear"}},
        "softmax",
    ]
    assert_matches(random_model(layers, inputs=7), peer, ids=True)


def looped(cell, lengths=LENGTHS, reverse=False):
    """Steps `cell(w, x, h, c, static)` over the sequences that are still running."""

    def peer(weights, x, state, static=None, continues=None):
        own = {name.removeprefix("0."): values for name, values in weights.items()}
        held, outputs = list(state.values()), [None] * STEPS
        for step in reversed(range(STEPS)) if reverse else range(STEPS):
            live = torch.tensor([at for at, length in enumerate(lengths) if step < length])
            before = [each[live] for each in held]
            if continues is not None:
                before = [each * torch.tensor(continues)[live, step, None] for each in before]
            extra = {} if static is None else {"static": static[live]}
            output, *after = cell(own, x[live, step], *before, **extra)
            held = [old.index_copy(0, live, new) for old, new in zip(held, after, strict=True)]
            outputs[step] = output.new_zeros(len(x), output.shape[1]).index_copy(0, live, output)
        return torch.stack(outputs, 1), dict(zip(state, held, strict=True))

    return peer


def block(w, name, x):
    product = x @ w[f"{name}.weights"]
    if f"{name}.scale" in w:  # darknet's: the unbiased variance, and epsilon outside the root
        moments = (product.mean(0), product.var(0)) if len(x) > 1 else None
        mean, variance = moments or (w[f"{name}.mean"], w[f"{name}.variance"])
        product = (product - mean) / (variance.sqrt() + 1e-6) * w[f"{name}.scale"]
    return product + w[f"{name}.bias"]


def lstm_from(sums, c, gate=torch.sigmoid, draft=torch.tanh, shown=torch.tanh, peepholes=(0, 0, 0)):
    i, f, g, o = sums.chunk(4, 1)
    c = gate(f + peepholes[1] * c) * c + gate(i + peepholes[0] * c) * draft(g)
    h = gate(o + peepholes[2] * c) * shown(c)
    return h, h, c


def lstm(w, x, h, c, static=None, **options):
    sums = block(w, "input", x) + block(w, "recurrent", h)
    return lstm_from(sums if static is None else sums + static @ w["static.weights"], c, **options)


def peephole_lstm(w, x, h, c):
    return lstm(w, x, h, c, peepholes=[w[f"peephole.{n}"] for n in ("input", "forget", "output")])


def odd_lstm(w, x, h, c):
    return lstm(w, x, h, c, gate=torch.tanh, draft=torch.relu, shown=F.elu)


def projected_lstm(w, x, h, c):
    g, i, f, o = x.chunk(4, 1)
    return lstm_from(torch.cat([i, f, g, o], 1) + w["input.bias"] + block(w, "recurrent", h), c)


def layer_norm_lstm(w, x, h, c):
    products = (x @ w["input.weights"] + h @ w["recurrent.weights"]).unflatten(1, (4, UNITS))
    sums = F.layer_norm(products, [UNITS]).flatten(1) * w["input.gain"]

    def shown(c):
        return F.layer_norm(c, [UNITS], w["cell.gain"], w["cell.bias"]).tanh()

    return lstm_from(sums + w["input.bias"] + w["recurrent.bias"], c, shown=shown)


def darknet_gru(w, x, h):
    given, mixing, bias = block(w, "input", x), w["recurrent.weights"], w["recurrent.bias"]
    reset, update, _ = (given + h @ mixing + bias).sigmoid().chunk(3, 1)
    candidate = (given + (reset * h) @ mixing + bias).sigmoid().chunk(3, 1)[2]
    h = update * h + (1 - update) * candidate
    return h, h


def darknet_rnn(w, x, h):
    h = h + F.leaky_relu(block(w, "input", x), 0.1) + block(w, "recurrent", h).sigmoid()
    return F.leaky_relu(block(w, "output", h), 0.1), h


ODD = {"gate_activation": "tanh", "candidate_activation": "relu", "cell_activation": "elu"}
RNN = {"activation": "leaky", "logistic": 1, "shortcut": 1, "hidden": 7}


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("section", "options", "cell"),
    [
        ("lstm", {"peepholes": 1}, peephole_lstm),
        ("lstm", ODD, odd_lstm),
        ("lstm", {"projected": 1}, projected_lstm),
        ("lstm", {"layer_norm": 1}, layer_norm_lstm),
        ("gru", {}, darknet_gru),
        ("rnn", RNN, darknet_rnn),
    ],
)
def test_cells_that_torch_nn_lacks_match_a_loop(section, options, cell, reverse):
    model = random_model([{section: {"output": UNITS, "reverse": reverse} | options}], inputs=20)
    assert_matches(model, looped(cell, reverse=reverse))


@pytest.mark.parametrize(
    ("section", "options", "cell"), [("lstm", {}, lstm), ("rnn", RNN, darknet_rnn)]
)
def test_batch_norm_goes_step_by_step_and_one_row_uses_rolling_statistics(section, options, cell):
    lengths = [4, 6, 1, 4, 3, 4]
    model = random_model([{section: {"output": UNITS, "batch_normalize": 1} | options}])
    rolling = [name for name in model.weights() if name.endswith(("mean", "variance"))]
    model.set_weights({name: 1 + abs(normal(*model.weights()[name].shape)) for name in rolling})
    assert_matches(model, looped(cell, lengths), lengths, training=True)


def test_static_input_and_continuation_flags_match_a_loop():
    model = random_model([{"lstm": {"output": UNITS}}], static_inputs=2)
    flags = (normal(len(LENGTHS), STEPS) > -0.5).astype(float)
    assert_matches(model, looped(lstm), static=normal(len(LENGTHS), 2), continues=flags)


def test_an_empty_sequence_passes_its_state_and_that_gradient_through():
    lengths = [6, 0, 2]
    assert_matches(random_model([{"lstm": {"output": UNITS}}]), looped(lstm, lengths), lengths)
