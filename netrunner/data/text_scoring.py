"""Scores a text in lanes side by side, each warmed up on the symbols before it."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log
from typing import Any, Self

import numpy as np

from netrunner.data.symbol_array import SymbolArray
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch, Packing
from netrunner.engine.predictor import Predictor, require_finite
from netrunner.network.wiring import Network

_LANES = 64
_WARM_UP = 128
_SEAM = 16  # symbols that a lane's warm-up and the lane before it both score, to be compared
_SEAM_TOLERANCE = 1e-3  # nats


@dataclass(frozen=True)
class Lanes:
    """Each lane starts from zero state at `begin`, and scores the symbols from `first` to `end`."""

    begin: np.ndarray
    first: np.ndarray
    end: np.ndarray

    @classmethod
    def warmed(cls, start: int, stop: int, warm_up: int) -> Self:
        """One lane, which reads from the very beginning, if the text is too short for two."""
        count = min((stop - start) // (4 * warm_up), _LANES)
        edges = np.linspace(start, stop, max(count, 1) + 1).astype(np.int64)
        begin = np.maximum(edges[:-1] - 1 - warm_up, 0) * (count > 1)
        return cls(begin, edges[:-1], edges[1:])

    def blocks(self, rows: int) -> Iterator[tuple[Packing, np.ndarray]]:
        """The positions that each call reads, [steps + 1, lanes]. They may run past `end`."""
        lanes, longest = len(self.begin), int((self.end - 1 - self.begin).max())
        calls = -(-longest // max(rows // lanes, 1))
        steps = -(-longest // calls)
        packing = Packing.of(lanes, steps)
        for step in range(0, longest, steps):
            yield packing, self.begin + np.arange(step, step + steps + 1)[:, None]

    def scored(self, positions: np.ndarray) -> np.ndarray:
        return (positions >= self.first) & (positions < self.end)

    def batch(self, text: SymbolArray, packing: Packing, positions: np.ndarray) -> Batch:
        ids = text.take(np.minimum(positions, len(text) - 1)).astype(np.int32)
        carry = positions[0] > self.begin
        return Batch(packing, ids[:-1].ravel(), ids[1:].ravel(), carry=carry)


def validation_batches(text: SymbolArray, rows: int) -> Iterator[Batch]:
    lanes = Lanes.warmed(1, len(text), _WARM_UP)
    for packing, positions in lanes.blocks(rows):
        batch = lanes.batch(text, packing, positions)
        assert batch.targets is not None
        batch.targets = np.where(lanes.scored(positions[1:]).ravel(), batch.targets, -1)
        yield batch


def score_text(
    weights: Arena, text: SymbolArray, start: int = 1, window: int | None = None
) -> dict[str, Any]:
    """Of the symbols from `start` on. State is carried throughout, or reset every `window`."""
    predictor = Predictor(weights, weights.network.objective.first_layer)
    tally = _Tally(weights.network)
    if window:
        window = min(window, len(text))
        for group in range(start, len(text), window * _LANES):
            first = np.arange(group, min(group + window * _LANES, len(text)), window)
            tally.add(predictor, text, Lanes(first - 1, first, (first + window).clip(0, len(text))))
        return tally.report()
    warm_up = 2 * _WARM_UP if weights.network.recurrent else _SEAM
    # A network that remembers further back than the warm-up gets a longer one, in fewer lanes.
    while tally.add(predictor, text, Lanes.warmed(start, len(text), warm_up)) > _SEAM_TOLERANCE:
        tally, warm_up = _Tally(weights.network), 8 * warm_up
    return tally.report()


class _Tally:
    def __init__(self, network: Network) -> None:
        softmax = network.objective.softmax
        self._sharpness = np.float32(1 / softmax.temperature if softmax else 1)
        self._rows = network.rows_per_call
        self._loss, self._right, self._counts = 0.0, 0, np.zeros(network.outputs, np.int64)

    def add(self, predictor: Predictor, text: SymbolArray, lanes: Lanes) -> float:
        """Gives the mean difference in loss where neighbouring lanes read the same symbols."""
        seams = np.zeros((2, len(lanes.begin), _SEAM))
        for packing, positions in lanes.blocks(self._rows):
            batch = lanes.batch(text, packing, positions)
            targets, batch.targets = batch.targets, None
            assert targets is not None
            losses, right = self._losses(predictor(batch), targets)
            scored = lanes.scored(positions[1:]).ravel()
            self._loss += float(losses[scored].sum(dtype=float))
            self._right += int(np.count_nonzero(right & scored))
            np.add.at(self._counts, targets[scored], 1)
            for seam, edge in zip(seams, (lanes.first, lanes.end), strict=True):
                before = edge - 1 - positions[1:]
                step, lane = np.nonzero((before >= 0) & (before < _SEAM))
                seam[lane, before[step, lane]] = losses.reshape(before.shape)[step, lane]
        differences = np.abs(seams[0, 1:] - seams[1, :-1])
        return float(differences.mean()) if differences.size else 0.0

    def _losses(self, logits: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, best = np.arange(len(logits)), logits.argmax(1)
        shifted = logits - logits[rows, best][:, None]
        shifted *= self._sharpness
        chosen = shifted[rows, targets]
        return np.log(np.einsum("ij->i", np.exp(shifted, out=shifted))) - chosen, best == targets

    def report(self) -> dict[str, Any]:
        """The baseline is the best that any model could do without looking at earlier symbols."""
        require_finite(self._loss)
        total = int(self._counts.sum())
        shares = self._counts[self._counts > 0] / total
        baseline = _scores(float(shares @ np.log(1 / shares)), float(shares.max()))
        return _scores(self._loss / total, self._right / total) | {
            "scored": total,
            "baseline": {"name": "symbol frequencies", **baseline},
        }


def _scores(loss: float, accuracy: float) -> dict[str, Any]:
    return {"loss": loss, "bits_per_symbol": loss / log(2), "accuracy": accuracy}
