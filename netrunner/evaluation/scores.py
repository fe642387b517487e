"""Scores of a network on examples, and of the naive guesses that it should beat."""

from typing import Any

import numpy as np

from netrunner.data.batching.examples import EvaluationBatch, Examples
from netrunner.data.target_codec import TargetCodec
from netrunner.engine.arena import Arena
from netrunner.engine.predictor import Predictor
from netrunner.evaluation.metrics import ClassTally, NumberTally
from netrunner.evaluation.prediction import network_outputs
from netrunner.support.errors import DataError

_MODEL = "model"


def score_examples(
    weights: Arena, examples: Examples, codec: TargetCodec, source: object
) -> dict[str, Any]:
    """`baseline` is the best of the naive guesses on this data."""
    network, predictor = weights.network, Predictor(weights)
    tallies, kind = (
        dict[str, ClassTally | NumberTally](),
        ClassTally if codec.classes else NumberTally,
    )
    for picks in examples.chunks(network.rows_per_call):
        cases = examples.evaluation_batch(picks)
        guesses = {_MODEL: network_outputs(predictor, cases)} | _naive_outputs(cases, codec)
        for name, outputs in guesses.items():
            if name not in tallies:
                tallies[name] = kind(codec, network.objective)
            tallies[name].add(cases, outputs)
    if not (tallies and tallies[_MODEL].counts.any()):
        raise DataError("there is no target value to score", "check the file, and --from", source)
    scored, report = int(tallies[_MODEL].counts.sum()), tallies.pop(_MODEL).report()
    baselines = [{"name": name, **tally.report()} for name, tally in tallies.items()]
    for baseline in baselines:
        for column in baseline["columns"].values():
            column.pop("labels", None)
            column.pop("confusion", None)
    best, *others = sorted(baselines, key=lambda each: each.get("mse", -each.get("accuracy", 0)))
    return report | {"scored": scored, "baseline": best, "other_baselines": others}


def _naive_outputs(cases: EvaluationBatch, codec: TargetCodec) -> dict[str, np.ndarray]:
    """Guesses in the form of the network's output."""
    targets = codec.targets
    if not codec.classes:
        means = codec.target_encoder.scaled(np.array([column.mean for column in targets]))
        return cases.baselines or {"training mean": np.broadcast_to(means, cases.targets.shape)}
    rows, groups = cases.targets.shape
    shares = np.zeros((len(targets), max(column.width for column in targets)), np.float32)
    for row, column in zip(shares, targets, strict=True):
        row[: column.width] = np.divide(column.counts, sum(column.counts) or 1)
    prior = np.tile(shares, (groups // len(targets), 1))
    guesses = {"commonest class": np.broadcast_to(prior.ravel(), (rows, prior.size))}
    for name, ids in cases.baselines.items():
        # A bare guess has no probabilities. These put it first and keep its loss finite.
        chosen = ids[..., None] == np.arange(prior.shape[1])
        guesses[name] = ((chosen + prior) / (1 + chosen.any(-1, keepdims=True))).reshape(rows, -1)
    return guesses
