"""A traced program run on one sequence in NumPy, for the numbers that an export must hold."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from netrunner.backends.reference import FUNCTIONS
from netrunner.graph.expr import Expr, ordered
from netrunner.graph.ops import Gather, Loop, Pointwise, Product, downsampling_of, tensors
from netrunner.graph.resampling import Resample
from netrunner.graph.tensor import Rows, View
from netrunner.interop.program import Flatten, TracedNetwork
from netrunner.interop.quantizing import Int8Arithmetic

_REDUCTIONS: dict[str, Any] = {"row_sum": np.sum, "row_max": np.max}


def evaluate(roots: Iterable[Expr], read: Callable[[View], np.ndarray], width: int) -> dict:
    """The value of each expression, and of each of its parts."""
    values: dict[Expr, Any] = {}
    for each in ordered(roots):
        args = [values[arg] for arg in each.args]
        if each.op == "load":
            values[each] = np.array(read(each.value), np.float64)
        elif each.op in ("constant", "column"):
            values[each] = np.arange(width) if each.op == "column" else np.float64(each.value)
        elif each.op in _REDUCTIONS:
            values[each] = _REDUCTIONS[each.op](args[0] * np.ones(width), -1, keepdims=True)
        else:
            with np.errstate(all="ignore"):
                values[each] = args[0] if each.op == "no_gradient" else FUNCTIONS[each.op](*args)
    return values


def interpret(
    program: TracedNetwork, feeds: Mapping[str, np.ndarray], int8: Int8Arithmetic
) -> np.ndarray:
    """The output's rows, from a zero state. `feeds` has [rows, width] for each of the program's."""
    steps, arrays = len(feeds["inputs"]), {}
    for tensor in tensors(program.ops):
        rows = -(-steps // tensor.downsampling) if tensor.rows is Rows.STEP else 1
        arrays[tensor] = np.zeros((rows, tensor.width))
    arrays |= {tensor: np.atleast_2d(values) for tensor, values in program.constants.items()}
    arrays |= {tensor: feeds[name] for name, tensor in program.feeds.items()}
    arrays |= {tensor: np.array([[-(-steps // each)]]) for each, tensor in program.lengths.items()}

    def run(op: Any, rows: slice) -> None:
        def at(view: View) -> np.ndarray:
            return arrays[view.tensor][rows if view.tensor.rows is Rows.STEP else ..., view.span]

        if isinstance(op, Loop):
            for step in range(-(-steps // (downsampling_of(op) or 1)))[:: -1 if op.reverse else 1]:
                for inner in op.body:
                    run(inner, slice(step, step + 1))
        elif isinstance(op, Pointwise):
            values = evaluate([store.value for store in op.stores], at, op.width)
            for store in op.stores:
                at(store.view)[:] = values[store.value]
        elif isinstance(op, Product):
            product = int8.product(op, at(op.left), at(op.weights))
            at(op.out)[:] = at(op.out) + product if op.accumulate else product
        elif isinstance(op, Gather):
            at(op.out)[:] = int8.rows(op, at(op.table))[at(op.ids)[:, 0].astype(int)]
        elif isinstance(op, Flatten):
            at(op.out)[:] = at(op.steps).ravel()
        else:
            at(op.writes[0])[:] = _taps(op, at(op.reads[0]), steps)

    for op in program.ops:
        run(op, slice(None))
    return arrays[program.output.tensor]


def _taps(op: Resample, source: np.ndarray, steps: int) -> np.ndarray:
    latest = np.arange(0, steps, op.taps.downsampling) // op.taps.source_downsampling
    rows = latest[:, None] + op.taps.offsets
    inside = (rows >= 0) & (rows < len(source))
    return np.where(inside[..., None], source[rows * inside], 0).reshape(len(rows), -1)
