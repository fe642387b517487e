"""Precision, recall and F1 of whole spans, for tags such as B-PER, I-PER and O."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from netrunner.data.batching.examples import EvaluationBatch
from netrunner.data.target_codec import TargetCodec
from netrunner.layers.loss import Loss

_SPAN_TAG = re.compile(r"([BIMESLU])(?:[-_](.+))?|O")
_OUTSIDE = -1


class SpanScheme:
    """BIO, BIOES, BMES or BILOU. As in CoNLL's own scorer, an I with no B starts a span too."""

    def __init__(self, labels: Sequence[str]) -> None:
        tags = [match for match in map(_SPAN_TAG.fullmatch, labels) if match]
        self.applies = len(tags) == len(labels) and any(tag[1] in ("B", "I") for tag in tags)
        self.types = sorted({tag[2] or "" for tag in tags if tag[1]})
        # After the labels comes one for those that the model doesn't know, which can't be matched.
        types = [self.types.index(tag[2] or "") if tag[1] else _OUTSIDE for tag in tags]
        self._types = np.array([*types, len(self.types)])
        self._begins = np.array([*(tag[1] in ("B", "S", "U") for tag in tags), False])
        self._ends = np.array([*(tag[1] in ("E", "L", "S", "U") for tag in tags), False])

    def spans(self, tags: np.ndarray, firsts: np.ndarray, scored: np.ndarray) -> np.ndarray:
        """A row for each span: its first word, its last and its type. `firsts` start sentences."""
        types = np.where(scored, self._types[tags], _OUTSIDE)
        breaks = np.append(self._begins[tags], True)
        breaks[1:-1] |= self._ends[tags[:-1]] | (types[1:] != types[:-1])
        breaks[firsts] = True
        edges = np.flatnonzero(breaks)
        spans = np.stack([edges[:-1], edges[1:] - 1, types[edges[:-1]]], 1)
        return spans[spans[:, 2] != _OUTSIDE]


class SpanTally:
    """A span is right only if its type and both of its ends are."""

    def __init__(self, codec: TargetCodec, loss: Loss) -> None:
        self._codec, self._loss = codec, loss
        schemes = enumerate(SpanScheme(column.labels) for column in codec.targets)
        self._schemes = {index: scheme for index, scheme in schemes if scheme.applies}

    def sums(self, cases: EvaluationBatch, outputs: np.ndarray) -> dict[str, np.ndarray]:
        packing, sums = cases.batch.packing, {}
        lengths = packing.unsort(packing.lengths)
        for index, scheme in self._schemes.items():
            truth = cases.targets[:, index]
            guesses = self._codec.probabilities(outputs, self._loss)[index].argmax(1)
            true, guessed = (
                scheme.spans(tags, np.cumsum(lengths) - lengths, ~np.isnan(truth))
                for tags in (np.fmax(truth, -1).astype(np.intp), guesses)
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
