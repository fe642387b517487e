"""Two-dimensional buffers, described but not allocated."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum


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
    half: bool = False  # stored as bfloat16
    within: tuple[Tensor, int] | None = None  # part of a kept tensor, from this element on

    @property
    def view(self) -> View:
        return View(self, 0, self.width)

    @property
    def item_bytes(self) -> int:
        return 2 if self.half else 4

    def __repr__(self) -> str:
        return f"{self.name}[{self.rows.name.lower()}, {self.width}]"


@dataclass(frozen=True)
class View:
    """Some neighbouring columns of a tensor. One column spreads across a wider operation."""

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
