"""Elementwise arithmetic, traced: running plain Python on `Expr` values records the maths."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from netrunner.graph.tensor import Rows, View
from netrunner.support.errors import ShapeError

ROW_REDUCTIONS = ("row_sum", "row_max")
COLUMN_REDUCTIONS = ("column_sum",)
REDUCTIONS = ROW_REDUCTIONS + COLUMN_REDUCTIONS
COMPARISONS = ("less", "at_most", "equal")


@dataclass(frozen=True, eq=False)
class Expr:
    """A value at every row and column of an operation. Equal expressions are one object."""

    op: str
    args: tuple[Expr, ...]
    value: Any  # a constant's number or a load's view
    width: int
    rows: Rows

    def __add__(self, other: Number) -> Expr:
        other = lift(other)
        if self is ZERO or other is ZERO:
            return other if self is ZERO else self
        return node("add", self, other)

    def __sub__(self, other: Number) -> Expr:
        return self if lift(other) is ZERO else node("sub", self, other)

    def __mul__(self, other: Number) -> Expr:
        other = lift(other)
        if self is ONE or other is ONE:
            return other if self is ONE else self
        return node("mul", self, other)

    def __truediv__(self, other: Number) -> Expr:
        return node("div", self, other) if isinstance(other, Expr) else self * (1 / other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: float) -> Expr:
        return node("sub", other, self)

    def __rtruediv__(self, other: float) -> Expr:
        return node("div", other, self)

    def __neg__(self) -> Expr:
        return node("neg", self)

    def __abs__(self) -> Expr:
        return node("abs", self)

    def __lt__(self, other: Number) -> Expr:
        return node("less", self, other)

    def __le__(self, other: Number) -> Expr:
        return node("at_most", self, other)

    def __gt__(self, other: Number) -> Expr:
        return node("less", other, self)

    def __ge__(self, other: Number) -> Expr:
        return node("at_most", other, self)

    def __bool__(self) -> bool:
        raise TypeError("a traced value has no truth: use where(condition, yes, no)")


Number = Expr | float
_interned: WeakValueDictionary[tuple[Any, ...], Expr] = WeakValueDictionary()


def _intern(op: str, args: tuple[Expr, ...], value: Any, width: int, rows: Rows) -> Expr:
    return _interned.setdefault((op, args, value), Expr(op, args, value, width, rows))


def lift(value: Number) -> Expr:
    return value if isinstance(value, Expr) else _intern("constant", (), float(value), 1, Rows.ONE)


def load(view: View) -> Expr:
    return _intern("load", (), view, view.width, view.tensor.rows)


def node(op: str, *operands: Number) -> Expr:
    args = tuple(map(lift, operands))
    tests = int(op == "where")  # back ends take a comparison only as its first argument
    args = (*map(_as_comparison, args[:tests]), *map(_as_number, args[tests:]))
    width = max((arg.width for arg in args), default=1)
    if any(arg.width not in (1, width) for arg in args):
        widths = " and ".join(str(arg.width) for arg in args if arg.width > 1)
        raise ShapeError(f"'{op}' got values of widths {widths}", "make them equal, or one wide")
    return _intern(op, args, None, width, max((arg.rows for arg in args), default=Rows.ONE))


def _as_comparison(x: Expr) -> Expr:
    return x if x.op in COMPARISONS else abs(x) > 0


def _as_number(x: Expr) -> Expr:
    return where(x, 1, 0) if x.op in COMPARISONS else x


ZERO, ONE = lift(0), lift(1)
ROW = node("row")  # counts on from step to step inside a loop
COLUMN = node("column")
ROW_COUNT = node("row_count")  # inside a loop, this step's


def _unary(op: str) -> Callable[[Expr], Expr]:
    return lambda x: node(op, x)


exp, log, tanh, sigmoid, sqrt, floor = map(
    _unary, ["exp", "log", "tanh", "sigmoid", "sqrt", "floor"]
)
row_sum, row_max, column_sum = map(_unary, REDUCTIONS)
no_gradient = _unary("no_gradient")


def equal(a: Number, b: Number) -> Expr:
    return node("equal", a, b)


def where(condition: Expr, yes: Number, no: Number) -> Expr:
    if not isinstance(condition, Expr):  # `==` compares the objects, and gives a plain False
        raise TypeError("where() needs a traced comparison: use <, <=, >, >= or equal(a, b)")
    return node("where", condition, yes, no)


def maximum(a: Expr, b: Expr) -> Expr:
    """NaN in `b` passes through. At a tie the gradient goes to `a`."""
    return where(b <= a, a, b)


def softplus(x: Expr) -> Expr:
    """log(1 + exp(x)), which never overflows."""
    return where(x < 0, 0, x) + log(1 + exp(-abs(x)))


def clip(x: Expr, low: float, high: float) -> Expr:
    """NaN passes through, so that it is noticed."""
    return where(x <= low, low, where(x >= high, high, x))


def uniform(key: Expr, salt: int, column: Number = COLUMN) -> Expr:
    """In [0, 1): a hash of key, salt, row and column, the same on every device."""
    return node("uniform", key, salt, ROW, column)


def ordered(roots: Iterable[Expr]) -> list[Expr]:
    """Every expression that the roots depend on, each after its arguments."""
    done: dict[Expr, None] = {}
    waiting = list(roots)[::-1]
    while waiting:
        missing = [arg for arg in waiting[-1].args if arg not in done]
        if missing:
            waiting.extend(reversed(missing))
        else:
            done[waiting.pop()] = None
    return list(done)


def loads(roots: Iterable[Expr]) -> list[View]:
    return [each.value for each in ordered(roots) if each.op == "load"]


def reload(roots: list[Expr], move: Callable[[View], View]) -> list[Expr]:
    """The same expressions, reading from other views."""
    rebuilt: dict[Expr, Expr] = {}
    for each in ordered(roots):
        if each.op == "load":
            rebuilt[each] = load(move(each.value))
        else:
            rebuilt[each] = (
                node(each.op, *map(rebuilt.__getitem__, each.args)) if each.args else each
            )
    return [rebuilt[root] for root in roots]
