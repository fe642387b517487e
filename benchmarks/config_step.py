"""Seconds, share of peak and memory for an update of any text config, such as darknet's own."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.contest import Contender, print_header, print_row
from benchmarks.peak import BURST_FLOPS
from netrunner.backends import open_backend
from netrunner.config import read_config
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch, Packing
from netrunner.engine.learner import Learner
from netrunner.network.summary import operations_per_step
from netrunner.network.wiring import Network


def update(path):
    network = Network(read_config(path))
    net, random = network.config.net, np.random.default_rng(0)
    weights = Arena(network, open_backend("cpu", net.precision))
    weights.load(network.fresh_weights())
    learner, packing = Learner(weights), Packing.of(net.batch // net.subdivisions, net.time_steps)
    inputs, targets = random.integers(0, network.inputs, (2, packing.extent.rows))

    def step():
        for _ in range(net.subdivisions):
            learner.accumulate(Batch(packing, inputs, targets))
        learner.update(1e-4)

    return step


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="+", type=Path)
    peak = Contender("benchmarks.peak")
    print_header("Config", "Seconds an update", "Share of peak", "GB beyond imports")
    for path in parser.parse_args().configs:
        network, contender = Network(read_config(path)), Contender("benchmarks.config_step")
        net = network.config.net
        contender.make("update", path)
        seconds, memory = contender.seconds_each(1), contender.memory_beyond_imports()
        contender.close()
        flops = 3 * operations_per_step(network, True) * net.batch * net.time_steps
        peak.make("training_step", None, net.precision)
        share = flops / seconds / (BURST_FLOPS / peak.seconds_each(1))
        print_row(
            "/".join(path.parts[-2:]), f"{seconds:.1f}", f"{share:.0%}", f"{memory / 1e9:.1f}"
        )


if __name__ == "__main__":
    main()
