"""The vector code under every product: register tiles, and the packing of their operands.

A word is one float32, or two bfloat16 that are neighbours along the summed dimension. A panel
holds `target.panel` columns: one row of words after another.
"""

from functools import partial

from llvmlite import ir

from netrunner.backends.cpu.emitter import (
    BFLOAT,
    FLOAT,
    SHORT,
    WORD,
    Emitter,
    Value,
    Variable,
    vector,
)
from netrunner.backends.cpu.layouts import UNBLOCKED_ROWS
from netrunner.backends.cpu.target import Target

_LINE = 64


def render_tiles(target: Target, half: bool, prefix: str) -> str:
    module = ir.Module()
    for rows in range(1, target.tile_rows + 1):
        for vectors in range(1, target.tile_vectors + 1):
            _tile(
                Emitter(module, f"{prefix}tile_{rows}_{vectors}", 13), target, half, rows, vectors
            )
    _pack(Emitter(module, prefix + "pack_weights", 6), target, half, from_half=False)
    _pack(Emitter(module, prefix + "pack_operand", 6), target, half, from_half=half)
    _pack_transposed(Emitter(module, prefix + "pack_transposed", 6), target, half)
    _add_row(Emitter(module, prefix + "add_row", 3), target, half)
    _copy_row(Emitter(module, prefix + "copy_row", 3), target)
    return str(module)


def _tile(emit: Emitter, target: Target, half: bool, rows: int, vectors: int) -> None:
    """out[rows, columns] (+)= left[rows, depth] @ panel, while two streams of prefetches run."""
    out, out_stride, left, left_stride, left_step, panel, depth, columns, *rest = emit.arguments
    accumulate, *fetches = rest if rows > UNBLOCKED_ROWS else rest[:1]
    lanes, floats = target.lanes, vector(FLOAT, target.lanes)
    cells = [(row, part) for row in range(rows) for part in range(vectors)]
    places = {(row, part): out + out_stride * row + 4 * lanes * part for row, part in cells}
    sums = {cell: Variable(emit.constant(floats, 0.0)) for cell in cells}
    for (_, part), place in places.items():
        if fetches and 4 * lanes * part % _LINE == 0:
            place.prefetch(1)

    def add_word(word: Value, lone: bool) -> None:
        line = panel + word * (4 * target.panel)
        weights = [(line + 4 * lanes * part).load(floats) for part in range(vectors)]
        for row in range(rows):
            place = left + left_stride * row + word * left_step
            bits = place.load(SHORT).convert("zext", WORD) if lone else place.load(FLOAT)
            for part in range(vectors):
                total = sums[row, part]
                total.set(multiply_add(total.get(), bits.splat(lanes), weights[part], half))

    words = depth >> 1 if half else depth
    with emit.loop(0, words) as word:
        for address, step in zip(fetches[0::2], fetches[1::2], strict=True):
            (address + word * step).prefetch(2)
        add_word(word, lone=False)
    if half:
        with emit.when((depth & 1).compare("!=", 0)):  # what follows the last value may be NaN
            add_word(words, lone=True)

    def write(last_mask: Value | None) -> None:
        masks = {cell: last_mask if cell[1] == vectors - 1 else None for cell in cells}
        with emit.builder.if_else(accumulate.compare("!=", 0).raw) as (adding, assigning):
            with adding:
                for cell, place in places.items():
                    place.store(sums[cell].get() + place.load(floats, masks[cell]), masks[cell])
            with assigning:
                for cell, place in places.items():
                    place.store(sums[cell].get(), masks[cell])

    with emit.builder.if_else(columns.compare("==", vectors * lanes).raw) as (whole, ragged):
        with whole:
            write(None)
        with ragged:
            write(emit.first_lanes(columns - (vectors - 1) * lanes, lanes))
    emit.finish()


def multiply_add(total: Value, a: Value, b: Value, half: bool) -> Value:
    if not half:
        return a * b + total
    pairs = vector(BFLOAT, 2 * total.type.count)
    name = "llvm.x86.avx512bf16.dpbf16ps.512"
    return total.emit.call(name, total.type, total, a.reinterpret(pairs), b.reinterpret(pairs))


def _pack(emit: Emitter, target: Target, half: bool, from_half: bool) -> None:
    """source[depth, columns] into panels `panel_bytes` apart, reading each row straight through."""
    panels, panel_bytes, source, stride, depth, columns = emit.arguments
    lanes, item = target.lanes, 2 if from_half else 4
    kind, shift = vector(SHORT if from_half else FLOAT, lanes), target.panel.bit_length() - 1

    def move(word: Value, column: Value, mask: Value | None) -> None:
        place = source + column * item
        if half:
            has_second = (2 * word + 1).compare("<", depth)
            first = (place + 2 * word * stride).load(kind, mask)
            second = (place + (2 * word + 1).at_most(depth - 1) * stride).load(kind, mask)
            first, second = (each if from_half else each.halved() for each in (first, second))
            order = [lane + side * lanes for lane in range(lanes) for side in (0, 1)]
            words = first.shuffle(has_second.choose(second, 0), order)
        else:
            words = (place + word * stride).load(kind, mask)
        within = (word << shift) + (column & (target.panel - 1))
        (panels + (column >> shift) * panel_bytes + within * 4).store(words)

    with emit.loop(0, (depth + 1) >> 1 if half else depth) as word:
        emit.over_vectors(0, columns, lanes, partial(move, word))
    emit.finish()


def _pack_transposed(emit: Emitter, target: Target, half: bool) -> None:
    """source[columns, depth] into panels, whose depth in words is padded to whole vectors."""
    panels, panel_bytes, source, stride, depth, columns = emit.arguments
    lanes, shift = target.lanes, target.panel.bit_length() - 1
    span = 2 * lanes if half else lanes
    with emit.loop(0, columns, lanes) as column, emit.loop(0, depth, span) as start:
        mask, square = emit.first_lanes(depth - start, span), []
        for offset in range(lanes):  # columns past the last repeat it, and are never stored
            place = source + (column + offset).at_most(columns - 1) * stride + start * 4
            row = place.load(vector(FLOAT, span), mask)
            square.append(row.halved().reinterpret(vector(FLOAT, lanes)) if half else row)
        word = start >> 1 if half else start
        corner = panels + (column >> shift) * panel_bytes + (column & (target.panel - 1)) * 4
        for offset, row in enumerate(_transposed(square)):
            (corner + (word + offset) * (4 * target.panel)).store(row)
    emit.finish()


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


def _add_row(emit: Emitter, target: Target, half: bool) -> None:
    out, source, columns = emit.arguments
    floats = vector(FLOAT, target.lanes)

    def add(column: Value, mask: Value | None) -> None:
        if half:
            bits = (source + column * 2).load(vector(SHORT, target.lanes), mask)
            term = (bits.convert("zext", WORD) << 16).convert("bitcast", FLOAT)
        else:
            term = (source + column * 4).load(floats, mask)
        place = out + column * 4
        place.store(place.load(floats, mask) + term, mask)

    emit.over_vectors(0, columns, target.lanes, add)
    emit.finish()


def _copy_row(emit: Emitter, target: Target) -> None:
    out, source, columns = emit.arguments

    def copy(column: Value, mask: Value | None) -> None:
        (out + column * 4).store(
            (source + column * 4).load(vector(FLOAT, target.lanes), mask), mask
        )

    emit.over_vectors(0, columns, target.lanes, copy)
    emit.finish()
