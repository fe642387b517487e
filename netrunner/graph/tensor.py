"""Two-dimensional buffers, described but not allocated."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, IntEnum


class Rows(IntEnum):
    """What a tensor's rows stand for.

    Sequences are packed time-major, longest first, so step t holds one row for each of the first
    `counts[t]` streams. Inside a loop, an operation sees that step's rows of a STEP tensor and the
    first `counts[t]` rows of a STREAM tensor.
    """

    ONE = 0  # a vector, the same for every row
    FIXED = 1  # always `height` rows: matrices and optimiser state
    STREAM = 2  # a row for each sequence
    STEP = 3  # a row for each step of each sequence


class NumberType(Enum):
    """How products read a tensor, and so the type of their working copy of the weights."""

    FLOAT32 = "float32"
    BF16 = "bf16"  # stored that way, by the kernel that computes it
    INT16 = "int16"  # stored as float32, and scaled to whole numbers a block at a time when read

    @property
    def item_bytes(self) -> int:
        """Of a stored value."""
        return 2 if self is NumberType.BF16 else 4


@dataclass(eq=False)
class Tensor:
    """Floats, symbol ids included.

    A `kept` tensor is contiguous, starts at zero, lasts from run to run and can be read and written
    by the host. Any other is scratch that a back end may pad and overlay.
    """

    name: str
    rows: Rows
    height: int  # the most rows it can hold
    width: int
    kept: bool = False
    number: NumberType = NumberType.FLOAT32
    within: tuple[Tensor, int] | None = None  # part of a kept tensor, from this element on
    downsampling: int = 1  # a STEP tensor has a row for every this many of the input's steps

    @property
    def view(self) -> View:
        return View(self, 0, self.width)

    @property
    def half(self) -> bool:
        return self.number is NumberType.BF16

    @property
    def item_bytes(self) -> int:
        return self.number.item_bytes

    def __repr__(self) -> str:
        return f"{self.name}[{self.rows.name.lower()}, {self.width}]"


@dataclass(frozen=True)
class View:
    """Some neighbouring columns of a tensor. One column is broadcast in a wider operation."""

    tensor: Tensor
    start: int
    width: int

    def columns(self, start: int, width: int) -> View:
        return View(self.tensor, self.start + start, width)

    def split(self, parts: int) -> list[View]:
        width = self.width // parts
        return [self.columns(part * width, width) for part in range(parts)]

    def on(self, tensor: Tensor) -> View:
        """The same columns of another tensor."""
        return View(tensor, self.start, self.width)

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.width)
