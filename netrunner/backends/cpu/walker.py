"""Emits the code that walks a call table on each thread of a pool."""

from types import SimpleNamespace

from llvmlite import ir

from netrunner.backends.cpu.barrier import await_ticket, barrier, mailbox
from netrunner.backends.cpu.emitter import Emitter, Value, Variable, function
from netrunner.backends.cpu.ir_types import INDEX, VOID
from netrunner.backends.cpu.layouts import (
    CALL,
    LATEST_RUN,
    LINE_WORDS,
    PIPELINE_STRETCHES,
    RUN,
    SERVED,
    SLICES,
    STAGE,
    TICKET,
    RowCount,
    Split,
)
from netrunner.backends.cpu.system import denormals_flushed, nanoseconds, shared_add


def render(prefix: str) -> str:
    module = ir.Module()
    with function(module, prefix + "barrier", 3) as emit:
        barrier(*emit.arguments)
    with function(module, prefix + "walk", 3) as emit:
        _Walker(emit, prefix + "barrier").walk()
    with function(module, prefix + "lead", 2) as emit:
        _lead(emit, prefix + "walk")
    with function(module, prefix + "serve", 2) as emit:
        _serve(emit, prefix + "walk")
    return str(module)


def _lead(emit: Emitter, walk: str) -> None:
    """Post the run to the workers, and take the first thread's part in it."""
    pool, run_record = emit.arguments
    with emit.loop(1, run_record.record(RUN).threads) as thread:
        mailbox(pool, thread, LATEST_RUN).store(run_record)
        shared_add(mailbox(pool, thread, TICKET), 1)
    emit.call(walk, VOID, pool, run_record, pool.like(0))


def _serve(emit: Emitter, walk: str) -> None:
    """Take part in runs until none has come for a while."""
    pool, thread = emit.arguments
    served = mailbox(pool, thread, SERVED)
    with emit.repeat() as stop_if:
        stop_if(~await_ticket(pool, thread, served.load(INDEX)))
        served.store(served.load(INDEX) + 1)
        emit.call(walk, VOID, pool, mailbox(pool, thread, LATEST_RUN).load(INDEX), thread)


class _Walker:
    def __init__(self, emit: Emitter, barrier_name: str) -> None:
        self.emit, self.barrier_name = emit, barrier_name
        self.pool, self.run_record, self.thread = emit.arguments
        self.run = run = self.run_record.record(RUN)
        self.first_slice, self.end_slice = (run.cuts.entry(self.thread + at) for at in (0, 1))
        self.slices = run.threads * SLICES
        self.busy = run.busy + self.thread * (8 * LINE_WORDS)

    def walk(self) -> None:
        emit, run = self.emit, self.run
        with denormals_flushed(emit), emit.loop(0, run.count) as index:
            stage = (run.stages + index * STAGE.itemsize).record(STAGE)
            with emit.when((stage.owner < 0) | self.is_owner(stage)):
                self.clock(stage, -1)
                self.run_stage(stage)
                self.clock(stage, 1)
            self.barrier_if(stage.wait > 0)
        self.barrier_if(run.threads > 1)

    def clock(self, stage: SimpleNamespace, sign: int) -> None:
        with self.emit.when((stage.timed > 0) & (self.run.threads > 1)):
            self.busy.store(self.busy.load(INDEX) + nanoseconds(self.emit) * sign)

    def barrier_if(self, condition: Value) -> None:
        with self.emit.when(condition & (self.run.threads > 1)):
            arguments = (self.pool, self.thread, self.run.threads)
            self.emit.call(self.barrier_name, VOID, *arguments)

    def is_owner(self, stage: SimpleNamespace) -> Value:
        """Whether this thread makes the stage's calls that are not shared."""
        return (stage.owner.at_least(0) % self.run.threads).compare("==", self.thread)

    def span(self, stage: SimpleNamespace) -> tuple[Value, Value]:
        """The stage's first row, and how many it has. In a pipeline, rows are steps."""
        run, shared = self.run, stage.owner < 0
        rows = stage.rows.compare("==", RowCount.STREAMS).choose(run.streams, stage.rows)
        rows = stage.rows.compare("==", RowCount.ALL_STEPS).choose(run.rows, rows)
        first, end = (run.steps * (stage.stretch + at) // PIPELINE_STRETCHES for at in (0, 1))
        return (~shared).choose(first, 0), shared.choose(rows, end - first)

    def run_stage(self, stage: SimpleNamespace) -> None:
        emit, run, reverse = self.emit, self.run, stage.reverse > 0
        (first, total), is_owner = self.span(stage), self.is_owner(stage)
        done, turn = Variable(total.like(0)), Variable(total.like(0))
        with emit.repeat() as stop_if:
            stop_if(done.get() >= total)
            count = Variable((total - done.get()).at_most(stage.chunk))
            with emit.when(stage.loop > 0):
                count.set(run.counts.entry(reverse.choose(run.steps - 1 - turn.get(), turn.get())))
            rows = count.get()
            start = reverse.choose(total - done.get() - rows, first + done.get())
            following = reverse.choose(start - rows, start + rows)  # a guess, if lengths differ
            with emit.loop(0, stage.count) as at:
                call = (stage.calls + at * CALL.itemsize).record(CALL)
                self.perform(call, rows, (start, following), is_owner)
                self.barrier_if(call.wait > 0)
            done.set(done.get() + rows)
            turn.set(turn.get() + 1)

    def perform(
        self, call: SimpleNamespace, rows: Value, starts: tuple[Value, Value], is_owner: Value
    ) -> None:
        """This thread's share of a call."""
        emit, zero = self.emit, rows.like(0)
        split = (self.run.threads > 1).choose(call.split, Split.NONE)

        def make(row_span: list[Value], column_span: list[Value], slice_: Value = zero) -> None:
            with emit.when((row_span[0] < row_span[1]) & (column_span[0] < column_span[1])):
                where = (*row_span, *starts, *column_span, self.thread, slice_, self.run_record)
                call.function.invoke(call.job + self.thread * call.job_stride, *where)

        def splits(kind: Split) -> Value:
            return split.compare("==", kind)

        with emit.when(splits(Split.NONE) & is_owner | splits(Split.RECTANGLES)):
            make([zero, rows], [zero, call.columns])
        with emit.when(splits(Split.COLUMNS)):
            granules = call.columns.parts(call.granule)
            edges = [granules * cut // self.slices for cut in (self.first_slice, self.end_slice)]
            make([zero, rows], [(edge * call.granule).at_most(call.columns) for edge in edges])
        with emit.when(splits(Split.ROWS) | splits(Split.STREAMS)):
            stride = (call.sums > 0).choose(zero + 1, self.end_slice - self.first_slice)
            with emit.loop(self.first_slice, self.end_slice, stride) as slice_:
                edges = [self.row_edge(split, rows, cut) for cut in (slice_, slice_ + stride)]
                make(edges, [zero, call.columns], slice_)

    def row_edge(self, split: Value, rows: Value, slice_: Value) -> Value:
        edge = Variable(self.run.stream_edges.entry(slice_).at_most(rows))
        with self.emit.when(split.compare("==", Split.ROWS)):
            edge.set(rows * slice_ // self.slices)
        return edge.get()
