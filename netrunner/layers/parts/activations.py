"""darknet's activations. Each branch is taken so that a kink has darknet's slope and NaN passes."""

from collections.abc import Callable
from typing import Annotated

from pydantic import AfterValidator

from netrunner.graph.expr import Expr, clip, equal, exp, floor, sigmoid, tanh, where
from netrunner.options import AnyCase
from netrunner.support.errors import suggest


def _leaky(slope: float) -> Callable[[Expr], Expr]:
    return lambda x: where(x > 0, x, slope * x)


def _elu(x: Expr, floor_depth: float = 1.0) -> Expr:
    # exp() sees no positive value, so that the unused branch can't overflow into the gradient.
    return where(x >= 0, x, floor_depth * (exp(where(x >= 0, 0, x)) - 1))


def _stair(x: Expr) -> Expr:
    landing = floor(x / 2)
    return where(equal(floor(x), 2 * landing), landing, landing + x - floor(x))


ACTIVATIONS: dict[str, Callable[[Expr], Expr]] = {
    "linear": lambda x: x,
    "logistic": sigmoid,
    "loggy": lambda x: tanh(x / 2),
    "tanh": tanh,
    "relu": lambda x: where(x <= 0, 0, x),
    "leaky": _leaky(0.1),
    "revleaky": _leaky(0.1),
    "relie": _leaky(0.01),
    "ramp": lambda x: where(x > 0, 1.1 * x, 0.1 * x),
    "elu": _elu,
    "selu": lambda x: 1.0507 * _elu(x, 1.6732),
    "hardtan": lambda x: clip(x, -1, 1),
    "lhtan": lambda x: where(x <= 0, 0.001 * x, where(x >= 1, 1 + 0.001 * (x - 1), x)),
    "plse": lambda x: where(x < -4, 0.01 * (x + 4), where(x > 4, 1 + 0.01 * (x - 4), x / 8 + 0.5)),
    "stair": _stair,
    "gelu": lambda x: 0.5 * x * (1 + tanh(0.797885 * x + 0.035677 * x * x * x)),
}


def _known(name: str) -> str:
    if name == "sigmoid":
        return "logistic"
    if name not in ACTIVATIONS:
        raise ValueError("there is no such activation", suggest(name, ACTIVATIONS))
    return name


Activation = Annotated[str, AnyCase, AfterValidator(_known)]
