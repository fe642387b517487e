"""Scores of a network on examples, and of the naive guesses that it should beat."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netrunner.data.columns import Column, unscaled
from netrunner.data.examples import Examples, Outcome
from netrunner.engine.arena import Arena
from netrunner.engine.predictor import Predictor
from netrunner.support.errors import DataError

_MODEL = "model"
_LARGEST_CONFUSION = 300


def score(
    weights: Arena, examples: Examples, targets: Sequence[Column], source: object
) -> dict[str, Any]:
    """`baseline` is the best of the naive guesses on this data."""
    cost = weights.network.objective.cost
    predictor, tallies = Predictor(weights), dict[str, _ClassTally | _NumberTally]()
    for picks in examples.chunks():
        outcome = examples.outcome(predictor, picks)
        for name, guesses in ({_MODEL: outcome.outputs} | _naive(outcome, targets)).items():
            if name not in tallies:
                numbers = _NumberTally(targets, cost.type if cost else "sse")
                tallies[name] = _ClassTally(targets) if targets[0].labels else numbers
            tallies[name].add(outcome, guesses)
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


def _naive(outcome: Outcome, targets: Sequence[Column]) -> dict[str, np.ndarray]:
    """Guesses in the form of the network's output."""
    if not targets[0].labels:
        means = [column.scaled_mean for column in targets]
        return outcome.baselines or {"training mean": np.broadcast_to(means, outcome.targets.shape)}
    rows, groups = outcome.targets.shape
    shares = np.zeros((len(targets), max(column.width for column in targets)), np.float32)
    for own, column in zip(shares, targets, strict=True):
        own[: column.width] = np.divide(column.counts, sum(column.counts) or 1)
    prior = np.tile(shares, (groups // len(targets), 1))
    guesses = {"commonest class": np.broadcast_to(prior.ravel(), (rows, prior.size))}
    for name, ids in outcome.baselines.items():
        # A bare guess has no probabilities. These put it first and keep its loss finite.
        chosen = ids[..., None] == np.arange(prior.shape[1])
        guesses[name] = ((chosen + prior) / (1 + chosen.any(-1, keepdims=True))).reshape(rows, -1)
    return guesses


def probabilities(outputs: np.ndarray, targets: Sequence[Column]) -> list[np.ndarray]:
    """[rows, labels] for each target, without the outputs that pad its group."""
    groups = outputs.reshape(-1, len(targets), max(column.width for column in targets))
    own = [groups[:, at, : each.width].astype(float) + 1e-38 for at, each in enumerate(targets)]
    return [shares / shares.sum(1, keepdims=True) for shares in own]


class _NumberTally:
    def __init__(self, targets: Sequence[Column], cost: str) -> None:
        self._targets, self._cost = targets, cost
        self.counts, self._squares, self._sizes = np.zeros((3, len(targets)))
        self._loss, self._rows = 0.0, 0

    def add(self, outcome: Outcome, guesses: np.ndarray) -> None:
        present = ~np.isnan(outcome.targets)
        sizes = np.abs(guesses - outcome.targets, where=present, out=np.zeros(present.shape))
        capped = np.minimum(sizes, 1) if self._cost == "smooth" else sizes
        self._loss += (sizes if self._cost == "l1" else capped * (2 * sizes - capped)).sum()
        self._rows += int(present.any(1).sum())
        guessed, truth = (
            unscaled(self._targets, outcome.restore(each).reshape(-1, len(self._targets)))
            for each in (guesses, outcome.targets)
        )
        present = ~np.isnan(truth)
        errors = np.minimum(
            np.abs(guessed - truth, where=present, out=np.zeros(truth.shape)), 1e100
        )
        self.counts += np.einsum("ij->j", present, dtype=float)
        self._squares += np.einsum("ij,ij->j", errors, errors)
        self._sizes += np.einsum("ij->j", errors)

    def report(self) -> dict[str, Any]:
        standardised = self._squares / [column.deviation**2 for column in self._targets]
        sums = np.stack([self.counts, self._squares, self._sizes, standardised], axis=1)

        def figures(count: float, squares: float, sizes: float, scaled: float) -> dict[str, float]:
            return {"rmse": (squares / count) ** 0.5, "mae": sizes / count, "mse": scaled / count}

        own = zip(self._targets, sums.tolist(), strict=True)
        columns = {column.name: figures(*row) for column, row in own if row[0]}
        pooled = figures(*sums.sum(0).tolist())
        return {"loss": float(self._loss / self._rows), **pooled, "columns": columns}


class _ClassTally:
    """A label that the model doesn't know counts as a mistake, and is left out of the loss."""

    def __init__(self, targets: Sequence[Column]) -> None:
        self._targets, self.counts = targets, np.zeros(len(targets))
        self._loss, self._rows = 0.0, 0
        self._seen, self._right = ([np.zeros(each.width) for each in targets] for _ in range(2))
        self._confusion = {
            index: np.zeros((column.width, column.width), np.int64)
            for index, column in enumerate(targets)
            if column.width <= _LARGEST_CONFUSION
        }

    def add(self, outcome: Outcome, guesses: np.ndarray) -> None:
        self._rows += int((outcome.targets >= 0).any(1).sum())
        truths = outcome.targets.reshape(-1, len(self._targets)).T
        self.counts += (~np.isnan(truths)).sum(1)
        for index, shares in enumerate(probabilities(guesses, self._targets)):
            rows = np.flatnonzero(truths[index] >= 0)
            truth, chosen = truths[index][rows].astype(np.intp), shares.argmax(1)[rows]
            self._loss -= float(np.log(shares[rows, truth]).sum())
            np.add.at(self._seen[index], truth, 1)
            np.add.at(self._right[index], truth[truth == chosen], 1)
            if index in self._confusion:
                np.add.at(self._confusion[index], (truth, chosen), 1)

    def report(self) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        for index in np.flatnonzero(self.counts).tolist():
            column, seen, right = self._targets[index], self._seen[index], self._right[index]
            recalls = right[seen > 0] / seen[seen > 0]
            columns[column.name] = {
                "accuracy": float(right.sum() / self.counts[index]),
                "balanced_accuracy": float(recalls.sum() / max(len(recalls), 1)),
            }
            if index in self._confusion:
                table = self._confusion[index].tolist()
                columns[column.name] |= {"labels": list(column.labels), "confusion": table}
        balanced = [own["balanced_accuracy"] for own in columns.values()]
        return {
            "loss": self._loss / max(self._rows, 1),
            "accuracy": float(sum(map(np.sum, self._right)) / self.counts.sum()),
            "balanced_accuracy": sum(balanced) / len(balanced),
            "columns": columns,
        }
