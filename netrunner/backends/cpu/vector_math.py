"""Functions as polynomials and bit tricks, since a call to libm would end vectorisation.

Coefficients are minimax fits, with errors near float32's own rounding.
"""

from collections.abc import Callable, Sequence
from math import log as ln

from netrunner.backends.cpu.emitter import Value
from netrunner.backends.cpu.ir_types import FLOAT, WORD
from netrunner.graph.kernel import HASH_MULTIPLIERS

_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127
_EXP = (1.0, 0.999999707, 0.49999149, 0.166676366, 0.041897998, 0.00829032006)
_TANH_RANGE = 10.0  # the fit is just past 1 here, so that clipping gives exactly 1
_TANH_ABOVE = (1.0, 0.134528651, 0.00358165096, 2.20670728e-05, 1.54898242e-08)
_TANH_BELOW = (1.0, 0.467861949, 0.0262023676, 0.000342799696, 8.62379459e-07)
_SQRT_HALF_BITS = 0x3F3504F3


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def _exp(x: Value, sign: int = 1) -> Value:
    """Of sign * x, as 2**n * exp(rest)."""
    x = x.at_least(-87.0).at_most(87.0)
    # Adding this rounds to a whole number, and leaves n's exponent field in the low bits.
    rounder = 1.5 * 2**_MANTISSA_BITS + _EXPONENT_BIAS
    shifted = x * (sign / ln(2)) + rounder
    rest = (shifted - rounder) * (-sign * ln(2)) + x
    power = (shifted.convert("bitcast", WORD) << _MANTISSA_BITS).convert("bitcast", FLOAT)
    return _polynomial(rest, [term * sign**order for order, term in enumerate(_EXP)]) * power


def _tanh(x: Value) -> Value:
    x = x.at_least(-_TANH_RANGE).at_most(_TANH_RANGE)
    square = x * x
    ratio = x * _polynomial(square, _TANH_ABOVE) / _polynomial(square, _TANH_BELOW)
    return ratio.at_least(-1.0).at_most(1.0)


def _log(x: Value) -> Value:
    """For positive x, as n * ln 2 + 2 * atanh((m - 1) / (m + 1)) with m near 1."""
    bits = x.convert("bitcast", WORD)
    biased = (bits + ((_EXPONENT_BIAS << _MANTISSA_BITS) - _SQRT_HALF_BITS)) >> _MANTISSA_BITS
    exponent = biased - _EXPONENT_BIAS
    mantissa = (bits - (exponent << _MANTISSA_BITS)).convert("bitcast", FLOAT)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = ratio * _polynomial(ratio * ratio, [2 / odd for odd in (1, 3, 5, 7, 9)])
    return exponent.convert("sitofp", FLOAT) * ln(2) + series + x * 0.0  # keeps NaN


def _uniform(*parts: Value) -> Value:
    state = parts[0].convert("fptosi", WORD) & 0
    for part in parts:
        state = (state ^ part.convert("fptosi", WORD)) * HASH_MULTIPLIERS[0]
        state = (state ^ state >> 15) * HASH_MULTIPLIERS[1]
        state = state ^ state >> 13
    return (state >> 8).convert("sitofp", FLOAT) * 2.0**-24


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "neg": lambda a: -a,
    "abs": lambda a: a.apply("fabs"),
    "exp": _exp,
    "log": _log,
    "tanh": _tanh,
    "sigmoid": lambda a: 1.0 / (_exp(a, -1) + 1.0),
    "sqrt": lambda a: a.apply("sqrt"),
    "floor": lambda a: a.apply("floor"),
    "less": lambda a, b: a.compare("<", b),
    "at_most": lambda a, b: a.compare("<=", b),
    "equal": lambda a, b: a.compare("==", b),
    "where": lambda test, a, b: test.choose(a, b),
    "uniform": _uniform,
}
