"""Numba code that cuts matrix operations into blocks that fit the caches, and those into tiles.

The public functions are the calls of a schedule.
"""

from typing import Any, NamedTuple

from netrunner.backends.cpu.intrinsics import call, floats_at, integers_at, native
from netrunner.backends.cpu.layouts import OUTER_HEIGHT, OUTER_WIDTH, OUTER_WORDS

_PRODUCT_WORDS = 512  # the depth of a block
_LEFT_BYTES = 128 << 10  # of a block's left operand, which stays in the second-level cache


class Part(NamedTuple):
    """One thread's share of a call."""

    first_row: int
    end_row: int
    step_start: int
    first_column: int
    end_column: int
    thread: int
    threads: int


@native
def _parts(size: int, most: int) -> int:
    return (size + most - 1) // most


@native
def _every(step: int, start: int, stop: int) -> range:
    """A range whose step is seen not to be 0, so that Numba compiles no exception for it."""
    return range(start, stop, max(step, 1))


@native
def _multiply_panel(
    job: Any,
    out: int,
    left: tuple[int, int, int],
    panel: int,
    shape: tuple[int, int, int],
    accumulate: int,
    upcoming: int,
) -> None:
    """Tiles of nearly equal height, each fetching its share of the `upcoming` panel."""
    (address, stride, step), (rows, depth, columns) = left, shape
    vectors = _parts(columns, job.lanes)
    tiles = integers_at(job.tiles + 8 * (vectors - 1) * job.tile_rows)
    count = _parts(rows, job.tile_rows)
    height, taller = rows // count, rows % count
    fetch_step = min(_parts(4 * job.panel, count), 64)
    for index in range(count):
        tall = height + (index < taller)
        operands = (out, job.out_stride, address, stride, step, panel, depth, columns)
        call(tiles[tall - 1], *operands, accumulate, upcoming, fetch_step)
        out += tall * job.out_stride
        address += tall * stride
        upcoming += fetch_step * (depth * job.item // 4)


@native
def product(job: Any, part: Part) -> None:
    """`right` is packed weights, whose panels are `right_stride` apart."""
    first_row, end_row, start, first, end, _, _ = part
    per_word, rows = 4 // job.item, end_row - first_row
    words = _parts(job.depth, per_word)
    block_words = _parts(words, _parts(words, _PRODUCT_WORDS))
    block_rows = _parts(rows, _parts(rows, _LEFT_BYTES // (4 * block_words)))
    block_rows = _parts(block_rows, job.tile_rows) * job.tile_rows
    for row in _every(block_rows, first_row, end_row):
        out = job.out + (row + start * job.out_moves) * job.out_stride
        left = job.left + (row + start * job.left_moves) * job.left_stride
        for word in _every(block_words, 0, words):
            depth = min(block_words * per_word, job.depth - word * per_word)
            first_panel = job.right + first // job.panel * job.right_stride + 4 * word * job.panel
            panel = first_panel
            for column in _every(job.panel, first, end):
                upcoming = panel + job.right_stride
                if column + job.panel >= end:
                    more = word + block_words < words
                    upcoming = first_panel + 4 * job.panel * (block_words if more else -word)
                shape = (min(block_rows, end_row - row), depth, min(job.panel, end - column))
                operand = (left + 4 * word, job.left_stride, 4)
                adding = job.accumulate | (word > 0)
                _multiply_panel(job, out + 4 * column, operand, panel, shape, adding, upcoming)
                panel += job.right_stride


@native
def outer(job: Any, part: Part) -> None:
    """Each thread owns a rectangle of the result, so the order of sums never depends on them."""
    rows, thread, threads = part.end_row, part.thread, part.threads
    panels = _parts(job.width, job.panel)
    across = min(threads, panels)
    while threads % across or (panels % across and panels < 4 * across):
        across -= 1
    down, x, y = threads // across, thread % across, thread // across
    first, end = panels * x // across * job.panel, panels * (x + 1) // across * job.panel
    top, bottom, end = job.height * y // down, job.height * (y + 1) // down, min(end, job.width)

    panel_bytes, block_depth = 4 * OUTER_WORDS * job.panel, OUTER_WORDS * 4 // job.item
    lefts = job.scratch + thread * job.scratch_stride
    rights = lefts + 4 * OUTER_WORDS * OUTER_HEIGHT
    for unit in range(top, bottom, OUTER_HEIGHT):
        height = min(OUTER_HEIGHT, bottom - unit)
        for row in _every(block_depth, 0, rows):
            depth = min(block_depth, rows - row)
            source = job.left + row * job.left_stride + unit * job.item
            call(job.helper, lefts, panel_bytes, source, job.left_stride, depth, height)
            depth_in_words = _parts(depth * job.item, 4) * 4 // job.item
            for column in range(first, end, OUTER_WIDTH):
                width = min(OUTER_WIDTH, end - column)
                source = job.right + row * job.right_stride + column * job.item
                call(job.helper, rights, panel_bytes, source, job.right_stride, depth, width)
                for x in _every(job.panel, 0, width):
                    panel = rights + x // job.panel * panel_bytes
                    for y in _every(job.panel, 0, height):
                        out = job.out + (unit + y) * job.out_stride + 4 * (column + x)
                        left = (lefts + y // job.panel * panel_bytes, 4, 4 * job.panel)
                        shape = (
                            min(job.panel, height - y),
                            depth_in_words,
                            min(job.panel, width - x),
                        )
                        _multiply_panel(job, out, left, panel, shape, 1, panel)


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
