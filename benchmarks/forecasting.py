"""Test scores of forecasts on public data, beside what the run itself reported.

    python -m benchmarks.forecasting SETS [NAME ...] [--seeds 1,2,3] [--tune SECONDS] [--threads 2]

SETS holds a folder for each set that docs/quality.md lists. With `--rehearse`, the end of the
training file stands in for the test file, which is how settings are to be chosen.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import pandas as pd

import netrunner
from benchmarks.forecast_sets import DECILES, METRICS, ForecastSet
from netrunner.config import read_config


def without_recurrence(config):
    """The head and the linear path alone."""
    _, route, *others = config.layers
    head_only = route.model_copy(update={"layers": route.layers[1:]})
    return replace(config, layers=(head_only, *others))


def measure(data, metric, seed, given, folder):
    """The scores, the run's own report, and the seconds that `init` and training took."""
    started, path = time.perf_counter(), folder / f"{seed}.cfg"
    netrunner.init(data.train_file, path, **data.init_options, quiet=True)
    config = read_config(path, [f"net.seed={seed}", *given.set])
    config = without_recurrence(config) if given.head_only else config
    where = {"out": folder / f"run{seed}", "threads": given.threads, "quiet": True}
    if given.tune:
        run = netrunner.tune(config, budget=given.tune, metric=metric, **where)
    else:
        run = netrunner.train(config, **where)
    seconds = time.perf_counter() - started
    model = netrunner.load(run.best, threads=given.threads)
    forecast = model.predict(data.history_file, start=data.start, quantiles=DECILES)
    return data.scores(pd.DataFrame(forecast)), run.report, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(METRICS))
    parser.add_argument("--seeds", default="1,2,3")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--tune", type=float, metavar="SECONDS", help="tune in place of train")
    parser.add_argument("--set", action="append", default=[], metavar="SECTION.KEY=VALUE")
    parser.add_argument("--head-only", action="store_true", help="leave the recurrent layer out")
    parser.add_argument("--rehearse", action="store_true", help="don't read the test files")
    given = parser.parse_intermixed_args()
    for name in given.names or METRICS:
        metric, values = METRICS[name], []
        with TemporaryDirectory() as folder:
            data = ForecastSet(given.sets / name, Path(folder), given.rehearse)
            for seed in given.seeds.split(","):
                scores, report, seconds = measure(data, metric, seed, given, Path(folder))
                values.append(scores[metric])
                ends = " to ".join(f"{end:.4g}" for end in report["ranges"].get(metric, ()))
                print(
                    f"{name:<17} seed {seed}: {metric} {scores[metric]:.4g}, "
                    f"held back {report[metric]:.4g} ({ends}); 80% band {scores['coverage']:.1%}, "
                    f"total {scores['bias']:+.1%}, {seconds:.1f} s",
                    flush=True,
                )
        if len(values) > 1:
            print(f"{name:<17} mean:   {metric} {mean(values):.4g}", flush=True)


if __name__ == "__main__":
    main()
