"""Emits the code that lays operands out as tiles read them, which blocking.py describes."""

from functools import partial
from typing import NamedTuple

from netrunner.backends.cpu import int16
from netrunner.backends.cpu.blocking import Blocking
from netrunner.backends.cpu.emitter import Value
from netrunner.backends.cpu.ir_types import FLOAT, SHORT, vector
from netrunner.backends.cpu.layouts import LINE
from netrunner.backends.cpu.tiles import Left
from netrunner.graph.tensor import NumberType


class Strided(NamedTuple):
    """Rows, or panels, that lie `stride` bytes apart."""

    address: Value
    stride: Value

    def at(self, index: Value | int) -> Value:
        return self.address + self.stride * index


def left_block(
    blocking: Blocking, source: Strided, rows: Value, depth: Value, scratch: Value
) -> Left:
    """source[rows, depth] as a product's left operand: where it lies, unless it must be scaled."""
    step = depth.like(4)
    if not blocking.scaled:
        return Left(*source, step)
    # The words start on a cache line, and an odd count of lines spreads the rows over the cache.
    scaled = Strided(scratch + LINE - 4, ((2 * depth).parts(LINE) + 1 | 1) * LINE)
    with depth.emit.loop(0, rows) as row:
        int16.scale_row(blocking, scaled.at(row), source.at(row), depth)
    return Left(*scaled, step)


def pack(
    blocking: Blocking,
    panels: Strided,
    source: Strided,
    shape: tuple[Value, Value],
    item: int,
    factors: Value | None = None,
) -> None:
    """source[depth, columns], of `item` bytes a value, into panels. See `int16.row_factors`."""
    depth, columns = shape
    emit, lanes, width = depth.emit, blocking.target.lanes, blocking.target.panel
    kind, shift = vector(SHORT if item == 2 else FLOAT, lanes), width.bit_length() - 1

    def scale(column: Value, mask: Value | None) -> None:
        first = Strided(source.address + column * item, source.stride)
        int16.scale_panel(blocking, panels.at(column >> shift), first, depth, mask, factors)

    def move(word: Value, column: Value, mask: Value | None) -> None:
        def row(number: Value) -> Value:
            return (source.at(number) + column * item).load(kind, mask)

        if blocking.per_word == 1:
            words = row(word)
        else:
            pair = row(2 * word), row((2 * word + 1).at_most(depth - 1))
            first, second = (each if item == 2 else each.halved() for each in pair)
            order = [lane + side * lanes for lane in range(lanes) for side in (0, 1)]
            words = first.shuffle((2 * word + 1 < depth).choose(second, 0), order)
        within = (word << shift) + (column & (width - 1))
        (panels.at(column >> shift) + within * 4).store(words)

    if blocking.scaled:
        emit.over_vectors(0, columns, width, scale)
    else:
        with emit.loop(0, depth.parts(blocking.per_word)) as word:
            emit.over_vectors(0, columns, lanes, partial(move, word))


def pack_transposed(
    blocking: Blocking,
    panels: Strided,
    source: Strided,
    depth: Value,
    columns: Value,
    scratch: Value,
) -> None:
    """source[columns, depth] into panels. It writes whole squares, and so past their end."""
    emit, lanes, width = depth.emit, blocking.target.lanes, blocking.target.panel
    halving = blocking.number is NumberType.BF16
    span, length = lanes << halving, depth.parts(2) + 1 if blocking.scaled else depth
    with emit.loop(0, columns, lanes) as column:
        count = (columns - column).at_most(lanes)
        rows = Strided(source.at(column), source.stride)
        address, stride, _ = left_block(blocking, rows, count, depth, scratch)
        corner = panels.at(column // width) + (column & (width - 1)) * 4

        def move(start: Value, mask: Value | None) -> None:
            square = []
            for offset in range(lanes):  # columns past the last repeat it, and are never stored
                place = address + (count - 1).at_most(offset) * stride + start * 4
                row = place.load(vector(FLOAT, span), mask)
                square.append(row.halved().reinterpret(vector(FLOAT, lanes)) if halving else row)
            for offset, row in enumerate(_transposed(square)):
                (corner + ((start >> halving) + offset) * blocking.word_row_bytes).store(row)

        with emit.loop(0, length, span) as start:
            move(start, emit.first_lanes(length - start, span))


def _transposed(square: list[Value]) -> list[Value]:
    """A perfect shuffle of the rows, log2(n) times over, transposes them."""
    size, middle = len(square), len(square) // 2
    zips = [
        [start + lane + side * size for lane in range(middle) for side in (0, 1)]
        for start in (0, middle)
    ]
    for _ in range(size.bit_length() - 1):
        square = [
            square[at].shuffle(square[at + middle], zip_) for at in range(middle) for zip_ in zips
        ]
    return square
