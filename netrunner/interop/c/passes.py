"""A program runs layer by layer, but C must run it step by step. This regroups its operations."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from netrunner.graph.ops import Loop, tensors
from netrunner.graph.tensor import Rows, Tensor
from netrunner.interop.program import Program


@dataclass
class Trip:
    """One trip along the sequence, and then the work that had to wait for its end."""

    reverse: bool = False
    each_step: list[Any] = field(default_factory=list)
    afterwards: list[Any] = field(default_factory=list)


@dataclass
class Schedule:
    start: list[Any]
    passes: list[Trip]

    @property
    def streams(self) -> bool:
        """Whether steps can be taken as they come."""
        return len(self.passes) == 1 and not self.passes[0].reverse

    def shared(self, inputs: Tensor) -> list[Tensor]:
        """The tensors that must be kept for every step, since a later pass reads them."""
        if self.streams:
            return []
        uses = Counter([inputs, *(t for each in self.passes for t in tensors(each.each_step))])
        return [tensor for tensor, count in uses.items() if count > 1 and tensor.rows is Rows.STEP]


def schedule(program: Program) -> Schedule:
    start: list[Any] = []
    passes: list[Trip] = []
    late = {tensor for name, tensor in program.feeds.items() if name == "lengths"}
    waiting: list[Any] = []  # they join the next loop, so that their results needn't be kept

    def take(ops: list[Any], reverse: bool | None) -> None:
        """`reverse` is None where the direction doesn't matter."""
        last = passes[-1] if passes else None
        if (
            not last
            or reverse not in (None, last.reverse)
            or _reads(ops, _written(last.afterwards))
        ):
            passes.append(Trip(bool(reverse)))
        passes[-1].each_step += ops
        waiting.clear()

    for op in program.ops:
        if isinstance(op, Loop):
            take([*waiting, *op.body], op.reverse)
        elif op.rows is Rows.STEP:
            waiting.append(op)
        elif _reads([op], late):
            if not passes or _reads([op], _written(waiting)):
                take(waiting.copy(), None)
            passes[-1].afterwards.append(op)
        else:
            start.append(op)
            continue
        late |= _written([op])
    if waiting:
        take(waiting.copy(), None)
    return Schedule(start, passes)


def _written(ops: Iterable[Any]) -> set[Tensor]:
    return {view.tensor for op in ops for view in op.writes}


def _reads(ops: Iterable[Any], these: set[Tensor]) -> bool:
    return any(view.tensor in these for op in ops for view in op.reads)
