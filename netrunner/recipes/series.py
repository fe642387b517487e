"""A series gets a small GRU over a window of about 16 steps, beside a linear path."""

from math import ceil

import numpy as np

from netrunner.data.cadence import CYCLES, Cadence
from netrunner.data.columns import MAX_CATEGORIES
from netrunner.data.timeline import Timeline
from netrunner.recipes.draft import (
    AVERAGED,
    BUDGET,
    Draft,
    Keys,
    Noted,
    affordable_examples,
    head,
    recurrent_work,
    training,
)
from netrunner.recipes.survey import Survey
from netrunner.recipes.trial import Trial

_UNITS = 64
_STEPS = 16


def draft(found: Survey) -> Draft:
    options = found.request.options
    horizon = options.horizon
    timeline = Timeline.of(found.frame, found.ids, found.time, options.duplicates, found.targets)
    cadence, lengths = timeline.cadence(), np.diff(timeline.edges)
    rows = int(np.median(lengths))
    fraction = options.valid_fraction
    if not found.request.given("valid_fraction"):
        fraction = float(np.clip(round(max(3 * horizon, 20) / rows, 2), 0.1, 0.2))
    trained = int(rows * (1 - fraction))
    season = options.season or (cadence.season if cadence and cadence.regular else None)
    look_back = _look_back(trained, horizon, season)
    forecasts_numbers = bool(horizon) and not found.classes
    separate = forecasts_numbers and len(found.targets) > 1
    if len(found.ids) == 1 and 1 < len(lengths) <= min(rows, MAX_CATEGORIES):
        found.statics += found.ids
    data: Keys = {"horizon": Noted(horizon, "rows to forecast" if horizon else "no forecast")}
    data["separate"] = Noted(1 if separate else None, "each target is a series of its own")
    calendar, findings = _calendar(cadence, trained), []
    if cadence:
        spacing = f"one row every {cadence}" if cadence.regular else "unevenly spaced rows"
        findings.append(f"{len(lengths):,} series of about {rows:,} rows: {spacing}")
    if found.features and not found.request.given("horizon"):
        findings.append("to predict each row's target from that row's inputs, add --horizon 0")
    if forecasts_numbers:
        choice = Trial(found, timeline, fraction, look_back, horizon).choose(calendar)
        data |= choice.keys()
        look_back, calendar = choice.look_back, list(choice.calendar)
    stacked = max(round(look_back / _STEPS), 1)
    steps = max(ceil(look_back / stacked), 2)
    data["rows_per_step"] = Noted(stacked if stacked > 1 else None, "read side by side, for speed")
    data["calendar"] = Noted(calendar, "where in these cycles each step falls")
    data["valid_fraction"] = Noted(fraction, "the end is held back")

    windows = int(lengths.sum() * (1 - fraction)) * (len(found.targets) if separate else 1)
    batch = 32 if windows < 1000 else 64 if windows < 20_000 else 128
    inputs = stacked * (found.width(found.features) + (1 if separate else len(found.targets)))
    work = steps * recurrent_work(3, inputs, _UNITS) + 4 * steps * inputs * horizon
    updates = min(np.clip(10 * windows / batch, 600, 3000), max(BUDGET / work / batch, 300))
    held, most = windows * fraction / (1 - fraction), max(affordable_examples(updates, batch), 1000)
    if held > most:  # fewer validations could miss the best, but neighbouring windows are alike
        held, data["max_validation"] = most, Noted(most, "evenly spaced windows are scored")
    net = {"time_steps": Noted(steps * stacked, "rows of history that a prediction reads")}
    net |= training(updates, batch, rate=0.005, decay=0.1, held=held)
    net |= AVERAGED
    gru = {"output": _UNITS, "reset_after": 1, "tanh": 1, "last": Noted(1, "one row a window")}
    groups = max(horizon, 1) * len(found.targets) if found.classes else None
    linear, *loss = head(groups, {"type": Noted("smooth", "outliers count less than if squared")})
    if forecasts_numbers:
        # The forecast starts as the naive one, and the linear path takes what it can explain
        # before the layers that could overfit do.
        share = round(max(windows / 2000, 0.1), 1) if windows < 1900 else None
        gru["learning_rate"] = Noted(share, "slower than the linear path, against overfitting")
        linear[1].update(learning_rate=share, init_range=0.01)
    layers = [("gru", gru), linear, *[("linear_path", {})] * (not found.classes), *loss]
    summary = "Forecasts a series." if horizon else "Predicts each row's target from a series."
    return Draft(summary, net, found.keys() | data, layers, findings)


def _look_back(rows: int, horizon: int, season: int | None) -> int:
    """It reaches a little past one season if the series allows that."""
    look_back = min(max(48, 4 * horizon), max(rows // 6, min(rows // 3, 8)))
    if season and season <= min(rows / 3, 400):
        look_back = max(look_back, season + max(season // 4, 2))
    return max(look_back, 2)


def _calendar(cadence: Cadence | None, rows: int) -> list[str]:
    """The cycles that last several rows, and that training sees come round again."""
    if not (cadence and cadence.dated):
        return []
    span = rows * cadence.seconds
    return [name for name, length in CYCLES.items() if 3 * cadence.seconds < length <= span / 2]
