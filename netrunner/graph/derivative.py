"""Reverse-mode derivatives of traced expressions."""

from collections.abc import Callable

from netrunner.graph.expr import ZERO, Expr, column_sum, ordered, row_sum, where
from netrunner.graph.tensor import View

# For each operation: (gradient of the result, result, *arguments) -> gradient of each argument.
# A value that is broadcast over rows or columns keeps its gradient unsummed until it reaches the
# reduction, or the vector, that it came from.
_RULES: dict[str, Callable[..., tuple[Expr | None, ...]]] = {
    "add": lambda d, y, a, b: (d, d),
    "sub": lambda d, y, a, b: (d, -d),
    "mul": lambda d, y, a, b: (d * b, d * a),
    "div": lambda d, y, a, b: (d / b, -(d * (y / b))),
    "neg": lambda d, y, a: (-d,),
    "abs": lambda d, y, a: (where(a < 0, -d, d),),
    "exp": lambda d, y, a: (d * y,),
    "log": lambda d, y, a: (d / a,),
    "tanh": lambda d, y, a: (d * (1 - y * y),),
    "sigmoid": lambda d, y, a: (d * (y - y * y),),
    "sqrt": lambda d, y, a: (d * where(y <= 0, 0, 0.5 / y),),
    "where": lambda d, y, test, a, b: (None, where(test, d, 0), where(test, 0, d)),
    "row_sum": lambda d, y, a: (row_sum(d),),
    "column_sum": lambda d, y, a: (column_sum(d),),
}


def derivatives(seeds: list[tuple[Expr, Expr]], wanted: Callable[[View], bool]) -> dict[View, Expr]:
    """Given (value, its gradient) pairs, the gradient of each wanted view that they load."""
    nodes = ordered(value for value, _ in seeds)
    live: set[Expr] = set()
    for each in nodes:
        if each.op == "load":
            if wanted(each.value):
                live.add(each)
        elif each.op in _RULES and not live.isdisjoint(each.args):
            live.add(each)

    gradient: dict[Expr, Expr] = {}
    for value, seed in seeds:
        gradient[value] = gradient.get(value, ZERO) + seed
    for each in reversed(nodes):
        if each in live and each in gradient and each.args:
            passed = _RULES[each.op](gradient[each], each, *each.args)
            for arg, part in zip(each.args, passed, strict=True):
                if part is not None and arg in live:
                    gradient[arg] = gradient.get(arg, ZERO) + part
    return {
        each.value: gradient[each]
        for each in nodes
        if each.op == "load" and each in live and each in gradient
    }
