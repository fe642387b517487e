"""Kernel lines as C expressions, for CUDA and for exported C."""

import numpy as np

from netrunner.graph.kernel import Line

_TEMPLATES = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "neg": "-({})",
    "abs": "fabsf({})",
    "exp": "expf({})",
    "log": "logf({})",
    "tanh": "tanhf({})",
    "sigmoid": "1.0f / (1.0f + expf(-({})))",
    "sqrt": "sqrtf({})",
    "floor": "floorf({})",
    "less": "{} < {}",
    "at_most": "{} <= {}",
    "equal": "{} == {}",
    "where": "{} ? {} : {}",
}


def c_float(value: float) -> str:
    """The shortest literal that gives this finite float32."""
    return f"{np.format_float_scientific(np.float32(value), trim='0')}f"


def c_expression(line: Line, arguments: list[str]) -> str:
    """Constants and arithmetic. Loads, positions, reductions and `uniform` are the caller's."""
    return c_float(line.value) if line.op == "constant" else _TEMPLATES[line.op].format(*arguments)
