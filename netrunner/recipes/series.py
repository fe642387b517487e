"""A series gets a small GRU over a window of about 16 steps, beside a linear path."""

from math import ceil

import numpy as np

from netrunner.data.columns.column import MAX_CATEGORIES
from netrunner.data.columns.roles import Roles
from netrunner.data.series.calendar import CYCLES
from netrunner.data.series.frequencies import decide_timeline
from netrunner.data.series.gaps import open_gaps
from netrunner.recipes.columns import column_keys, input_width
from netrunner.recipes.draft import (
    AVERAGED,
    BUDGET,
    Commented,
    Draft,
    Keys,
    affordable_examples,
    head,
    recurrent_work,
    training,
)
from netrunner.recipes.trial import Trial
from netrunner.tables.times.frequency import Frequency

_UNITS = 64
_STEPS = 16


def draft(roles: Roles) -> Draft:
    options = roles.options
    horizon = options.horizon
    timeline, frequencies = decide_timeline(roles)
    if frequencies and options.gaps == "zero" and not roles.classes:
        open_gaps(timeline, frequencies, 0, roles.ids + roles.statics, roles.targets)
    frequency, lengths = next(iter(frequencies), None), np.diff(timeline.edges)
    rows = int(np.median(lengths))
    fraction = options.valid_fraction
    if not roles.given("valid_fraction"):
        fraction = float(np.clip(round(max(3 * horizon, 20) / rows, 2), 0.1, 0.2))
    trained = int(rows * (1 - fraction))
    season = options.season or (frequency.season if frequency else None)
    look_back = _look_back(trained, horizon, season)
    forecasts_numbers = bool(horizon) and not roles.classes
    separate = forecasts_numbers and len(roles.targets) > 1
    if (
        len(roles.ids) == 1
        and 1 < len(lengths) <= min(rows, MAX_CATEGORIES)
        and not roles.given("static")
    ):
        roles.statics.extend(roles.ids)
    data: Keys = {"horizon": Commented(horizon, "rows to forecast" if horizon else "no forecast")}
    data["separate"] = Commented(1 if separate else None, "each target is a series of its own")
    calendar, findings = (
        _calendar(frequency, trained) if roles.time and timeline.times.form.dated else [],
        [],
    )
    if roles.time:
        spacing = (
            f"one row {' or '.join(map(str, frequencies))}" if frequency else "unevenly spaced rows"
        )
        findings.append(f"{len(lengths):,} series of about {rows:,} rows: {spacing}")
    if roles.features and not roles.given("horizon"):
        findings.append("to predict each row's target from that row's inputs, add --horizon 0")
    if forecasts_numbers:
        choice = Trial(roles, timeline, fraction, look_back, horizon).choose(calendar)
        data |= choice.keys()
        look_back, calendar = choice.look_back, list(choice.calendar)
    stacked = max(round(look_back / _STEPS), 1)
    if roles.given("rows_per_step"):
        stacked = options.rows_per_step
    steps = ceil(look_back / stacked)
    data["rows_per_step"] = Commented(
        stacked if stacked > 1 else None, "read side by side, for speed"
    )
    data["calendar"] = Commented(calendar, "where in these cycles each step falls")
    data["valid_fraction"] = Commented(fraction, "the end is held back")

    windows = int(lengths.sum() * (1 - fraction)) * (len(roles.targets) if separate else 1)
    batch = 32 if windows < 1000 else 64 if windows < 20_000 else 128
    inputs = stacked * (input_width(roles) + (1 if separate else len(roles.targets)))
    work = steps * recurrent_work(3, inputs, _UNITS) + 4 * steps * inputs * horizon
    updates = min(np.clip(10 * windows / batch, 600, 3000), max(BUDGET / work / batch, 300))
    held, most = windows * fraction / (1 - fraction), max(affordable_examples(updates, batch), 1000)
    if held > most:  # fewer validations could miss the best, but neighbouring windows are alike
        held, data["max_validation"] = most, Commented(most, "evenly spaced windows are scored")
    net = {"time_steps": Commented(steps * stacked, "rows of history that a prediction reads")}
    net |= training(updates, batch, rate=0.005, decay=0.1, held=held)
    net |= AVERAGED
    gru = {"output": _UNITS, "reset_after": 1, "tanh": 1, "last": Commented(1, "one row a window")}
    groups = max(horizon, 1) * len(roles.targets) if roles.classes else None
    linear, *loss = head(
        groups, {"type": Commented("smooth", "outliers count less than if squared")}
    )
    if forecasts_numbers:
        # The forecast starts as the naive one, and the linear path takes what it can explain
        # before the layers that could overfit do.
        share = round(max(windows / 2000, 0.1), 1) if windows < 1900 else None
        gru["learning_rate"] = Commented(share, "slower than the linear path, against overfitting")
        linear[1].update(learning_rate=share, init_range=0.01)
    layers = [("gru", gru), linear, *[("linear_path", {})] * (not roles.classes), *loss]
    summary = "Forecasts a series." if horizon else "Predicts each row's target from a series."
    return Draft(summary, net, column_keys(roles) | data, layers, findings)


def _look_back(rows: int, horizon: int, season: int | None) -> int:
    """It reaches a little past one season if the series allows that."""
    look_back = min(max(48, 4 * horizon), max(rows // 6, min(rows // 3, 8)))
    if season and season <= min(rows / 3, 400):
        look_back = max(look_back, season + max(season // 4, 2))
    return max(look_back, 2)


def _calendar(frequency: Frequency | None, rows: int) -> list[str]:
    """The cycles that last several rows, and that training sees come round again."""
    if frequency is None:
        return []
    span = rows * frequency.seconds
    return [name for name, length in CYCLES.items() if 3 * frequency.seconds < length <= span / 2]
