"""Times `predict` for 728 daily backtests of hourly data, and for the forecasts of 100,000 series.

    python -m benchmarks.forecast_speed [--threads 2]

The data is invented. The models are those of `init`, with fresh weights, which are as slow as
trained ones. Each figure is the command's whole time, and the best of three.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import netrunner
from benchmarks.forecast_peers import timed


def hourly_prices(random):
    hours = np.arange(6 * 364 * 24)
    load, wind = random.normal(50, 5, (2, len(hours))).round()
    price = (
        load - wind / 2 + 5 * np.sin(hours * np.pi / 12) + random.normal(size=len(hours))
    ).round(2)
    times = np.datetime64("2019-01-01T00:00:00") + 3600 * hours
    table = pd.DataFrame({"time": times, "price": price, "load": load, "wind": wind})
    options = {"target": "price", "known": "load,wind", "horizon": 24}
    return table, table[: -728 * 24], options, ["--from", len(hours) - 728 * 24]


def monthly_sales(random, items=100_000, months=36):
    dates = (np.datetime64("2021-01") + np.arange(months)).astype("M8[D]").astype(str)
    sales = random.poisson(random.lognormal(1, 1.5, items).repeat(months))
    table = pd.DataFrame({"item": np.arange(items).repeat(months), "date": np.tile(dates, items)})
    table["sales"] = sales
    return table, table[: 10_000 * months], {"target": "sales", "id": "item", "horizon": 12}, []


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--threads", default="2")
    threads = parser.parse_args().threads
    for name, job in [("728 backtests", hourly_prices), ("100,000 series", monthly_sales)]:
        table, training, options, flags = job(np.random.default_rng(0))
        with TemporaryDirectory() as scratch:
            data, weights, output = (Path(scratch, x) for x in ("data.csv", "a.weights", "out.csv"))
            table.to_csv(data, index=False)
            model = netrunner.build(netrunner.init(training, **options, quiet=True))
            model.save(weights)
            command = [sys.executable, "-m", "netrunner", "predict", weights, data, *flags]
            seconds = min(timed([*command, "-o", output, "--threads", threads]) for _ in range(3))
            rows, members = output.read_text().count("\n") - 1, model.network.members
        print(f"{name}: {rows:,} rows from {members} members in {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    main()
