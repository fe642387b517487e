"""Moves rows along time, for convolutions. It is lowered to gathers before a back end sees it."""

from dataclasses import dataclass

from netrunner.graph.tensor import Tensor, View


@dataclass(frozen=True)
class Taps:
    """Which source rows stand side by side in each row of a result.

    Row j of the result belongs to the input's step j * `downsampling`. `offsets` count from the
    latest source row at that step. Rows outside the sequence are zero.
    """

    offsets: tuple[int, ...]
    source_downsampling: int
    downsampling: int
    history: int = 0  # the source rows that are kept from one call to the next


@dataclass(eq=False)
class Resample:
    """Sources are a sequence and, if taps have one, its history; results likewise.

    A history is a STREAM tensor of earlier rows side by side, oldest first. Each tensor is the
    operation's alone. When `transposed`, they are gradients, and flow from results to sources.
    """

    taps: Taps
    sources: list[Tensor]
    results: list[Tensor]
    transposed: bool = False

    @property
    def reads(self) -> list[View]:
        return [each.view for each in (self.results if self.transposed else self.sources)]

    @property
    def writes(self) -> list[View]:
        return [each.view for each in (self.sources if self.transposed else self.results)]
