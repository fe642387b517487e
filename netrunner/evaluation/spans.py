"""Precision, recall and F1 of whole spans, for tags such as B-PER, I-PER and O."""

from typing import Any

import numpy as np

from netrunner.data.batching.examples import EvaluationBatch
from netrunner.data.tags.schemes import SpanScheme
from netrunner.data.target_codec import TargetCodec
from netrunner.layers.loss import Loss


class SpanTally:
    """A span is right only if its type and both of its ends are."""

    def __init__(self, codec: TargetCodec, loss: Loss) -> None:
        self._codec, self._loss = codec, loss
        schemes = enumerate(SpanScheme(column.labels) for column in codec.targets)
        self._schemes = {index: scheme for index, scheme in schemes if scheme.applies}

    def sums(self, cases: EvaluationBatch, outputs: np.ndarray) -> dict[str, np.ndarray]:
        if not self._schemes:
            return {}
        packing, sums = cases.batch.packing, {}
        lengths = packing.unsort(packing.lengths)
        chosen = self._codec.chosen_classes(self._codec.probabilities(outputs, self._loss), cases)
        for index, scheme in self._schemes.items():
            truth = cases.targets[:, index]
            true, guessed = (
                scheme.spans(tags, np.cumsum(lengths) - lengths, ~np.isnan(truth))
                for tags in (np.fmax(truth, -1).astype(np.intp), chosen[index])
            )
            spans, counts = np.unique(np.vstack([true, guessed]), axis=0, return_counts=True)
            counted, width = (true, guessed, spans[counts > 1]), len(scheme.types) + 1
            sums[f"spans {index}"] = np.stack(
                [np.bincount(x[:, 2], minlength=width) for x in counted]
            )
        return sums

    def report(self, sums: dict[str, np.ndarray]) -> dict[str, Any]:
        columns, totals = {}, np.zeros(3)
        for index, scheme in self._schemes.items():
            counts = sums[f"spans {index}"]
            types = dict(zip(scheme.types, map(_figures, counts.T), strict=False))
            columns[self._codec.targets[index].name] = {
                "spans": _figures(counts.sum(1)) | {"types": types}
            }
            totals += counts.sum(1)
        return {"f1": _figures(totals)["f1"], "columns": columns} if columns else {}


def _figures(counts: np.ndarray) -> dict[str, Any]:
    true, guessed, right = counts.tolist()
    shares = {"precision": right / max(guessed, 1), "recall": right / max(true, 1)}
    return {"count": int(true), **shares, "f1": 2 * right / max(true + guessed, 1)}
