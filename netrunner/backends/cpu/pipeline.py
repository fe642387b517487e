"""Shares one long sequence among threads by layer.

A lone stream waits on its weights, so it pays to keep each layer's in a different core's cache.
The sequence is cut into stretches, and a thread starts one when the layer below has finished it.
"""

from typing import NamedTuple

from netrunner.backends.chunks import must_keep_order
from netrunner.backends.cpu.layouts import PIPELINE_STRETCHES
from netrunner.backends.cpu.sharing import by_streams, capacity_of
from netrunner.graph.kernel import kernel_of
from netrunner.graph.ops import Gather, Loop, Op, Pointwise, Product, primitives
from netrunner.graph.tensor import Rows

_FEWEST_STEPS = 4 * PIPELINE_STRETCHES


class Pipeline(NamedTuple):
    before: list[Op]
    parts: list[list[Op]]  # one for each thread
    after: list[Op]

    @property
    def program(self) -> list[Op]:
        """As memory must be planned: the parts run at the same time."""
        return [*self.before, Loop([op for part in self.parts for op in part]), *self.after]


def pipeline_of(program: list[Op], threads: int) -> Pipeline | None:
    """None unless the program runs one stream forward through several small layers."""
    capacity, loops = capacity_of(program), [op for op in program if isinstance(op, Loop)]
    count = min(threads, len(loops))
    if count < 2 or capacity.streams > 1 or capacity.rows < _FEWEST_STEPS:
        return None
    if any(loop.reverse or not by_streams(loop, capacity, threads) for loop in loops):
        return None
    pipeline, passed = Pipeline([], [[] for _ in range(count)], []), 0
    for op in program:
        if isinstance(op, Loop) or op.rows is Rows.STEP:
            if not _row_by_row(op) or must_keep_order(op, pipeline.after):
                return None
            pipeline.parts[min(passed * count // len(loops), count - 1)].append(op)
            passed += isinstance(op, Loop)
        else:
            follows = must_keep_order(op, pipeline.after) or any(
                must_keep_order(op, part) for part in pipeline.parts
            )
            (pipeline.after if follows else pipeline.before).append(op)
    return pipeline


def _row_by_row(op: Op) -> bool:
    return all(
        not kernel_of(each)[0].reduces_columns
        if isinstance(each, Pointwise)
        else isinstance(each, Product | Gather)
        for each in primitives([op])
    )
