"""Where a batch's steps lie once they are downsampled, and which rows a convolution reads."""

from functools import lru_cache

import numpy as np

from netrunner.engine.batch import Batch, Packing
from netrunner.graph.resampling import Taps
from netrunner.support.errors import ShapeError


class Timing:
    """Row numbers are those of a `GatherSegment`'s buffers, which have room for `streams`."""

    def __init__(self, batch: Batch, start: int) -> None:
        """`start` is the number of steps that the sequences took in earlier calls."""
        self._packings, self._start, self._continues = {1: batch.packing}, start, batch.continues
        self._source_rows: dict[tuple[Taps, int], np.ndarray] = {}

    def fits(self, batch: Batch) -> bool:
        """Whether all that it has worked out holds for this batch too."""
        unbroken = batch.continues is None and self._continues is None
        return unbroken and np.array_equal(batch.lengths, self._packings[1].lengths)

    def packing(self, downsampling: int) -> Packing:
        """Of the steps whose number is a multiple of `downsampling`."""
        if downsampling not in self._packings:
            ends = -(-(self._start + self._packings[1].lengths) // downsampling)
            self._packings[downsampling] = Packing(ends - self._rows_before(downsampling))
        return self._packings[downsampling]

    def source_rows(self, taps: Taps, streams: int) -> np.ndarray:
        """For each row of the result's buffer, the row of the source's that it copies."""
        if (taps, streams) not in self._source_rows:
            source, kept = self.packing(taps.source_downsampling), taps.history
            head = np.zeros(1 + streams * kept, np.intp)
            if kept:
                every = np.arange(source.extent.streams)
                newest = self._look_up(taps, streams, every, source.lengths - 1, range(1 - kept, 1))
                head[1 : 1 + newest.size] = newest.ravel()
            stream, steps = self._result_positions(taps)
            latest = steps * taps.downsampling // taps.source_downsampling
            latest -= self._rows_before(taps.source_downsampling)
            body = self._look_up(taps, streams, stream, latest, taps.offsets)
            self._source_rows[taps, streams] = np.concatenate([head, body.ravel()])
        return self._source_rows[taps, streams]

    @staticmethod
    def most_readers(taps: Taps) -> int:
        """How many rows of the result's buffer can copy one row of the source's."""
        repeats = max(taps.source_downsampling // taps.downsampling, 1)
        return repeats * (1 + max(_tap_ranks(taps))) + bool(taps.history)

    def readers(self, taps: Taps, streams: int) -> np.ndarray:
        """For each row of the source's buffer, the rows that copy it, filled up with row 0."""
        copied, head = self.source_rows(taps, streams), 1 + streams * taps.history
        count = self.most_readers(taps)
        # Rows that copy the same one get different columns.
        columns = np.full(len(copied), count - 1)
        repeats = max(taps.source_downsampling // taps.downsampling, 1)
        repeat = self._result_positions(taps)[1] % repeats
        columns[head:] = (repeat[:, None] + repeats * np.array(_tap_ranks(taps))).ravel()
        rows = head + self.packing(taps.source_downsampling).extent.rows
        readers = np.zeros(rows * count, np.float32)
        readers[copied * count + columns] = np.arange(len(copied))
        readers[:count] = 0
        return readers.reshape(rows, count)

    def _rows_before(self, downsampling: int) -> int:
        return -(-self._start // downsampling)

    def _result_positions(self, taps: Taps) -> tuple[np.ndarray, np.ndarray]:
        """Each result row's stream, and its place since the sequence began."""
        stream, steps = self.packing(taps.downsampling).stream_positions
        return stream, steps + self._rows_before(taps.downsampling)

    def _look_up(
        self,
        taps: Taps,
        streams: int,
        stream: np.ndarray,
        anchor: np.ndarray,
        offsets: range | tuple[int, ...],
    ) -> np.ndarray:
        """The rows at these offsets from each anchor, a step of the source in this call."""
        source, kept = self.packing(taps.source_downsampling), taps.history
        # A table of every stream's rows in order, with zeros on both sides.
        before, after = max(kept, 1 - min(offsets)), max(*offsets, 0) + 1
        sizes = before + source.lengths + after
        firsts = np.cumsum(sizes) - sizes + before
        table = np.zeros(sizes.sum(), np.intp)
        histories = firsts[:, None] + np.arange(-kept, 0)
        table[histories.ravel()] = 1 + np.arange(histories.size)
        places = firsts[source.stream_positions[0]] + source.stream_positions[1]
        table[places] = 1 + streams * kept + np.arange(len(places))
        anchors = (firsts[stream] + anchor)[:, None]
        wanted = anchors + np.array(offsets)
        if self._continues is None:
            return table[wanted]
        breaks = np.zeros(len(table), np.intp)
        breaks[places] = self._continues == 0
        pieces = np.cumsum(breaks)
        return table[wanted] * (pieces[wanted] == pieces[anchors])


def common_phase(phases: np.ndarray, batch: Batch) -> int:
    """Streams are packed longest first at every downsampling, so they must stride together."""
    moving = phases[batch.lengths > 0]
    if (moving != moving[:1]).any():
        cause = "these sequences are at different places in the cycle of the network's strides"
        fix = "run them apart, or start and restart them a multiple of the total stride apart"
        raise ShapeError(cause, fix)
    return int(moving[0]) if len(moving) else 0


@lru_cache(256)
def _tap_ranks(taps: Taps) -> list[int]:
    """Taps can meet at a source row only if their offsets differ by a multiple of the stride."""
    stride = max(taps.downsampling // taps.source_downsampling, 1)
    residues = [offset % stride for offset in taps.offsets]
    return [residues[:at].count(residue) for at, residue in enumerate(residues)]
