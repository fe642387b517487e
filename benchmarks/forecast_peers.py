"""Times a whole forecast, from the file to the forecast's file, beside AutoETS and NHITS.

    python -m benchmarks.forecast_peers SETS NAME ... --python PEERS/bin/python [--cores 2]

PEERS is an environment with statsforecast and neuralforecast. Each contestant is a fresh process,
or for netrunner the three of `init`, `train` and `predict`. The peers are told the season, keep
their default settings, and give the same nine quantiles.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.forecast_sets import DECILES, METRICS, ForecastSet

BANDS = [20, 40, 60, 80]


def long_form(data, rows):
    """Steps are numbered, so that no peer trips over a date in the year 1900."""
    rows = rows.dropna(subset=data.target).rename(columns={data.target: "y"})
    rows = rows.assign(unique_id=rows[data.id])
    return rows.assign(ds=rows.groupby("unique_id").cumcount())[["unique_id", "ds", "y"]]


def auto_ets(data, cores):
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    models = [AutoETS(season_length=data.spec["season"], alias="peer")]
    peer = StatsForecast(models, freq=1, n_jobs=cores)
    forecast = peer.forecast(df=long_form(data, data.train), h=data.horizon, level=BANDS)
    return forecast.assign(**{"peer-median": forecast["peer"]})


def nhits(data, cores):
    import torch
    from neuralforecast import NeuralForecast
    from neuralforecast.losses.pytorch import MQLoss
    from neuralforecast.models import NHITS

    torch.set_num_threads(cores)
    quiet = {"enable_progress_bar": False, "logger": False, "enable_checkpointing": False}
    model = NHITS(
        h=data.horizon,
        input_size=2 * data.horizon,
        loss=MQLoss(level=BANDS),
        scaler_type="standard",
        start_padding_enabled=True,
        alias="peer",
        **quiet,
    )
    peer = NeuralForecast([model], freq=1)
    peer.fit(long_form(data, data.train))
    forecast = peer.predict()
    return forecast.assign(peer=forecast["peer-median"])


PEERS = {"AutoETS": auto_ets, "NHITS": nhits}


def as_a_peer(data, name, cores, output):
    forecast = PEERS[name](data, cores).rename(columns={"unique_id": data.id, "peer": data.target})
    names = [*(f"lo-{x}" for x in BANDS[::-1]), "median", *(f"hi-{x}" for x in BANDS)]
    pairs = zip(names, DECILES, strict=True)
    forecast = forecast.rename(columns={f"peer-{x}": f"{data.target}_q{y}" for x, y in pairs})
    steps = [each.assign(at=each.groupby(data.id).cumcount()) for each in (data.test, forecast)]
    steps[0][[data.id, data.time, "at"]].merge(steps[1]).to_csv(output, index=False)


def our_commands(data, cores, folder, output):
    def flag(key, value):
        return f"--{key}={','.join(value) if isinstance(value, list) else value}"

    options = [flag(*each) for each in data.init_options.items()]
    config, threads = folder / "model.cfg", f"--threads={cores}"
    wanted = [f"--quantiles={','.join(map(str, DECILES))}", "-o", output, threads]
    wanted += [f"--from={data.start}"] * bool(data.start)
    commands = [
        ["init", data.train_file, *options, "-o", config],
        ["train", config, "--out", folder / "run", threads],
        ["predict", folder / "run" / "best.weights", data.history_file, *wanted],
    ]
    return [[sys.executable, "-m", "netrunner", *each] for each in commands]


def timed(command):
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", type=Path)
    parser.add_argument("names", nargs="+", metavar="NAME", help=", ".join(METRICS))
    parser.add_argument("--python", default=sys.executable, help="the peers' interpreter")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--contestants", default="netrunner,AutoETS,NHITS")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_intermixed_args()
    for name in given.names:
        with TemporaryDirectory() as scratch:
            data, output = ForecastSet(given.sets / name, Path(scratch)), Path(scratch, "out.csv")
            if given.write:
                as_a_peer(data, given.contestants, given.cores, given.write)
                return
            for who in given.contestants.split(","):
                if who != "netrunner" and not data.id:
                    continue  # the peers are only set up for one forecast of each of many series
                peer = [given.python, "-m", __spec__.name, given.sets, name, "--write", output]
                commands = [[*peer, "--contestants", who, "--cores", given.cores]]
                if who == "netrunner":
                    commands = our_commands(data, given.cores, Path(scratch), output)
                seconds, metric = list(map(timed, commands)), METRICS[name]
                score = data.scores(pd.read_csv(output))[metric]
                parts = f" ({' + '.join(f'{x:.1f}' for x in seconds)})" * (len(seconds) > 1)
                line = f"{name:<17} {who:<9} {metric} {score:.4g} in {sum(seconds):.1f} s{parts}"
                print(line, flush=True)


if __name__ == "__main__":
    main()
