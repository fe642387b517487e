"""Updates a second of `netrunner train` on one one-thread rank and on several, interleaved."""

import argparse
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.ours import description
from benchmarks.shapes import HEADLINE
from benchmarks.text_runs import records, train_command
from netrunner.config import config_from_dict
from netrunner.network.wiring import Network
from tests.support.mpi import loopback_command


def step_seconds(shape, ranks, steps):
    with tempfile.TemporaryDirectory() as scratch:
        command = [*train_command(shape, Path(scratch), steps), "--threads", "1"]
        subprocess.run(loopback_command(ranks, command), check=True, stdout=subprocess.DEVNULL)
        times = np.array([(each["step"], each["seconds"]) for each in records(Path(scratch))])
    updates, seconds = times[-1] - times[len(times) // 2]  # the first half is warm-up
    return seconds / updates


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["medium"], help=", ".join(HEADLINE))
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--flops", type=float, default=4e11, help="the work of each run")
    options = parser.parse_args()
    print(f"| Case | Gradient | 1 rank | {options.ranks} ranks | Speed-up |\n|---|---|---|---|---|")
    for name in options.cases:
        shape = HEADLINE[name]
        steps = max(4, round(options.flops / shape.training_flops))
        rounds = [
            [step_seconds(shape, ranks, steps) for ranks in (1, options.ranks)]
            for _ in range(options.rounds)
        ]
        alone, together = 1000 * np.median(rounds, axis=0)
        size = 4 * Network(config_from_dict(description(shape))).parameter_count / 1e6
        ratio = median(one / several for one, several in rounds)
        print(f"| {name} | {size:.2f} MB | {alone:.1f} ms | {together:.1f} ms | {ratio:.2f} |")


if __name__ == "__main__":
    main()
