"""The records that Python fills in and native code reads. Every field is a 64-bit integer."""

from enum import IntEnum

import numpy as np


def _record(names: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in names.split()], align=True)


# The arguments of every call in a call table. Rows count from `step_start`, the first row of the
# time step or chunk within a STEP tensor, and the next step starts at `next_start`. `slice` picks
# the row of partial sums, and `run` is the address of the RUN record.
CALL_ARGUMENTS = (
    *("job", "first_row", "end_row", "step_start", "next_start"),
    *("first_column", "end_column", "thread", "slice", "run"),
)


class Split(IntEnum):
    """How threads share a call."""

    NONE = 0  # one thread does it all
    ROWS = 1
    STREAMS = 2  # each thread keeps its streams, so no step of a loop waits for another
    COLUMNS = 3
    RECTANGLES = 4  # of a weight gradient, which the function works out itself


class RowCount(IntEnum):
    """Stands in a stage's `rows` for a count that only the run knows."""

    ALL_STEPS = -1
    STREAMS = -2


# Work is cut into this many slices a thread, and a faster thread takes more of them. A call that
# `sums` over rows keeps a partial sum for each slice, so its result doesn't depend on who ran what.
SLICES = 4
CALL = _record("function job columns granule sums job_stride split wait")
# A stage runs its calls once a time step if it is a `loop`, and otherwise on `chunk` rows at a
# time. In a pipeline it has an `owner`, the one thread that runs it, and covers a stretch of steps.
STAGE = _record("calls count rows chunk loop reverse wait owner stretch timed")
PIPELINE_STRETCHES = 16
# `cuts` holds each thread's first slice and `stream_edges` each slice's first stream; both have
# one more entry for the end. `busy` has a line a thread: its nanoseconds in `timed` stages.
RUN = _record("stages count counts steps streams rows threads cuts stream_edges busy")

# An operand `moves` if it has rows for every step. A sum is cut into `blocks` of `block` values,
# which lie `block_bytes` apart in a panel.
_OPERANDS = " ".join(f"{name} {name}_stride {name}_moves" for name in ("out", "left", "right"))
_SIZES = "height width depth blocks block block_bytes"
JOB = _record(f"{_OPERANDS} {_SIZES} accumulate tiles ahead ahead_stride scratch scratch_stride")

# The pool's shared memory is in cache lines: the barrier's two, then one for each thread.
LINE = 64
LINE_WORDS = 16
ARRIVED, ROUND, MAILBOXES = 0, LINE_WORDS, 2 * LINE_WORDS
CORE = 8  # within a mailbox, on a line of its own: where the thread last ran
TICKET, SERVED, LATEST_RUN = 0, 1, 2  # within a mailbox: runs posted, runs taken, and the latest

# For allocator.py: the bytes of memory `left`, the `largest` array to hold there, the address of a
# `template` for mkstemp, and whether files stay `named`. A header fills the line before each array.
BUDGET = _record("left largest template named")
ARRAY_HEADER = _record("size in_file address")
FILE_HEADER_BYTES = 1 << 16  # a whole number of pages everywhere
