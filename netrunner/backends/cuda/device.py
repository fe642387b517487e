"""One GPU, through CuPy: memory, kernels, products and graphs, all in the order of one stream."""

import ctypes
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any

import cupy
import numpy as np
from cupy.cuda import driver as cupy_driver
from cupy.cuda import runtime

from netrunner.backends.cuda import driver
from netrunner.backends.cuda.compiler import machine_code
from netrunner.backends.cuda.cublas import Cublas
from netrunner.backends.cuda.source import KernelSource
from netrunner.backends.cuda.work import Work
from netrunner.support.errors import DeviceError
from netrunner.support.terminal import format_bytes

_MOST_ARGUMENTS = 512
_MOST_LANES = 96
_LARGEST_CLUSTER = 16
_FIRST_WITH_CLUSTERS = 90
_ALLOW_LARGE_CLUSTERS = 14


class _Lane:
    """A stream. Products that may run at the same time need a workspace each."""

    def __init__(self, urgent: bool) -> None:
        self.stream = cupy.cuda.Stream(non_blocking=True, priority=-1 if urgent else 0)
        self.workspace: Any = None


class Device:
    def __init__(self, index: int) -> None:
        self._index = index
        runtime.setDevice(index)
        facts = runtime.getDeviceProperties(index)
        self.name: str = facts["name"].decode()
        self.capability: int = 10 * facts["major"] + facts["minor"]
        self.memory: int = facts["totalGlobalMem"]
        self.shared_limit: int = facts["sharedMemPerBlockOptin"]
        self.processors: int = facts["multiProcessorCount"]
        self._main = self._lane = _Lane(urgent=True)
        self._lanes = cache(lambda _, urgent: _Lane(urgent))
        self._cublas = Cublas()
        self._cublas_lane: _Lane | None = None
        self._functions: dict[KernelSource, Any] = {}
        self._arguments = np.zeros(_MOST_ARGUMENTS, np.int64)
        self._pointers = self._arguments.ctypes.data + 8 * np.arange(_MOST_ARGUMENTS)
        self._pointers_address = self._pointers.ctypes.data
        self.clusters_at_once = cache(self._clusters_at_once)

    def allocate(self, size: int, zeroed: bool) -> Any:
        """Its `ptr` is valid while it lives."""
        runtime.setDevice(self._index)
        try:
            buffer = cupy.cuda.alloc(max(size, 1))
        except MemoryError:
            raise DeviceError(
                f"{self.name} is out of memory: {format_bytes(size)} more is needed, and "
                f"{format_bytes(self.free_memory())} of {format_bytes(self.memory)} is free",
                "raise subdivisions, lower batch or time_steps, or use --device cpu",
            ) from None
        if zeroed:
            runtime.memsetAsync(buffer.ptr, 0, size, self._main.stream.ptr)
        return buffer

    def free_memory(self) -> int:
        runtime.setDevice(self._index)
        return runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes()

    def pinned(self, count: int) -> np.ndarray:
        """Floats in host memory that kernels can read at the same address. Never freed."""
        address = runtime.hostAlloc(4 * count, runtime.hostAllocPortable | runtime.hostAllocMapped)
        return np.ctypeslib.as_array((ctypes.c_float * count).from_address(address))

    def download(self, values: np.ndarray, address: int) -> None:
        stream, kind = self._main.stream, runtime.memcpyDeviceToHost
        runtime.memcpyAsync(values.ctypes.data, address, values.nbytes, kind, stream.ptr)
        stream.synchronize()

    def mark(self) -> Any:
        """Its `synchronize` waits for everything launched so far."""
        return self._main.stream.record()

    def load(self, sources: Sequence[KernelSource]) -> None:
        runtime.setDevice(self._index)
        missing = [source for source in dict.fromkeys(sources) if source not in self._functions]
        with ThreadPoolExecutor() as pool:
            codes = list(pool.map(partial(machine_code, capability=self.capability), missing))
        for source, code in zip(missing, codes, strict=True):
            module = cupy.cuda.Module()
            module.load(code)
            function = self._functions[source] = module.get_function(source.name)
            limit = cupy_driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            cupy_driver.funcSetAttribute(function.ptr, limit, source.shared)
            if source.cluster > 1:
                cupy_driver.funcSetAttribute(function.ptr, _ALLOW_LARGE_CLUSTERS, 1)

    def launch(self, source: KernelSource, grid: tuple[int, int], arguments: Sequence[int]) -> None:
        runtime.setDevice(self._index)
        self._arguments[: len(arguments)] = arguments
        cupy_driver.launchKernel(
            self._functions[source].ptr,
            *(*grid, 1, source.threads, 1, 1),
            *(source.shared, self._lane.stream.ptr, self._pointers_address, 0),
        )

    def gemm(self, *problem: Any) -> None:
        """See `Cublas.gemm`."""
        lane = self._lane
        runtime.setDevice(self._index)
        if lane is not self._cublas_lane:
            size = (32 if self.capability >= _FIRST_WITH_CLUSTERS else 4) << 20  # as NVIDIA advises
            lane.workspace = lane.workspace or self.allocate(size, zeroed=False)
            self._cublas.use(lane.stream.ptr, lane.workspace.ptr, size)
            self._cublas_lane = lane
        self._cublas.gemm(*problem)

    def capture(self, work: Sequence[Work]) -> Callable[[], None]:
        """Record the launches as a graph, and return what replays it."""
        runtime.setDevice(self._index)
        main = self._main.stream
        runtime.streamBeginCapture(main.ptr)
        try:
            self._record(work)
        except BaseException:
            with suppress(runtime.CUDARuntimeError):  # about the lanes that were left open
                runtime.streamEndCapture(main.ptr)
            raise
        finally:
            self._lane = self._main
        graph = runtime.streamEndCapture(main.ptr)
        status, ready = driver.instantiate(graph)
        runtime.graphDestroy(graph)
        cupy_driver.check_status(status)
        replay = partial(runtime.graphLaunch, ready, main.ptr)
        weakref.finalize(replay, runtime.graphExecDestroy, ready).atexit = False
        return replay

    def _record(self, work: Sequence[Work]) -> None:
        begun, last = self._main.stream.record(), {}
        done: list[Any] = []
        for each in work:
            self._lane = lane = self._lanes(each.lane % _MOST_LANES, each.urgent)
            for event in [done[earlier] for earlier in each.after] or [begun]:
                lane.stream.wait_event(event)
            each.launch()
            last[lane] = lane.stream.record()
            done.append(last[lane])
        for event in last.values():
            self._main.stream.wait_event(event)

    def _clusters_at_once(self, blocks: int) -> int:
        """How many clusters run together when each block has a multiprocessor to itself."""
        if blocks == 1:
            return self.processors
        if self.capability < _FIRST_WITH_CLUSTERS or blocks > _LARGEST_CLUSTER:
            return 0
        return driver.active_clusters(self._probe.ptr, blocks, self.shared_limit)

    @cached_property
    def _probe(self) -> Any:
        source = KernelSource(
            "probe", "KERNEL(32) probe() {}", 32, self.shared_limit, _LARGEST_CLUSTER
        )
        self.load([source])
        return self._functions[source]
