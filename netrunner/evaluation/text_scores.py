"""Scores a text in lanes side by side, as if one stream had read it all."""

from math import log
from typing import Any

import numpy as np

from netrunner.data.batching.splitting import BLOCKS
from netrunner.data.text.lanes import LANES, WARM_UP, Lanes
from netrunner.data.text.symbol_array import SymbolArray
from netrunner.engine.arena import Arena
from netrunner.engine.predictor import Scorer, require_finite
from netrunner.evaluation.scorecard import MODEL, Scorecard, Sums
from netrunner.network.wiring import Network

_SEAM = 16  # symbols that a lane's warm-up and the lane before it both score, to be compared
_SEAM_TOLERANCE = 1e-3  # nats


def score_text(
    weights: Arena, text: SymbolArray, start: int = 1, window: int | None = None
) -> Scorecard:
    """Of the symbols from `start` on. State is carried throughout, or reset every `window`."""
    scorer = Scorer(weights, keep_outputs=True)
    tally = _Tally(weights.network, start, len(text))
    if window:
        window = min(window, len(text))
        for group in range(start, len(text), window * LANES):
            first = np.arange(group, min(group + window * LANES, len(text)), window)
            tally.add(scorer, text, Lanes(first - 1, first, (first + window).clip(0, len(text))))
        return tally.scorecard()
    warm_up = 2 * WARM_UP if weights.network.recurrent else _SEAM
    # A network that remembers further back than the warm-up gets a longer one, in fewer lanes.
    while tally.add(scorer, text, Lanes.warmed(start, len(text), warm_up)) > _SEAM_TOLERANCE:
        tally, warm_up = _Tally(weights.network, start, len(text)), 8 * warm_up
    return tally.scorecard()


class _Tally:
    def __init__(self, network: Network, start: int, end: int) -> None:
        self._rows, self._start, self._length = network.rows_per_call, start, max(end - start, 1)
        self._losses, self._right = np.zeros((2, BLOCKS))  # in each stretch of the text
        self._counts = np.zeros((BLOCKS, network.outputs), np.int64)

    def add(self, scorer: Scorer, text: SymbolArray, lanes: Lanes) -> float:
        """Gives the mean difference in loss where neighbouring lanes read the same symbols."""
        seams = np.zeros((2, len(lanes.begin), _SEAM))
        for packing, positions in lanes.blocks(self._rows):
            batch = lanes.batch(text, packing, positions)
            targets, losses = batch.targets, scorer(batch)[0]
            assert targets is not None
            right = scorer.outputs(batch).argmax(1) == targets
            scored = lanes.scored(positions[1:]).ravel()
            blocks = (positions[1:].ravel()[scored] - self._start) * BLOCKS // self._length
            self._losses += np.bincount(blocks, losses[scored], BLOCKS)
            self._right += np.bincount(blocks, right[scored], BLOCKS)
            np.add.at(self._counts, (blocks, targets[scored]), 1)
            for seam, edge in zip(seams, (lanes.first, lanes.end), strict=True):
                before = edge - 1 - positions[1:]
                step, lane = np.nonzero((before >= 0) & (before < _SEAM))
                seam[lane, before[step, lane]] = losses.reshape(before.shape)[step, lane]
        differences = np.abs(seams[0, 1:] - seams[1, :-1])
        return float(differences.mean()) if differences.size else 0.0

    def scorecard(self) -> Scorecard:
        """The baseline is the best that any model could do without looking at earlier symbols."""
        require_finite(float(self._losses.sum()))
        card, overall = Scorecard(_scores), self._counts.sum(0)
        surprises = np.log(overall.sum() / np.maximum(overall, 1))
        for loss, right, counts in zip(self._losses, self._right, self._counts, strict=True):
            naive = (counts @ surprises, counts[overall.argmax()])
            pairs = {MODEL: (loss, right), "symbol frequencies": naive}
            if total := counts.sum():
                card.add_block({name: {"text": np.array([*x, total])} for name, x in pairs.items()})
        return card


def _scores(sums: Sums) -> dict[str, Any]:
    loss, accuracy, _ = (sums["text"] / sums["text"][2]).tolist()
    scored = round(sums["text"][2])
    return {"loss": loss, "bits_per_symbol": loss / log(2), "accuracy": accuracy, "scored": scored}
