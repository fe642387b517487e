"""Whole processes: start-up, the speed of `netrunner train`, and how time grows with the job."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.contest import Contender, print_header, print_row
from benchmarks.shapes import HEADLINE
from benchmarks.text_runs import records, train_command

NETRUNNER = [sys.executable, "-m", "netrunner"]
TOWNS = Path(__file__).parents[1] / "configs/towns.cfg"


def seconds_of(*command, **variables):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)
    return time.perf_counter() - start


def start_up(folder):
    train = [*NETRUNNER, "train", TOWNS, "--set", "net.max_batches=1", "--out"]
    cold = seconds_of(*train, folder / "cold", NETRUNNER_CACHE=str(folder / "cache"))
    weights = folder / "cold/final.weights"
    commands = {
        '`python -c "import torch"`': [sys.executable, "-c", "import torch"],
        "`netrunner --help`": [*NETRUNNER, "--help"],
        "`netrunner inspect`": [*NETRUNNER, "inspect", weights],
        "`netrunner predict`, 100 symbols": [*NETRUNNER, "predict", weights, "--length", "100"],
    }
    laps = np.array([[seconds_of(*each) for each in commands.values()] for _ in range(6)])[1:]
    print_header("Start-up", "Seconds", "Share of importing PyTorch")
    for name, seconds, share in zip(
        commands, *np.median([laps, laps / laps[:, :1]], 1), strict=True
    ):
        print_row(name, f"{seconds:.2f}", f"{share:.2f}")
    print_row(
        "One update with nothing compiled yet", f"{cold:.1f}", f"{cold / np.median(laps[:, 0]):.2f}"
    )


def training_speed():
    """Reading data, validating, logging and plotting included, beside PyTorch's bare step."""
    peer = Contender("benchmarks.pytorch")
    print_header("`netrunner train`, float32", "ms an update", "x PyTorch")
    for shape in HEADLINE.values():
        peer.make("training_step", shape, "float32")
        steps, laps = round(1e12 / shape.training_flops), []
        for _ in range(3):
            with TemporaryDirectory() as scratch:
                seconds_of(*train_command(shape, Path(scratch), steps))
                first, *_, last = records(Path(scratch))
            ours = (last["seconds"] - first["seconds"]) / (last["step"] - first["step"])
            laps.append((ours, peer.seconds_each(1) / ours))
        seconds, ratio = map(median, zip(*laps, strict=True))
        print_row(shape, f"{seconds * 1e3:.3g}", f"{ratio:.2f}")
    peer.close()


def growth(folder):
    text = (TOWNS.parents[1] / "data/towns.txt").read_bytes()
    for copies in (1, 10):
        (folder / f"{copies}.txt").write_bytes(text * copies)

    def train(name, copies, length):
        overrides = ["--set", f"data.train={folder / f'{copies}.txt'}", "--set", f"net.{length}"]
        return seconds_of(*NETRUNNER, "train", TOWNS, *overrides, "--out", folder / name)

    print_header("Ten times the job", "Seconds", "Then", "Ratio")
    for name, small, large in [
        ("updates", (1, "max_batches=500"), (1, "max_batches=5000")),
        ("data", (1, "epochs=2"), (10, "epochs=2")),
    ]:
        before, after = train(f"few {name}", *small), train(f"many {name}", *large)
        print_row(name, f"{before:.1f}", f"{after:.1f}", f"{after / before:.1f}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        start_up(Path(scratch))
        training_speed()
        growth(Path(scratch))
