"""What a series' windows take from the config, and what they learn from the training rows."""

from typing import Any

import numpy as np

from netrunner.config import Config
from netrunner.data.columns.column import Column
from netrunner.data.columns.encoding import scaler_of
from netrunner.data.columns.roles import KeyConflict, Roles
from netrunner.data.series.timeline import Timeline
from netrunner.data.series.windows import WindowShape

FLOOR_SHARE = 0.25  # of the usual deviation, so that a flat window doesn't blow its targets up
_FLOOR_SAMPLE = 1 << 20  # values looked at


def window_shape(config: Config, roles: Roles) -> WindowShape:
    options, look_back = config.data_options, config.net.time_steps
    forecasts_numbers = options.horizon and not roles.classes
    if look_back % options.rows_per_step:
        whole = -(-look_back // options.rows_per_step) * options.rows_per_step
        cause = f"a look-back of {look_back} rows is not whole steps of {options.rows_per_step}"
        raise KeyConflict(cause, f"set time_steps={whole}", "rows_per_step")
    if options.separate and not forecasts_numbers:
        raise KeyConflict("separate=1 is for forecasting numbers", "remove the line", "separate")
    if options.gaps == "zero" and roles.classes:
        raise KeyConflict("gaps=zero is for targets that are amounts", "remove the line", "gaps")
    if not (options.horizon or roles.features):
        cause = "with horizon=0 the target is no input, and no other column is one"
        raise KeyConflict(cause, "list some features, or forecast with horizon=1", "horizon")
    if options.calendar and not (roles.time and roles.frame.times(roles.time).form.dated):
        fix = "set time to a column of dates, or remove calendar"
        raise KeyConflict("calendar needs dates", fix, "calendar")
    keys: dict[str, Any] = options.model_dump(include={"horizon", "rows_per_step", "separate"})
    center = options.center or ("last" if forecasts_numbers and look_back > 1 else "none")
    return WindowShape(look_back=look_back, center=center, calendar=options.calendar, **keys)


def fit_floors(
    columns: list[Column], timeline: Timeline, cuts: np.ndarray, look_back: int
) -> tuple[float, ...]:
    """The least deviation that each column's windows are divided by."""
    random, lengths = np.random.default_rng(0), cuts - timeline.starts
    count = int(np.clip(_FLOOR_SAMPLE // look_back // len(columns), 8, 512))
    series = random.choice(len(cuts), count, p=lengths / lengths.sum())
    first = (
        cuts[series] - look_back - random.integers(np.maximum(lengths[series] - look_back, 0) + 1)
    )
    rows = np.maximum(first[:, None] + np.arange(look_back), timeline.starts[series, None])
    return tuple(
        _floor(column, timeline, rows, cuts) if column.kind == "number" else 1.0
        for column in columns
    )


def _floor(column: Column, timeline: Timeline, rows: np.ndarray, cuts: np.ndarray) -> float:
    values, transform = timeline.frame.numbers(column.name), scaler_of([column]).transform()
    windows = np.ma.masked_invalid(transform.apply(values[rows]))
    deviations = windows.std(1)[np.ma.ptp(windows, 1).filled(0) > 0].filled(0)
    # The lower quartile, so that small series keep their shape beside large ones.
    floor = FLOOR_SHARE * (np.quantile(deviations, 0.25) if len(deviations) else 1)
    if len(cuts) > 1:  # nor may the very smallest be flattened
        bounds = np.column_stack([timeline.starts, cuts])[cuts > timeline.starts].ravel()
        bounds = bounds[: len(bounds) - (bounds[-1] == len(values))]
        low, high = (
            transform.apply(each.reduceat(values, bounds)[::2]) for each in (np.fmin, np.fmax)
        )
        floor = min(floor, FLOOR_SHARE * np.min(high - low, where=high > low, initial=np.inf))
    return max(float(floor), 1e-17)
