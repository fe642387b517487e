"""Cuts a program into tasks.

A time loop keeps only part of the GPU busy. Once the steps are cut into stretches, the next
layer's loop can run beside it, one stretch behind.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from netrunner.backends.base import Extent
from netrunner.backends.cuda.launchers import Span
from netrunner.backends.cuda.lowering import Job, is_loop
from netrunner.backends.cuda.recurrence import Recurrence
from netrunner.graph.kernel import kernel_of
from netrunner.graph.ops import Loop, Outer, Pointwise, Product, Scatter
from netrunner.graph.tensor import Rows


@dataclass(eq=False)
class Task:
    job: Job
    span: Span


def step_starts(extent: Extent) -> np.ndarray:
    """Each step's first row, and the end of the last."""
    return np.concatenate([[0], np.cumsum(extent.counts)])


def stretches_for(jobs: Sequence[Job], steps: int) -> int:
    """Into how many stretches to cut the steps. A one-launch loop pays for each in start-up."""
    if not any(a.reverse == b.reverse for a, b in pairwise(filter(is_loop, jobs))):
        return 1
    return max(1, min(8, steps // 16) if any(map(_is_stepped, jobs)) else min(3, steps // 24))


def cut(jobs: Sequence[Job], extent: Extent, parts: int, processors: int) -> list[Task]:
    """Tasks in an order in which they can run one after another."""
    starts = tuple(step_starts(extent).tolist())
    edges = [len(extent.counts) * part // parts for part in range(parts + 1)]
    stretches = [
        Span(starts[a], starts[b] - starts[a], a, starts[a : b + 1]) for a, b in pairwise(edges)
    ]
    tasks, in_order = [], stretches
    for job in jobs:
        if isinstance(job, Loop | Recurrence):
            spans = in_order = stretches[::-1] if job.reverse else stretches
            together = min(parts, sum(_is_stepped(each, job.reverse) for each in jobs))
            if together > 1:
                spans = [replace(span, processors=processors // together) for span in spans]
        elif job.rows is not Rows.STEP:
            count = extent.streams if job.rows is Rows.STREAM else getattr(job, "height", 1)
            spans = [Span(0, count)]
        elif parts == 1 or _takes_all_rows(job):
            spans = [Span(0, extent.rows)]
        else:
            spans = in_order
        tasks += [Task(job, span) for span in spans if span.count]
    return tasks


def _is_stepped(job: Job, reverse: bool | None = None) -> bool:
    """Whether it is a loop, in this direction or any, that launches a product at every step."""
    if not isinstance(job, Loop) or reverse not in (None, job.reverse):
        return False
    return any(isinstance(op, Product) for op in job.body)


def _takes_all_rows(job: Job) -> bool:
    if not isinstance(job, Pointwise):
        return isinstance(job, Outer | Scatter)  # one long sum is faster than several
    if any(view.tensor.rows is Rows.ONE for view in job.writes):
        return True
    return any(line.op in ("column_sum", "row_count") for line in kernel_of(job)[0].lines)
