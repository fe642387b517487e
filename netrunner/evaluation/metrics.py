"""Running sums of errors and of right answers, and the scores that follow from them."""

from typing import Any

import numpy as np

from netrunner.data.batching.examples import EvaluationBatch
from netrunner.data.target_codec import TargetCodec
from netrunner.network.objective import Objective

_LARGEST_CONFUSION = 300


class _Tally:
    def __init__(self, codec: TargetCodec, objective: Objective) -> None:
        self._codec, self._targets, self._objective = codec, codec.targets, objective
        self.counts = np.zeros(len(codec.targets))  # of the values scored, for each target
        self._loss_sum, self._rows = 0.0, 0

    def _add_loss(self, outputs: np.ndarray, targets: np.ndarray) -> None:
        losses, scored = self._objective.row_losses(outputs, targets)
        self._loss_sum, self._rows = (
            self._loss_sum + float(losses.sum()),
            self._rows + int(scored.sum()),
        )

    @property
    def _loss(self) -> float:
        return self._loss_sum / max(self._rows, 1)


class NumberTally(_Tally):
    def __init__(self, codec: TargetCodec, objective: Objective) -> None:
        super().__init__(codec, objective)
        self._squares, self._sizes = np.zeros((2, len(codec.targets)))

    def add(self, cases: EvaluationBatch, outputs: np.ndarray) -> None:
        self._add_loss(outputs, cases.targets)
        guessed, truth = (
            self._codec.target_encoder.unscaled(
                cases.restore(rows).reshape(-1, len(self._targets)), exact
            )
            for rows, exact in [(self._objective.decode(outputs), False), (cases.targets, True)]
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

        rows = zip(self._targets, sums.tolist(), strict=True)
        columns = {column.name: figures(*row) for column, row in rows if row[0]}
        pooled = figures(*sums.sum(0).tolist())
        return {"loss": self._loss, **pooled, "columns": columns}


class ClassTally(_Tally):
    """A label that the model doesn't know counts as a mistake, and is left out of the loss."""

    def __init__(self, codec: TargetCodec, objective: Objective) -> None:
        super().__init__(codec, objective)
        targets = codec.targets
        self._seen, self._right = ([np.zeros(each.width) for each in targets] for _ in range(2))
        self._confusion = {
            index: np.zeros((column.width, column.width), np.int64)
            for index, column in enumerate(targets)
            if column.width <= _LARGEST_CONFUSION
        }

    def add(self, cases: EvaluationBatch, outputs: np.ndarray) -> None:
        widths = np.array([column.width for column in self._targets])
        is_label = np.arange(widths.max()) < widths[:, None]  # the rest only pads a target's group
        self._add_loss(outputs * np.resize(is_label, outputs.shape[1]), cases.targets)
        truths = cases.targets.reshape(-1, len(self._targets)).T
        self.counts += (~np.isnan(truths)).sum(1)
        for index, shares in enumerate(self._codec.probabilities(outputs)):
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
            "loss": self._loss,
            "accuracy": float(sum(map(np.sum, self._right)) / self.counts.sum()),
            "balanced_accuracy": sum(balanced) / len(balanced),
            "columns": columns,
        }
