"""The six operations on an NVIDIA GPU."""

from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from netrunner.backends.base import Backend, Executable
from netrunner.backends.cuda.memory import Heap
from netrunner.backends.cuda.pointwise import PARTIAL_ROWS
from netrunner.backends.cuda.program import CudaProgram
from netrunner.backends.cuda.uploads import Uploads
from netrunner.graph.ops import Op
from netrunner.graph.tensor import Tensor

if TYPE_CHECKING:
    from netrunner.backends.cuda.device import Device

_FIRST_WITH_BF16 = 80


@cache
def _shared_by_backends(device: "Device") -> tuple[Heap, Uploads, Lock]:
    heap = Heap(device)
    return heap, Uploads(heap), Lock()


class CudaBackend(Backend):
    kind = "gpu"
    partial_rows = PARTIAL_ROWS

    def __init__(self, device: "Device", precision: str = "float32", persistent: bool = True):
        """Without `persistent`, every time loop takes the general path."""
        self.device, self.persistent = device, persistent
        self.description, self.precision = device.name, precision
        if precision != "float32" and device.capability < _FIRST_WITH_BF16:
            self.notes = [f"{device.name} has no {precision} arithmetic, so this runs in float32"]
            self.precision = "float32"
        elif precision == "int16":
            self.notes = ["int16 is for CPUs, so this GPU uses tf32, which is about as exact"]
            self.precision = "tf32"
        self.heap, self.uploads, self.lock = _shared_by_backends(device)

    def compile(self, program: list[Op]) -> Executable:
        with self.lock:
            shared = _shared_by_backends(self.device)
            return CudaProgram(
                program, self.device, shared, self.persistent, self.precision == "tf32"
            )

    def write(self, tensor: Tensor, values: np.ndarray) -> None:
        assert len(values) <= tensor.height and values.shape[1:] == (tensor.width,)
        with self.lock:
            self.uploads.write(tensor, values)

    def read(self, tensor: Tensor, rows: int | None = None) -> np.ndarray:
        rows = tensor.height if rows is None else min(rows, tensor.height)
        values = np.empty((rows, tensor.width), np.float32)
        with self.lock:
            self.uploads.flush()
            self.device.download(values, self.heap.address(tensor))
        return values

    def free_memory(self) -> int:
        return self.device.free_memory()
