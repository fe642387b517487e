"""Numba code that walks a schedule on each thread of a team."""

from typing import Any

from netrunner.backends.cpu.intrinsics import (
    call,
    call_at,
    flush_denormals,
    integers_at,
    native,
    restore_mode,
    run_at,
    shared_add,
    stage_at,
)
from netrunner.backends.cpu.layouts import (
    CALL,
    ORDERS,
    RELAY_STRETCHES,
    SERVED,
    STAGE,
    TICKET,
    RowCount,
    Split,
)
from netrunner.backends.cpu.waiting import await_ticket, mailbox_of, meet

_CALL_BYTES, _STAGE_BYTES = CALL.itemsize, STAGE.itemsize


@native
def _first_stream(run: Any, thread: int) -> int:
    """Where the thread's streams start, so that all have about as many rows."""
    counts = integers_at(run.counts)
    if run.steps == 0 or counts[0] == counts[run.steps - 1]:
        return run.rows // max(run.steps, 1) * thread // run.threads
    low, high = 0, counts[0]
    while low < high:
        middle, rows = (low + high) // 2, 0
        for step in range(run.steps):
            rows += min(counts[step], middle)
        if rows * run.threads >= run.rows * thread:
            high = middle
        else:
            low = middle + 1
    return low


@native
def _perform(
    what: Any, rows: int, starts: tuple[int, int], own: tuple[int, int], thread: int, threads: int
) -> None:
    first_row, end_row, first_column, end_column = 0, rows, 0, what.columns
    if threads == 1:
        pass
    elif what.split == Split.STREAMS:
        first_row, end_row = own[0], min(own[1], rows)
    elif what.split == Split.ROWS:
        first_row, end_row = rows * thread // threads, rows * (thread + 1) // threads
    elif what.split == Split.COLUMNS:
        granules = (what.columns + what.granule - 1) // what.granule
        first_column = granules * thread // threads * what.granule
        end_column = min(granules * (thread + 1) // threads * what.granule, what.columns)
    elif what.split == Split.NONE and thread > 0:
        end_row = 0
    if first_row < end_row and first_column < end_column:
        rest = (starts[0], starts[1], first_column, end_column, thread, threads)
        call(what.function, what.job, first_row, end_row, *rest)


@native
def _share_stage(team: int, run: Any, stage: Any, own: tuple[int, int], thread: int) -> None:
    counts, start = integers_at(run.counts), run.rows if stage.reverse else 0
    rows = stage.rows
    if rows < 0:
        rows = run.rows if rows == RowCount.ALL_STEPS else run.streams
    for turn in range(run.steps if stage.loop else 1):
        if stage.loop:
            rows = counts[run.steps - 1 - turn if stage.reverse else turn]
        start -= rows if stage.reverse else 0
        following = start - rows if stage.reverse else start + rows  # a guess, if lengths differ
        for at in range(stage.count):
            what = call_at(stage.calls + at * _CALL_BYTES)
            _perform(what, rows, (start, following), own, thread, run.threads)
            if what.wait:
                meet(team, thread, run.threads)
        start += 0 if stage.reverse else rows


@native
def _run_stretch(run: Any, stage: Any, thread: int) -> None:
    """Of a lone stream, whose rows are its steps."""
    first = run.steps * stage.stretch // RELAY_STRETCHES
    steps = run.steps * (stage.stretch + 1) // RELAY_STRETCHES - first
    for start in range(first, first + (steps if stage.loop else min(steps, 1))):
        for at in range(stage.count):
            what = call_at(stage.calls + at * _CALL_BYTES)
            rows = 1 if stage.loop else steps
            call(what.function, what.job, 0, rows, start, start, 0, what.columns, thread, 1)


@native
def _walk(team: int, orders: int, thread: int) -> None:
    run = run_at(orders)
    threads, mode = run.threads, flush_denormals()
    own = (_first_stream(run, thread), _first_stream(run, thread + 1))
    for index in range(run.count):
        stage = stage_at(run.stages + index * _STAGE_BYTES)
        if stage.owner < 0:
            _share_stage(team, run, stage, own, thread)
        elif stage.owner % threads == thread:
            _run_stretch(run, stage, thread)
        if stage.wait:
            meet(team, thread, threads)
    restore_mode(mode)
    meet(team, thread, threads)


def lead(team: int, orders: int) -> None:
    """Post the run to the workers, and take the first thread's part in it."""
    for thread in range(1, run_at(orders).threads):
        integers_at(mailbox_of(team, thread))[ORDERS] = orders
        shared_add(mailbox_of(team, thread) + 8 * TICKET, 1)
    _walk(team, orders, 0)


def serve(team: int, thread: int) -> None:
    """Take part in runs until none has come for a while."""
    mailbox = integers_at(mailbox_of(team, thread))
    while await_ticket(team, thread, mailbox[SERVED]):
        mailbox[SERVED] += 1
        _walk(team, mailbox[ORDERS], thread)
