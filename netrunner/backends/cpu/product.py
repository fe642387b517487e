"""Emits the driver of a product with weights."""

from netrunner.backends.cpu import packing
from netrunner.backends.cpu.blocking import LEFT_BYTES, UNBLOCKED_ROWS
from netrunner.backends.cpu.emitter import Value, Variable
from netrunner.backends.cpu.jobs import Driver, Fetch
from netrunner.backends.cpu.layouts import LINE
from netrunner.backends.cpu.packing import Strided
from netrunner.backends.cpu.tiles import Left, Tile

_BUSY_SUMS = 8  # so many must be under way at once to hide the latency of a multiply-add


class ProductDriver(Driver):
    """`right` is packed weights. A row's sum is the same whichever rows come with it."""

    def body(self) -> None:
        job, first = self.job, self.part.first_column
        self.panels = Strided(
            job.right + first // self.target.panel * job.right_stride, job.right_stride
        )
        with self.emit.either(self.rows <= UNBLOCKED_ROWS) as (few, many):
            with few, self.blocks() as block:
                self.few_rows(*block)
            with many:
                self.many_rows()

    def left_block(self, row: Value | int, rows: Value, start: Value, depth: Value) -> Left:
        source = self.operand("left", row, start * self.item)
        return packing.left_block(self.blocking, source, rows, depth, self.scratch)

    def few_rows(self, start: Value, depth: Value, offset: Value) -> None:
        """Each weight is used once, so a tile is as wide as keeps the multipliers busy."""
        emit, target, width = self.emit, self.target, self.target.panel
        left, accumulate = self.left_block(0, self.rows, start, depth), self.job.accumulate | start
        out, done = self.operand("out", 0, 4 * self.part.first_column), Variable(start.like(0))
        for rows in range(1, -(-_BUSY_SUMS // target.tile_vectors)):
            span = _BUSY_SUMS // (rows * target.tile_vectors)
            if span > 1:
                groups = self.rows.compare("==", rows).choose(self.columns // (span * width), 0)
                with emit.loop(0, groups) as turn:
                    # Odd steps go backward, and so start on the weights that are still in cache.
                    group = ((self.part.step_start & 1) > 0).choose(groups - 1 - turn, turn)
                    weights = [
                        self.panels.at(group * span + panel) + offset + 4 * column
                        for panel in range(span)
                        for column in range(0, width, target.lanes)
                    ]
                    tile = Tile(self.blocking, left, rows, weights)
                    tile.multiply(depth)
                    tile.write(out.address + group * (4 * span * width), out.stride, accumulate)
                done.set(done.get() + groups * (span * width))
        with emit.loop(done.get(), self.columns, width) as column:
            columns = (self.columns - column).at_most(width)
            tile_at = (columns.parts(target.lanes) - 1) * target.tile_rows + self.rows - 1
            panel = self.panels.at(column // width) + offset
            operands = (out.address + 4 * column, out.stride, *left, panel, depth, columns)
            self.job.tiles.entry(tile_at).invoke(*operands, accumulate, *[start.like(0)] * 4)

    def many_rows(self) -> None:
        """The next panel is fetched meanwhile and, in a loop, the next step's rows of `ahead`."""
        emit, job, part, width = self.emit, self.job, self.part, self.target.panel
        tallest, words = self.target.tile_rows, job.block // self.blocking.per_word
        most_rows = LEFT_BYTES // (4 * words + 2 * LINE * self.blocking.scaled)
        block_rows = self.rows.parts(self.rows.parts(most_rows)).parts(tallest) * tallest
        ahead = Variable(job.ahead + (part.next_start + part.first_row) * job.ahead_stride)
        all_words = self.rows.parts(tallest) * self.columns.parts(width) * job.blocks * words
        ahead_step = (self.rows * job.ahead_stride).parts(all_words).at_most(LINE)
        with emit.loop(0, self.rows, block_rows) as row, self.blocks() as (start, depth, offset):
            rows = (self.rows - row).at_most(block_rows)
            left, tiles = self.left_block(row, rows, start, depth), rows.parts(tallest)
            step = job.block_bytes.parts(tiles * words).at_most(LINE)
            next_block = (start + depth < job.depth).choose(offset + job.block_bytes, 0)
            with emit.loop(0, self.columns, width) as column:
                panel = self.panels.at(column // width) + offset
                more = column + width < self.columns
                following = more.choose(panel + job.right_stride, self.panels.address + next_block)
                fetches = [
                    Fetch(following, step, step * words),
                    Fetch(ahead.get(), ahead_step, ahead_step * words),
                ]
                out = self.operand("out", row, 4 * (part.first_column + column))
                shape = (rows, depth, (self.columns - column).at_most(width))
                self.multiply_panel(out, left, panel, shape, job.accumulate | start, fetches)
                ahead.set(ahead.get() + tiles * ahead_step * words)
