"""Test scores on recordings and continuous logs, from `init` and then `train` or `tune`.

    python -m benchmarks.sensors DATASETS [NAME ...] [--seeds 1,2,3] [--tune SECONDS]

DATASETS/sensors has a folder for each set, as docs/quality.md describes. Beside each test score
stands what the run reported of its held-back data, and the range that it gave.
"""

import argparse
import csv
import time
from dataclasses import replace
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np

import netrunner

RECORDINGS = [
    "RacketSports", "Epilepsy", "NATOPS", "Handwriting",
    "ArticularyWordRecognition", "CricketX", "SwedishLeaf", "GunPoint",
]  # fmt: skip
# The target, the id and the score. Any other name is a set of recordings.
LOGS = {
    "chest": ("activity", "subject", "balanced_accuracy"),
    "cmapss-fd001": ("rul", "id", "rmse"),
}


def last_row_rmse(model, folder):
    """The usual protocol: each engine's last row, against a remaining life that isn't capped."""
    with (folder / "test-last.csv").open(newline="") as file:
        truth = {row["id"]: float(row["rul_uncapped"]) for row in csv.DictReader(file)}
    columns = model.predict(folder / "test.csv.gz")
    last = dict(zip(columns["id"].tolist(), columns["rul"].tolist(), strict=True))
    return float(np.sqrt(mean((last[engine] - life) ** 2 for engine, life in truth.items())))


def measure(folder, seed, tune_seconds, threads):
    """Gives the test score, and prints it with the held-back one and the seconds to train."""
    target, id_column, metric = LOGS.get(folder.name, ("label", "id", "accuracy"))
    with TemporaryDirectory() as scratch:
        out, started = Path(scratch) / "run", time.perf_counter()
        config = netrunner.init(
            folder / "train.csv.gz", target=target, id=id_column, time="step", quiet=True
        )
        config = replace(config, net=config.net.model_copy(update={"seed": seed}))
        if tune_seconds:
            run = netrunner.tune(config, budget=tune_seconds, out=out, threads=threads)
        else:
            run = netrunner.train(config, out=out, threads=threads, quiet=True, plot=False)
        seconds = time.perf_counter() - started
        model = netrunner.load(run.best, threads=threads)
        if (folder / "test-last.csv").exists():
            score = last_row_rmse(model, folder)
        else:
            score = model.evaluate(folder / "test.csv.gz")[metric]
    scale = 1 if metric == "rmse" else 100
    low, high = (scale * end for end in run.report["ranges"].get(metric, [np.nan] * 2))
    held = f"{scale * run.report[metric]:.2f} ({low:.2f} to {high:.2f})"
    print(
        f"{folder.name:<26} seed {seed}  {metric} {scale * score:6.2f}  held back {held}"
        f"  {seconds:.1f} s",
        flush=True,
    )
    return scale * score


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join([*RECORDINGS, *LOGS]))
    parser.add_argument("--seeds", default="1,2,3")
    parser.add_argument("--tune", type=float, metavar="SECONDS", help="tune, rather than train")
    parser.add_argument("--threads", type=int, default=2)
    given = parser.parse_args()
    seeds, means = [int(seed) for seed in given.seeds.split(",")], {}
    for name in given.names or [*RECORDINGS, *LOGS]:
        folder = given.datasets / "sensors" / name
        means[name] = mean(measure(folder, seed, given.tune, given.threads) for seed in seeds)
    if recordings := [score for name, score in means.items() if name not in LOGS]:
        means[f"mean of {len(recordings)} sets of recordings"] = mean(recordings)
    for name, score in means.items():
        print(f"{name:<32} {score:6.2f}")


if __name__ == "__main__":
    main()
