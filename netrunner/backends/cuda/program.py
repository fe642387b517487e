"""A compiled program. An extent that comes again is replayed as a CUDA graph."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from netrunner.backends.base import NO_ROWS, Executable, Extent
from netrunner.backends.cuda import schedule
from netrunner.backends.cuda.launchers import Launchers
from netrunner.backends.cuda.lowering import Lowering
from netrunner.backends.cuda.memory import Layout
from netrunner.backends.cuda.recurrence import Recurrence
from netrunner.graph.ops import Op, tensors
from netrunner.graph.tensor import Rows, Tensor

if TYPE_CHECKING:
    from netrunner.backends.cuda.backend import CudaBackend

_REMEMBERED_EXTENTS = 16


class Program(Executable):
    def __init__(self, backend: "CudaBackend", program: list[Op]) -> None:
        self._device, self._uploads, self._lock = backend.device, backend.uploads, backend.lock
        self._lowered = lowered = Lowering(program, backend.device, backend.persistent)
        self._layout = Layout(backend.heap, program)
        most_steps = max((t.height for t in tensors(program) if t.rows is Rows.STEP), default=0)
        self._starts = Tensor("starts", Rows.FIXED, most_steps + 1, 1, kept=True)
        self._reads_starts = any(isinstance(job, Recurrence) for job in lowered.jobs)
        launchers = Launchers(self._device, self._layout, self._starts, backend.precision == "tf32")
        self._launchers = {job: launchers.make(job) for job in lowered.refresh + lowered.jobs}
        self._device.load(launchers.sources)
        self._stale = True
        self._counts: bytes | None = None  # behind what `_starts` now holds
        self._replays: dict[tuple[bytes, int, bool], Callable[[], None] | None] = {}

    def refresh(self) -> None:
        self._stale = True

    def run(self, extent: Extent = NO_ROWS) -> None:
        with self._lock:
            self._run(extent)

    def _run(self, extent: Extent) -> None:
        counts = extent.counts.tobytes()
        if self._reads_starts and counts != self._counts:
            self._uploads.write(self._starts, _starts_of(extent)[:, None], np.int32)
            self._counts = counts
        self._uploads.flush()
        key = (counts, extent.streams, self._stale and bool(self._lowered.refresh))
        if key in self._replays:
            replay = self._replays[key] = self._replays.pop(key) or self._capture(extent)
            replay()
        else:
            for task in self._tasks(extent):
                self._launchers[task.job](task.span)
            self._replays[key] = None
            if len(self._replays) > _REMEMBERED_EXTENTS:
                del self._replays[next(iter(self._replays))]
        self._stale = False

    def _tasks(self, extent: Extent) -> list[schedule.Task]:
        """The same whether or not they are captured, so that sums keep their order."""
        jobs, steps = self._lowered.jobs, len(extent.counts)
        likely_to_repeat = extent.rows == steps * extent.streams
        parts = (
            schedule.stretches_for(jobs, steps) if likely_to_repeat and self._layout.roomy else 1
        )
        starts = tuple(_starts_of(extent).tolist())
        return schedule.cut(self._lowered.refresh * self._stale + jobs, extent, starts, parts)

    def _capture(self, extent: Extent) -> Callable[[], None]:
        tasks = self._tasks(extent)
        if self._layout.roomy:
            schedule.link(tasks)
        else:
            for number, task in enumerate(tasks[1:]):
                task.after = [number]
        return self._device.capture(
            [(partial(self._launchers[t.job], t.span), t.after, t.urgent) for t in tasks]
        )


def _starts_of(extent: Extent) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(extent.counts)])
