"""Whole-process time and tail loss of a shipped config on tinyshakespeare, which you supply."""

import argparse
import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import NETRUNNER, seconds_of
from benchmarks.contest import Contender, print_header, print_row
from benchmarks.shapes import Shape
from benchmarks.text_runs import records

CONFIGS = Path(__file__).parents[1] / "configs"
TAIL = "1003854"
# PyTorch is spared the recipe's dropout, clipping and AdamW, so its time is a lower bound.
SHAPES = {
    "shakespeare": Shape("lstm", 2, 256, 16, 64, 65, embedding=64, option="layer_norm"),
    "shakespeare-quick": Shape("lstm", 2, 128, 16, 64, 65, option="layer_norm"),
}


def tail_loss(weights, text, *options):
    command = [*NETRUNNER, "eval", weights, text, "--json", "--from", TAIL, *options]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["loss"]


def pytorch_update_seconds(shape):
    peer, times = Contender("benchmarks.pytorch"), []
    for precision in ("float32", "bf16"):
        peer.make("training_step", shape, precision)
        times.append(peer.seconds_each(2))
    peer.close()
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--config", choices=SHAPES, default="shakespeare")
    parser.add_argument("--seeds", nargs="+", default=["1", "2", "3"])
    given = parser.parse_args()
    print_header("Seed", "Seconds", "Carried state", "`--window 256`", "PyTorch, seconds")
    for seed in given.seeds:
        with TemporaryDirectory() as scratch:
            run, config = Path(scratch) / "run", CONFIGS / f"{given.config}.cfg"
            options = ["--set", f"data.train={given.text}", "--seed", seed, "--device", "cpu"]
            seconds = seconds_of(*NETRUNNER, "train", config, "--out", run, *options)
            carried = tail_loss(run / "final.weights", given.text)
            windowed = tail_loss(run / "final.weights", given.text, "--window", "256")
            peer = records(run.parent)[-1]["step"] * pytorch_update_seconds(SHAPES[given.config])
        print_row(seed, f"{seconds:.0f}", f"{carried:.4f}", f"{windowed:.4f}", f"{peer:.0f}")


if __name__ == "__main__":
    main()
