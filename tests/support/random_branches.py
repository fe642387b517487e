"""Seeded random networks that branch, with convolutions, every cell and every loss."""

import numpy as np

from netrunner.layers.parts.data_shape import DataShape, LabelColumn
from tests.support.random_networks import make_case

ACTIVATIONS = ["relu", "relu", "linear", "tanh", "leaky"]


def branching_case(seed, widest=9, causal=False):
    """ReLU and max are always among the choices. With `causal`, no layer looks ahead."""
    random = np.random.default_rng([seed, 3])
    layers, count = [], iter(range(1000))

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def maybe(chance=0.3):
        return bool(random.random() < chance)

    def width():
        return int(random.integers(max(widest // 2, 1), widest + 1))

    def add(section, **options):
        layers.append({section: {"name": f"n{next(count)}"} | options})
        return layers[-1][section]["name"]

    streams, steps = pick(1, 2, 5, 12), pick(1, 4, 7, 12)
    even = maybe()
    lengths = np.full(streams, steps) if even else random.integers(0, steps + 1, streams)
    lengths[random.integers(streams)] = steps
    symbols, strided = maybe(), maybe(0.5)
    inputs, static = width() + 1, pick(0, 0, 3)
    columns = []
    if not symbols and maybe():
        columns = [LabelColumn("input", int(random.integers(inputs)), 7, 3)]
        columns += [LabelColumn("static", 1, 5, 2)] * bool(static)
    normable = even and streams > 5

    def convolution(output, stride=1):
        options = {"size": pick(1, 2, 3, 4), "dilation": pick(1, 1, 2, 3), "stride": stride}
        options |= {"causal": causal or maybe(0.5), "batch_normalize": normable and maybe(0.6)}
        return add("conv1d", output=output, activation=pick(*ACTIVATIONS), **options)

    def cell(output, last=False):
        section, options = pick("slstm", "mingru", "lstm", "lstm", "gru"), {"output": output}
        if section == "lstm" and maybe(0.7):
            options = {"output": output + width(), "projection": output, "peepholes": maybe()}
        if section != "mingru" and maybe(0.2):
            options["recurrent_dropout"] = 0.3
        options |= {"reverse": not causal and maybe(0.2), "layer_norm": maybe(0.15), "last": last}
        return add(section, **options)

    def connected(output):
        options = {"activation": pick(*ACTIVATIONS), "batch_normalize": normable and maybe()}
        return add("connected", output=output, **options)

    def any_layer(output):
        return pick(convolution, convolution, cell, cell, connected)(output)

    def residual():
        units = width()
        start = any_layer(units)
        if maybe(0.5):
            add("layernorm")
        middle = any_layer(units)
        if maybe():
            add("dropout", probability=0.25)
        options = {
            "from": pick([start], [start, middle]),
            "alpha": pick(1, 0.5),
            "beta": pick(1, 2),
        }
        add("shortcut", activation=pick(*ACTIVATIONS), **options)

    def parallel():
        start, stride = connected(2 * width()), pick(1, 2, 3) if strided else 1
        left = convolution(width(), stride)
        add("route", layers=[start], **pick({}, {"groups": 2, "group_id": 1}))
        convolution(width(), stride)
        add("route", layers=[-1, left])

    table = width()
    embedding = add("embedding", output=table) if symbols or (columns and maybe(0.5)) else None
    if maybe():
        any_layer(width())
        add("route", layers=[-1, "input"])
    for _ in range(pick(1, 2)):
        if strided and maybe(0.7):
            convolution(width(), pick(2, 2, 3))
        pick(residual, parallel)()

    if not causal and maybe(0.5):
        if maybe(0.25):
            cell(width(), last=True)
        else:
            add("pool", type=pick("attention", "max", "mean,max", "attention,last,max"))
        if whole := ["static"] * bool(static) + ["window"] * (even and not symbols):
            add("route", layers=[-1, *whole])

    def classes():
        groups, each = pick(1, 1, 2), width()
        if symbols and maybe(0.7):
            groups, each = 1, inputs
            connected(table)
            add("connected", tied=embedding, activation="linear")
        else:
            add("connected", output=groups * each, activation="linear")
        weights = {"class_weights": random.uniform(0.2, 3, groups * each).tolist()}
        add("softmax", groups=groups, smoothing=pick(0, 0.1), **pick({}, weights))

    def quantiles():
        add("connected", output=3 * pick(1, 2), activation="linear")
        add("cost", type="quantile")

    def labels():
        add("connected", output=width(), activation="linear")
        add("cost", type="logistic")

    trunk = len(layers) - 1
    pick(classes, classes, quantiles, labels)()
    if maybe():
        add("route", layers=[trunk])
        pick(classes, quantiles, labels)()

    net = {"inputs": inputs, "static_inputs": static, "time_steps": steps, "batch_norm": "alexeyab"}
    net |= {"optimizer": pick("sgd", "adamw"), "eps": 0.01}
    shape, resets = DataShape(label_columns=tuple(columns)), not strided and maybe()
    case = make_case({"net": net, "layers": layers}, lengths, seed, symbols, resets, shape)
    if maybe():
        case.batch.weights = random.uniform(0, 2, len(case.batch.targets))
    return case
