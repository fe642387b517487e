"""Scores a text in lanes side by side, as if one stream had read it all."""

from math import log
from typing import Any

import numpy as np

from netrunner.data.text.lanes import LANES, WARM_UP, Lanes
from netrunner.data.text.symbol_array import SymbolArray
from netrunner.engine.arena import Arena
from netrunner.engine.predictor import Scorer, require_finite
from netrunner.network.wiring import Network

_SEAM = 16  # symbols that a lane's warm-up and the lane before it both score, to be compared
_SEAM_TOLERANCE = 1e-3  # nats


def score_text(
    weights: Arena, text: SymbolArray, start: int = 1, window: int | None = None
) -> dict[str, Any]:
    """Of the symbols from `start` on. State is carried throughout, or reset every `window`."""
    scorer = Scorer(weights, keep_outputs=True)
    tally = _Tally(weights.network)
    if window:
        window = min(window, len(text))
        for group in range(start, len(text), window * LANES):
            first = np.arange(group, min(group + window * LANES, len(text)), window)
            tally.add(scorer, text, Lanes(first - 1, first, (first + window).clip(0, len(text))))
        return tally.report()
    warm_up = 2 * WARM_UP if weights.network.recurrent else _SEAM
    # A network that remembers further back than the warm-up gets a longer one, in fewer lanes.
    while tally.add(scorer, text, Lanes.warmed(start, len(text), warm_up)) > _SEAM_TOLERANCE:
        tally, warm_up = _Tally(weights.network), 8 * warm_up
    return tally.report()


class _Tally:
    def __init__(self, network: Network) -> None:
        self._rows = network.rows_per_call
        self._loss, self._right, self._counts = 0.0, 0, np.zeros(network.outputs, np.int64)

    def add(self, scorer: Scorer, text: SymbolArray, lanes: Lanes) -> float:
        """Gives the mean difference in loss where neighbouring lanes read the same symbols."""
        seams = np.zeros((2, len(lanes.begin), _SEAM))
        for packing, positions in lanes.blocks(self._rows):
            batch = lanes.batch(text, packing, positions)
            targets, losses = batch.targets, scorer(batch)[0]
            assert targets is not None
            right = scorer.outputs(batch).argmax(1) == targets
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
