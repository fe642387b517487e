"""A program runs layer by layer, but C must run it step by step. This regroups its operations."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from netrunner.graph.ops import Loop, downsampling_of
from netrunner.graph.resampling import Resample
from netrunner.graph.tensor import Rows, Tensor
from netrunner.interop.program import TracedNetwork


@dataclass
class SequencePass:
    """One pass along the sequence, and then the work that had to wait for its end."""

    reverse: bool = False
    each_step: list[Any] = field(default_factory=list)
    afterwards: list[Any] = field(default_factory=list)


@dataclass
class PassPlan:
    start: list[Any] = field(default_factory=list)
    passes: list[SequencePass] = field(default_factory=list)
    downsampling: dict[Any, int] = field(default_factory=dict)  # of operations that skip steps

    @property
    def streams(self) -> bool:
        """Whether steps can be taken as they come."""
        return len(self.passes) == 1 and not self.passes[0].reverse


def plan_passes(program: TracedNetwork) -> PassPlan:
    """Convolutions keep their latest rows if all can stream, and else read an earlier pass's."""
    plan = _plan(program, whole_sources=False)
    looks_ahead = any(isinstance(op, Resample) and max(op.taps.offsets) > 0 for op in program.ops)
    return plan if plan.streams and not looks_ahead else _plan(program, whole_sources=True)


def _plan(program: TracedNetwork, whole_sources: bool) -> PassPlan:
    plan, late = PassPlan(), set(program.lengths.values())
    passes = plan.passes
    waiting: list[Any] = []  # they join the next loop, so that their results needn't be kept

    def take(ops: list[Any], reverse: bool | None) -> None:
        """`reverse` is None where the direction doesn't matter."""
        last = passes[-1] if passes else None
        if (
            not last
            or reverse not in (None, last.reverse)
            or _reads(ops, _written(last.afterwards))
            or (whole_sources and any(isinstance(op, Resample) for op in ops))
        ):
            passes.append(SequencePass(bool(reverse)))
        passes[-1].each_step += ops
        waiting.clear()

    for op in program.ops:
        if isinstance(op, Loop):
            plan.downsampling |= dict.fromkeys(op.body, downsampling_of(op) or 1)
            take([*waiting, *op.body], op.reverse)
        elif isinstance(op, Resample):
            if whole_sources:
                take(waiting.copy(), None)
            waiting.append(op)
        elif op.rows is Rows.STEP:
            plan.downsampling[op] = downsampling_of(op) or 1
            waiting.append(op)
        elif _reads([op], late) or program.output in op.writes:
            if not passes or _reads([op], _written(waiting)):
                take(waiting.copy(), None)
            passes[-1].afterwards.append(op)
        else:
            plan.start.append(op)
            continue
        late |= _written([op])
    if waiting:
        take(waiting.copy(), None)
    return plan


def _written(ops: Iterable[Any]) -> set[Tensor]:
    return {view.tensor for op in ops for view in op.writes}


def _reads(ops: Iterable[Any], these: set[Tensor]) -> bool:
    return any(view.tensor in these for op in ops for view in op.reads)
