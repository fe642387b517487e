"""Traces a network for the batches that arrive, feeds it, and keeps its recurrent state."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from netrunner.backends.base import Executable, Extent
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch
from netrunner.engine.segments import Segment, SegmentedProgram, segments_of
from netrunner.engine.timing import Timing, common_phase
from netrunner.graph.builder import Capacity, Graph
from netrunner.graph.ops import Op, tensors
from netrunner.graph.passes import finish
from netrunner.graph.tensor import Rows, Tensor
from netrunner.layers.parts.scope import Mode, Trace
from netrunner.network.wiring import PHASE
from netrunner.support.errors import ShapeError

_DROPOUT_KEYS = 1 << 24  # as many as float32 holds exactly
_MOST_TIMINGS = 64
_GROWTH = 1.25  # of a capacity that proved too small, so that uneven batches soon stop retracing


class Form(NamedTuple):
    """What about a batch changes the traced program."""

    symbols: bool
    resets: bool
    classes: bool
    weighted: bool = False


@dataclass
class Plan:
    """Programs that run in order, and the tensors that hold their results."""

    trace: Trace
    programs: list[list[Op]]
    results: dict[str, Tensor] = field(default_factory=dict)
    segments: list[list[Segment]] = field(default_factory=list)  # of each program


class Session:
    """A subclass says what to trace. State stays on the device from call to call."""

    mode = Mode()

    def __init__(self, weights: Arena) -> None:
        self.weights, self.network, self.backend = weights, weights.network, weights.backend
        self.capacity = Capacity(1, 1)
        self._form: Form | None = None
        self._plan: Plan
        self._executables: list[Executable] = []
        self._feeds: list[tuple[str, Tensor]] = []
        self._version = -1
        self._live_streams = 0  # how many have a state on the device
        self._given_state: Mapping[str, np.ndarray] | None = None
        self._phase = np.zeros(0)  # the one state that the host keeps: it decides the row counts
        self._timings: dict[int, Timing] = {}  # by phase, which a stream goes round and round

    def _trace(self, trace: Trace, form: Form) -> Plan:
        raise NotImplementedError

    def _new_trace(self, graph: Graph, mode: Mode) -> Trace:
        return Trace(graph, mode, self.weights.tensors.__getitem__)

    def plan(self, form: Form, capacity: Capacity) -> Plan:
        """Trace without allocating anything."""
        mode = self.mode._replace(symbols=form.symbols, resets=form.resets, weighted=form.weighted)
        plan = self._trace(self._new_trace(Graph(capacity, self.backend.partial_rows), mode), form)
        plan.segments = list(map(segments_of, plan.programs))
        finish([each.ops for program in plan.segments for each in program], self.backend.operands)
        plan.programs = [[op for each in program for op in each.ops] for program in plan.segments]
        return plan

    def reserve(self, capacity: Capacity) -> None:
        """Make room for batches this large now, rather than growing as they come."""
        self._retire()
        self.capacity = capacity

    def state(self) -> dict[str, np.ndarray]:
        """Each layer's [streams, units] state after the last call, in stream order."""
        if self._given_state is not None:
            return dict(self._given_state)
        if not self._live_streams:
            return {}
        state = {
            name: self.backend.read(tensor, self._live_streams).copy()
            for name, tensor in self._plan.trace.states.items()
        }
        if self.network.period > 1:
            state[PHASE] = self._phase[:, None].astype(self.backend.dtype)
        return state

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        """What streams with `carry` go on from. Anything left out is zero."""
        widths = self.network.state_widths
        streams = len(next(iter(state.values()), ()))
        for name, values in state.items():
            if name not in widths:
                raise ShapeError(f"there is no state '{name}'", f"use one of {list(widths)}")
            if values.shape != (streams, widths[name]):
                wanted = (streams, widths[name])
                raise ShapeError(f"state '{name}' has shape {values.shape}, not {wanted}")
        self._given_state, self._live_streams = state, streams

    def _run(self, batch: Batch, key: int = 0) -> None:
        """Feed the batch and run the first program. `key` decides dropout."""
        extent, targets = batch.packing.extent, batch.targets
        form = Form(
            batch.inputs.dtype.kind in "iu" and batch.inputs.ndim == 1,
            batch.continues is not None,
            targets is not None and targets.dtype.kind in "iu",
            batch.weights is not None,
        )
        if extent.rows > self.capacity.rows or extent.streams > self.capacity.streams:
            self.reserve(self._grown(extent))
        if form != self._form:
            self._compile(form)
        if self._given_state is not None:
            self._upload_state(self._given_state)
        for name, tensor in self._feeds:
            if name == "carry":
                values = self._carry(batch)
            else:
                values = np.array([key % _DROPOUT_KEYS]) if name == "key" else getattr(batch, name)
            self._feed(name, tensor, values, extent)
        if form.symbols:
            _check_ids("symbol", batch.inputs, self.network.inputs)
        for column in self.network.shape.label_columns:
            ids = batch.inputs if column.feed == "input" else batch.static
            assert ids is not None
            _check_ids(
                f"column {column.position}'s label", ids[..., column.position], column.labels
            )
        if targets is not None and "targets" in self._plan.trace.feeds:
            self.network.objective.check_targets(targets, form.classes)
        self._feed_timing(batch)
        if self._version != self.weights.version:
            self._version = self.weights.version
            for executable in self._executables:
                executable.refresh()
        self._executables[0].run(extent)
        self._live_streams = extent.streams

    def _feed_timing(self, batch: Batch) -> None:
        """Tell convolutions where their rows are, and pools how many there are."""
        lengths, period, start = self._plan.trace.lengths, self.network.period, 0
        if not (lengths or len(self._plan.segments[0]) > 1):
            return
        if batch.continues is not None and any(
            each.time_stride > 1 for each in self.network.layers
        ):
            cause = "a network with a stride can't restart in the middle of a sequence"
            raise ShapeError(cause, "leave out `continues`, and pass the parts as sequences")
        if period > 1:
            phase = np.zeros(len(batch.lengths))
            phase[: len(self._phase)] = self._phase[: len(phase)]
            phase = np.rint(phase * (self._carry(batch) > 0)) % period
            start, self._phase = common_phase(phase, batch), (phase + batch.lengths) % period
        timing = self._timings.get(start)
        if not (timing and timing.fits(batch)):
            if len(self._timings) >= _MOST_TIMINGS:
                self._timings.clear()
            timing = self._timings[start] = Timing(batch, start)
        for downsampling, tensor in lengths.items():
            self.backend.write(tensor, timing.packing(downsampling).lengths[:, None])
        for executable in self._executables:
            if isinstance(executable, SegmentedProgram):
                executable.prepare(timing)

    def _read(self, tensor: Tensor, extent: Extent) -> np.ndarray:
        return self.backend.read(tensor, _count(tensor, extent))

    def _feed(self, name: str, tensor: Tensor, values: np.ndarray | None, extent: Extent) -> None:
        shape = (_count(tensor, extent), tensor.width)
        if values is None:
            raise ShapeError(f"the network needs '{name}', of shape {shape}")
        if values.ndim == 3 and values.shape == (len(extent.counts), extent.streams, shape[1]):
            self.backend.write_steps(tensor, values)
            return
        column = values[:, None] if values.ndim == 1 else values
        if column.shape != shape:
            raise ShapeError(f"'{name}' has shape {values.shape}, but the network needs {shape}")
        self.backend.write(tensor, column)

    def _carry(self, batch: Batch) -> np.ndarray:
        streams = batch.packing.extent.streams
        if batch.carry is None:
            return np.zeros(streams, np.float32)
        if streams > self._live_streams:  # a stream that has just joined starts from zero
            return batch.carry * (np.arange(streams) < self._live_streams)
        return batch.carry

    def _grown(self, extent: Extent) -> Capacity:
        def room(needed: int, had: int) -> int:
            return had if needed <= had else max(needed, int(had * _GROWTH))

        had = self.capacity
        return Capacity(room(extent.rows, had.rows), room(extent.streams, had.streams))

    def _retire(self) -> None:
        """Free the current programs, but not the state that they hold."""
        if self._form is not None:
            self._given_state = self.state()
            self._form, self._executables, self._feeds = None, [], []
            del self._plan

    def _compile(self, form: Form) -> None:
        self._retire()
        self._plan = plan = self.plan(form, self.capacity)
        self._executables = [
            SegmentedProgram(self.backend, segments)
            if len(segments) > 1
            else self.backend.compile(segments[0].ops)
            for segments in plan.segments
        ]
        for tensor, values in plan.trace.constants.items():
            self.backend.write(tensor, values)
        used = set(tensors(plan.programs[0]))
        self._feeds = [(name, each) for name, each in plan.trace.feeds.items() if each in used]
        self._form, self._version = form, -1

    def _upload_state(self, state: Mapping[str, np.ndarray]) -> None:
        streams = self._live_streams = min(self._live_streams, self.capacity.streams)
        for name, tensor in self._plan.trace.states.items():
            values = state[name][:streams] if name in state else np.zeros((streams, tensor.width))
            self.backend.write(tensor, values)
        self._phase = state[PHASE][:streams, 0] if PHASE in state else np.zeros(streams)
        self._given_state = None


def _count(tensor: Tensor, extent: Extent) -> int:
    if tensor.rows is Rows.STEP:
        return extent.rows
    return extent.streams if tensor.rows is Rows.STREAM else tensor.height


def _check_ids(noun: str, ids: np.ndarray, count: int) -> None:
    """Kernels trust ids, so this is what keeps them inside their tables."""
    if ids.size and not (ids.max() < count and ids.min() >= 0):
        cause = f"{noun} ids run from {ids.min()} to {ids.max()}"
        raise ShapeError(f"{cause}, but the network knows 0 to {count - 1}")
    if ids.dtype.kind == "f" and (ids % 1).any():
        raise ShapeError(f"{noun} ids are not all whole numbers")
