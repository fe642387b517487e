"""Trains on files three times the size of a cap on the process's memory, and then without it.

The cap is `ulimit -d`. It doesn't bind the system's cache of files, so this times the mapping and
not the disk.
"""

import argparse
import json
import resource
import subprocess
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.commands import NETRUNNER, TOWNS
from benchmarks.contest import print_header, print_row
from benchmarks.text_runs import records

LAYERS = [{"lstm": {"output": 128}}, {"connected": {"output": "auto", "activation": "linear"}}]
NET = {"batch": 32, "time_steps": 48, "max_batches": 1200, "eval_every": 400, "optimizer": "adam"}


def write_text(path, size):
    text = (TOWNS.parents[1] / "data/towns.txt").read_bytes()
    with path.open("wb") as file:
        file.writelines([text] * -(-size // len(text)))
    return {"data": {"type": "text"}, "layers": [*LAYERS, "softmax"]}


def write_series(path, size):
    steps = np.arange(100_000)[:, None]
    values = np.sin(steps / [7, 31, 200]) + np.random.default_rng(0).normal(0, 0.1, (100_000, 3))
    lines = "".join(f"@{at:05},{a:.6f},{b:.6f},{c:.6f}\n" for at, (a, b, c) in enumerate(values))
    with path.open("w") as file:
        file.write("step,a,b,c\n")
        file.writelines(lines.replace("@", str(at + 1)) for at in range(-(-size // len(lines))))
    data = {"type": "series", "time": "step", "target": "a", "features": "b,c", "horizon": 1}
    return {"data": data, "layers": [LAYERS[0], {"pool": {"type": "last"}}, LAYERS[1], "cost"]}


def train(folder, cap):
    """Seconds outside the updates, milliseconds an update, and the final weights' loss."""
    limit = cap and partial(resource.setrlimit, resource.RLIMIT_DATA, (cap, cap))
    out, start = folder / str(cap), time.perf_counter()
    command = [*NETRUNNER, "train", folder / "model.yaml", "--out", out / "run", "--quiet"]
    subprocess.run(
        [*command, "--device", "cpu"], check=True, preexec_fn=limit, stdout=subprocess.DEVNULL
    )
    first, *_, last = records(out)
    each = (last["seconds"] - first["seconds"]) / (last["step"] - first["step"])
    return time.perf_counter() - start - each * last["step"], 1e3 * each, last["loss"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["text", "series"])
    parser.add_argument("--megabytes", type=int, default=600, help="the cap")
    given = parser.parse_args()
    cap = given.megabytes * 10**6
    print_header("Cap, MB", "Seconds to read", "ms an update", "Loss")
    with TemporaryDirectory() as scratch:
        folder, name = Path(scratch), {"text": "data.txt", "series": "data.csv"}[given.kind]
        config = {"text": write_text, "series": write_series}[given.kind](folder / name, 3 * cap)
        config["data"]["train"] = name
        (folder / "model.yaml").write_text(json.dumps(config | {"net": NET}))
        for limit in (cap, None):
            reading, each, loss = train(folder, limit)
            print_row(limit and given.megabytes, f"{reading:.0f}", f"{each:.2f}", loss)


if __name__ == "__main__":
    main()
