"""Programs that move rows along time, cut into segments that each have one number of rows.

A back end so needs nothing but its six operations: a `Resample` becomes a gather from one buffer
to another, by ids that the host works out for each batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from netrunner.backends.base import NO_ROWS, Backend, Executable, Extent
from netrunner.engine.timing import Timing
from netrunner.graph.expr import ZERO, load
from netrunner.graph.ops import Gather, Op, Pointwise, Store, downsampling_of
from netrunner.graph.resampling import Resample
from netrunner.graph.tensor import Rows, Tensor
from netrunner.options import MAX_WIDTH
from netrunner.support.errors import ShapeError


@dataclass
class Segment:
    """Operations on sequences of one downsampling."""

    downsampling: int | None = None
    ops: list[Op] = field(default_factory=list)

    def prepare(self, backend: Backend, timing: Timing) -> Extent:
        return timing.packing(self.downsampling or 1).extent


class GatherSegment(Segment):
    """A buffer's rows are one of zeros, then each stream's history, then the sequence's."""

    def __init__(self, op: Resample) -> None:
        self._op, width = op, op.sources[0].width
        self._streams = op.sources[1].height if op.taps.history else 0
        source, result = _buffer(op.sources, width), _buffer(op.results, width)
        table, out = (result, source) if op.transposed else (source, result)
        if table.height > MAX_WIDTH:
            cause = f"a convolution can hold {MAX_WIDTH:,} rows and taps in a call"
            raise ShapeError(cause, "cut the sequences shorter, or lower batch")
        readers = Timing.most_readers(op.taps) if op.transposed else 1
        self._ids = Tensor("row ids", Rows.STEP, out.height, readers, kept=True)
        parts = [out.view]
        if readers > 1:
            parts = Tensor("parts", Rows.STEP, out.height, readers * width).view.split(readers)
        ids = self._ids.view.split(readers)
        super().__init__(None, [Gather(*each, table.view) for each in zip(parts, ids, strict=True)])
        if readers > 1:
            total = Store(out.view, sum(map(load, parts), ZERO))
            self.ops.append(Pointwise([total], Rows.STEP, width))

    def prepare(self, backend: Backend, timing: Timing) -> Extent:
        rows = timing.readers if self._op.transposed else timing.source_rows
        ids = rows(self._op.taps, self._streams)
        backend.write(self._ids, ids.reshape(len(ids), -1))
        return Extent(np.array([len(ids)]), len(ids), len(ids))


def _buffer(tensors: Sequence[Tensor], width: int) -> Tensor:
    """Makes the tensors parts of one, whose rows are `width` wide."""
    sizes = [each.height * each.width for each in reversed(tensors)]
    buffer = Tensor("rows", Rows.STEP, 1 + sum(sizes) // width, width, kept=True)
    for at, tensor in enumerate(reversed(tensors)):
        tensor.kept, tensor.within = True, (buffer, width + sum(sizes[:at]))
    return buffer


def segments_of(program: Sequence[Any]) -> list[Segment]:
    segments = [Segment()]
    for op in program:
        if isinstance(op, Resample):
            segments += [GatherSegment(op), Segment()]
            continue
        downsampling, current = downsampling_of(op), segments[-1].downsampling
        if downsampling and current and downsampling != current:
            segments.append(Segment())
        segments[-1].downsampling = downsampling or current
        segments[-1].ops.append(op)
    return segments


class SegmentedProgram(Executable):
    """Call `prepare` for each batch."""

    def __init__(self, backend: Backend, segments: Sequence[Segment]) -> None:
        self._backend, self._segments = backend, [each for each in segments if each.ops]
        self._executables = [backend.compile(each.ops) for each in self._segments]
        self._timing: Timing | None = None
        self._extents: list[Extent] = []

    def prepare(self, timing: Timing) -> None:
        if timing is not self._timing:
            self._extents = [each.prepare(self._backend, timing) for each in self._segments]
            self._timing = timing

    def run(self, extent: Extent = NO_ROWS) -> None:
        for executable, prepared in zip(self._executables, self._extents, strict=True):
            executable.run(prepared)

    def refresh(self) -> None:
        for executable in self._executables:
            executable.refresh()
