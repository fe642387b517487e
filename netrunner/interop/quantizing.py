"""Weights as 8-bit whole numbers, with a scale for each unit. It needs no data.

Four weights of a unit share a 32-bit word. Each is read as 16 bits, with the byte below it for a
fraction, so that a Cortex-M4 multiplies two at once without unpacking them. Each byte is rounded
with that fraction in mind, and so is still within half a step of its weight.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netrunner.interop.folding import fold_batch_norm
from netrunner.model.saved import SavedModel

FEWEST_INPUTS = 3  # with fewer, the scales would take as many bytes as the floats do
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


def with_rounded_weights(saved: SavedModel, symbols: bool) -> SavedModel:
    """What an int8 export computes, but for its far finer rounding of each product's inputs."""
    saved = fold_batch_norm(saved)
    arrays, network = dict(saved.arrays), saved.network
    for name, parameter in network.parameters.items():
        if parameter.kind == "matrix" and len(arrays[name]) >= FEWEST_INPUTS:
            reads_ids = symbols and network.topology.sources[parameter.layer] == ("input",)
            if parameter.table or (reads_ids and "recurrent" not in name):
                arrays[name] = np.multiply(*pack_table(arrays[name]))
            else:
                arrays[name] = pack_matrix(arrays[name]).rounded
    return replace(saved, arrays=arrays)


def _scales(weights: np.ndarray) -> np.ndarray:
    return np.maximum(np.abs(weights).max(0) / _LARGEST, 1e-30).astype(np.float32)
