"""Products in int16 are close to exact ones, at any scale, and hide no NaN or infinity."""

import numpy as np
import pytest

from netrunner.backends.base import Extent
from netrunner.backends.cpu.backend import CpuBackend
from netrunner.backends.cpu.target import available_builds, choose_target
from netrunner.backends.reference import ReferenceBackend
from netrunner.engine.backpropagator import Backpropagator
from netrunner.graph import passes
from netrunner.graph.ops import Outer, Product
from netrunner.graph.tensor import NumberType, Rows, Tensor
from tests.support.random_branches import branching_case
from tests.support.random_networks import (
    assert_conforms,
    make_case,
    random_case,
    relative_error,
    started,
)

BUILDS = [name for name in available_builds() if "int16" in choose_target(name).precisions]
pytestmark = pytest.mark.skipif(not BUILDS, reason="no int16 on this processor")
KINDS = ["product", "transposed", "outer"]


def multiplied(kind, a, b, build=None):
    """a @ b, through one of the three kinds of product."""
    backend = CpuBackend("int16", 2, build)

    def holding(values, rows):
        tensor = Tensor("operand", rows, *values.shape, kept=True, number=NumberType.INT16)
        backend.write(tensor, values)
        return tensor.view

    out = holding(np.zeros((len(a), b.shape[1])), Rows.FIXED if kind == "outer" else Rows.STEP)
    if kind == "outer":
        op, rows = Outer(out, holding(a.T, Rows.STEP), holding(b, Rows.STEP)), len(b)
    else:
        weights = holding(b.T if kind == "transposed" else b, Rows.FIXED)
        op, rows = Product(out, holding(a, Rows.STEP), weights, kind == "transposed"), len(a)
    executable = backend.compile([op])
    executable.refresh()
    executable.run(Extent(np.array([rows]), rows, rows))
    return backend.read(out.tensor)


def operands(rows=13, depth=1101, columns=75):
    random = np.random.default_rng(0)
    return random.standard_normal((rows, depth)), random.standard_normal((depth, columns))


def error(actual, expected, axis=None):
    return np.linalg.norm(actual - expected, axis=axis) / np.linalg.norm(expected, axis=axis)


@pytest.mark.parametrize("seed", range(50, 65))
def test_random_networks_match_the_reference(seed, monkeypatch):
    monkeypatch.setattr(passes, "_THINNEST_INT16", 1)
    backend = CpuBackend("int16", 1 + seed % 3, BUILDS[seed // 3 % len(BUILDS)])
    assert_conforms(random_case(seed, 70, smooth=True), backend, 3e-3)


@pytest.mark.parametrize("seed", range(7000, 7005))
def test_branching_networks_match_the_reference(seed, monkeypatch):
    monkeypatch.setattr(passes, "_THINNEST_INT16", 1)
    assert_conforms(branching_case(seed, 45), CpuBackend("int16", 1 + seed % 3), 3e-3)


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [1, 2, 13])
def test_a_product_is_closer_than_tf32(kind, build, rows):
    def in_tf32(values):
        fraction, exponent = np.frexp(values)
        return np.ldexp(np.round(fraction * 2048) / 2048, exponent)

    a, b = operands(rows, columns=331)
    assert error(multiplied(kind, a, b, build), a @ b) < error(in_tf32(a) @ in_tf32(b), a @ b)


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [1e-25, 1.0, 1e25])
def test_the_largest_possible_sums_do_not_overflow(kind, build, size):
    for depth in (1, 2, 384, 512, 1024):
        a, b = np.full((7, depth), size), np.tile([1.0, -1.0], (depth, 9))
        np.testing.assert_allclose(multiplied(kind, a, b, build), a @ b, rtol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_rows_and_columns_keep_their_digits_over_twelve_orders_of_magnitude(kind):
    a, b = operands()
    by_row, by_column = np.geomspace(1e-9, 1e3, 13)[:, None], np.geomspace(1e-9, 1e3, 75)
    assert error(multiplied(kind, a * by_row, b), a * by_row @ b, 1).max() < 1e-3
    assert error(multiplied(kind, a, b * by_column), a @ (b * by_column), 0).max() < 1e-3


def test_each_sequence_keeps_its_gradient_over_twelve_orders_of_magnitude():
    layers = [{"lstm": {"output": 48}}, {"gru": {"output": 40}}]
    case = make_case({"net": {"inputs": 33}, "layers": layers}, [9] * 13)
    sizes = np.tile(np.geomspace(1e-9, 1e3, 13), 9)[:, None]
    seed = np.random.default_rng(0).standard_normal((9 * 13, 40)) * sizes
    results = []
    for backend in (CpuBackend("int16"), ReferenceBackend("float64")):
        propagator = started(Backpropagator, case, backend, True)
        propagator.forward(case.batch)
        results.append((propagator.backward(seed, {})["inputs"], propagator.gradients.fetch()))
    (inputs, weights), (exact_inputs, exact_weights) = results
    assert 1e-5 < error(inputs, exact_inputs, 1).max() < 3e-3
    assert relative_error(weights, exact_weights) < 3e-3


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_special_values_land_where_they_do_in_float32(kind, build, special):
    a, b = (np.sign(each) + each for each in operands())
    a[1], b[:, 2] = 0, 0
    a[3, 700], b[5, 4] = special, special
    with np.errstate(invalid="ignore"):
        expected = (a[:, :, None] * b).sum(1)
    actual, finite = multiplied(kind, a, b, build), np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    np.testing.assert_array_equal(actual == 0, expected == 0)
    assert error(actual[finite], expected[finite]) < 1e-3


def test_int16_stands_in_for_bf16_and_says_so():
    backend = CpuBackend("bf16", build="avx2")
    assert (backend.precision, backend.target.vnni) == ("int16", False)
    assert backend.notes == ["this processor has no bf16 products, so int16 is used"]
