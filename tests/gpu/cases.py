"""Networks chosen to reach each of the GPU back end's paths, at sizes that fit nothing evenly."""

from tests.support.random_networks import make_case

TOLERANCES = {"float32": 1e-4, "tf32": 1e-2, "bf16": 4e-2}
CELLS = {
    "lstm": ("lstm", {}),
    "peepholes": ("lstm", {"peepholes": 1, "recurrent_dropout": 0.2}),
    "layer_norm": ("lstm", {"layer_norm": 1}),
    "gru": ("gru", {"reset_after": 1, "tanh": 1, "bidirectional": 1}),
    "elman": ("elman", {"activation": "tanh"}),
}


def language_model(cell, units, lengths, layers=1, symbols=11, **options):
    section, keys = CELLS[cell]
    body = [{section: {"output": units} | keys | options}] * layers
    head = [{"connected": {"output": symbols, "activation": "linear"}}, "softmax"]
    net = {"inputs": symbols, "optimizer": "adamw", "eps": 0.01, "max_grad_norm": 1}
    return make_case({"net": net, "layers": body + head}, lengths, symbols=True)


def uneven(streams, steps):
    return [steps - 7 * stream % (steps + 1) for stream in range(streams)]
