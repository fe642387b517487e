"""Update rules, each a few lines of arithmetic that every back end fuses into one kernel."""

from collections.abc import Callable
from typing import NamedTuple

from netrunner.config.net_options import NetOptions
from netrunner.graph.expr import Expr, sqrt


class Controls(NamedTuple):
    """Numbers that change from update to update, and so live on the device."""

    rate: Expr
    first_correction: Expr  # Adam's 1 / (1 - b1 ** updates)
    second_correction: Expr
    average_share: Expr


class Rule(NamedTuple):
    memories: tuple[str, ...]
    # (options, controls, is a matrix, weight, gradient, memories) -> (direction, new memories)
    step: Callable[[NetOptions, Controls, bool, Expr, Expr, list[Expr]], tuple[Expr, list[Expr]]]


def _sgd(
    net: NetOptions, _: Controls, matrix: bool, weight: Expr, gradient: Expr, memories: list[Expr]
) -> tuple[Expr, list[Expr]]:
    velocity = net.momentum * memories[0] + gradient
    if matrix:
        velocity += net.decay * weight
    return velocity, [velocity]


def _adam(
    net: NetOptions, now: Controls, matrix: bool, weight: Expr, gradient: Expr, memories: list[Expr]
) -> tuple[Expr, list[Expr]]:
    if net.rule == "adam":
        gradient += net.decay * weight
    mean = net.b1 * memories[0] + (1 - net.b1) * gradient
    square = net.b2 * memories[1] + (1 - net.b2) * gradient * gradient
    direction = mean * now.first_correction / (sqrt(square * now.second_correction) + net.eps)
    if net.rule == "adamw" and matrix:
        direction += net.decay * weight
    return direction, [mean, square]


_ADAM = Rule(("mean", "square"), _adam)
RULES = {"sgd": Rule(("velocity",), _sgd), "adam": _ADAM, "adamw": _ADAM}
