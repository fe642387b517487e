"""Register tiles: the vector code under every product. blocking.py describes their operands."""

from collections.abc import Sequence
from typing import NamedTuple

from llvmlite import ir

from netrunner.backends.cpu.blocking import UNBLOCKED_ROWS, Blocking
from netrunner.backends.cpu.emitter import Emitter, Value, Variable, function
from netrunner.backends.cpu.ir_types import BFLOAT, FLOAT, SHORT, WORD, vector
from netrunner.backends.cpu.layouts import LINE
from netrunner.graph.tensor import NumberType


class Left(NamedTuple):
    address: Value
    stride: Value  # from row to row
    step: Value  # from word to word


def render(blocking: Blocking, prefix: str) -> str:
    module, target = ir.Module(), blocking.target
    for rows in range(1, target.tile_rows + 1):
        for vectors in range(1, target.tile_vectors + 1):
            with function(module, f"{prefix}tile_{rows}_{vectors}", 13) as emit:
                _tile(emit, blocking, rows, vectors)
    return str(module)


def _tile(emit: Emitter, blocking: Blocking, rows: int, vectors: int) -> None:
    """out[rows, columns] (+)= left[rows, depth] @ panel, while two streams of prefetches run."""
    out, out_stride, left, left_stride, left_step, panel, depth, columns, *rest = emit.arguments
    accumulate, *fetches = rest if rows > UNBLOCKED_ROWS else rest[:1]
    lanes = blocking.target.lanes
    for row in range(rows if fetches else 0):
        for offset in range(0, 4 * lanes * vectors, LINE):
            (out + out_stride * row + offset).prefetch(1)
    weights = [panel + 4 * lanes * part for part in range(vectors)]
    tile = Tile(blocking, Left(left, left_stride, left_step), rows, weights)
    tile.multiply(depth, fetches)
    with emit.either(columns.compare("==", vectors * lanes)) as (whole, ragged):
        with whole:
            tile.write(out, out_stride, accumulate)
        with ragged:
            last = emit.first_lanes(columns - (vectors - 1) * lanes, lanes)
            tile.write(out, out_stride, accumulate, last)


class Tile:
    """Sums held in registers: `rows` by a vector for each of `weights`, addresses in panels."""

    def __init__(self, blocking: Blocking, left: Left, rows: int, weights: list[Value]) -> None:
        self._emit, self._blocking, self._lanes = left.step.emit, blocking, blocking.target.lanes
        self._left, self._weights = left, weights
        self._floats = vector(FLOAT, self._lanes)
        zero = self._emit.constant(vector(WORD if blocking.scaled else FLOAT, self._lanes), 0)
        self._sums = [[Variable(zero) for _ in weights] for _ in range(rows)]

    def multiply(self, depth: Value, fetches: Sequence[Value] = ()) -> None:
        """`fetches` are an address and its step a word: to prefetch for reading, then writing."""
        emit, blocking = self._emit, self._blocking
        words = (depth + blocking.scaled) >> (blocking.per_word - 1)
        with emit.loop(0, words) as word:
            for at in range(0, len(fetches), 2):
                (fetches[at] + word * fetches[at + 1]).prefetch(2, write=at > 0)
            self._add_word(word + blocking.scaled, lone=False)
        if blocking.number is NumberType.BF16:
            with emit.when((depth & 1) > 0):  # what follows the last value may be NaN
                self._add_word(words, lone=True)

    def _add_word(self, word: Value, lone: bool) -> None:
        left, offset = self._left, word * self._blocking.word_row_bytes
        weights = [(place + offset).load(self._floats) for place in self._weights]
        for row, sums in enumerate(self._sums):
            place = left.address + left.stride * row + word * left.step
            bits = place.load(SHORT).convert("zext", WORD) if lone else place.load(FLOAT)
            for total, each in zip(sums, weights, strict=True):
                total.set(multiply_add(self._blocking, total.get(), bits.splat(self._lanes), each))

    def write(
        self, out: Value, stride: Value, accumulate: Value, last_mask: Value | None = None
    ) -> None:
        with self._emit.either(accumulate > 0) as branches:
            for branch, adding in zip(branches, (True, False), strict=True):
                with branch:
                    for row in range(len(self._sums)):
                        self._write_row(out + stride * row, row, adding, last_mask)

    def _write_row(self, out: Value, row: int, adding: bool, last_mask: Value | None) -> None:
        left, sums = self._left, self._sums[row]
        for part, (total, weights) in enumerate(zip(sums, self._weights, strict=True)):
            place, value = out + 4 * self._lanes * part, total.get()
            mask = last_mask if part == len(sums) - 1 else None
            before = place.load(self._floats, mask) if adding else None
            if self._blocking.scaled:
                value = value.convert("sitofp", FLOAT) * weights.load(self._floats)
                unit = (left.address + left.stride * row).load(FLOAT).splat(self._lanes)
                # Fused by name, so that every shape of tile rounds alike.
                value = value * unit if before is None else value.apply("fma", unit, before)
            elif before is not None:
                value = value + before
            place.store(value, mask)


def multiply_add(blocking: Blocking, total: Value, a: Value, b: Value) -> Value:
    """Adds the product of each lane's words."""
    emit, lanes = total.emit, blocking.target.lanes

    def instruction(name: str, kind: ir.Type, *first: Value) -> Value:
        operands = (*first, a.reinterpret(kind), b.reinterpret(kind))
        return emit.call(f"llvm.x86.{name}", total.type, *operands)

    if blocking.number is NumberType.FLOAT32:
        return a * b + total
    if blocking.number is NumberType.BF16:
        return instruction("avx512bf16.dpbf16ps.512", vector(BFLOAT, 2 * lanes), total)
    if blocking.target.vnni:
        return instruction(f"avx512.vpdpwssd.{32 * lanes}", total.type, total)
    name = "avx512.pmaddw.d.512" if lanes == 16 else "avx2.pmadd.wd"
    return total + instruction(name, vector(SHORT, 2 * lanes))
