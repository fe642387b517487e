"""A training step of networks that branch, convolve or use newer cells, beside PyTorch.

PyTorch runs each in several forms, torch.compile among them, and its fastest is the one timed.
"""

import argparse
from typing import NamedTuple

import numpy as np

from benchmarks.contest import HELPED_ALLOCATOR, Contender, print_header, print_row, race
from netrunner.backends import open_backend
from netrunner.backends.cpu.target import choose_target
from netrunner.config import config_from_dict
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch, Packing
from netrunner.engine.learner import Learner
from netrunner.network.wiring import Network


class Job(NamedTuple):
    kind: str
    title: str
    batch: int = 50
    steps: int = 50
    inputs: int = 65  # symbols, which are embedded, or the convolutions' channels
    classes: int = 65
    layers: int = 2
    units: int = 128


JOBS = {
    job.kind: job
    for job in [
        Job("conv", "two convolutions, a bidirectional LSTM and pooling", 32, 160, 12, 8, 1, 48),
        Job("residual", "residual LSTM 4x128", layers=4),
        Job("projected", "LSTM 2x256, projected to 128"),
        Job("slstm", "sLSTM 2x128"),
        Job("mingru", "minGRU 2x128"),
    ]
}


def layers_of(job):
    head = [{"connected": {"output": job.classes, "activation": "linear"}}]
    if job.kind == "conv":
        block = {"stride": 2, "batch_normalize": 1, "activation": "relu"}
        return [
            {"conv1d": {"output": 32, "size": 9} | block},
            {"conv1d": {"output": 64, "size": 7} | block},
            {"lstm": {"output": job.units, "bidirectional": 1}},
            {"route": {"layers": [-1, -2]}},
            {"pool": {"type": "mean,max"}},
            *head,
            {"softmax": {"smoothing": 0.1}},
        ]
    cell = {
        "residual": [{"lstm": {"output": job.units}}, {"shortcut": {"from": -2}}],
        "projected": [{"lstm": {"output": 2 * job.units, "projection": job.units}}],
    }.get(job.kind, [{job.kind: {"output": job.units}}])
    return [{"embedding": {"output": job.units}}, *cell * job.layers, *head, "softmax"]


def training_step(job, precision):
    net = {"inputs": job.inputs, "optimizer": "adamw", "batch_norm": "alexeyab"}
    network = Network(config_from_dict({"net": net, "layers": layers_of(job)}))
    weights = Arena(network, open_backend("cpu", precision))
    weights.load(network.fresh_weights())
    learner, random, rows = Learner(weights), np.random.default_rng(0), job.batch * job.steps
    inputs = random.integers(0, job.inputs, rows)
    if job.kind == "conv":
        inputs = random.standard_normal((rows, job.inputs), np.float32)
    targets = random.integers(0, job.classes, job.batch if network.per_sequence else rows)
    batch = Batch(Packing.of(job.batch, job.steps), inputs, targets)

    def step():
        learner.accumulate(batch)
        learner.update(1e-3)

    return step


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", help=f"some of: {', '.join(JOBS)}")
    parser.add_argument("--precision", default="float32", choices=choose_target().precisions)
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    theirs = "benchmarks.networks_pytorch"
    peers = [Contender(theirs), Contender(theirs, HELPED_ALLOCATOR)]
    contenders = [Contender("benchmarks.networks"), *peers]
    print_header(given.precision, "ms", "x PyTorch", "x PyTorch, helped", "PyTorch's best form")
    for job in (JOBS[kind] for kind in given.networks or JOBS):
        arguments = ("training_step", job, given.precision)
        seconds, ratios = race(contenders, *arguments, rounds=given.rounds)
        forms = " / ".join(dict.fromkeys(peer.call("last_form") for peer in peers))
        print_row(job.title, f"{seconds * 1e3:.3g}", *(f"{ratio:.2f}" for ratio in ratios), forms)
    for contender in contenders:
        contender.close()


if __name__ == "__main__":
    main()
