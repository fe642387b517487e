"""Emits the code that scales blocks of floats to 16-bit integers.

Each vector along the summed dimension is scaled so that no value passes `_LARGEST` and its
Euclidean length is at most `_LONGEST`. By Cauchy-Schwarz, no sum of products of two such vectors
can then overflow 32 bits.
"""

from collections.abc import Callable

from netrunner.backends.cpu.blocking import OUTER_WORDS, PRODUCT_WORDS, Blocking
from netrunner.backends.cpu.emitter import Emitter, Value, Variable
from netrunner.backends.cpu.ir_types import FLOAT, SHORT, WORD, vector

_LARGEST, _LONGEST = 32_700, 46_000  # both leave room for rounding
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest whole number in the low bits
_SQUARES_FIT = (1e-15, 1e15)


class _Magnitudes:
    """Each lane's largest value and sum of squares."""

    def __init__(self, emit: Emitter, lanes: int) -> None:
        # Compared as integers, infinity is above every number and NaN above that.
        self.largest = Variable(emit.constant(vector(WORD, lanes), 0))
        self.squares = Variable(emit.constant(vector(FLOAT, lanes), 0.0))

    def add(self, values: Value) -> None:
        self.largest.set(self.largest.get().at_least(values.convert("bitcast", WORD) & 0x7FFFFFFF))
        self.squares.set(values * values + self.squares.get())


def _unit(largest_bits: Value, squares: Value) -> Value:
    """What 1 stands for. It is NaN or infinite if a value is, and so then are the products."""
    largest = largest_bits.convert("bitcast", FLOAT)
    measured = (largest > _SQUARES_FIT[0]) & (largest < _SQUARES_FIT[1])
    at_worst = largest * ((2 * PRODUCT_WORDS) ** 0.5 / _LONGEST)
    by_length = measured.choose(squares.apply("sqrt") * (1 / _LONGEST), at_worst)
    return by_length.at_least(largest * (1 / _LARGEST)).at_least(1e-37)


def _rounding(unit: Value) -> Callable[[Value], Value]:
    """Gives whole numbers in the low half of each word. An infinite value keeps its sign."""
    factor = 1.0 / unit.at_most(1e36)

    def rounded(values: Value) -> Value:
        whole = (values * factor + _ROUNDER).at_most(_ROUNDER + _LARGEST)
        return whole.at_least(_ROUNDER - _LARGEST).convert("bitcast", WORD)

    return rounded


def scale_row(blocking: Blocking, out: Value, source: Value, depth: Value) -> None:
    """Writes the row's unit at `out`, then its words, padded with zeros to a cache line."""
    emit, lanes = out.emit, blocking.target.lanes
    floats = vector(FLOAT, 2 * lanes)
    sizes = _Magnitudes(emit, 2 * lanes)

    def values(at: Value, mask: Value | None) -> Value:
        return (source + at * 4).load(floats, mask)

    emit.over_vectors(0, depth, 2 * lanes, lambda at, mask: sizes.add(values(at, mask)))
    largest = sizes.largest.get().folded(Value.at_least)
    unit = _unit(largest, sizes.squares.get().folded(Value.__add__))
    out.store(unit)
    rounded = _rounding(unit.splat(2 * lanes))

    def write(at: Value, mask: Value | None) -> None:
        (out + 4 + at * 2).store(rounded(values(at, mask)).convert("trunc", SHORT))

    emit.over_vectors(0, depth, 2 * lanes, write)


def row_factors(
    blocking: Blocking, left: Value, stride: Value, depth: Value, width: Value
) -> tuple[Value, Value]:
    """Addresses of a factor for each row of a weight gradient's left operand, and of its right.

    They cancel, and move half of each left row's size to the right. Otherwise a huge gradient that
    meets zeros, as layer norm's does at a fresh state, would crowd out the rows that count.
    """
    emit, lanes = left.emit, 2 * blocking.target.lanes
    lefts, rights = (emit.stack_bytes(8 * OUTER_WORDS) for _ in range(2))
    with emit.loop(0, depth) as row:
        sizes = _Magnitudes(emit, lanes)

        def measure(at: Value, mask: Value | None) -> None:
            sizes.add((left + row * stride + 4 * at).load(vector(FLOAT, lanes), mask))

        emit.over_vectors(0, width, lanes, measure)
        largest = sizes.largest.get().folded(Value.at_least).convert("bitcast", FLOAT)
        root = (largest < 1e37).choose(largest, 1.0).apply("sqrt")
        (lefts + 4 * row).store(1.0 / root.at_least(1e-19))
        (rights + 4 * row).store(root)
    return lefts, rights


def scale_panel(
    blocking: Blocking,
    out: Value,
    source: tuple[Value, Value],
    depth: Value,
    mask: Value | None,
    factors: Value | None,
) -> None:
    """Writes a panel's row of units at `out`, then its rows of words."""
    emit, columns, (address, stride) = out.emit, blocking.target.panel, source
    floats = vector(FLOAT, columns)

    def over_pairs(body: Callable[[Value, Value, Value], None]) -> None:
        def row(number: Value) -> Value:
            values = (address + number * stride).load(floats, mask)
            if factors is None:
                return values
            return values * (factors + 4 * number).load(FLOAT).splat(columns)

        with emit.loop(0, depth >> 1) as word:
            body(word, row(2 * word), row(2 * word + 1))
        with emit.when((depth & 1) > 0):
            body(depth >> 1, row(depth - 1), emit.constant(floats, 0.0))

    even, odd = _Magnitudes(emit, columns), _Magnitudes(emit, columns)

    def measure(_: Value, first: Value, second: Value) -> None:
        even.add(first)
        odd.add(second)

    over_pairs(measure)
    largest = even.largest.get().at_least(odd.largest.get())
    unit = _unit(largest, even.squares.get() + odd.squares.get())
    out.store(unit)
    rounded = _rounding(unit)

    def write(word: Value, first: Value, second: Value) -> None:
        words = rounded(first) & 0xFFFF | rounded(second) << 16
        (out + (word + 1) * blocking.word_row_bytes).store(words)

    over_pairs(write)
