"""Running sums of errors and of right answers, and the scores that follow from them."""

from typing import Any

import numpy as np

from netrunner.data.batching.examples import EvaluationBatch, RowMap
from netrunner.data.target_codec import TargetCodec
from netrunner.layers.loss import Loss
from netrunner.network.objective import Objective

_LARGEST_CONFUSION = 300


class Tally:
    """Of one way of guessing, such as the network's. Its outputs have the network's form."""

    def __init__(self, codec: TargetCodec, objective: Objective) -> None:
        self._objective, self._loss_sum, self._rows = objective, 0.0, 0
        self._parts = [
            (NumberTally if loss.target_kind == "numbers" else ClassTally)(codec, loss)
            for loss, _, _ in objective.parts()
        ]
        self._is_used = np.ones(objective.outputs, bool)  # the rest only pads a target's group
        for loss, span, _ in objective.parts():
            if loss.target_kind == "classes":
                widths = np.array([column.width for column in codec.class_targets])[:, None]
                self._is_used[span] = np.resize(
                    np.arange(widths.max()) < widths, span.stop - span.start
                )

    @property
    def scored(self) -> int:
        return int(sum(part.counts.sum() for part in self._parts))

    def add(self, cases: EvaluationBatch, outputs: np.ndarray) -> None:
        losses, scored = self._objective.row_losses(outputs * self._is_used, cases.targets)
        self._loss_sum += float(losses.sum())
        self._rows += int(scored.sum())
        for part, (_, given, wanted) in zip(self._parts, self._objective.parts(), strict=True):
            part.add(outputs[:, given], cases.targets[:, wanted], cases.restore)

    def report(self) -> dict[str, Any]:
        report, columns = {"loss": self._loss_sum / max(self._rows, 1)}, dict[str, Any]()
        for scores in (part.report() for part in self._parts if part.counts.any()):
            columns |= scores.pop("columns")
            report |= scores
        return {**report, "columns": columns}


class NumberTally:
    """Of quantiles, squared errors are the mean's and absolute errors the median's."""

    def __init__(self, codec: TargetCodec, loss: Loss) -> None:
        self._codec, self._targets, self._loss = codec, codec.number_targets, loss
        # For each target: the values scored, their errors, and how many the quantiles enclose.
        self.counts, self._squares, self._sizes, self._covered = np.zeros((4, len(self._targets)))

    def add(self, outputs: np.ndarray, targets: np.ndarray, restore: RowMap) -> None:
        loss, count = self._loss, len(self._targets)
        guessed = self._codec.amounts(outputs, loss, restore)
        truth = self._codec.target_encoder.unscaled(restore(targets).reshape(-1, count), exact=True)
        present = ~np.isnan(truth)

        def errors_of(guesses: np.ndarray) -> np.ndarray:
            sizes = np.abs(guesses - truth, where=present, out=np.zeros(truth.shape))
            return np.minimum(sizes, 1e100)

        errors = errors_of(loss.decode(guessed))
        self.counts += np.einsum("ij->j", present, dtype=float)
        self._squares += np.einsum("ij,ij->j", errors, errors)
        if loss.levels:
            errors = errors_of(loss.median(guessed))
            self._covered += ((guessed[:, :count] <= truth) & (truth <= guessed[:, -count:])).sum(0)
        self._sizes += np.einsum("ij->j", errors)

    def report(self) -> dict[str, Any]:
        standardised = self._squares / [column.deviation**2 for column in self._targets]
        sums = np.stack(
            [self.counts, self._squares, self._sizes, standardised, self._covered], axis=1
        )

        def figures(count: float, *totals: float) -> dict[str, float]:
            squares, sizes, scaled, covered = (total / count for total in totals)
            coverage = {"coverage": covered} if len(self._loss.levels) > 1 else {}
            return {"rmse": squares**0.5, "mae": sizes, "mse": scaled} | coverage

        rows = zip(self._targets, sums.tolist(), strict=True)
        columns = {column.name: figures(*row) for column, row in rows if row[0]}
        pooled = figures(*sums.sum(0).tolist())
        return {**pooled, "columns": columns}


class ClassTally:
    """A label that the model doesn't know counts as a mistake, and is left out of the loss."""

    def __init__(self, codec: TargetCodec, loss: Loss) -> None:
        self._codec, self._loss = codec, loss
        self._targets = targets = codec.class_targets
        self.counts = np.zeros(len(targets))  # of the values scored, for each target
        self._seen, self._right = ([np.zeros(each.width) for each in targets] for _ in range(2))
        self._confusion = {
            index: np.zeros((column.width, column.width), np.int64)
            for index, column in enumerate(targets)
            if column.width <= _LARGEST_CONFUSION
        }

    def add(self, outputs: np.ndarray, targets: np.ndarray, restore: RowMap) -> None:
        truths = targets.reshape(-1, len(self._targets)).T
        self.counts += (~np.isnan(truths)).sum(1)
        for index, shares in enumerate(self._codec.probabilities(outputs, self._loss)):
            rows = np.flatnonzero(truths[index] >= 0)
            truth, chosen = truths[index][rows].astype(np.intp), shares.argmax(1)[rows]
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
        balanced = [scores["balanced_accuracy"] for scores in columns.values()]
        return {
            "accuracy": float(sum(map(np.sum, self._right)) / self.counts.sum()),
            "balanced_accuracy": sum(balanced) / len(balanced),
            "columns": columns,
        }
