"""Sequences get an LSTM, pooled if each has one target. Signals have recipes of their own."""

from math import ceil

import numpy as np

from netrunner.config import Config
from netrunner.data.columns.judgement import targets_change_within_groups
from netrunner.data.columns.roles import Roles
from netrunner.data.text.vocabulary import split_words
from netrunner.data.training_data import TrainingData
from netrunner.recipes import logs, recordings, signals
from netrunner.recipes.columns import column_keys, heads, input_width, predicted
from netrunner.recipes.draft import (
    AVERAGED,
    BUDGET,
    Commented,
    Draft,
    Keys,
    recurrent_work,
    training,
)

_UNITS = 64
_LONGEST = 2000  # steps of any one sequence
_MOST_STEPS = 40  # in a sequence of the usual length


def draft(roles: Roles) -> Draft:
    if roles.text:
        return _for_text(roles)
    lengths, per_step = np.diff(roles.edges), targets_change_within_groups(roles)
    if not roles.ids or (per_step and signals.are_signals(roles)):
        return logs.draft(roles)
    if roles.classes and signals.are_signals(roles):
        return recordings.draft(roles)
    stacked = 1 if per_step else ceil(np.median(lengths) / _MOST_STEPS)
    every = np.ceil(lengths / stacked)
    steps = float(every.clip(max=_LONGEST).mean())
    net, layers = recurrent(len(lengths), steps, input_width(roles) * stacked, per_step)
    # Noise hides the exact values that a numeric target may depend on.
    noise = 0.3 if roles.classes and len(lengths) < 5000 else None
    data = column_keys(roles) | {
        "rows_per_step": Commented(
            stacked if stacked > 1 else None, "rows that the network reads as one step, for speed"
        ),
        "max_steps": _cut(every.max(), "train in pieces" if per_step else "are subsampled"),
        "noise": Commented(noise, "augmentation: adds noise to each input"),
        "shift": Commented(noise and 0.5, "augmentation: adds an offset to each input"),
    }
    each = "step of a sequence" if per_step else "sequence"
    summary = f"Predicts {predicted(roles, 'a class')} for each {each}."
    return Draft(summary, net, data, layers + heads(roles))


def alternatives(config: Config, data: TrainingData) -> dict[str, Config]:
    """Other configs for `tune` to try, the likeliest to be better first."""
    longer = {"longer": signals.varied(config, longer=2)}
    shape, topology = data.codec.shape, config.topology
    if shape.symbols or shape.label_columns or len(topology.heads) > 1:
        return longer
    if not topology.per_sequence:
        return logs.alternatives(config, data)
    return recordings.alternatives(config, data) if data.codec.classes else longer


def recurrent(
    count: int, steps: float, inputs: int, per_step: bool
) -> tuple[Keys, list[tuple[str, Keys]]]:
    batch = 32 if count < 5000 else 64
    affordable = BUDGET / (2 * recurrent_work(4, inputs, _UNITS) * steps * batch)
    updates = min(np.clip(40 * count / batch, 1000, 10_000), max(affordable, 200))
    layers: list[tuple[str, Keys]] = [
        ("lstm", {"output": _UNITS, "bidirectional": 1}),
        ("pool", {"type": ["mean", "max"]}),
    ]
    if per_step:  # looking ahead would score well, and be of no use on rows as they arrive
        forward = Commented(0, "1 lets each step's prediction use later steps too")
        layers = [("lstm", {"output": 96, "bidirectional": forward})]
    return training(updates, batch, rate=0.005, decay=0.05, held=count / 10) | AVERAGED, layers


def symbolic(count: int, steps: float, words: bool, pooled: bool = True) -> tuple[Keys, list]:
    batch = 32 if words else 64
    wanted = np.clip(10 * count / batch, 500, 8000)
    for width, units in [(256, 128), (128, 64), (64, 32)] if words else [(32, 128), (32, 64)]:
        affordable = 1.5 * BUDGET / (2 * recurrent_work(4, width, units) * steps * batch)
        if affordable >= min(wanted, 1500):
            break
    updates = min(wanted, max(affordable, 200))
    memorises = words and count < 50_000  # a word's own weights soon learn its few examples
    embedding = {"output": width, "init_range": 0.5, "symbol_dropout": 0.15 if words else 0.05}
    layers: list[tuple[str, Keys]] = [
        ("embedding", embedding),
        ("dropout", {"probability": 0.7 if memorises else 0.1}),
        ("lstm", {"output": units, "bidirectional": int(pooled)}),
        *[("pool", {"type": "max"})] * pooled,
        ("dropout", {"probability": 0.5 if memorises else 0.3}),
    ]
    return training(updates, batch, rate=0.005, decay=0.05, held=count / 10) | AVERAGED, layers


def _for_text(roles: Roles) -> Draft:
    texts = roles.table.sample(roles.text or "") or [""]
    # Names, codes and scripts without spaces are better read letter by letter.
    words = np.mean([len(text.split()) for text in texts]) >= 3
    steps = float(
        np.mean([min(len(split_words(text) if words else text), _LONGEST) for text in texts])
    )
    longest = max(roles.frame.labels(roles.text or "").names, key=len)
    net, layers = symbolic(roles.frame.rows, max(steps, 1), bool(words))
    data = column_keys(roles) | {
        "symbols": "words" if words else "chars",
        "lowercase": 1 if words else None,
        "max_steps": _cut(len(split_words(longest) if words else longest), "are truncated"),
        "min_count": Commented(2, "rarer symbols are read as one unknown symbol"),
    }
    summary = f"Predicts {predicted(roles, 'a class')} from each row's text."
    return Draft(summary, net, data, layers + heads(roles))


def _cut(longest: float, fate: str) -> Commented:
    return Commented(_LONGEST if longest > _LONGEST else None, f"longer sequences {fate}")
