"""Weights as 8-bit whole numbers, with a scale for each unit. It needs no data.

Four weights of a unit share a 32-bit word. Each is read as 16 bits, with the byte below it for a
fraction, so that a Cortex-M4 multiplies two at once without unpacking them. Each byte is rounded
with that fraction in mind, and so is still within half a step of its weight.
"""

from typing import NamedTuple

import numpy as np

from netrunner.graph.ops import Gather, Product
from netrunner.graph.tensor import View
from netrunner.network.wiring import Network

FEWEST_INPUTS = 3  # with fewer, the scales would take as many bytes as the floats do
BLOCK = 512  # inputs that are rounded together: with more, each would keep too few digits
_LARGEST = 127
_BYTE_ORDER = (0, 2, 1, 3)  # the input whose weight each byte of a word holds, from the lowest


class PackedMatrix(NamedTuple):
    words: np.ndarray  # uint32 [inputs / 4, units]
    scales: np.ndarray  # what 1 stands for in each unit's 16-bit readings
    rounded: np.ndarray  # the weights that these amount to


def pack_matrix(weights: np.ndarray) -> PackedMatrix:
    """From [inputs, units]."""
    (inputs, units), scales = weights.shape, _scales(weights)
    targets = np.pad(weights / scales, ((0, -inputs % 4), (0, 0))).reshape(-1, 4, units)
    words, below = np.zeros((2, len(targets), units), np.uint32)
    for place, row in enumerate(_BYTE_ORDER):
        whole = np.rint(targets[:, row] - below / 256).clip(-128, _LARGEST)
        targets[:, row] = whole + below / 256
        below = whole.astype(np.int8).view(np.uint8).astype(np.uint32)
        words |= below << 8 * place
    return PackedMatrix(words, scales / 256, targets.reshape(-1, units)[:inputs] * scales)


def pack_table(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Plain int8 and its scales, for rows that are looked up and not multiplied."""
    scales = _scales(rows)
    return np.rint(rows / scales).astype(np.int8), scales


class Int8Arithmetic:
    """What an int8 header computes, in NumPy. It rounds the weights as it first meets them."""

    def __init__(self, network: Network | None) -> None:
        """Without a network, nothing is rounded."""
        self._parameters = network.parameters if network else {}
        self._tied = set(network.topology.tied.values()) if network else set()
        self._rounded: dict[tuple[View, str], np.ndarray] = {}

    def holds(self, weights: View) -> bool:
        """Whether they are kept in 8 bits."""
        return weights.tensor.name in self._parameters and weights.tensor.height >= FEWEST_INPUTS

    def is_tied(self, table: View) -> bool:
        """Then its rows are read from the matrix that is packed for the transposed product."""
        return self._parameters[table.tensor.name].layer in self._tied

    def product(self, op: Product, left: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if not self.holds(op.weights):
            return left @ (weights.T if op.transposed else weights)
        if (key := (op.weights, "transposed" * op.transposed)) not in self._rounded:
            rounded = pack_matrix(weights.T if op.transposed else weights).rounded
            self._rounded[key] = rounded.astype(weights.dtype)
        blocks = np.split(left, range(BLOCK, left.shape[1], BLOCK), 1)
        return np.hstack(list(map(_rounded_inputs, blocks))) @ self._rounded[key]

    def rows(self, op: Gather, table: np.ndarray) -> np.ndarray:
        if not self.holds(op.table):
            return table
        if (key := (op.table, "rows")) not in self._rounded:
            is_tied = self.is_tied(op.table)
            rows = pack_matrix(table.T).rounded.T if is_tied else np.multiply(*pack_table(table))
            self._rounded[key] = rows
        return self._rounded[key]


def _rounded_inputs(x: np.ndarray) -> np.ndarray:
    """As `model_quantize` in c/templates/products.h."""
    step = (np.abs(x).sum(1, keepdims=True) + 1e-30) / 32000
    return np.rint(x / step) * step


def _scales(weights: np.ndarray) -> np.ndarray:
    return np.maximum(np.abs(weights).max(0) / _LARGEST, 1e-30).astype(np.float32)
