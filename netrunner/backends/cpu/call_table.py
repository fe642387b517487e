"""The table that a pool of threads walks."""

import numpy as np

from netrunner.backends.base import Extent
from netrunner.backends.cpu import sharing
from netrunner.backends.cpu.balance import Balance, stream_edges
from netrunner.backends.cpu.calls import Call
from netrunner.backends.cpu.layouts import (
    CALL,
    PIPELINE_STRETCHES,
    RUN,
    SLICES,
    STAGE,
    RowCount,
    Split,
)
from netrunner.backends.cpu.thread_pool import ThreadPool
from netrunner.graph.tensor import Rows

_RUN_TIME_ROWS = {Rows.STEP: RowCount.ALL_STEPS, Rows.STREAM: RowCount.STREAMS}
_EVERYONE, _ALL_ROWS = -1, 1 << 62


class CallTable:
    """Stages of calls, run on as many threads as their cost is worth.

    A barrier follows every call, unless the next keeps to the same thread's data.
    """

    def __init__(self, pool: ThreadPool, threads: int, balanced: bool = True) -> None:
        """Unless `balanced`, every thread keeps an even share."""
        self._pool, self._most_threads, self._balanced = pool, threads, balanced
        self._tables: list[np.ndarray] = []
        self._stages = np.zeros(0, STAGE)
        self._costs = dict.fromkeys(Rows, 0)  # of one row of each kind
        self._ends_alone = False
        self._run_record = np.zeros(1, RUN)
        self._address = self._run_record.ctypes.data
        self._extent: Extent | None = None
        self._threads, self._thread_cost = 1, 0
        self._balances: dict[int, Balance] = {}  # by the number of threads

    def add(self, call: Call, split: Split, rows: Rows = Rows.ONE, height: int = 1) -> None:
        if self._ends_alone and split is Split.NONE:
            self._stages[-1]["wait"] = False
        timed = split in (Split.ROWS, Split.RECTANGLES) and self._divides_finely(height)
        self._append([(call, split, False)], rows=_RUN_TIME_ROWS.get(rows, height), timed=timed)
        self._ends_alone = split is Split.NONE

    def add_loop(self, calls: list[tuple[Call, Split]], reverse: bool, streams: int) -> None:
        following = [split for _, split in calls[1:] + calls[:1]]
        body = [
            (call, split, split is not then or split not in (Split.NONE, Split.STREAMS))
            for (call, split), then in zip(calls, following, strict=True)
        ]
        timed = all(split is Split.STREAMS for _, split in calls) and self._divides_finely(streams)
        self._append(body, loop=True, reverse=reverse, timed=timed)

    def add_chunks(self, calls: list[tuple[Call, Split]], rows: int) -> None:
        self._append([(call, split, True) for call, split in calls], chunk=rows, wait=False)

    def add_pipeline(self, parts: list[list[tuple[list[Call], bool]]]) -> None:
        """Each part is one thread's stages: their calls, and whether those are a loop."""
        for turn in range(PIPELINE_STRETCHES + len(parts) - 1):
            for owner, part in enumerate(parts):
                for calls, loop in part if 0 <= turn - owner < PIPELINE_STRETCHES else ():
                    body = [(call, Split.NONE, False) for call in calls]
                    self._append(body, loop=loop, owner=owner, stretch=turn - owner, wait=False)
            self._stages[-1]["wait"] = True

    def count_cost(self, rows: Rows, each: int, height: int = 1) -> None:
        if rows in _RUN_TIME_ROWS:
            self._costs[rows] += each
        else:
            self._costs[Rows.ONE] += each * height

    def run(self, extent: Extent) -> None:
        if extent is not self._extent:
            self._prepare(extent)
        self._pool.run(self._address, self._threads)
        if self._threads > 1:
            self._balances[self._threads].count(self._thread_cost)

    def _divides_finely(self, rows: int) -> bool:
        """Whether a thread's time on so many rows tells the speed of its core."""
        return self._balanced and rows >= 2 * SLICES * self._most_threads

    def _append(self, calls: list[tuple[Call, Split, bool]], **fields: int) -> None:
        table = np.array([(*call, split, wait) for call, split, wait in calls], CALL)
        stage = np.zeros(1, STAGE)
        usual = {"calls": table.ctypes.data, "count": len(calls), "owner": _EVERYONE, "wait": True}
        usual |= {"rows": RowCount.ALL_STEPS, "chunk": _ALL_ROWS}
        for name, value in (usual | fields).items():
            stage[name] = value
        self._tables.append(table)
        self._stages, self._ends_alone = np.concatenate([self._stages, stage]), False

    def _prepare(self, extent: Extent) -> None:
        costs, stages = self._costs, self._stages
        varying = costs[Rows.STEP] * extent.rows + costs[Rows.STREAM] * extent.streams
        cost = varying + costs[Rows.ONE]
        self._threads = max(1, min(self._most_threads, cost // sharing.THREAD_COST))
        self._thread_cost = cost // self._threads
        stages["wait"][-1:] = False  # a run always ends in a barrier
        self._counts = np.ascontiguousarray(extent.counts, np.int64)
        sizes = (len(self._counts), extent.streams, extent.rows, self._threads)
        if self._threads not in self._balances:
            self._balances[self._threads] = Balance(self._threads)
        balance = self._balances[self._threads]
        self._edges = (
            stream_edges(extent, self._threads * SLICES) if self._threads > 1 else balance.cuts
        )
        if self._threads > 1:
            self._edges[-1] = extent.streams  # those without steps still have a state
        shares = (each.ctypes.data for each in (balance.cuts, self._edges, balance.busy))
        self._run_record[0] = (
            stages.ctypes.data,
            len(stages),
            self._counts.ctypes.data,
            *sizes,
            *shares,
        )
        self._extent = extent
