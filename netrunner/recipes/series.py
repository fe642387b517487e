"""A series gets a recurrent layer over its window, beside a linear path.

A forecast of numbers also gets quantiles, and with enough data a head that sees the whole window.
"""

from dataclasses import replace
from math import ceil

import numpy as np

from netrunner.config import Config
from netrunner.data.columns.column import MAX_CATEGORIES
from netrunner.data.columns.roles import Roles
from netrunner.data.training_data import TrainingData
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
from netrunner.recipes.forecast_alternatives import other_forecasters
from netrunner.recipes.forecasts import forecast_draft
from netrunner.recipes.series_facts import SeriesFacts

_UNITS = 64
_STEPS = 16


def draft(roles: Roles) -> Draft:
    facts, horizon = SeriesFacts(roles), roles.options.horizon
    few_series = 1 < len(facts.lengths) <= min(facts.rows, MAX_CATEGORIES)
    if horizon and len(roles.ids) == 1 and few_series and not roles.given("static"):
        roles.statics.extend(roles.ids if roles.classes or len(facts.lengths) <= 50 else ())
    result = forecast_draft(roles, facts) if horizon and not roles.classes else _plain(roles, facts)
    named = [name for name in roles.features if name not in roles.named["known"]]
    columns = column_keys(roles) | {
        "features": named or (None if roles.table.has("none") else "none")
    }
    columns["horizon"] = Commented(horizon, "rows to forecast" if horizon else "no forecast")
    columns["known"] = Commented(roles.named["known"], "their future values are inputs too")
    result.data["valid_fraction"] = Commented(facts.fraction, "the end is held back")
    return replace(result, data=columns | result.data, findings=facts.findings + result.findings)


def alternatives(config: Config, data: TrainingData) -> dict[str, Config]:
    """For `tune`, the likeliest first."""
    return other_forecasters(config, data.codec) if data.codec.forecasts_numbers else {}


def _plain(roles: Roles, facts: SeriesFacts) -> Draft:
    """For classes, and for each row's own target."""
    horizon, look_back = roles.options.horizon, facts.short_look_back()
    stacked = max(round(look_back / _STEPS), 1)
    if roles.given("rows_per_step"):
        stacked = roles.options.rows_per_step
    steps, windows = ceil(look_back / stacked), facts.windows
    data: Keys = {
        "rows_per_step": Commented(
            stacked if stacked > 1 else None, "rows that the network reads at each step"
        ),
        "calendar": Commented(facts.cycles(), "calendar inputs for the history's rows"),
    }
    batch = 32 if windows < 1000 else 64 if windows < 20_000 else 128
    inputs = stacked * (input_width(roles) + len(roles.targets))
    work = steps * recurrent_work(3, inputs, _UNITS) + 4 * steps * inputs * horizon
    updates = min(np.clip(10 * windows / batch, 600, 3000), max(BUDGET / work / batch, 300))
    held, most = facts.held, max(affordable_examples(updates, batch), 1000)
    if held > most:  # fewer validations could miss the best, but neighbouring windows are alike
        held, data["max_validation"] = most, Commented(most, "evenly spaced windows are scored")
    net = {"time_steps": Commented(steps * stacked, "rows of history that a prediction reads")}
    net |= training(updates, batch, rate=0.005, decay=0.1, held=held) | AVERAGED
    gru = {
        "output": _UNITS,
        "reset_after": 1,
        "tanh": 1,
        "last": Commented(1, "pass on only the last step's output"),
    }
    groups = max(horizon, 1) * len(roles.targets) if roles.classes else None
    linear, *loss = head(
        groups, {"type": Commented("smooth", "outliers count less than if squared")}
    )
    layers = [("gru", gru), linear, *[("linear_path", {})] * (not roles.classes), *loss]
    summary = "Forecasts a series." if horizon else "Predicts each row's target from a series."
    return Draft(summary, net, data, layers)
