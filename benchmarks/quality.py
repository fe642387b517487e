"""Test scores on public data sets, from `init` unedited and from the tuned configs.

    python -m benchmarks.quality DATASETS [NAME ...] [--models init,tuned] [--seeds 1,2,3]

DATASETS holds the files that docs/quality.md lists. Training sees none of the test rows, and every
figure is what `netrunner eval --json` prints. A forecaster is also trained without its recurrent
layer, as `init-linear` and `tuned-linear`.
"""

import argparse
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from netrunner.config import read_config

TUNED = Path(__file__).parents[1] / "configs" / "tuned"
MODELS = ("init", "tuned", "init-linear", "tuned-linear")


@dataclass(frozen=True)
class Protocol:
    train: str
    init_options: str
    score: str
    test: str | None = None  # for a series: the same file, from `test_rows`
    train_rows: int | None = None  # with those that validate
    test_rows: range | None = None
    train_options: str = ""


PROTOCOLS = {
    "vowels": Protocol(
        "japanese-vowels/train.csv",
        "--target label --id id",
        "accuracy",
        "japanese-vowels/test.csv",
    ),
    "trec": Protocol("trec/train.csv", "--target label --text text", "accuracy", "trec/test.csv"),
    "etth1": Protocol(
        "etth1/ETTh1.csv",
        # The split is the protocol's: it also fixes the deviations that errors are measured in.
        "--target HUFL,HULL,MUFL,MULL,LUFL,LULL,OT --horizon 96 --set data.valid_fraction=0.25",
        "mse",
        train_rows=11520,
        test_rows=range(11520, 14400),
        train_options="--set net.refit=0",
    ),
    "melbourne": Protocol(
        "univariate/daily-min-temperatures.csv",
        "--target Temp --horizon 1",
        "rmse",
        train_rows=2920,
        test_rows=range(2920, 3650),
    ),
    "airline": Protocol(
        "univariate/airline-passengers.csv",
        "--target Passengers --horizon 1",
        "rmse",
        train_rows=96,
        test_rows=range(97, 143),
    ),
}


def netrunner(*arguments):
    command = [sys.executable, "-m", "netrunner", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def first_rows(source, count, target):
    lines = source.read_bytes().splitlines(keepends=True)
    target.write_bytes(b"".join(lines if count is None else lines[: count + 1]))
    return target


def without_recurrence(config, target):
    """The same data and schedule, for the head alone, or else a linear function of the window."""
    parts = read_config(config).to_dict()
    layers = parts["layers"]
    output = {"connected": {"output": "auto", "activation": "linear", "init_range": 0.01}}
    costs = [layer for layer in parts["layers"] if "cost" in layer]
    paths = [layer for layer in parts["layers"] if "linear_path" in layer] or ["linear_path"]
    parts["layers"] = [{"pool": {"type": "last"}}, output, *paths, *costs]
    if any("route" in layer for layer in layers):
        parts["layers"] = [{"route": {"layers": "window,static"}}, *layers[2:]]
    target.write_text(json.dumps(parts))
    return target


def measure(name, model, seeds, datasets, threads, folder):
    protocol = PROTOCOLS[name]
    train = first_rows(datasets / protocol.train, protocol.train_rows, folder / "train.csv")
    if rows := protocol.test_rows:
        test = first_rows(datasets / protocol.train, rows.stop, folder / "test.csv")
        scoring = [test, "--from", rows.start]
    else:
        scoring = [datasets / protocol.test]
    config = TUNED / f"{name}.cfg"
    if model.startswith("init"):
        config = folder / "init.cfg"
        netrunner("init", train, *protocol.init_options.split(), "-o", config)
    if model.endswith("linear"):
        config = without_recurrence(config, folder / "linear.yaml")
    computing = ["--device", "cpu", "--threads", threads]
    for seed in seeds:
        run, started = folder / f"run{seed}", time.perf_counter()
        options = ["--set", f"data.train={train}", "--seed", seed, "--out", run]
        options += protocol.train_options.split()
        netrunner("train", config, *options, *computing)
        seconds = time.perf_counter() - started
        report = json.loads(netrunner("eval", run / "best.weights", *scoring, "--json", *computing))
        yield report[protocol.score], seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PROTOCOLS))
    parser.add_argument("--models", default=",".join(MODELS))
    parser.add_argument("--seeds", default="1,2,3")
    parser.add_argument("--threads", default="2")
    given = parser.parse_args()
    for name in given.names or PROTOCOLS:
        for model in given.models.split(","):
            if model.endswith("linear") and not PROTOCOLS[name].test_rows:
                continue
            with TemporaryDirectory() as folder:
                setting = (given.seeds.split(","), given.datasets, given.threads, Path(folder))
                scores, seconds = zip(*measure(name, model, *setting), strict=True)
            each = ", ".join(f"{score:.4f}" for score in scores)
            found = f"{PROTOCOLS[name].score} {mean(scores):.4f} ({each})"
            print(f"{name:<10} {model:<13} {found}, trained in {mean(seconds):.0f} s", flush=True)


if __name__ == "__main__":
    main()
