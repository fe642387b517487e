"""Plays the plug-ins' files, from the formats' descriptions and with none of netrunner's code."""

import json

import numpy as np


def logistic(x):
    return 1 / (1 + np.exp(-x))


def lstm_step(gates, cell):
    write, keep, draft, show = np.split(gates, 4)
    cell = logistic(keep) * cell + logistic(write) * np.tanh(draft)
    return logistic(show) * np.tanh(cell), cell


def play_nam(path, samples):
    """From the state in the file, with no warm-up."""
    model = json.loads(path.read_text())
    assert (model["architecture"], model["version"][:4]) == ("LSTM", "0.5.")
    config, weights = model["config"], iter(model["weights"])
    units, signal = config["hidden_size"], np.reshape(samples, (-1, config["input_size"]))

    def take(*shape):
        return np.fromiter(weights, float, np.prod(shape)).reshape(shape)

    for _ in range(config["num_layers"]):
        matrix, bias = take(4 * units, signal.shape[1] + units), take(4 * units)
        hidden, cell, outputs = take(units), take(units), []
        for row in signal:
            hidden, cell = lstm_step(matrix @ np.r_[row, hidden] + bias, cell)
            outputs.append(hidden)
        signal = np.array(outputs)
    output = signal @ take(units) + take(1)
    assert next(weights, None) is None
    return output


def play_aidax(path, samples, parameters=()):
    """From zero state, after the silence that the plug-in runs first."""
    model = json.loads(path.read_text())
    recurrent, dense = model["layers"]
    units = recurrent["shape"][-1]
    assert units in (8, 12, 16, 20, 24, 32, 40, 64, 80)
    assert model["in_shape"] == [None, None, 1 + len(parameters)]
    assert (dense["type"], dense["activation"], dense["shape"][-1]) == ("dense", "", 1)
    (inward, onward, bias), (head, offset) = (map(np.array, x["weights"]) for x in model["layers"])
    signal = np.r_[np.zeros(2048), samples] * 10 ** (model.get("in_gain", 0) / 20)
    hidden, cell, outputs = np.zeros(units), np.zeros(units), []
    for sample in signal:
        given, recalled = np.r_[sample, parameters] @ inward, hidden @ onward
        if recurrent["type"] == "lstm":
            hidden, cell = lstm_step(given + recalled + bias, cell)
        else:
            given, recalled = np.split(given + bias[0], 3), np.split(recalled + bias[1], 3)
            update, reset = (logistic(given[at] + recalled[at]) for at in (0, 1))
            hidden = update * hidden + (1 - update) * np.tanh(given[2] + reset * recalled[2])
        outputs.append((hidden @ head + offset)[0] + model.get("in_skip", 0) * sample)
    return np.array(outputs[2048:]) * 10 ** (model.get("out_gain", 0) / 20)
