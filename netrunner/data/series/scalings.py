"""The layout of a window's inputs and outputs, for exports."""

from collections.abc import Sequence

import numpy as np

from netrunner.data.columns.column import Column
from netrunner.data.scaling import WindowScaler
from netrunner.data.series.calendar import Calendar
from netrunner.data.series.windows import WindowShape


def step_columns(window: WindowShape, row: Sequence[Column]) -> list[Column]:
    """What one step holds, from what one row does."""
    calendar = [Column(name=name) for name in Calendar(window.calendar).names]
    return [*row] * window.rows_per_step + calendar


def window_scaler(
    window: WindowShape, row: Sequence[Column], places: np.ndarray, targets: int, outputs: int
) -> WindowScaler | None:
    """`places` are the row's columns among all. Its first `targets` are the numbers forecast."""
    if window.center == "none":
        return None
    sources = [-1 if each.labels else at for at, each in enumerate(row) for _ in range(each.width)]
    sources = sources * window.rows_per_step + [-1] * len(Calendar(window.calendar).names)
    return WindowScaler(
        window.center,
        None if window.floors is None else np.array(window.floors)[places],
        np.array(sources),
        np.tile(np.arange(targets), window.ahead) if targets else np.full(outputs, -1),
    )
