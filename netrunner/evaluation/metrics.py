"""Sums of errors and of right answers, and the scores that follow from them.

Sums add up over batches, blocks and folds, which is all that a score needs to get its range.
"""

from typing import Any, Protocol

import numpy as np

from netrunner.data.batching.examples import EvaluationBatch
from netrunner.data.target_codec import TargetCodec
from netrunner.evaluation.scorecard import Sums
from netrunner.evaluation.spans import SpanTally
from netrunner.layers.loss import Loss
from netrunner.network.objective import Objective

_LARGEST_CONFUSION = 300


class Tally(Protocol):
    """Of some scores. The names of its sums are its alone."""

    def sums(self, cases: EvaluationBatch, outputs: np.ndarray) -> Sums:
        """`outputs` are the network's, or a naive guess in the same form."""

    def report(self, sums: Sums) -> dict[str, Any]:
        """Each float is a score, and `columns` holds those of each target."""


def tallies_for(codec: TargetCodec, objective: Objective) -> list[Tally]:
    """The first counts the values scored, and the second is the loss."""
    tallies: list[Tally] = [CountTally(), LossTally(codec, objective)]
    for part in objective.parts():
        kind = NumberTally if part[0].target_kind == "numbers" else ClassTally
        tallies.append(kind(codec, *part))
    if codec.kind == "tags":
        tallies.append(SpanTally(codec, objective.heads[0].loss))
    return tallies


class CountTally:
    def sums(self, cases: EvaluationBatch, outputs: np.ndarray) -> Sums:
        return {"scored": np.array(np.count_nonzero(~np.isnan(cases.targets)))}

    def report(self, sums: Sums) -> dict[str, Any]:
        return {"scored": int(sums["scored"])}


class LossTally:
    def __init__(self, codec: TargetCodec, objective: Objective) -> None:
        self._objective = objective
        self._is_used = np.ones(objective.outputs, bool)  # the rest only pads a target's group
        for loss, span, _ in objective.parts():
            if loss.target_kind == "classes":
                widths = np.array([column.width for column in codec.class_targets])[:, None]
                self._is_used[span] = np.resize(
                    np.arange(widths.max()) < widths, span.stop - span.start
                )

    def sums(self, cases: EvaluationBatch, outputs: np.ndarray) -> Sums:
        losses, scored = self._objective.row_losses(
            outputs * self._is_used, cases.targets, cases.weights
        )
        return {"loss": np.array([losses.sum(), scored.sum()])}

    def report(self, sums: Sums) -> dict[str, Any]:
        total, rows = sums["loss"].tolist()
        return {"loss": total / max(rows, 1)}


class NumberTally:
    """Of quantiles, squared errors are the mean's and absolute errors the median's."""

    def __init__(self, codec: TargetCodec, loss: Loss, outputs: slice, targets: slice) -> None:
        self._codec, self._columns, self._loss = codec, codec.number_targets, loss
        self._outputs, self._targets = outputs, targets

    def values(self, cases: EvaluationBatch, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The guesses, as `TargetCodec.amounts` gives them, and the truth, in the user's units."""
        scaled = cases.restore(cases.targets[:, self._targets]).reshape(-1, len(self._columns))
        guessed = self._codec.amounts(outputs[:, self._outputs], self._loss, cases.restore)
        return guessed, self._codec.target_encoder.unscaled(scaled, exact=True)

    def sums(self, cases: EvaluationBatch, outputs: np.ndarray) -> Sums:
        return self.error_sums(*self.values(cases, outputs))

    def error_sums(self, guessed: np.ndarray, truth: np.ndarray) -> Sums:
        loss, count = self._loss, len(self._columns)
        present, covered = ~np.isnan(truth), np.zeros(count)

        def errors_of(guesses: np.ndarray) -> np.ndarray:
            sizes = np.abs(guesses - truth, where=present, out=np.zeros(truth.shape))
            return np.minimum(sizes, 1e100)

        errors = errors_of(loss.decode(guessed))
        squares = np.einsum("ij,ij->j", errors, errors)
        if loss.levels:
            errors = errors_of(loss.median(guessed))
            quantiles = np.split(guessed, loss.estimates, 1)[: len(loss.levels)]
            covered = ((quantiles[0] <= truth) & (truth <= quantiles[-1])).sum(0)
        counts, sizes = np.einsum("ij->j", present, dtype=float), np.einsum("ij->j", errors)
        standardised = squares / [column.deviation**2 for column in self._columns]
        return {"errors": np.stack([counts, squares, sizes, standardised, covered], axis=1)}

    def report(self, sums: Sums) -> dict[str, Any]:
        def figures(count: float, *totals: float) -> dict[str, float]:
            squares, sizes, scaled, covered = (max(total, 0) / count for total in totals)
            coverage = {"coverage": covered} if len(self._loss.levels) > 1 else {}
            return {"rmse": squares**0.5, "mae": sizes, "mse": scaled} | coverage

        rows = zip(self._columns, sums["errors"].tolist(), strict=True)
        columns = {column.name: figures(*row) for column, row in rows if row[0]}
        return {**figures(*sums["errors"].sum(0).tolist()), "columns": columns} if columns else {}


class ClassTally:
    """A label that the model doesn't know counts as a mistake, and is left out of the loss."""

    def __init__(self, codec: TargetCodec, loss: Loss, outputs: slice, targets: slice) -> None:
        self._codec, self._columns, self._loss = codec, codec.class_targets, loss
        self._outputs, self._targets = outputs, targets

    def sums(self, cases: EvaluationBatch, outputs: np.ndarray) -> Sums:
        truths = cases.targets[:, self._targets].reshape(-1, len(self._columns)).T
        sums = {"class values": (~np.isnan(truths)).sum(1)}
        chances = self._codec.probabilities(outputs[:, self._outputs], self._loss)
        for index, guesses in enumerate(self._codec.chosen_classes(chances, cases)):
            known, width = truths[index] >= 0, chances[index].shape[1]
            truth, chosen = truths[index][known].astype(np.intp), guesses[known]
            counted = (truth, truth[truth == chosen], guesses[~np.isnan(truths[index])])
            sums[f"classes {index}"] = np.stack([np.bincount(x, minlength=width) for x in counted])
            if width <= _LARGEST_CONFUSION:
                pairs = np.bincount(truth * width + chosen, minlength=width * width)
                sums[f"confusion {index}"] = pairs.reshape(width, width)
        return sums

    def report(self, sums: Sums) -> dict[str, Any]:
        counts, all_right, columns = sums["class values"], 0, dict[str, Any]()
        for index in np.flatnonzero(counts).tolist():
            column, (seen, right, chosen) = self._columns[index], sums[f"classes {index}"]
            recalls, precisions = right / np.maximum(seen, 1), right / np.maximum(chosen, 1)
            all_right += right.sum()
            columns[column.name] = {
                "accuracy": float(right.sum() / counts[index]),
                "balanced_accuracy": float(recalls.sum() / max(np.count_nonzero(seen), 1)),
                "labels": list(column.labels),
                "examples": seen.tolist(),
                "recall": np.ma.array(recalls, mask=seen == 0).tolist(),
                "precision": np.ma.array(precisions, mask=chosen == 0).tolist(),
            }
            if (confusion := sums.get(f"confusion {index}")) is not None:
                columns[column.name]["confusion"] = confusion.tolist()
        if not columns:
            return {}
        balanced = [scores["balanced_accuracy"] for scores in columns.values()]
        return {
            "accuracy": float(all_right / counts.sum()),
            "balanced_accuracy": sum(balanced) / len(balanced),
            "columns": columns,
        }
