"""Update rules, each a few lines of arithmetic that every back end fuses into one kernel."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

from netrunner.config.net_options import NetOptions
from netrunner.graph.expr import Expr, sqrt

LARGEST = 3e38  # that float32 holds


class Controls(NamedTuple):
    """An update's numbers. They live on the device, so that changing one compiles nothing."""

    rate: Expr
    decay: Expr
    momentum: Expr
    b1: Expr
    b2: Expr
    b1_rest: Expr  # 1 - b1, taken before rounding to float32
    b2_rest: Expr
    eps: Expr
    max_grad_norm: Expr
    first_correction: Expr  # Adam's 1 / (1 - b1 ** updates)
    second_correction: Expr
    average_share: Expr


def control_values(net: NetOptions, rate: float, updates: int) -> list[float]:
    """In the order of `Controls`."""
    betas = [net.b1, net.b2, 1 - net.b1, 1 - net.b2]
    corrections = [1 / (1 - net.b1**updates), 1 / (1 - net.b2**updates)]
    average_share = (1 - net.average) / (1 - net.average**updates)
    values = [rate, net.decay, net.momentum, *betas, net.eps, net.max_grad_norm, *corrections]
    return [value if value < LARGEST else inf for value in (*values, average_share)]


class Rule(NamedTuple):
    memories: tuple[str, ...]
    # (options, controls, is a matrix, weight, gradient, memories) -> (direction, new memories)
    step: Callable[[NetOptions, Controls, bool, Expr, Expr, list[Expr]], tuple[Expr, list[Expr]]]


def _sgd(
    _: NetOptions, now: Controls, matrix: bool, weight: Expr, gradient: Expr, memories: list[Expr]
) -> tuple[Expr, list[Expr]]:
    velocity = now.momentum * memories[0] + gradient
    if matrix:
        velocity += now.decay * weight
    return velocity, [velocity]


def _adam(
    net: NetOptions, now: Controls, matrix: bool, weight: Expr, gradient: Expr, memories: list[Expr]
) -> tuple[Expr, list[Expr]]:
    if net.rule == "adam":
        gradient += now.decay * weight
    mean = now.b1 * memories[0] + now.b1_rest * gradient
    square = now.b2 * memories[1] + now.b2_rest * gradient * gradient
    direction = mean * now.first_correction / (sqrt(square * now.second_correction) + now.eps)
    if net.rule == "adamw" and matrix:
        direction += now.decay * weight
    return direction, [mean, square]


_ADAM = Rule(("mean", "square"), _adam)
RULES = {"sgd": Rule(("velocity",), _sgd), "adam": _ADAM, "adamw": _ADAM}
