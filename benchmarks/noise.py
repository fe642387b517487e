"""How often `train` and `tune` claim to beat the baseline on data that is pure noise.

python -m benchmarks.noise [--budget 6] [--threads 2] [--seed 0]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import netrunner


def noise_sets(random):
    """Ten of them, each as its columns and the options of `init`."""
    for rows in (100, 1000):
        inputs = {name: random.normal(size=rows) for name in "abcde"}
        yield "table of classes", inputs | {"y": random.choice(["p", "q", "r"], rows)}, {}
        yield "table of numbers", inputs | {"y": random.normal(size=rows)}, {}
        ids = np.repeat(np.arange(rows // 2), 20)
        steps = {"id": ids, "x": random.normal(size=len(ids)), "y": random.random(rows)[ids] > 0.5}
        yield "sequences", steps, {"id": "id"}
        words = random.choice([f"word{letter}" for letter in "abcdefghijklmnopqrst"], (rows, 8))
        texts = {"text": list(map(" ".join, words)), "y": random.random(rows) > 0.5}
        yield "sentences", texts, {"text": "text"}
        yield "series", {"y": random.normal(50, 5, 2 * rows)}, {"horizon": 4}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--budget", type=float, default=6)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    claims = np.zeros(2, int)
    for name, columns, options in noise_sets(np.random.default_rng(given.seed)):
        config = netrunner.init(columns, target="y", quiet=True, **options)
        settings = {"threads": given.threads, "quiet": True}
        with TemporaryDirectory() as folder:
            trained = netrunner.train(config, out=Path(folder, "train"), plot=False, **settings)
            tuned = netrunner.tune(config, given.budget, out=Path(folder, "tune"), **settings)
        beats = [run.report["beats_baseline"] for run in (trained, tuned)]
        claims += beats
        print(
            f"{name:<17} {len(columns['y']):>6} rows: train {beats[0]}, tune {beats[1]}", flush=True
        )
    print(f"claims in ten sets: train {claims[0]}, tune {claims[1]}")


if __name__ == "__main__":
    main()
