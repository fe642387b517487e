"""Scores of a network on examples, and of the naive guesses that it should beat."""

from collections import defaultdict
from typing import Any

import numpy as np

from netrunner.data.batching.examples import EvaluationBatch, Examples
from netrunner.data.target_codec import TargetCodec
from netrunner.engine.arena import Arena
from netrunner.engine.predictor import Predictor
from netrunner.evaluation.metrics import Tally
from netrunner.evaluation.prediction import network_outputs
from netrunner.layers.loss import Loss
from netrunner.support.errors import DataError

_MODEL = "model"
Guesses = dict[str, np.ndarray]  # by the name of the baseline


def score_examples(
    weights: Arena, examples: Examples, codec: TargetCodec, source: object
) -> dict[str, Any]:
    """`baseline` is the best of the naive guesses on this data."""
    network, predictor = weights.network, Predictor(weights)
    tallies = defaultdict[str, Tally](lambda: Tally(codec, network.objective))
    for picks in examples.chunks(network.rows_per_call):
        cases = examples.evaluation_batch(picks)
        tallies[_MODEL].add(cases, network_outputs(predictor, cases))
        for name, outputs in _naive_outputs(cases, codec, network.topology.losses).items():
            tallies[name].add(cases, outputs)
    if not (scored := tallies[_MODEL].scored):
        raise DataError("there is no target value to score", "check the file, and --from", source)
    report = tallies.pop(_MODEL).report()
    baselines = [{"name": name, **tally.report()} for name, tally in tallies.items()]
    for baseline in baselines:
        for scores in [baseline, *baseline["columns"].values()]:
            for key in ("labels", "confusion", "coverage"):  # a bare guess encloses nothing
                scores.pop(key, None)
    best, *others = sorted(baselines, key=lambda each: each.get("mse", -each.get("accuracy", 0)))
    return report | {"scored": scored, "baseline": best, "other_baselines": others}


def _naive_outputs(cases: EvaluationBatch, codec: TargetCodec, losses: list[Loss]) -> Guesses:
    """Guesses in the form of the network's output."""
    parts = [
        (_naive_numbers if loss.target_kind == "numbers" else _naive_classes)(cases, codec, loss)
        for loss in losses
    ]
    if len(parts) == 1:
        return parts[0]
    return {
        "mean and commonest class": np.hstack([each for part in parts for each in part.values()])
    }


def _naive_numbers(cases: EvaluationBatch, codec: TargetCodec, loss: Loss) -> Guesses:
    """A bare guess stands for every quantile."""
    means = codec.target_encoder.scaled(np.array([each.mean for each in codec.number_targets]))
    guesses = cases.baselines or {"training mean": np.tile(means, (len(cases.targets), 1))}
    return {name: np.tile(rows, loss.output_width(1)) for name, rows in guesses.items()}


def _naive_classes(cases: EvaluationBatch, codec: TargetCodec, loss: Loss) -> Guesses:
    targets, (rows, groups) = codec.class_targets, cases.targets.shape
    shares = np.zeros((len(targets), max(column.width for column in targets)), np.float32)
    for row, column in zip(shares, targets, strict=True):
        row[: column.width] = np.divide(column.counts, sum(column.counts) or 1)
    prior = np.tile(shares, (groups // len(codec.targets), 1))
    guesses = {"commonest class": np.broadcast_to(prior.ravel(), (rows, prior.size))}
    for name, ids in cases.baselines.items():
        # A bare guess has no probabilities. These put it first and keep its loss finite.
        chosen = ids[..., None] == np.arange(prior.shape[1])
        guesses[name] = ((chosen + prior) / (1 + chosen.any(-1, keepdims=True))).reshape(rows, -1)
    if loss.target_kind == "labels":  # these give only the second label's probability
        return {name: outputs[:, 1::2] for name, outputs in guesses.items()}
    return guesses
