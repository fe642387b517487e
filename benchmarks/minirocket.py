"""Times the whole way from files of recordings to predictions, beside aeon's MiniRocket.

    python -m benchmarks.minirocket DATASETS [NAME ...] --peer PYTHON [--threads 2]

PYTHON is an interpreter that has aeon and pandas. Each side runs as new processes, in turn, after
one run on the first set that fills its cache of compiled code. Each reads the same two files and
writes a label for every test recording.
"""

import argparse
import csv
import gzip
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks.sensors import RECORDINGS

PEER = """
import sys
import pandas
from aeon.classification.convolution_based import MiniRocketClassifier

def read(path):
    table = pandas.read_csv(path)
    labels = table.groupby("id", sort=False)["label"].first()
    values = table.drop(columns=["id", "step", "label"]).to_numpy()
    return values.reshape(len(labels), -1, values.shape[1]).transpose(0, 2, 1).copy(), labels

(train, labels), (test, known) = read(sys.argv[1]), read(sys.argv[2])
model = MiniRocketClassifier(random_state=0, n_jobs=int(sys.argv[4])).fit(train, labels.to_numpy())
pandas.DataFrame({"id": known.index, "label": model.predict(test)}).to_csv(sys.argv[3], index=False)
"""


def commands(side, folder, scratch, given):
    train, test, output = folder / "train.csv.gz", folder / "test.csv.gz", scratch / "labels.csv"
    if side == "MiniRocket":
        return [[given.peer, "-c", PEER, train, test, output, given.threads]]
    config, run, threads = scratch / "a.cfg", scratch / "run", ["--threads", given.threads]
    steps = [
        ["init", train, "--target", "label", "--id", "id", "--time", "step", "-o", config],
        ["train", config, "--out", run, *threads],
        ["predict", run / "best.weights", test, "--labels-only", "-o", output, *threads],
    ]
    return [[sys.executable, "-m", "netrunner", *step] for step in steps]


def labels_of(file):
    with file:
        return {row["id"]: row["label"] for row in csv.DictReader(file)}


def measure(side, folder, given):
    """Seconds for each command, and accuracy in percent."""
    environment, seconds = os.environ | {"OMP_NUM_THREADS": given.threads}, []
    with TemporaryDirectory() as scratch:
        for command in commands(side, folder, Path(scratch), given):
            started, words = time.perf_counter(), list(map(str, command))
            subprocess.run(words, check=True, capture_output=True, env=environment)
            seconds.append(time.perf_counter() - started)
        predicted = labels_of((Path(scratch) / "labels.csv").open(newline=""))
    truth = labels_of(gzip.open(folder / "test.csv.gz", "rt", newline=""))  # noqa: SIM115
    return seconds, 100 * mean(predicted[key] == label for key, label in truth.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(RECORDINGS))
    parser.add_argument("--peer", required=True, metavar="PYTHON")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--no-warm-up", action="store_true", help="both caches are full already")
    given = parser.parse_args()
    folders = [given.datasets / "sensors" / name for name in given.names or RECORDINGS]
    sides = ("netrunner", "MiniRocket")
    for side in () if given.no_warm_up else sides:
        measure(side, folders[0], given)
    for folder in folders:
        print(f"{folder.name:<26}", end="")
        for side in sides:
            seconds, accuracy = measure(side, folder, given)
            parts = f" ({' + '.join(f'{each:.1f}' for each in seconds)})" * (len(seconds) > 1)
            print(f"  {side} {accuracy:5.1f}% in {sum(seconds):4.1f} s{parts}", end="")
        print(flush=True)


if __name__ == "__main__":
    main()
