"""Times a whole forecast, from the file to the forecast's file, beside AutoETS and an LSTM.

    python -m benchmarks.forecast_peers SETS NAME ... --python PEERS/bin/python [--cores 2]

PEERS is an environment with statsforecast and neuralforecast. Each contestant is a fresh process,
or for netrunner the three of `init`, `train` and `predict`. The peers are told the season, and give
the same nine quantiles, held at 0 or above where netrunner's are. The networks get the
known columns, and a standardised window of two horizons or one season, whichever is longer. All
other settings are the peers' defaults.
"""

import argparse
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.forecast_sets import DECILES, METRICS, ForecastSet

BANDS = [20, 40, 60, 80]
LONGEST_ETS_SEASON = 24


def long_form(data, rows):
    """Steps are numbered, so that no peer trips over a date in the year 1900."""
    rows = rows.dropna(subset=data.target).reset_index(drop=True)
    ids = rows[data.id] if data.id else pd.Series("all", rows.index)
    keys = {"unique_id": ids, "ds": ids.groupby(ids).cumcount(), "y": rows[data.target]}
    return pd.DataFrame(keys).join(
        pd.get_dummies(rows[data.known], dtype=float) if data.known else []
    )


def day_by_day(data):
    """For a lone series: fitted once, on the training rows, as netrunner is."""
    rows = long_form(data, pd.concat([data.train, data.test]))
    windows = len(data.test) // data.horizon
    return {"df": rows, "n_windows": windows, "step_size": data.horizon, "refit": False}


def auto_ets(data, cores):
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    season = data.spec["season"] if data.spec["season"] <= LONGEST_ETS_SEASON else data.horizon
    peer = StatsForecast([AutoETS(season_length=season, alias="peer")], freq=1, n_jobs=cores)
    if data.id:
        forecast = peer.forecast(df=long_form(data, data.train), h=data.horizon, level=BANDS)
    else:
        forecast = peer.cross_validation(h=data.horizon, level=BANDS, **day_by_day(data))
    return forecast.assign(**{"peer-median": forecast["peer"]})


def neural(name, data, cores):
    import torch
    from neuralforecast import NeuralForecast, models
    from neuralforecast.losses.pytorch import MQLoss

    torch.set_num_threads(cores)
    rows = long_form(data, data.train)
    quiet = {"enable_progress_bar": False, "logger": False, "enable_checkpointing": False}
    model = getattr(models, name)(
        h=data.horizon,
        input_size=max(2 * data.horizon, data.spec["season"]),
        loss=MQLoss(level=BANDS),
        futr_exog_list=list(rows.columns[3:]),
        scaler_type="standard",
        start_padding_enabled=True,
        alias="peer",
        **quiet,
    )
    peer = NeuralForecast([model], freq=1)
    if data.id:
        peer.fit(rows)
    forecast = peer.predict() if data.id else peer.cross_validation(**day_by_day(data))
    return forecast.assign(peer=forecast["peer-median"])


PEERS = {"AutoETS": auto_ets} | {name: partial(neural, name) for name in ("LSTM", "NHITS")}


def as_a_peer(data, name, cores, output):
    names = [*(f"lo-{x}" for x in BANDS[::-1]), "median", *(f"hi-{x}" for x in BANDS)]
    ours = {f"peer-{x}": f"{data.target}_q{y}" for x, y in zip(names, DECILES, strict=True)}
    forecast = PEERS[name](data, cores).rename(columns=ours | {"peer": data.target})
    if data.train[data.target].min() >= 0:  # as netrunner's are
        numbers = [data.target, *ours.values()]
        forecast[numbers] = forecast[numbers].clip(lower=0)
    keys = data.test[[name for name in (data.id, data.time) if name]]
    keys = keys.assign(unique_id=data.test[data.id] if data.id else "all")
    keys, forecast = (x.assign(at=x.groupby("unique_id").cumcount()) for x in (keys, forecast))
    keys.merge(forecast).to_csv(output, index=False)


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
    parser.add_argument("--contestants", default="netrunner,AutoETS,LSTM", help="or NHITS")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_intermixed_args()
    for name in given.names:
        with TemporaryDirectory() as scratch:
            data, output = ForecastSet(given.sets / name, Path(scratch)), Path(scratch, "out.csv")
            if given.write:
                as_a_peer(data, given.contestants, given.cores, given.write)
                return
            for who in given.contestants.split(","):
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
