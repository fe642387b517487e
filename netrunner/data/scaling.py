"""How a codec turns users' values into a network's, for exports that must do the same.

`codec.scalings()` gives one Scaling, or with `separate=1` one for each target.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Scaler:
    """network value = ((ln(value) where `log`, else value) - offset) / scale, element by element.

    A category is one 0-or-1 element for each label, named `column=label`. Those, and calendar
    inputs, have offset 0 and scale 1.
    """

    names: tuple[str, ...]
    offset: np.ndarray
    scale: np.ndarray
    log: np.ndarray


@dataclass(frozen=True)
class WindowScaler:
    """Applies after the inputs' Scaler, and is undone before the outputs' Scaler is.

    Take a window's inputs as [steps, inputs]. For each k, the inputs with `input_columns == k`,
    step by step and left to right, are one column's history. Its level is the last of them or
    their mean; its spread is sqrt(their variance + floors[k] ** 2), or 1 if `floors` is None.
    They become (input - level) / spread, and the outputs with `output_columns == k` are undone
    as output * spread + level. Inputs and outputs marked -1 are left alone.
    """

    center: Literal["last", "mean"]
    floors: np.ndarray | None
    input_columns: np.ndarray
    output_columns: np.ndarray


@dataclass(frozen=True)
class Scaling:
    inputs: Scaler | None  # of one step; None for symbols, which `codec.vocabulary` lists
    static: Scaler | None
    outputs: Scaler | None  # None for classes
    labels: tuple[tuple[str, ...], ...]  # of each softmax group, which may have unused outputs too
    window: WindowScaler | None = None
