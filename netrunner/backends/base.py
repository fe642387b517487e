"""What the engine asks of a device. A back end knows operations and tensors, never layers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from netrunner.graph.ops import Op
from netrunner.graph.tensor import NumberType, Tensor


@dataclass(frozen=True)
class Extent:
    """How much of its tensors one run uses."""

    counts: np.ndarray  # int64 rows at each step, never rising
    streams: int  # more than counts[0] if some sequences are empty
    rows: int  # the sum of counts


NO_ROWS = Extent(np.zeros(0, np.int64), 0, 0)
Repeat = Callable[[np.ndarray], np.ndarray]


class Executable(ABC):
    @abstractmethod
    def run(self, extent: Extent = NO_ROWS) -> None:
        """May return before the device is done. Runs, reads and writes take effect in order."""

    def refresh(self) -> None:  # noqa: B027
        """Called before a run whenever the weights have changed: remake any working copies."""


class Backend(ABC):
    kind: str  # "cpu", "gpu" or "reference"
    description: str  # the hardware, for people
    precision: str  # the one in force, which may not be the one asked for
    partial_rows: int = 1  # see Store.summed
    dtype: type[np.floating] = np.float32
    notes: Sequence[str] = ()  # for the user: a precision that the hardware lacks, say

    @property
    def operands(self) -> NumberType:
        """What products read."""
        narrow = self.precision in ("bf16", "int16")
        return NumberType(self.precision) if narrow else NumberType.FLOAT32

    @abstractmethod
    def compile(self, program: list[Op]) -> Executable:
        """The program has been through `graph.passes.finish`."""

    @abstractmethod
    def write(self, tensor: Tensor, values: np.ndarray) -> None:
        """Fill the first rows of a kept tensor from [rows, width] numbers of any type."""

    def write_steps(self, tensor: Tensor, values: np.ndarray) -> None:
        """`write`, from [steps, streams, width] numbers with any strides."""
        self.write(tensor, values.reshape(-1, tensor.width))

    @abstractmethod
    def read(self, tensor: Tensor, rows: int | None = None) -> np.ndarray:
        """The first rows of a kept tensor. The array may change at the next run or write."""

    def repeater(self, executable: Executable, extent: Extent, fed: Tensor, read: Tensor) -> Repeat:
        """Write, run and read as one function, for calls so short that looking things up counts."""

        def repeat(values: np.ndarray) -> np.ndarray:
            self.write(fed, values)
            executable.run(extent)
            return self.read(read, extent.rows)

        return repeat

    def free_memory(self) -> int | None:
        """Bytes that the device can still give, if it has memory of its own."""
        return None
