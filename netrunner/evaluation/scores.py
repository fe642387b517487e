"""Scores of a network on examples, and of the naive guesses that it should beat."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from netrunner.data.batching.examples import EvaluationBatch, Examples
from netrunner.data.batching.splitting import BLOCKS
from netrunner.data.series.window_codec import WindowCodec
from netrunner.data.target_codec import TargetCodec
from netrunner.engine.predictor import Predictor
from netrunner.evaluation.forecast_scores import ForecastTally
from netrunner.evaluation.metrics import Tally, tallies_for
from netrunner.evaluation.prediction import network_outputs
from netrunner.evaluation.scorecard import MODEL, Scorecard, Sums, added
from netrunner.layers.loss import Loss
from netrunner.support.errors import DataError

Guesses = dict[str, np.ndarray]  # by the name of the baseline


def score_examples(
    predictor: Predictor,
    examples: Examples,
    codec: TargetCodec,
    source: object,
    brief: bool = False,
) -> Scorecard:
    network = predictor.network
    tallies, losses = tallies_for(codec, network.objective), network.topology.losses
    if isinstance(codec, WindowCodec) and codec.forecasts_numbers:
        tallies[2] = ForecastTally(codec, *next(network.objective.parts()))
    tallies = tallies[:1] + tallies[1 + brief :]
    balanced = codec.classes and any(vars(loss).get("class_weights") for loss in losses)
    card = Scorecard(partial(_scores, tallies), "balanced_accuracy" if balanced else None)
    for block in _blocks(examples):
        totals: dict[str, Sums] = {}
        for cases, outputs in outputs_on(predictor, block):
            naive = {} if brief else _naive_outputs(cases, codec, losses)
            for name, guesses in ({MODEL: outputs} | naive).items():
                sums = {k: x for tally in tallies for k, x in tally.sums(cases, guesses).items()}
                totals[name] = added([totals[name], sums]) if name in totals else sums
        if _scores(tallies[:1], totals[MODEL])["scored"]:
            card.add_block(totals)
    if not card.blocks:
        raise DataError("there is no target value to score", "check the file, and --from", source)
    return card


def outputs_on(
    predictor: Predictor, examples: Examples
) -> Iterator[tuple[EvaluationBatch, np.ndarray]]:
    for picks in examples.chunks(predictor.network.rows_per_call):
        cases = examples.evaluation_batch(picks)
        yield cases, network_outputs(predictor, cases)


def _blocks(examples: Examples) -> Iterator[Examples]:
    """Those that don't say which belong together are cut into stretches."""
    blocks, units = examples.blocks, examples.count // examples.group
    if blocks is None:
        blocks = np.repeat(np.arange(units) * min(BLOCKS, units) // max(units, 1), examples.group)
    return (examples.select(blocks == number) for number in np.flatnonzero(np.bincount(blocks)))


def _scores(tallies: list[Tally], sums: Sums) -> dict[str, Any]:
    scores, columns = dict[str, Any](), dict[str, dict[str, Any]]()
    for report in (tally.report(sums) for tally in tallies):
        for name, figures in report.pop("columns", {}).items():
            columns.setdefault(name, {}).update(figures)
        scores |= report
    return scores | {"columns": columns}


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
