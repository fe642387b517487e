"""A compiled program. An extent that comes again is replayed as a CUDA graph."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from netrunner.backends.base import NO_ROWS, Executable, Extent
from netrunner.backends.cuda import ordering, schedule
from netrunner.backends.cuda.launchers import Launchers
from netrunner.backends.cuda.lowering import Lowering, is_loop
from netrunner.backends.cuda.memory import TensorAddresses
from netrunner.backends.cuda.work import Work
from netrunner.graph.ops import Op, Outer, Scatter, tensors
from netrunner.graph.tensor import Rows, Tensor

if TYPE_CHECKING:
    from threading import Lock

    from netrunner.backends.cuda.device import Device
    from netrunner.backends.cuda.memory import Heap
    from netrunner.backends.cuda.uploads import Uploads

_REMEMBERED_EXTENTS = 16


class CudaProgram(Executable):
    def __init__(
        self,
        program: list[Op],
        device: "Device",
        shared: "tuple[Heap, Uploads, Lock]",
        persistent: bool,
        tf32: bool,
    ) -> None:
        self._device, (heap, self._uploads, self._lock) = device, shared
        self._lowered = lowered = Lowering(program, device, persistent)
        self._layout = TensorAddresses(heap, program)
        most_steps = max((t.height for t in tensors(program) if t.rows is Rows.STEP), default=0)
        self._starts = Tensor("starts", Rows.FIXED, most_steps + 1, 1, kept=True)
        self._reads_starts = any(map(is_loop, lowered.jobs))
        launchers = Launchers(self._device, self._layout, self._starts, tf32)
        self._launchers = {job: launchers.make(job) for job in lowered.jobs}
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
            self._uploads.write(self._starts, schedule.step_starts(extent)[:, None], np.int32)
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
        jobs = [
            job for job in self._lowered.jobs if self._stale or job not in self._lowered.refresh
        ]
        steps = len(extent.counts)
        overlapping = self._layout.roomy and extent.rows == steps * extent.streams
        parts = schedule.stretches_for(jobs, steps) if overlapping else 1
        return schedule.cut(jobs, extent, parts, self._device.processors)

    def _capture(self, extent: Extent) -> Callable[[], None]:
        order = ordering.side_by_side if self._layout.roomy else ordering.one_by_one
        waits = order(self._tasks(extent))
        numbers = {task: number for number, task in enumerate(waits)}
        lanes = {job: lane for lane, job in enumerate(self._launchers)}
        work = [
            Work(
                launch=partial(self._launchers[task.job], task.span),
                lane=lanes[task.job],
                after=sorted({numbers[each] for each in earlier}),
                urgent=not isinstance(task.job, Outer | Scatter),  # only the update needs those
            )
            for task, earlier in waits.items()
        ]
        return self._device.capture(work)
