"""Rows are copied whole whatever their layout."""

import numpy as np
import pytest

from netrunner.backends.host import copy_rows

VALUES = np.random.default_rng(0).standard_normal((40, 60, 6)).astype(np.float32)
SOURCES = {
    "time-major": VALUES.swapaxes(0, 1),
    "some columns": VALUES[::-1, :, 1:4],
    "every other column": VALUES[..., ::2],
    "column-major": np.asfortranarray(VALUES),
    "repeated": np.broadcast_to(VALUES[0], VALUES.shape),
    "float64": VALUES.astype(np.float64),
    "big-endian": VALUES.astype(">f4"),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_copy_equals_its_source(name):
    source = SOURCES[name]
    np.testing.assert_array_equal(copy_rows(np.empty(source.shape, np.float32), source), source)
