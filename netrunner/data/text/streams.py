"""A text's training batches, in which each symbol is the target of the one before it."""

import numpy as np

from netrunner.data.batching.streams import StreamPositions
from netrunner.data.text.symbol_array import SymbolArray
from netrunner.data.training_data import Share
from netrunner.engine.batch import Batch

_STRETCH = 2048  # symbols that a stream reads between jumps


class TextStreams:
    def __init__(
        self, text: SymbolArray, streams: int, steps: int, seed: int, share: Share
    ) -> None:
        self._text, self._offsets = text, np.arange(steps + 1)[:, None]
        self._positions = StreamPositions(len(text), streams, steps, seed, share, _STRETCH)
        self.packing = self._positions.packing

    def batch(self, call: int) -> Batch:
        starts, read = self._positions.at(call)
        positions = starts + self._offsets
        if wraps := max(positions[-1].tolist()) >= len(self._text):
            positions %= len(self._text)
        ids = self._text.take(positions)
        targets = ids[1:].ravel()
        if wraps:  # the text's first symbol does not follow its last
            targets = np.where(positions[1:].ravel() > 0, targets.astype(np.int32), -1)
        return Batch(self.packing, ids[:-1].ravel(), targets, carry=read > 0)
