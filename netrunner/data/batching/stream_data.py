"""Long signals of numbers as training data: streams that carry their state, after a warm-up."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from netrunner.config import Config
from netrunner.data.batching.streams import StreamPositions
from netrunner.data.codec import Codec
from netrunner.data.training_data import Share, TrainingData
from netrunner.engine.batch import Batch, even_packing
from netrunner.graph.builder import Capacity
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError

_WARM_UPS_IN_A_STRETCH = 32  # so that few steps go unscored
_LEAST_STRETCH = 2048
_LANES, _LANE_STEPS = 32, 256

# From each stream's segment and its first row there, and a number of steps: a new batch, with
# inputs, targets and any static input. Rows past a segment's end may be anything.
ReadRows = Callable[[np.ndarray, np.ndarray, int], Batch]


@dataclass
class Segments:
    """Unbroken runs of rows, laid end to end. No state passes from one to the next."""

    lengths: np.ndarray
    read: ReadRows
    warm_up: int

    @cached_property
    def ends(self) -> np.ndarray:
        return np.cumsum(self.lengths)

    @property
    def rows(self) -> int:
        return int(self.ends[-1])

    def batch(self, starts: np.ndarray, read: np.ndarray, steps: int, warm_up: int) -> Batch:
        """For streams that have `read` so many rows since they jumped."""
        segments = self.ends.searchsorted(starts, "right")
        left = self.ends[segments] - starts
        firsts = self.lengths[segments] - left
        read = np.minimum(read, firsts - firsts % steps)  # it may have come from another segment
        batch = self.read(segments, firsts, steps)
        assert batch.targets is not None
        batch.carry, targets = read > 0, batch.targets.reshape(steps, len(starts), -1)
        unscored = np.nan if targets.dtype.kind == "f" else -1
        for stream in ((read < warm_up) | (left < steps)).nonzero()[0]:
            targets[: max(warm_up - read[stream], 0), stream] = unscored
            targets[left[stream] :, stream] = unscored
        return batch

    def in_lanes(self, most_rows: int) -> Iterator[Batch]:
        """Evenly spaced streams that cover all rows, or else about so many, without jumping."""
        steps = max(min(_LANE_STEPS, int(self.lengths.max()) - self.warm_up), 1)
        lanes = int(np.clip(self.rows // (4 * (self.warm_up + steps)), 1, _LANES))
        begins = np.arange(lanes) * self.rows // lanes
        for read in range(0, min(self.rows, most_rows) // lanes + self.warm_up, steps):
            starts = (begins + read) % self.rows
            yield self.batch(starts, np.full(lanes, read), steps, self.warm_up)


class StreamData(TrainingData):
    def __init__(
        self,
        config: Config,
        share: Share,
        codec: Codec,
        segments: Segments,
        held_back: Any,
        validation: Callable[[], Iterator[Batch]],
        notes: Sequence[str],
        unit: str = "rows",
    ) -> None:
        self.config, self.codec, self.notes, self.unit = config, codec, notes, unit
        self.held_back, self._validation, self._segments = held_back, validation, segments
        self.with_config = lambda other: StreamData(
            other, share, codec, segments, held_back, validation, [], unit
        )
        net, warm_up, longest = config.net, segments.warm_up, int(segments.lengths.max())
        if longest < 2 * (warm_up + net.time_steps):
            cause = f"the longest run of training data has {longest:,} {unit}, which is too few "
            cause += f"for warm_up={warm_up} and time_steps={net.time_steps}"
            raise ConfigError(cause, "lower them, or add data", config.where("data", "warm_up"))
        stretch = max(_WARM_UPS_IN_A_STRETCH * warm_up, _LEAST_STRETCH)
        self._positions = StreamPositions(
            segments.rows, net.streams, net.time_steps, net.seed, share, stretch, warm_up
        )
        extent = self._positions.packing.extent
        self.capacity = Capacity(extent.rows, extent.streams)
        self.calls_per_epoch = segments.rows / (net.streams * net.time_steps)

    def batch(self, call: int) -> Batch:
        """At the very start no stream is warm, and the first updates would learn nothing."""
        steps = self.config.net.time_steps
        warm_up = min(self._segments.warm_up, call * steps)
        return self._segments.batch(*self._positions.at(call), steps, warm_up)

    def validation(self) -> Iterator[Batch]:
        return self._validation()


class ArrayRows:
    """Reads segments that each start somewhere in one signal of inputs and one of targets."""

    def __init__(
        self, inputs: np.ndarray, targets: np.ndarray, starts: np.ndarray, static: np.ndarray | None
    ) -> None:
        self._inputs, self._targets, self._starts, self._static = inputs, targets, starts, static

    def __call__(self, segments: np.ndarray, firsts: np.ndarray, steps: int) -> Batch:
        rows = (self._starts[segments] + firsts + np.arange(steps)[:, None]).ravel()
        inputs, targets = (
            x.take(rows, mode="clip")[:, None] for x in (self._inputs, self._targets)
        )
        static = None if self._static is None else self._static[segments]
        return Batch(even_packing(len(segments), steps), inputs, targets, static)


def check_streamable(network: Network) -> None:
    config, layer = network.config, network.topology.lookahead_layer
    if layer is not None:
        cause = (
            f"this [{network.layers[layer].section}] needs whole sequences, and streams have no end"
        )
        fix = "set causal=1 in [conv1d], and remove reverse, bidirectional, last=1, [pool] and "
        raise ConfigError(cause, f"{fix}[linear_path]", config.where(layer))
    if config.net.time_steps % network.period:
        cause = f"the strides repeat every {network.period} steps, and a call must hold whole ones"
        fix = f"make time_steps a multiple of {network.period}"
        raise ConfigError(cause, fix, config.where("net", "time_steps"))
