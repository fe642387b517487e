"""Traces a network for the batches that arrive, feeds it, and keeps its recurrent state."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from netrunner.backends.base import Executable, Extent
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch
from netrunner.graph.builder import Capacity, Graph
from netrunner.graph.ops import Op, tensors
from netrunner.graph.passes import finish
from netrunner.graph.tensor import Rows, Tensor
from netrunner.layers.parts.scope import Mode, Trace
from netrunner.support.errors import ShapeError

_DROPOUT_KEYS = 1 << 24  # as many as float32 holds exactly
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

    def _trace(self, trace: Trace, form: Form) -> Plan:
        raise NotImplementedError

    def _new_trace(self, graph: Graph, mode: Mode) -> Trace:
        return Trace(graph, mode, self.weights.tensors.__getitem__)

    def plan(self, form: Form, capacity: Capacity) -> Plan:
        """Trace without allocating anything."""
        mode = self.mode._replace(symbols=form.symbols, resets=form.resets, weighted=form.weighted)
        plan = self._trace(self._new_trace(Graph(capacity, self.backend.partial_rows), mode), form)
        finish(plan.programs, self.backend.operands)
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
        return {
            name: self.backend.read(tensor, self._live_streams).copy()
            for name, tensor in self._plan.trace.states.items()
        }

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
            _check_ids("symbol", batch.inputs, 0, self.network.inputs)
        if form.classes and targets is not None:
            classes = self.network.outputs // self.network.objective.groups
            _check_ids("class", targets, None, classes)
        if self._version != self.weights.version:
            self._version = self.weights.version
            for executable in self._executables:
                executable.refresh()
        self._executables[0].run(extent)
        self._live_streams = extent.streams

    def _read(self, tensor: Tensor, extent: Extent) -> np.ndarray:
        return self.backend.read(tensor, _count(tensor, extent))

    def _feed(self, name: str, tensor: Tensor, values: np.ndarray | None, extent: Extent) -> None:
        shape = (_count(tensor, extent), tensor.width)
        if values is None:
            raise ShapeError(f"the network needs '{name}', of shape {shape}")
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
        self._executables = [self.backend.compile(program) for program in plan.programs]
        used = set(tensors(plan.programs[0]))
        self._feeds = [(name, each) for name, each in plan.trace.feeds.items() if each in used]
        self._form, self._version = form, -1

    def _upload_state(self, state: Mapping[str, np.ndarray]) -> None:
        streams = self._live_streams = min(self._live_streams, self.capacity.streams)
        for name, tensor in self._plan.trace.states.items():
            values = state[name][:streams] if name in state else np.zeros((streams, tensor.width))
            self.backend.write(tensor, values)
        self._given_state = None


def _count(tensor: Tensor, extent: Extent) -> int:
    if tensor.rows is Rows.STEP:
        return extent.rows
    return extent.streams if tensor.rows is Rows.STREAM else tensor.height


def _check_ids(noun: str, ids: np.ndarray, lowest: int | None, count: int) -> None:
    """Kernels trust ids, so this is what keeps them inside their tables."""
    if ids.size and (ids.max() >= count or (lowest is not None and ids.min() < lowest)):
        cause = f"{noun} ids run from {ids.min()} to {ids.max()}"
        raise ShapeError(f"{cause}, but the network knows 0 to {count - 1}")
