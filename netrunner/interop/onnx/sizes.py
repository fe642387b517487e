"""A call's sizes, known only when it is made. Steps are every value's first axis."""

import numpy as np

from netrunner.graph.resampling import Taps
from netrunner.interop.onnx.graph import FLOAT, INT32, INT64, Builder, Operand


class CallSizes:
    """Of sequences with one downsampling. `steps` and `batch` are [1], and `counts` [batch, 1]."""

    def __init__(self, graph: Builder, steps: str, batch: str, counts: str) -> None:
        self._graph, self.steps, self.batch, self.counts = graph, steps, batch, counts
        self.lengths = graph.op("Cast", graph.op("Squeeze", counts, [1]), to=INT32)
        self.length_column = graph.op("Cast", counts, to=FLOAT)
        self.times = graph.op("Unsqueeze", _range(graph, steps), [1, 2])  # [steps, 1, 1]
        self.begun = graph.op("Greater", self.length_column, 0)  # [batch, 1]
        self.live = graph.op("Less", self.times, counts)  # [steps, batch, 1]
        self.final = graph.op("Equal", graph.op("Add", self.times, [1]), counts)

    def for_each_sequence(self, value: Operand, width: int) -> str:
        return self._graph.op("Expand", value, self._graph.joined([self.batch, [width]], 0))

    def for_each_step(self, value: Operand, width: int) -> str:
        shape = self._graph.joined([self.steps, self.batch, [width]], 0)
        return self._graph.op("Expand", value, shape)


class CallTiming:
    """The sizes at every downsampling, and the rows that convolutions read."""

    def __init__(self, graph: Builder, inputs: str) -> None:
        shape = graph.op("Shape", inputs)
        steps, batch = graph.slice(shape, 0, 1, 0), graph.slice(shape, 1, 2, 0)
        given = graph.optional_input("lengths", ["batch"], np.array([np.iinfo(np.int64).max]))
        lengths = graph.op("Expand", graph.op("Min", given, steps), batch)
        self._graph, self._start = graph, graph.value([0])
        self._sizes = {1: CallSizes(graph, steps, batch, graph.op("Unsqueeze", lengths, [1]))}

    def start_from(self, phase: str, period: int) -> str:
        """Say how many steps each sequence has taken before. Gives the phase after this call."""
        graph = self._graph
        self._start = graph.op("Cast", phase, to=INT64)
        ends = graph.op("Add", self._start, self._sizes[1].counts)
        return graph.op("Cast", graph.op("Mod", ends, [period]), to=FLOAT)

    def sizes(self, downsampling: int = 1) -> CallSizes:
        if downsampling not in self._sizes:
            graph, full = self._graph, self._sizes[1]
            ends = self._rows_in(graph.op("Add", self._start, full.counts), downsampling)
            counts = graph.op("Sub", ends, self._rows_in(self._start, downsampling))
            steps = self._rows_in(full.steps, downsampling)
            self._sizes[downsampling] = CallSizes(graph, steps, full.batch, counts)
        return self._sizes[downsampling]

    def resample(self, taps: Taps, width: int, values: list[str]) -> list[str]:
        """From a sequence and any history, to the taps' rows and the next history."""
        graph, source, kept = self._graph, self.sizes(taps.source_downsampling), taps.history
        # Enough zeros on both sides that no tap, even of a step past the end, leaves the table.
        before = max(kept, 1 - min(taps.offsets))
        after = max(*taps.offsets, 0) + taps.downsampling // taps.source_downsampling + 1
        parts = [graph.op("Where", source.live, values[0], 0)]
        if kept:
            history = graph.op("Reshape", values[1], [0, kept, width])
            parts.insert(0, graph.op("Transpose", history, perm=[1, 0, 2]))
        padded = graph.op("Pad", graph.joined(parts, 0), [before - kept, 0, 0, after, 0, 0])
        table = graph.op("Reshape", padded, [-1, width])
        streams = graph.op("Unsqueeze", _range(graph, source.batch), [1])

        def rows(anchors: str, offsets: list[int], shape: list[int]) -> str:
            steps = graph.op("Add", anchors, [before + offset for offset in offsets])
            places = graph.op("Add", graph.op("Mul", steps, source.batch), streams)
            return graph.op("Reshape", graph.op("Gather", table, places), shape)

        times = self.sizes(taps.downsampling).times
        times = graph.op("Add", times, self._rows_in(self._start, taps.downsampling))
        latest = graph.op(
            "Div", graph.op("Mul", times, [taps.downsampling]), [taps.source_downsampling]
        )
        latest = graph.op("Sub", latest, self._rows_in(self._start, taps.source_downsampling))
        results = [rows(latest, list(taps.offsets), [0, 0, width * len(taps.offsets)])]
        if kept:
            results.append(rows(source.counts, list(range(-kept, 0)), [0, width * kept]))
        return results

    def _rows_in(self, steps: str, downsampling: int) -> str:
        return self._graph.op(
            "Div", self._graph.op("Add", steps, [downsampling - 1]), [downsampling]
        )


def _range(graph: Builder, count: str) -> str:
    return graph.op("Range", np.array(0), graph.op("Squeeze", count), np.array(1))
