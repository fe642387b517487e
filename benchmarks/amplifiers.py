"""Capturing an amplifier: the race with PyTorch to a given error, and speed beside real time.

    python -m benchmarks.amplifiers race DATASETS [--amplifier jcm] [--seconds 40]
    python -m benchmarks.amplifiers playing WEIGHTS

DATASETS holds audio/amp/{train,valid}-{input,jcm}.flac. In the race, all train on the same aligned
and scaled samples, and the clock stops while the validation file is scored.
"""

import argparse
import ctypes
import subprocess
import time
import timeit
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import netrunner
from netrunner.backends import open_backend
from netrunner.data import open_data
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch, Packing
from netrunner.engine.learner import Learner
from netrunner.engine.predictor import Predictor
from netrunner.network.wiring import Network
from netrunner.training.schedule import held_rate
from netrunner.weights import SavedModel

GOAL, UPDATES = 0.02, 1500  # a short run along init's schedule
LANES, WARM_UP = 16, 4096


def ours(data, threads):
    """Gives a function for an update and one that predicts, as the others do."""

    network = Network(data.config, data.codec.shape)
    weights = Arena(network, open_backend("cpu", "float32", threads))
    weights.load(network.fresh_weights())
    learner, predictor = Learner(weights), Predictor(weights)

    def update(step):
        learner.accumulate(data.batch(step))
        learner.update(held_rate(data.config.net, step + 1, UPDATES))

    def predict(lanes):
        return predictor.in_pieces(Batch(Packing.of(LANES, len(lanes)), lanes.reshape(-1, 1)))

    return update, predict


def pytorch(data, threads, published=False):
    """With init's recipe, or with the one that Wright and others published."""
    import torch

    torch.set_num_threads(threads)
    torch.manual_seed(1)
    net, lstm, head = data.config.net, torch.nn.LSTM(1, 32), torch.nn.Linear(32, 1)
    parameters, state = [*lstm.parameters(), *head.parameters()], None
    if published:  # an update every 1,000 samples of 50 streams, after 200 to warm up
        wide = net.model_copy(update={"batch": 50, "time_steps": 1000})
        options = data.config.data.model_copy(update={"warm_up": 200})
        data = open_data(replace(data.config, net=wide, data=options))
        optimizer = torch.optim.Adam(parameters, 0.005, weight_decay=1e-4, fused=True)
    else:
        settings = {"betas": (net.b1, net.b2), "eps": net.eps, "weight_decay": net.decay}
        optimizer = torch.optim.AdamW(parameters, **settings, fused=True)
        network = Network(data.config, data.codec.shape)
        model = netrunner.Model(SavedModel(network, network.fresh_weights()))
        fresh = model.weights(("input", "forget", "candidate", "output"))
        names = ["0.input.weights", "0.recurrent.weights", "0.input.bias", "0.recurrent.bias"]
        for parameter, name in zip(parameters, [*names, "1.weights", "1.bias"], strict=True):
            parameter.data = torch.tensor(fresh[name].T.copy())

    def update(step):
        nonlocal state
        batch = data.batch(step)
        x, y = (
            torch.from_numpy(each).view(-1, len(batch.carry), 1)
            for each in (batch.inputs, batch.targets)
        )
        carry = torch.from_numpy(batch.carry)[:, None]
        hidden, state = lstm(x, state and [each.detach() * carry for each in state])
        known, y = ~y.isnan(), y.nan_to_num()
        error = (head(hidden) + x * published - y) * known
        if published:
            high = [each[1:] - 0.85 * each[:-1] for each in (error, y)]
            loss = 0.75 * high[0].square().mean() / (high[1].square().mean() + 1e-5)
            loss += 0.25 * error.mean(0).square().mean() / (y.square().mean() + 1e-5)
        else:
            loss = 0.5 * error.square().sum() / (y.square().sum() + 1e-5)
            optimizer.param_groups[0]["lr"] = held_rate(net, step + 1, UPDATES)
        optimizer.zero_grad()
        loss.backward()
        if not published:
            torch.nn.utils.clip_grad_norm_(parameters, net.max_grad_norm)
        optimizer.step()

    def predict(lanes):
        with torch.no_grad():
            x = torch.from_numpy(lanes)[..., None]
            return (head(lstm(x)[0]) + x * published).numpy()

    return update, predict


def race(datasets, amplifier, seconds):
    folder = datasets / "audio/amp"
    keys = {
        "data.valid": folder / "valid-input.flac",
        "data.valid_target": folder / f"valid-{amplifier}.flac",
    }
    config = netrunner.init(
        folder / "train-input.flac",
        target=folder / f"train-{amplifier}.flac",
        overrides=keys,
        quiet=True,
    )
    data = open_data(config)
    (take,), codec = data.held_back.takes, data.codec
    steps = (len(take.dry) - WARM_UP) // LANES
    rows = np.arange(WARM_UP + steps)[:, None] + steps * np.arange(LANES)
    lanes, truth = take.dry[rows] / codec.input_level, take.wet[rows][WARM_UP:] / codec.target_level
    ours(data, 2)[0](0)  # fills the cache of kernels
    entrants = [("netrunner", ours, 2, {})]
    entrants += [("PyTorch, our recipe", pytorch, threads, {}) for threads in (1, 2)]
    entrants += [
        ("netrunner", ours, 1, {}),
        ("PyTorch, published", pytorch, 2, {"published": True}),
    ]
    for name, make, threads, options in entrants:
        (update, predict), spent, step, ratio = make(data, threads, **options), 0, 0, 1
        while ratio > GOAL and spent < seconds and step < UPDATES:
            start = time.perf_counter()
            for _ in range(100):
                update(step)
                step += 1
            spent += time.perf_counter() - start
            if step >= UPDATES / 2 or options:
                error = predict(lanes).reshape(lanes.shape)[WARM_UP:] - truth
                ratio = np.square(error).sum() / np.square(truth).sum()
        print(f"{name}, {threads} threads: ESR {ratio:.4f} after {step:,} updates, {spent:.2f} s")


def playing(weights):
    model = netrunner.load(weights, threads=1)
    rate = model.codec.sample_rate
    sound = np.random.default_rng(0).normal(0, 0.1, 10 * rate).astype(np.float32)
    effect, output = netrunner.Effect(model), np.empty_like(sound)
    with TemporaryDirectory() as folder:
        model.export(Path(folder, "amp.h"))
        source = """#include "amp.h"
            void play(const float *in, float *out, long count) {
                amp_state state;
                amp_reset(&state);
                for (long at = 0; at < count; at++) amp_step(&state, in + at, out + at);
            }"""
        command = [
            "cc",
            "-O2",
            "-march=native",
            "-shared",
            "-fPIC",
            "-xc",
            "-",
            "-o",
            "amp.so",
            "-lm",
        ]
        subprocess.run(command, input=source, text=True, cwd=folder, check=True)
        play = ctypes.CDLL(str(Path(folder, "amp.so"))).play
    ways = {
        "predict": lambda: model.predict(sound),
        "Effect, blocks of 128": lambda: [effect(each) for each in sound.reshape(-1, 128)],
        "C header": lambda: play(sound.ctypes, output.ctypes, ctypes.c_long(len(sound))),
    }
    for name, way in ways.items():
        seconds = min(timeit.repeat(way, number=1, repeat=5))
        print(f"{name}: {len(sound) / rate / seconds:.0f} times real time")
    print(f"C differs from predict by {np.abs(output - model.predict(sound))[rate:].max():.1e}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["race", "playing"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--amplifier", default="jcm", choices=["deluxe", "jcm"])
    parser.add_argument("--seconds", type=float, default=40)
    given = parser.parse_args()
    if given.what == "race":
        race(given.path, given.amplifier, given.seconds)
    else:
        playing(given.path)
