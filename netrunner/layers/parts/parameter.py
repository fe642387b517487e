"""A named array of a network's weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Literal

import numpy as np

from netrunner.support.errors import ShapeError

Draw = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]


@dataclass(frozen=True)
class Parameter:
    """Named like `0.input.weights`. Matrices are [inputs, outputs], with gates side by side."""

    name: str
    layer: int
    kind: Literal["matrix", "vector", "statistic"]
    shape: tuple[int, ...]
    gates: tuple[str, ...] = ()
    fill: tuple[float, ...] = (0.0,)  # the fresh value: one, or one for each gate
    init_range: float = 0.0  # if set, fresh values are uniform within this of 0
    table: bool = False  # an embedding, whose rows are symbols
    draw: Draw | None = field(default=None, compare=False)  # gives fresh values of another kind

    @property
    def size(self) -> int:
        return prod(self.shape)

    def checked(self, values: np.ndarray) -> np.ndarray:
        if values.shape != self.shape:
            raise ShapeError(f"'{self.name}' has shape {values.shape}, not {self.shape}")
        return values

    def fresh(self, random: np.random.Generator) -> np.ndarray:
        if self.draw:
            return self.draw(random, self.shape).astype(np.float32)
        if self.init_range:
            values = random.random(self.shape, np.float32)
            values -= 0.5
            values *= 2 * self.init_range
            return values
        fill = np.array(self.fill, np.float32)
        return np.repeat(fill, self.size // len(fill)).reshape(self.shape)


def reorder_gates(values: np.ndarray, given: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """Gates lie side by side along the last axis."""
    parts = dict(zip(given, np.split(values, len(given), -1), strict=True))
    return np.concatenate([parts[gate] for gate in wanted], -1)
