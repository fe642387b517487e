"""`netrunner train` commands for the benchmarks' shapes."""

import json
import sys

import numpy as np

from benchmarks.ours import description


def train_command(shape, folder, steps):
    """Writes a config and random text into `folder`, where the run will be `run`."""
    ids = np.random.default_rng(0).integers(0, shape.symbols, 4 * shape.batch * shape.steps)
    (folder / "ids.txt").write_text(" ".join(map(str, ids)))
    config = description(shape)
    config["net"]["max_batches"] = steps
    config["data"] = {"type": "text", "symbols": "ids", "train": "ids.txt"}
    (folder / "model.yaml").write_text(json.dumps(config))
    command = [sys.executable, "-m", "netrunner", "train", str(folder / "model.yaml")]
    return [*command, "--out", str(folder / "run"), "--device", "cpu", "--quiet"]


def records(folder):
    """Those written so far."""
    path = folder / "run" / "metrics.jsonl"
    return list(map(json.loads, path.read_text().split("\n")[:-1])) if path.exists() else []
