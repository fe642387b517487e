"""Cuts a program into tasks, and finds which of them must wait for which.

A time loop keeps only part of the GPU busy. Weight gradients can run beside it, and so can the
next layer's loop, once the steps are cut into stretches.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from netrunner.backends.base import Extent
from netrunner.backends.cuda.launchers import Span
from netrunner.backends.cuda.lowering import Job
from netrunner.backends.cuda.recurrence import Recurrence
from netrunner.graph.kernel import kernel_of
from netrunner.graph.ops import Loop, Outer, Pointwise, Scatter
from netrunner.graph.tensor import Rows, Tensor, View


@dataclass
class Task:
    job: Job
    span: Span
    after: list[int] = field(default_factory=list)  # earlier tasks

    @property
    def urgent(self) -> bool:
        """Nothing but the update waits for a weight gradient."""
        return not isinstance(self.job, Outer | Scatter)


def stretches_for(jobs: Sequence[Job], steps: int) -> int:
    """Into how many stretches to cut the steps."""
    loops = [job for job in jobs if isinstance(job, Loop | Recurrence)]
    if not any(a.reverse == b.reverse for a, b in pairwise(loops)):
        return 1
    if all(isinstance(loop, Recurrence) for loop in loops):
        return 1
    return max(1, min(8, steps // 16))


def cut(jobs: Sequence[Job], extent: Extent, starts: tuple[int, ...], parts: int) -> list[Task]:
    """Tasks in an order in which they can run one after another."""
    steps = len(starts) - 1
    edges = [steps * part // parts for part in range(parts + 1)]
    stretches = [
        Span(starts[a], starts[b] - starts[a], a, starts[a : b + 1]) for a, b in pairwise(edges)
    ]
    tasks, reverse = [], False
    for job in jobs:
        if isinstance(job, Loop | Recurrence):
            spans, reverse = stretches, job.reverse
        elif job.rows is not Rows.STEP:
            count = extent.streams if job.rows is Rows.STREAM else getattr(job, "height", 1)
            spans = [Span(0, count)]
        elif parts > 1 and isinstance(job, Pointwise) and _needs_all_rows(job):
            spans = [Span(0, extent.rows)]
        else:
            spans = stretches
        tasks += [Task(job, span) for span in (spans[::-1] if reverse else spans) if span.count]
    return tasks


def _needs_all_rows(op: Pointwise) -> bool:
    if any(view.tensor.rows is Rows.ONE for view in op.writes):
        return True
    return any(line.op in ("column_sum", "row_count") for line in kernel_of(op)[0].lines)


class _Access(NamedTuple):
    task: int
    view: View
    elements: range  # of the tensor that owns the memory
    writes: bool

    def conflicts(self, other: "_Access") -> bool:
        if not ((self.writes or other.writes) and _overlap(self.elements, other.elements)):
            return False
        return self.view.tensor is not other.view.tensor or _overlap(
            self.view.span, other.view.span
        )


def _overlap(a: range | slice, b: range | slice) -> bool:
    return a.start < b.stop and b.start < a.stop


def link(tasks: list[Task]) -> None:
    """Make each task wait for the earlier ones that it conflicts with, and for no others."""
    history: defaultdict[Tensor, list[_Access]] = defaultdict(list)
    ancestors: list[set[int]] = []
    for number, task in enumerate(tasks):
        touched = dict.fromkeys(task.job.reads, False) | dict.fromkeys(task.job.writes, True)
        needed = set()
        for view, writes in touched.items():
            tensor = view.tensor
            owner, offset = tensor.within or (tensor, 0)
            stepped = tensor.rows is Rows.STEP
            first, count = (task.span.first, task.span.count) if stepped else (0, tensor.height)
            elements = range(offset + first * tensor.width, offset + (first + count) * tensor.width)
            access = _Access(number, view, elements, writes)
            needed |= {old.task for old in history[owner] if access.conflicts(old)}
            history[owner].append(access)
        needed.discard(number)
        implied = set().union(*(ancestors[each] for each in needed))
        task.after = sorted(needed - implied)
        ancestors.append(needed | implied)
