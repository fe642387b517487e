"""The graph refuses shapes that don't fit, and its gradients match sums worked out by hand."""

import numpy as np
import pytest

from netrunner.backends.cpu.backend import CpuBackend
from netrunner.backends.reference import ReferenceBackend
from netrunner.engine.batch import Packing
from netrunner.graph.backward import Backward, Seed
from netrunner.graph.builder import Capacity, Graph
from netrunner.graph.expr import ZERO, column_sum, load, row_sum, sigmoid, softplus, tanh
from netrunner.graph.ops import Store, tensors
from netrunner.graph.passes import finish
from netrunner.graph.resampling import Taps
from netrunner.graph.tensor import Rows, Tensor
from netrunner.support.errors import ShapeError

ROWS = 6


class Bench:
    """A graph over given arrays, which runs forward and backward on one sequence."""

    def __init__(self, backend):
        self.backend, self.random = backend, np.random.default_rng(0)
        self.graph = Graph(Capacity(ROWS, 1), backend.partial_rows)
        self.inputs, self.totals = [], {}

    def _filled(self, tensor):
        values = self.random.standard_normal((tensor.height, tensor.width))
        self.backend.write(tensor, values)
        return values

    def input(self, width):
        self.inputs.append(self.graph.tensor("x", Rows.STEP, width, kept=True))
        return load(self.inputs[-1].view), self._filled(self.inputs[-1])

    def parameter(self, height, width):
        tensor = Tensor("w", Rows.FIXED if height > 1 else Rows.ONE, height, width, kept=True)
        self.totals[tensor] = Tensor("d.w", tensor.rows, height, width, kept=True)
        return tensor.view, self._filled(tensor)

    def run(self, value):
        """The value, a random gradient for it, and those of the inputs and then the parameters."""
        output = self.graph.copy(value, "output", kept=True)
        given = self.graph.tensor("seed", Rows.STEP, value.width, kept=True)
        seed, backward = self._filled(given), Backward(self.graph, self.totals, self.inputs)
        program = self.graph.ops + backward.run(
            self.graph.ops, [Seed(load(output), load(given.view))]
        )
        finish([program])
        executable = self.backend.compile(program)
        executable.refresh()
        executable.run(Packing([ROWS]).extent)
        results = [*map(backward.gradients.get, self.inputs), *self.totals.values()]
        return self.backend.read(output.tensor), seed, *map(self.backend.read, results)


@pytest.fixture(params=["reference", "cpu"])
def bench(request):
    return Bench(ReferenceBackend("float64") if request.param == "reference" else CpuBackend())


def assert_all_close(*pairs):
    for actual, expected in pairs:
        np.testing.assert_allclose(actual, expected, atol=2e-5)


def test_unequal_widths_are_refused(bench):
    (narrow, _), (wide, _) = bench.input(2), bench.input(4)
    with pytest.raises(ShapeError, match="widths 2 and 4"):
        narrow + wide
    with pytest.raises(ShapeError, match="width 2, not 4"):
        bench.graph.assign(wide.value, narrow)
    with pytest.raises(ShapeError, match="maps 4 values to 3, not 2 to 3"):
        bench.graph.product(narrow, bench.parameter(4, 3)[0], "product")


def test_unequal_rows_are_refused(bench):
    graph, (x, _) = bench.graph, bench.input(2)
    with pytest.raises(ShapeError, match="other rows"):
        graph.copy(x + load(graph.tensor("pooled", Rows.STREAM, 2).view), "sum")
    (halved,) = graph.resample(x, Taps((0,), 1, 2), None)
    with pytest.raises(ShapeError, match="other rows"):
        graph.copy(x + load(halved), "sum")


def test_a_state_may_not_read_one_of_another_width(bench):
    with pytest.raises(ShapeError, match="another width"):
        bench.graph.loop([ZERO, ZERO], [1, 3], lambda s: ([s[0], s[0] + s[1]], s[1]), None)


def test_a_column_times_a_wide_value_gets_the_sum_of_its_gradients(bench):
    (column, c), (wide, w), (scalar, s) = bench.input(1), bench.input(19), bench.parameter(1, 1)
    y, d, d_column, d_wide, d_scalar = bench.run(column * wide * load(scalar))
    assert_all_close(
        (y, c * w * s),
        (d_column, (d * w * s).sum(1, keepdims=True)),
        (d_wide, d * c * s),
        (d_scalar, [[(d * c * w).sum()]]),
    )


def test_a_column_gets_its_sum_beside_a_sum_down_columns(bench):
    (column, _), (wide, w) = bench.input(1), bench.input(5)
    _, d, d_column, _ = bench.run(column * column_sum(wide))
    assert_all_close((d_column, (d * w.sum(0)).sum(1, keepdims=True)))


def test_a_row_sum_stored_in_one_column_passes_its_gradient_back_once(bench):
    graph, (wide, w) = bench.graph, bench.input(7)
    total = graph.tensor("total", Rows.STEP, 1).view
    graph.pointwise([Store(total, row_sum(wide * wide))], Rows.STEP, 7)
    y, d, d_wide = bench.run(load(total))
    assert_all_close((y, (w * w).sum(1, keepdims=True)), (d_wide, 2 * d * w))


def test_a_matrix_used_both_ways_round_gets_both_gradients(bench):
    graph, (x, v), (matrix, w) = bench.graph, bench.input(3), bench.parameter(3, 5)
    hidden = tanh(load(graph.product(x, matrix, "forth")))
    y, d, d_x, d_matrix = bench.run(load(graph.product(hidden, matrix, "back", transposed=True)))
    h = np.tanh(v @ w)
    inner = d @ w * (1 - h * h)
    assert_all_close((y, h @ w.T), (d_x, inner @ w.T), (d_matrix, d.T @ h + v.T @ inner))


def test_values_side_by_side_share_out_their_gradient(bench):
    (a, u), (b, v) = bench.input(2), bench.input(3)
    y, d, d_a, d_b = bench.run(bench.graph.concatenate([a, 2 * a, b], "joined"))
    assert_all_close(
        (y, np.hstack([u, 2 * u, v])), (d_a, d[:, :2] + 2 * d[:, 2:4]), (d_b, d[:, 4:])
    )


def test_softplus_holds_at_any_size(bench):
    x, v = bench.input(4)
    y, d, d_x = bench.run(softplus(200 * x) / 200)
    assert_all_close((y, np.logaddexp(0, 200 * v) / 200), (d_x, d * (1 + np.tanh(100 * v)) / 2))


def test_arithmetic_fuses_and_unread_work_is_dropped(bench):
    graph, (x, _) = bench.graph, bench.input(4)
    unread = graph.copy(tanh(x), "unread")
    graph.copy(sigmoid(x) * x + 1, "output", kept=True)
    finish([graph.ops])
    assert len(graph.ops) == 1
    assert unread.tensor not in tensors(graph.ops)
