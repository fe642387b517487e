"""Trials that `tune` finishes in a budget, beside Optuna over PyTorch on the same networks.

    python -m benchmarks.tuning [--budget 20] [--cores 2] [NETWORK ...]

Both sides search the rate and the width with TPE, a process on each core, in float32, and stop a
trial that is below the median halfway. PyTorch searches for the whole budget, from after its
imports; `tune` is timed as a command, and trains its final ensemble within the budget too.
"""

import argparse
import csv
import multiprocessing
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

# Steps, inputs and updates. A connected network has two hidden layers.
NETWORKS = {"lstm": (30, 8, 600), "gru": (30, 8, 600), "connected": (1, 20, 3000)}
WIDTHS, RATES, BATCH, CLASSES, EXAMPLES, VALIDATIONS = (32, 48, 64), (1e-3, 2e-2), 32, 4, 10_000, 4
LAYERS = {
    "lstm": "[lstm]\noutput=32\nlast=1",
    "gru": "[gru]\noutput=32\nlast=1\nreset_after=1\ntanh=1",
    "connected": "[connected]\noutput=32\nactivation=relu\n[connected]\noutput=32\nactivation=relu",
}
CONFIG = """
[net]
batch={batch}
max_batches={updates}
eval_every={every}
optimizer=adamw
learning_rate=0.003
max_grad_norm=1
[data]
type=arrays
train=data.npz
{layers}
[connected]
output=auto
activation=linear
[softmax]
[tune]
net.learning_rate={rates[0]}..{rates[1]}
0.output={widths}
"""


def examples(name):
    steps, inputs, _ = NETWORKS[name]
    random = np.random.default_rng(0)
    x = random.normal(size=(EXAMPLES, steps, inputs)).astype(np.float32)
    y = (np.tanh(x).mean(1) @ random.normal(size=(inputs, CLASSES))).argmax(1)
    return (x if steps > 1 else x[:, 0]), y


def ours(name, budget, cores, folder):
    """The trials, the seconds in all and before the first trial, and the share of training."""
    (x, y), updates = examples(name), NETWORKS[name][2]
    np.savez(folder / "data.npz", x=x, y=y)
    sizes = {"batch": BATCH, "updates": updates, "every": updates // VALIDATIONS, "rates": RATES}
    text = CONFIG.format(layers=LAYERS[name], widths=",".join(map(str, WIDTHS)), **sizes)
    (folder / "model.cfg").write_text(text)
    options = ["--budget", str(budget), "--threads", str(cores), "--out", "out", "--quiet"]
    start = time.perf_counter()
    command = [sys.executable, "-m", "netrunner", "tune", "model.cfg", *options]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    trials = list(csv.DictReader((folder / "out/trials.csv").read_text().splitlines()))
    trials = [each for each in trials if "too slow" not in each["note"]]
    ends, trained = ([float(each[key]) for each in trials] for key in ("ended_at", "seconds"))
    first_start = min(end - each for end, each in zip(ends, trained, strict=True))
    return len(trials), seconds, first_start, sum(trained) / cores / (max(ends) - first_start)


def pytorch_search(name, budget, journal):
    import optuna
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    (x, y), (_, inputs, updates) = map(torch.from_numpy, examples(name)), NETWORKS[name]
    held, deadline = EXAMPLES // 10, time.perf_counter() + budget

    def objective(trial):
        width = trial.suggest_categorical("width", WIDTHS)
        if name == "connected":
            body = nn.Sequential(
                nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, 32), nn.ReLU()
            )
        else:
            body = getattr(nn, name.upper())(inputs, width, batch_first=True)
        head = nn.Linear(32 if name == "connected" else width, CLASSES)
        parameters = [*body.parameters(), *head.parameters()]
        rate = trial.suggest_float("rate", *RATES, log=True)
        optimizer = torch.optim.AdamW(parameters, rate, weight_decay=1e-4, fused=True)

        def logits(rows):
            return head(body(rows) if name == "connected" else body(rows)[0][:, -1])

        for step, picks in enumerate(torch.randint(held, EXAMPLES, (updates, BATCH)), 1):
            optimizer.zero_grad()
            nn.functional.cross_entropy(logits(x[picks]), y[picks]).backward()
            nn.utils.clip_grad_norm_(parameters, 1, foreach=True)
            optimizer.step()
            if step % (updates // VALIDATIONS) == 0:
                with torch.inference_mode():
                    accuracy = (logits(x[:held]).argmax(1) == y[:held]).float().mean().item()
            if step == updates // 2:
                trial.report(accuracy, 0)
                if trial.should_prune():
                    raise optuna.TrialPruned
        return accuracy

    ends = []
    study = optuna.create_study(
        storage=optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(journal)),
        sampler=optuna.samplers.TPESampler(n_startup_trials=6),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=4),
        study_name="peer",
        direction="maximize",
        load_if_exists=True,
    )
    study.optimize(
        objective, timeout=budget, callbacks=[lambda *_: ends.append(time.perf_counter())]
    )
    return len(ends) * budget / (budget + ends[-1] - deadline)  # the last one overran


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NETWORK", help=", ".join(NETWORKS))
    parser.add_argument("--budget", type=float, default=20)
    parser.add_argument("--cores", type=int, default=2)
    given = parser.parse_args()
    for name in given.names or NETWORKS:
        with TemporaryDirectory() as folder:
            count, seconds, first, share = ours(name, given.budget, given.cores, Path(folder))
            with multiprocessing.get_context("spawn").Pool(given.cores) as pool:
                jobs = [(name, given.budget, f"{folder}/peer.log")] * given.cores
                theirs = sum(pool.starmap(pytorch_search, jobs))
        print(
            f"{name:<10} {count} trials in {seconds:.1f} s, against {theirs:.0f}: "
            f"{count / theirs:.1f}x; the first began at {first:.1f} s, "
            f"and {share:.0%} of the search after that was training",
            flush=True,
        )


if __name__ == "__main__":
    main()
