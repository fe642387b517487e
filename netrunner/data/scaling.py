"""How users' values become a network's, and back.

The arithmetic here runs on NumPy arrays in training, and is traced for the exports.
`codec.scalings()` gives one Scaling, or with `separate=1` one for each target.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

Values = Any  # a NumPy array, or a traced expression
Maths = Any  # the module that has `where`, `log`, `exp` and `sqrt` for them
Center = Literal["last", "mean", "season"]

NO_BOUND = 1e30
_ASINH_UNIT = 3.0  # deviations within which asinh is nearly a straight line


def squashed(x: Values, maths: Maths = np) -> Values:
    size = abs(x) / _ASINH_UNIT
    size = _ASINH_UNIT * maths.log(size + maths.sqrt(size * size + 1))
    return maths.where(x < 0, -size, size)


class Transform(NamedTuple):
    """A Scaler's fields as values to compute with. None stands for a step that no element takes."""

    offset: Values
    scale: Values
    log: Values | None
    log_floor: Values | None
    asinh: Values | None

    def of(self, elements: np.ndarray | slice) -> "Transform":
        return Transform(*(None if each is None else each[elements] for each in self))

    def apply(self, x: Values, maths: Maths = np) -> Values:
        if self.log is not None:
            above = maths.where(x > self.log_floor, x, self.log_floor)
            x = maths.where(self.log > 0, maths.log(above) + (x - above) / above, x)
        x = (x - self.offset) / self.scale
        if self.asinh is not None:
            x = maths.where(self.asinh > 0, squashed(x, maths), x)
        return x

    def undo(self, y: Values, maths: Maths = np, exact: bool = False) -> Values:
        """For targets, which take no asinh. Unless `exact`, no logarithm comes back below 0."""
        y = y * self.scale + self.offset
        if self.log is None:
            return y
        rise = y - maths.log(self.log_floor)
        line = self.log_floor * (1 + (rise if exact else maths.where(rise > -1, rise, -1)))
        return maths.where(self.log > 0, maths.where(rise > 0, maths.exp(y), line), y)


@dataclass(frozen=True)
class Scaler:
    """network value = (value - offset) / scale, element by element.

    Where `log`, the value is its logarithm first; below `log_floor` that goes on as a straight
    line. Where `asinh`, the result z becomes 3 asinh(z / 3). A category is one 0-or-1 element for
    each label, named `column=label`. Those, and calendar inputs, have offset 0 and scale 1.
    So has an embedded category, which is one element: 0 for unknown, or 1 + its place in `ids`.
    """

    names: tuple[str, ...]
    offset: np.ndarray
    scale: np.ndarray
    log: np.ndarray
    log_floor: np.ndarray
    asinh: np.ndarray
    ids: dict[int, tuple[str, ...]] = field(default_factory=dict)  # by element

    def transform(self) -> Transform:
        log, floor = (self.log, self.log_floor) if self.log.any() else (None, None)
        return Transform(
            self.offset, self.scale, log, floor, self.asinh if self.asinh.any() else None
        )


class Limits(NamedTuple):
    """What a forecast stays within, in the user's units."""

    lowest: Values
    highest: Values
    counts: Values  # 1 for whole numbers, whose quantiles below a half are 0

    def scaled(self, transform: Transform) -> tuple[np.ndarray, np.ndarray]:
        """As a network's values, and wider by what rounding may add."""
        low, high = transform.apply(self.lowest), transform.apply(self.highest)
        return low - 1e-6 * np.abs(low), high + 1e-6 * np.abs(high)

    def unless(self, below: Values, above: Values, maths: Maths = np) -> "Limits":
        """A window that has passed a bound shows that it is none."""
        return Limits(
            maths.where(below, -NO_BOUND, self.lowest),
            maths.where(above, NO_BOUND, self.highest),
            maths.where(below, 0, self.counts),
        )

    def apply(self, values: Sequence[Values], quantiles: int, maths: Maths = np) -> list[Values]:
        """That many quantiles come first. A mean is no count, even if it stands for them all."""
        snaps = maths.where(values[0] < values[max(quantiles - 1, 0)], self.counts, 0)
        lows = [maths.where(snaps > 0, 0.5, self.lowest)] * quantiles + [self.lowest]
        capped = (maths.where(each > self.highest, self.highest, each) for each in values)
        return [maths.where(x < low, self.lowest, x) for x, low in zip(capped, lows, strict=False)]


@dataclass(frozen=True)
class WindowScaler:
    """Applies after the inputs' Scaler, and is undone before the outputs' Scaler is.

    Take a window's inputs as [steps, inputs]. For each k, the inputs with `input_columns == k`,
    step by step and left to right, are one column's history. Its level is the last of them or
    their mean; its deviation is sqrt(their variance + floors[k] ** 2), or 1 if `floors` is None.
    They become (input - level) / deviation, and the outputs with `output_columns == k` are undone
    as output * deviation + level. Inputs and outputs marked -1 are left alone.

    With the center `season`, `seasonal_level_and_unit` gives those two. A target's inputs become 0
    in the rows that are not observed, and its `level_input` is added to the static input. With
    `differences`, each target's `seasonal_differences` follow those.
    """

    center: Center
    floors: np.ndarray | None
    input_columns: np.ndarray
    output_columns: np.ndarray
    season: int = 1
    observed: np.ndarray | None = None  # which inputs say so, for each row of a step
    differences: bool = False


@dataclass(frozen=True)
class KnownScaler:
    """Applies after the static Scaler. The inputs with `columns == k` are one known column.

    The mean of the `earlier` ones is taken from them all, and added, `squashed`, as an input.
    With the center `season`, those `ahead` are added again, times the first target's
    `proportion_gain`.
    """

    columns: np.ndarray
    earlier: np.ndarray
    first_ahead: int
    ahead: np.ndarray  # from that input on: 1, or 0 for the id of an embedded label


@dataclass(frozen=True)
class Bands:
    """A forecast's quantiles are `stretched` as the network gives them, and limited last of all.

    The columns say which target each input and each output of a quantile is, or are -1.
    """

    stretch: float | None
    limits: Limits | None
    input_columns: np.ndarray
    output_columns: np.ndarray


@dataclass(frozen=True)
class Scaling:
    inputs: Scaler | None  # of one step; None for symbols, which `codec.vocabulary` lists
    static: Scaler | None
    outputs: Scaler | None  # of the targets that are numbers, if any are
    labels: tuple[tuple[str, ...], ...]  # of each class target, whose softmax group may be wider
    window: WindowScaler | None = None
    known: KnownScaler | None = None
    bands: Bands | None = None
