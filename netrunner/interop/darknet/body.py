"""darknet's float32 values: where each parameter lies among them, and moving it in and out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from netrunner.layers.parts.parameter import Parameter
from netrunner.model.fine_tuning import NORM_PARTS, is_loaded
from netrunner.network.wiring import Network

FLOAT = np.dtype("<f4")
Order = Literal["C", "F"]  # of matrices in memory: "F" is the file's, and so quicker to read
_BLOCK_PARTS = ("bias", "weights", *NORM_PARTS)
_GRU = ("update", "reset", "candidate")
_LSTM = ("input", "forget", "output", "candidate")
_ALEXEYAB_LSTM = ("forget", "input", "candidate", "output")
# Transposing a few rows at a time stays in the cache, and is ten times faster than all at once.
_SLAB_ROWS, _SLAB_VALUES = 16, 1 << 14


class Piece(NamedTuple):
    """One gate's columns of a parameter."""

    parameter: Parameter
    gate: str | None

    @property
    def size(self) -> int:
        return self.parameter.size // (len(self.parameter.gates) if self.gate else 1)

    def of(self, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
        array, gates = arrays[self.parameter.name], self.parameter.gates
        return np.split(array, len(gates), -1)[gates.index(self.gate)] if self.gate else array


def pieces(network: Network, dialect: str) -> list[Piece]:
    """In file order. Parameters that darknet has no place for are left out."""
    return [
        Piece(network.parameters[name], gate)
        for index, layer in enumerate(network.layers)
        for prefix, gate in _blocks(layer.section, dialect)
        for part in _BLOCK_PARTS
        if (name := f"{index}.{prefix}{part}") in network.parameters
    ]


def byte_count(layout: Sequence[Piece]) -> int:
    return FLOAT.itemsize * sum(piece.size for piece in layout)


def read_body(
    fill: Callable[[np.ndarray], object],
    layout: Sequence[Piece],
    transposed: bool = False,
    order: Order = "C",
) -> dict[str, np.ndarray]:
    """`fill` reads the next bytes into a contiguous array."""
    parameters = dict.fromkeys(piece.parameter for piece in layout)
    arrays = {each.name: np.empty(each.shape, FLOAT, order) for each in parameters}
    for piece in layout:
        for target in _slabs(piece.of(arrays), transposed):
            if target.flags.c_contiguous:
                fill(target)
                continue
            slab = np.empty(target.shape, FLOAT)
            fill(slab)
            target[...] = slab
    return arrays


def body_chunks(arrays: Mapping[str, np.ndarray], layout: Sequence[Piece]) -> Iterator[bytes]:
    for piece in layout:
        for slab in _slabs(piece.of(arrays), transposed=False):
            yield slab.astype(FLOAT, order="F").tobytes()  # gathered first, then turned


def _blocks(section: str, dialect: str) -> Sequence[tuple[str, str | None]]:
    """Each block's prefix and gate."""
    if section == "lstm":
        gates = _ALEXEYAB_LSTM if dialect == "alexeyab" else _LSTM
        return [(side, gate) for side in ("recurrent.", "input.") for gate in gates]
    if section == "gru":
        sides = ("recurrent.", "input.") if dialect == "pjreddie" else ("input.", "recurrent.")
        return [(side, gate) for side in sides for gate in _GRU]
    if section == "rnn":
        return [("input.", None), ("recurrent.", None), ("output.", None)]
    return [("", None)] if section in ("connected", "batchnorm") else []


def _slabs(values: np.ndarray, transposed: bool) -> Iterator[np.ndarray]:
    """Views that cover a vector or an [inputs, outputs] matrix in file order."""
    stored = values if transposed else np.atleast_2d(values.T)
    rows = max(_SLAB_ROWS, _SLAB_VALUES // stored.shape[-1])
    return (stored[start : start + rows] for start in range(0, len(stored), rows))


def loaded_pieces(network: Network, dialect: str) -> list[Piece]:
    """What a bare file holds."""
    return [piece for piece in pieces(network, dialect) if is_loaded(network, piece.parameter)]
