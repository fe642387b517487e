"""Every operation in plain NumPy: slow, easy to believe, and what other back ends must match."""

from collections.abc import Callable
from typing import Any

import numpy as np

from netrunner.backends.base import NO_ROWS, Executable, Extent
from netrunner.backends.host import HostBackend
from netrunner.graph.kernel import HASH_MULTIPLIERS, kernel_of
from netrunner.graph.ops import Gather, Loop, Op, Outer, Pointwise, Product, primitives
from netrunner.graph.tensor import Rows, View


def _uniform(*parts: np.ndarray) -> np.ndarray:
    state = np.zeros((1, 1), np.uint32)
    for part in parts:
        state = (state ^ np.asarray(part).astype(np.uint32)) * np.uint32(HASH_MULTIPLIERS[0])
        state = (state ^ state >> 15) * np.uint32(HASH_MULTIPLIERS[1])
        state ^= state >> 13
    return (state >> 8).astype(np.float32) / (1 << 24)


FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "sqrt": np.sqrt,
    "floor": np.floor,
    "less": np.less,
    "at_most": np.less_equal,
    "equal": np.equal,
    "where": np.where,
    "uniform": _uniform,
}
_REDUCTIONS: dict[str, tuple[Callable[..., np.ndarray], int]] = {
    "row_sum": (np.sum, 1),
    "row_max": (np.max, 1),
    "column_sum": (np.sum, 0),
}


class ReferenceBackend(HostBackend):
    kind = "reference"
    description = "NumPy reference"

    def __init__(self, precision: str = "float32") -> None:
        super().__init__()
        self.precision = "float64" if precision == "float64" else "float32"
        self.dtype = np.dtype(self.precision).type

    def compile(self, program: list[Op]) -> Executable:
        return _Interpreter(self, program)

    def product(self, op: Product, left: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return left @ (weights.T if op.transposed else weights)

    def rows(self, op: Gather, table: np.ndarray) -> np.ndarray:
        return table


class _Interpreter(Executable):
    def __init__(self, backend: ReferenceBackend, program: list[Op]) -> None:
        self._backend, self._program = backend, program
        self._kernels = {
            op: kernel_of(op) for op in primitives(program) if isinstance(op, Pointwise)
        }

    def run(self, extent: Extent = NO_ROWS) -> None:
        with np.errstate(all="ignore"):
            for op in self._program:
                if isinstance(op, Loop):
                    starts = np.cumsum(extent.counts) - extent.counts
                    steps = list(zip(starts.tolist(), extent.counts.tolist(), strict=True))
                    for start, count in reversed(steps) if op.reverse else steps:
                        for inner in op.body:
                            self._execute(inner, start, count)
                else:
                    counts = {Rows.STEP: extent.rows, Rows.STREAM: extent.streams}
                    self._execute(op, 0, counts.get(op.rows, getattr(op, "height", 1)))

    def _execute(self, op: Op, start: int, count: int) -> None:
        def rows(view: View) -> np.ndarray:
            first = start if view.tensor.rows is Rows.STEP else 0
            return whole(view)[first : first + count]

        def whole(view: View) -> np.ndarray:
            return self._backend.array(view.tensor)[:, view.span]

        assert not isinstance(op, Loop)
        if count == 0:
            return
        if isinstance(op, Pointwise):
            self._pointwise(op, rows, start, count)
        elif isinstance(op, Product):
            result = self._backend.product(op, rows(op.left), whole(op.weights))
            rows(op.out)[:] = rows(op.out) + result if op.accumulate else result
        elif isinstance(op, Gather):
            table = self._backend.rows(op, whole(op.table))
            rows(op.out)[:] = table[rows(op.ids)[:, 0].astype(int)]
        elif isinstance(op, Outer):
            whole(op.out)[:] += rows(op.left).T @ rows(op.right)
        else:
            np.add.at(whole(op.out), rows(op.left)[:, 0].astype(int), rows(op.right))

    def _pointwise(
        self, op: Pointwise, rows: Callable[[View], np.ndarray], start: int, count: int
    ) -> None:
        kernel, views = self._kernels[op]
        dtype, shape = self._backend.dtype, (count, op.width)
        positions = {
            "row": np.arange(start, start + count, dtype=dtype)[:, None],
            "column": np.arange(op.width, dtype=dtype)[None],
            "row_count": dtype(count),
        }
        values: list[Any] = []
        for line in kernel.lines:
            args = [values[arg] for arg in line.args]
            if line.op == "constant":
                values.append(dtype(line.value))
            elif line.op == "load":
                values.append(rows(views[int(line.value)]).copy())
            elif line.op in positions:
                values.append(positions[line.op])
            elif line.op in _REDUCTIONS:
                reduce, axis = _REDUCTIONS[line.op]
                values.append(reduce(np.broadcast_to(args[0], shape), axis, keepdims=True))
            else:
                values.append(FUNCTIONS[line.op](*args))
        for output in kernel.outputs:
            target, value = rows(views[output.operand]), values[output.line]
            if output.summed:
                target[0] += np.broadcast_to(value, shape).sum(0)
            else:
                target[:] = value
