"""Emits the driver of a weight gradient."""

from netrunner.backends.cpu import int16, packing
from netrunner.backends.cpu.blocking import OUTER_HEIGHT, OUTER_WIDTH, OUTER_WORDS
from netrunner.backends.cpu.emitter import Value, Variable
from netrunner.backends.cpu.jobs import Driver, Fetch
from netrunner.backends.cpu.layouts import RUN, SLICES
from netrunner.backends.cpu.packing import Strided
from netrunner.backends.cpu.tiles import Left

_STREAM_WORDS = 96


class OuterDriver(Driver):
    """Each thread has a rectangle of the result, so the order of sums never depends on them."""

    def body(self) -> None:
        emit, blocking, item = self.emit, self.blocking, self.item
        top, bottom, first, end = self.rectangle()
        lefts = Strided(self.scratch, top.like(blocking.outer_panel_bytes))
        rights = Strided(lefts.at(OUTER_HEIGHT // self.target.panel), lefts.stride)
        deepest = OUTER_WORDS * blocking.per_word
        with emit.loop(top, bottom, OUTER_HEIGHT) as unit, emit.loop(0, self.rows, deepest) as row:
            height = (bottom - unit).at_most(OUTER_HEIGHT)
            depth = (self.rows - row).at_most(deepest)
            factors: tuple[Value | None, Value | None] = (None, None)
            if blocking.scaled:
                factors = int16.row_factors(
                    blocking, *self.operand("left", row), depth, self.job.height
                )
            source = self.operand("left", row, unit * item)
            packing.pack(blocking, lefts, source, (depth, height), item, factors[0])
            with emit.loop(first, end, OUTER_WIDTH) as column:
                width = (end - column).at_most(OUTER_WIDTH)
                source = self.operand("right", row, column * item)
                packing.pack(blocking, rights, source, (depth, width), item, factors[1])
                below = self.operand("right", row + depth, first * item).address
                following = (column + width < end).choose(source.address + width * item, below)
                out = self.job.out + unit * self.job.out_stride + 4 * column
                self.block(out, lefts, rights, (height, depth, width), following)

    def rectangle(self) -> tuple[Value, Value, Value, Value]:
        """The thread's top, bottom, first and end. Columns are shared out if they divide evenly."""
        job, thread, run = self.job, self.part.thread, self.part.run.record(RUN)
        panels = job.width.parts(self.target.panel)
        across = Variable(run.threads.at_most(panels))
        with self.emit.repeat() as stop_if:
            evenly = (panels % across.get() <= 0) | (panels >= 8 * across.get())
            stop_if((run.threads % across.get() <= 0) & evenly)
            across.set(across.get() - 1)
        down = run.threads // across.get()
        low, high = (run.cuts.entry(thread - thread % down + at) for at in (0, down))
        top, bottom = (
            job.height * (run.cuts.entry(thread + at) - low) // (high - low) for at in (0, 1)
        )
        first, end = (
            panels * cut // (run.threads * SLICES) * self.target.panel for cut in (low, high)
        )
        return top, (first < end).choose(bottom, top), first, end.at_most(job.width)

    def block(
        self,
        out: Value,
        lefts: Strided,
        rights: Strided,
        shape: tuple[Value, Value, Value],
        following: Value | None,
    ) -> None:
        """Meanwhile the rows that are packed next, from `following` down, come into cache."""
        (height, depth, width), job, size = shape, self.job, self.target.panel
        per_word, tallest = self.blocking.per_word, self.target.tile_rows
        second_half = job.right_stride * (OUTER_WORDS * (per_word - 1))
        advance = height.like(size * self.item).parts(height.parts(tallest))
        nothing = Fetch(self.scratch, height.like(0), height.like(0))
        with self.emit.loop(0, width, size) as x, self.emit.loop(0, height, size) as y:
            fetch = nothing
            if following is not None:
                address = following + x * self.item + y // tallest * advance
                fetch = Fetch(address, job.right_stride, advance, second_half)
            self.multiply_panel(
                Strided(out + y * job.out_stride + 4 * x, job.out_stride),
                Left(lefts.at(y // size), y.like(4), y.like(self.blocking.word_row_bytes)),
                rights.at(x // size),
                (
                    (height - y).at_most(size),
                    depth.parts(per_word) * per_word,
                    (width - x).at_most(size),
                ),
                y.like(1),
                [fetch, nothing],
            )


class StreamOuterDriver(OuterDriver):
    """Each thread sums over its even share of the streams, into a result of its own."""

    def body(self) -> None:
        emit, job, run, thread = self.emit, self.job, self.part.run.record(RUN), self.part.thread
        low, high = (run.stream_edges.entry((thread + at) * SLICES) for at in (0, 1))
        high = (run.threads > 1).choose(high, run.streams)
        lefts = Strided(self.scratch, low.like(self.blocking.outer_panel_bytes))
        rights = Strided(lefts.at(job.height.parts(self.target.panel)), lefts.stride)
        step, start = Variable(low.like(0)), Variable(low.like(0))
        with emit.repeat() as stop_if:
            stop_if(step.get() >= run.steps)
            depth = Variable(low.like(0))
            with emit.repeat() as full_if:
                full_if(step.get() >= run.steps)
                count = run.counts.entry(step.get())
                rows = (count.at_most(high) - low).at_least(0)
                full_if((depth.get() > 0) & (depth.get() + rows > _STREAM_WORDS))
                filled = depth.get() * self.blocking.word_row_bytes
                for panels, name, size in [
                    (lefts, "left", job.height),
                    (rights, "right", job.width),
                ]:
                    room = Strided(panels.address + filled, panels.stride)
                    packing.pack(
                        self.blocking, room, self.operand(name, start.get() + low), (rows, size), 4
                    )
                for variable, advance in [(depth, rows), (start, count), (step, 1)]:
                    variable.set(variable.get() + advance)
            out = job.out + thread * job.height * job.out_stride
            self.block(out, lefts, rights, (job.height, depth.get(), job.width), None)
