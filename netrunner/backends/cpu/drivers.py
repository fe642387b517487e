"""Numba code that cuts matrix operations into blocks that fit the caches, and those into tiles.

The public functions are the calls of a schedule.
"""

from typing import Any, NamedTuple

from netrunner.backends.cpu.intrinsics import call, floats_at, integers_at, native
from netrunner.backends.cpu.layouts import OUTER_HEIGHT, OUTER_WIDTH, OUTER_WORDS, UNBLOCKED_ROWS

_LINE = 64
_NO_FETCHES = (0, 0, 0, 0)
_PRODUCT_WORDS = 256  # the depth of a block
_LEFT_BYTES = 128 << 10  # of a block's left operand, which stays in the second-level cache


class Part(NamedTuple):
    """One thread's share of a call."""

    first_row: int
    end_row: int
    step_start: int
    next_start: int
    first_column: int
    end_column: int
    thread: int
    threads: int


class Fetch(NamedTuple):
    """What tiles prefetch as they work: it moves by `step` each word and `advance` each tile."""

    address: int
    step: int
    advance: int


@native
def _parts(size: int, most: int) -> int:
    return (size + most - 1) // most


@native
def _every(step: int, start: int, stop: int) -> range:
    """A range whose step is seen not to be 0, so that Numba compiles no exception for it."""
    return range(start, stop, max(step, 1))


@native
def _run_of(address: int, size: int, tiles: int, words: int) -> Fetch:
    """Spreads `size` bytes over so many tiles, as far as a cache line for each word goes."""
    step = min(_parts(size, tiles * words), _LINE)
    return Fetch(address, step, step * words)


@native
def _multiply_panel(
    job: Any,
    out: int,
    left: tuple[int, int, int],
    panel: int,
    shape: tuple[int, int, int],
    accumulate: int,
    one: Fetch,
    other: Fetch,
) -> None:
    """In tiles of nearly equal height."""
    (address, stride, step), (rows, depth, columns) = left, shape
    tiles = integers_at(job.tiles + 8 * (_parts(columns, job.lanes) - 1) * job.tile_rows)
    count = _parts(rows, job.tile_rows)
    height, taller = rows // count, rows % count
    for index in range(count):
        tall = height + (index < taller)
        operands = (out, job.out_stride, address, stride, step, panel, depth, columns, accumulate)
        fetches = (one.address + index * one.advance, one.step)
        fetches_too = (other.address + index * other.advance, other.step)
        call(tiles[tall - 1], *(operands + fetches + fetches_too))
        out += tall * job.out_stride
        address += tall * stride


@native
def product(job: Any, part: Part) -> None:
    """`right` is packed weights."""
    if part.end_row - part.first_row <= UNBLOCKED_ROWS:
        _short_product(job, part)
    else:
        _blocked_product(job, part)


@native
def _short_product(job: Any, part: Part) -> None:
    """Each weight is used by one tile, so there is nothing to gain from blocks."""
    rows, row, start = part.end_row - part.first_row, part.first_row, part.step_start
    out = job.out + (row + start * job.out_moves) * job.out_stride
    left = job.left + (row + start * job.left_moves) * job.left_stride
    panel = job.right + part.first_column // job.panel * job.right_stride
    tiles, column = integers_at(job.tiles + 8 * (rows - 1)), part.first_column
    while column < part.end_column:
        columns = min(job.panel, part.end_column - column)
        tile = tiles[(_parts(columns, job.lanes) - 1) * job.tile_rows]
        operands = (out + 4 * column, job.out_stride, left, job.left_stride, 4, panel, job.depth)
        ending = (columns, job.accumulate)
        call(tile, *(operands + ending + _NO_FETCHES))
        column += job.panel
        panel += job.right_stride


@native
def _blocked_product(job: Any, part: Part) -> None:
    """In a loop, the next step's rows of `ahead` are fetched too."""
    first, end, start = part.first_column, part.end_column, part.step_start
    per_word, rows = 4 // job.item, part.end_row - part.first_row
    words = _parts(job.depth, per_word)
    block_words = _parts(words, _parts(words, _PRODUCT_WORDS))
    block_rows = _parts(rows, _parts(rows, _LEFT_BYTES // (4 * block_words)))
    block_rows = _parts(block_rows, job.tile_rows) * job.tile_rows
    panel_bytes = 4 * job.panel * block_words
    ahead = job.ahead + (part.next_start + part.first_row) * job.ahead_stride
    all_tiles = _parts(rows, job.tile_rows) * _parts(end - first, job.panel)
    later = _run_of(ahead, rows * job.ahead_stride, all_tiles, words)
    for row in _every(block_rows, part.first_row, part.end_row):
        height = min(block_rows, part.end_row - row)
        tiles = _parts(height, job.tile_rows)
        out = job.out + (row + start * job.out_moves) * job.out_stride
        left = job.left + (row + start * job.left_moves) * job.left_stride
        for word in _every(block_words, 0, words):
            depth = min(block_words * per_word, job.depth - word * per_word)
            origin = job.right + first // job.panel * job.right_stride
            panel = origin + 4 * job.panel * word
            for column in _every(job.panel, first, end):
                following = panel + job.right_stride
                if column + job.panel >= end:
                    more = word + block_words < words
                    following = origin + 4 * job.panel * (word + block_words) * more
                _multiply_panel(
                    job,
                    out + 4 * column,
                    (left + 4 * word, job.left_stride, 4),
                    panel,
                    (height, depth, min(job.panel, end - column)),
                    job.accumulate | (word > 0),
                    _run_of(following, panel_bytes, tiles, block_words),
                    Fetch(ahead, later.step, later.step * block_words),
                )
                ahead += tiles * later.step * block_words
                panel += job.right_stride


@native
def _rectangle(job: Any, thread: int, threads: int) -> tuple[int, int, int, int]:
    """The thread's top, bottom, first and end. Columns are shared out if they divide evenly."""
    panels = _parts(job.width, job.panel)
    across = min(threads, panels)
    while threads % across or (panels % across and panels < 8 * across):
        across -= 1
    down, x, y = threads // across, thread % across, thread // across
    first, end = panels * x // across * job.panel, panels * (x + 1) // across * job.panel
    return job.height * y // down, job.height * (y + 1) // down, first, min(end, job.width)


@native
def outer(job: Any, part: Part) -> None:
    """Each thread owns a rectangle of the result, so the order of sums never depends on them."""
    top, bottom, first, end = _rectangle(job, part.thread, part.threads)
    block_depth = OUTER_WORDS * 4 // job.item
    lefts = job.scratch + part.thread * job.scratch_stride
    rights = lefts + 4 * OUTER_WORDS * OUTER_HEIGHT
    panel_bytes = 4 * OUTER_WORDS * job.panel
    for unit in range(top, bottom, OUTER_HEIGHT):
        height = min(OUTER_HEIGHT, bottom - unit)
        for row in _every(block_depth, 0, part.end_row):
            depth = min(block_depth, part.end_row - row)
            source = job.left + row * job.left_stride + unit * job.item
            call(job.helper, lefts, panel_bytes, source, job.left_stride, depth, height)
            for column in range(first, end, OUTER_WIDTH):
                width = min(OUTER_WIDTH, end - column)
                source = job.right + row * job.right_stride + column * job.item
                call(job.helper, rights, panel_bytes, source, job.right_stride, depth, width)
                following = source + width * job.item
                if column + width == end:
                    following += depth * job.right_stride - (end - first) * job.item
                out = job.out + unit * job.out_stride + 4 * column
                _outer_block(job, out, lefts, rights, (height, depth, width), following)


@native
def _outer_block(
    job: Any, out: int, lefts: int, rights: int, shape: tuple[int, int, int], following: int
) -> None:
    """Meanwhile the rows that are packed next, from `following` down, come into cache."""
    height, depth, width = shape
    padded_depth = _parts(depth * job.item, 4) * 4 // job.item
    second_half = OUTER_WORDS * job.right_stride * (job.item == 2)
    advance = _parts(job.panel * job.item, _parts(height, job.tile_rows))
    for x in _every(job.panel, 0, width):
        for y in _every(job.panel, 0, height):
            fetch = following + x * job.item + y // job.tile_rows * advance
            _multiply_panel(
                job,
                out + y * job.out_stride + 4 * x,
                (lefts + 4 * OUTER_WORDS * y, 4, 4 * job.panel),
                rights + 4 * OUTER_WORDS * x,
                (min(job.panel, height - y), padded_depth, min(job.panel, width - x)),
                1,
                Fetch(fetch, job.right_stride, advance),
                Fetch(fetch + second_half, job.right_stride, advance),
            )


@native
def pack(job: Any, part: Part) -> None:
    """Weights `left` into panels `out`. `left_moves` is the bytes from one column to the next."""
    first, end = part.first_column, part.end_column
    panels = job.out + first // job.panel * job.out_stride
    source = job.left + first * job.left_moves
    call(job.helper, panels, job.out_stride, source, job.left_stride, job.depth, end - first)


@native
def _id_at(job: Any, row: int) -> int:
    return int(floats_at(job.left + row * job.left_stride)[0])


@native
def gather(job: Any, part: Part) -> None:
    first, end = part.first_column, part.end_column
    for row in range(part.step_start + part.first_row, part.step_start + part.end_row):
        source = job.right + _id_at(job, row) * job.right_stride
        call(
            job.helper, job.out + row * job.out_stride + 4 * first, source + 4 * first, end - first
        )


@native
def scatter(job: Any, part: Part) -> None:
    first, end = part.first_column, part.end_column
    for row in range(part.end_row):
        out = job.out + _id_at(job, row) * job.out_stride + 4 * first
        call(job.helper, out, job.right + row * job.right_stride + job.item * first, end - first)
