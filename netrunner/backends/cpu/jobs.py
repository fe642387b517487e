"""What the drivers of matrix operations share: their operands, and the calling of tiles."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import NamedTuple

from netrunner.backends.cpu.blocking import Blocking
from netrunner.backends.cpu.emitter import Emitter, Value, Variable
from netrunner.backends.cpu.layouts import CALL_ARGUMENTS, JOB
from netrunner.backends.cpu.packing import Strided
from netrunner.backends.cpu.tiles import Left


class Fetch(NamedTuple):
    """What tiles prefetch as they work: it moves by `step` each word and `advance` each tile."""

    address: Value
    step: Value
    advance: Value
    odd_offset: Value | int = 0  # added in every other tile


class Driver:
    """A thread's `part` of a `job`. A subclass emits what is done with it."""

    def __init__(self, emit: Emitter, blocking: Blocking) -> None:
        self.emit, self.blocking, self.target = emit, blocking, blocking.target
        self.item = blocking.number.item_bytes
        self.part = part = SimpleNamespace(**dict(zip(CALL_ARGUMENTS, emit.arguments, strict=True)))
        self.job = job = part.job.record(JOB)
        self.rows, self.columns = part.end_row - part.first_row, part.end_column - part.first_column
        self.scratch = job.scratch + part.thread * job.scratch_stride

    def body(self) -> None:
        raise NotImplementedError

    def operand(self, name: str, row: Value | int = 0, offset: Value | int = 0) -> Strided:
        """From this row of the part on, and `offset` bytes into it."""
        address, stride, moves = (
            getattr(self.job, name + end) for end in ("", "_stride", "_moves")
        )
        first = self.part.first_row + self.part.step_start * moves + row
        return Strided(address + first * stride + offset, stride)

    @contextmanager
    def blocks(self) -> Iterator[tuple[Value, Value, Value]]:
        """Of the sum: each one's start and depth, and its offset in a panel."""
        job = self.job
        with self.emit.loop(0, job.blocks) as index:
            start = index * job.block
            yield start, (job.depth - start).at_most(job.block), index * job.block_bytes

    def multiply_panel(
        self,
        out: Strided,
        left: Left,
        panel: Value,
        shape: tuple[Value, Value, Value],
        accumulate: Value,
        fetches: list[Fetch],
    ) -> None:
        """In tiles of nearly equal height. The first fetch is to read, and the second to write."""
        (rows, depth, columns), tallest = shape, self.target.tile_rows
        tiles = self.job.tiles + 8 * tallest * (columns.parts(self.target.lanes) - 1)
        count, done = rows.parts(tallest), Variable(rows.like(0))
        height, taller = rows // count, rows % count
        with self.emit.loop(0, count) as index:
            tall, row = (index < taller).choose(height + 1, height), done.get()
            lefts = (left.address + row * left.stride, left.stride, left.step)
            operands = [out.at(row), out.stride, *lefts, panel, depth, columns, accumulate]
            for fetch in fetches:
                offset = index * fetch.advance + (index & 1) * fetch.odd_offset
                operands += [fetch.address + offset, fetch.step]
            tiles.entry(tall - 1).invoke(*operands)
            done.set(row + tall)
