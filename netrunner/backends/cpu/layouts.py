"""The records that Python fills in and native code reads. Every field is a 64-bit integer.

Every call in a schedule takes the same arguments:
    job, first_row, end_row, step_start, next_start, first_column, end_column, thread, threads
Rows count from the start of the time step, which is row `step_start` of a STEP tensor.
The step that runs after it starts at `next_start`.
"""

from enum import IntEnum

import numpy as np

CALL_ARGUMENTS = 9


def _record(names: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in names.split()], align=True)


class Split(IntEnum):
    """How threads share a call."""

    NONE = 0  # the first thread does it all
    ROWS = 1
    STREAMS = 2  # in a loop: each thread keeps its own streams, so no step waits for another
    COLUMNS = 3
    OWN = 4  # the function divides the work itself


class RowCount(IntEnum):
    """Stands in a stage's `rows` for a count that only the run knows."""

    ALL_STEPS = -1
    STREAMS = -2


CALL = _record("function job columns granule split wait")
# A stage is one call outside any loop, or the calls of one loop. In a relay it has an `owner`, the
# one thread that runs it, and covers one stretch of the steps.
STAGE = _record("calls count rows loop reverse wait owner stretch")
RELAY_STRETCHES = 16
RUN = _record("stages count counts steps streams rows threads")

# `out_moves` and `left_moves` are 1 for STEP tensors. `item` is the bytes of an operand's value.
_OPERANDS = (
    "out out_stride out_moves left left_stride left_moves right right_stride ahead ahead_stride"
)
_SHAPES = "item lanes panel tile_rows tiles"
JOB = _record(f"{_OPERANDS} {_SHAPES} helper height width depth accumulate scratch scratch_stride")

# The team's shared memory is in cache lines: the barrier's two, then one for each thread.
LINE_WORDS = 16
ARRIVED, ROUND, MAILBOXES = 0, LINE_WORDS, 2 * LINE_WORDS
CORE = 8  # within a mailbox, on a line of its own: where the thread last ran
TICKET, SERVED, ORDERS = 0, 1, 2  # within a mailbox: runs posted, runs taken, and the latest

# Blocks of a weight gradient: its operands are packed this many words deep, and so many wide.
OUTER_WORDS, OUTER_HEIGHT, OUTER_WIDTH = 192, 512, 128
UNBLOCKED_ROWS = 3  # a product with so few runs straight through its weights, without prefetches
