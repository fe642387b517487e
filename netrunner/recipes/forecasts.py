"""The recipe for forecasts of numbers."""

from math import ceil

import numpy as np

from netrunner.data.columns.roles import Roles
from netrunner.recipes.columns import input_width
from netrunner.recipes.draft import (
    AVERAGED,
    Commented,
    Draft,
    Keys,
    recurrent_work,
    training,
    value_of,
)
from netrunner.recipes.series_facts import SeriesFacts
from netrunner.recipes.trial import Trial
from netrunner.tables.times.days import WEEK

_QUANTILES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_FEWER_QUANTILES = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
_LONG_HORIZON = 64
_UNITS, _STEPS = 64, 16
_WINDOWS_FOR_A_HEAD = 5000
_LONGEST_LOOK_BACK = 800
_KNOWN_HISTORY = 28
_EPOCHS = 6
_WORK = 2e12  # for each of two cores, and as much again for the refit
_WORK_BESIDE_PRODUCTS = 3e8  # what the rest of an update costs, in the same units
_MOST_VALIDATION = 6000

Layers = list[tuple[str, Keys]]


def forecast_draft(roles: Roles, facts: SeriesFacts) -> Draft:
    options, targets = roles.options, len(roles.targets)
    windows = facts.windows * targets
    levels = _FEWER_QUANTILES if options.horizon > _LONG_HORIZON else _QUANTILES
    has_head = windows >= _WINDOWS_FOR_A_HEAD
    data: Keys = {"separate": Commented(1 if targets > 1 else None, "each is a series of its own")}
    if facts.season != facts.natural_season:
        data["season"] = Commented(facts.season, "rows after which the values repeat")
    if has_head or len(facts.lengths) > 1:
        look_back, stacked = _seasonal_window(roles, facts, data)
    else:
        look_back, stacked = _tried_window(roles, facts, data)
    stacked = options.rows_per_step if roles.given("rows_per_step") else stacked
    look_back = ceil(look_back / stacked) * stacked
    data["rows_per_step"] = Commented(stacked if stacked > 1 else None, "read side by side")
    _add_known(roles, facts, data, look_back)
    bounded = [name for name in roles.targets if np.fmin.reduce(roles.frame.numbers(name)) >= 0]
    data["bounded"] = Commented(bounded, "never below 0 so far, nor in a forecast")
    data["quantiles"] = Commented((0.1, 0.5, 0.9), "what predict writes beside the mean")

    width = 0 if not has_head else 256 if windows >= 10_000 else 128
    batch = 32 if windows < 1000 else 128 if has_head else 64
    known = len(roles.named["known"]) * 3 * options.horizon
    inputs = look_back * (input_width(roles) - len(roles.named["known"]) + 2)
    work = 6.0 * (inputs + known) * (options.horizon + width)
    work += 6 * width * (width + options.horizon * len(levels))
    work += look_back // stacked * recurrent_work(4, inputs * stacked // look_back, _UNITS)
    affordable = _WORK / (work * batch + _WORK_BESIDE_PRODUCTS)
    updates = min(
        np.clip(_EPOCHS * windows / batch, 900 if has_head else 600, 3000), max(affordable, 600)
    )
    members = 2 * int(np.clip(affordable // updates, 1, 3 if has_head else 2))
    # A lone series' windows overlap, so a few thousand tell as much as all of them.
    most = _MOST_VALIDATION if len(facts.lengths) > 1 else _MOST_VALIDATION // 3
    if (held := min(facts.held * targets, most)) == most:
        data["max_validation"] = Commented(held, "evenly spaced windows are scored")
    net: Keys = {"time_steps": Commented(look_back, "rows of history that a forecast reads")}
    net |= training(updates, batch, rate=0.002 if has_head else 0.005, decay=0.1, held=held)
    net |= AVERAGED | {"precision": "int16" if has_head else None}
    net["ensemble"] = Commented(members, "networks that are averaged")
    if not roles.given("valid") and facts.fraction:
        net["refit"] = Commented(1, "in the end the latest rows train too")
    given = {key: value_of(each) for key, each in data.items()} | options.model_dump(
        exclude_unset=True
    )
    static = any(map(given.get, ("future_calendar", "holidays"))) or given["center"] == "season"
    static |= bool(roles.statics or roles.named["known"])
    return Draft("Forecasts a series.", net, data, _layers(width, windows, levels, static))


def _seasonal_window(roles: Roles, facts: SeriesFacts, data: Keys) -> tuple[int, int]:
    """The look-back and the rows in a step, which is a season if there are enough of them."""
    season, horizon, many = facts.season or 1, roles.options.horizon, len(facts.lengths) > 1
    seasons = 14 if facts.windows > 100_000 else 8
    wanted = min(seasons * season, 336) if season > 12 or season == 7 else min(10 * season, 72)
    wanted = max(4 * horizon, 2 * season, wanted if facts.season else 104)
    wanted = max(wanted, 3 * season) if 3 * season <= _LONGEST_LOOK_BACK else wanted
    if facts.frequency and facts.dated and WEEK / facts.frequency.seconds < _LONGEST_LOOK_BACK:
        wanted = max(wanted, round(WEEK / facts.frequency.seconds) + season)
    longer = np.quantile(facts.lengths, 0.75)
    room = int(longer * 0.9 if facts.windows >= _WINDOWS_FOR_A_HEAD and many else longer / 3)
    look_back = max(min(wanted, max(room, min(2 * season, int(longer * 0.7)))), 2)
    stacked = season if 2 <= look_back // season <= 2 * _STEPS and season > 3 else look_back // 8
    stacked = max(stacked, 1)
    if look_back // stacked * stacked >= 2 * season:
        look_back = look_back // stacked * stacked
    data["center"] = Commented("season", "each window is measured from its last season")
    if not (many or roles.named["known"] or roles.options.holidays):
        trial = Trial(roles, facts.timeline, facts.cuts, look_back, horizon)
        data |= trial.choose_center(facts.cycles()).keys()
    data["balance"] = Commented(1 if many else None, "large and small series count alike")
    data["recency"] = Commented(2 if many else None, "later windows are drawn more often")
    data["future_calendar"] = Commented(facts.cycles(1.5), "where in these the forecast falls")
    return look_back, stacked


def _tried_window(roles: Roles, facts: SeriesFacts, data: Keys) -> tuple[int, int]:
    """For one short series, where what suits it matters most."""
    trial = Trial(roles, facts.timeline, facts.cuts, facts.short_look_back(), roles.options.horizon)
    choice = trial.choose(facts.cycles())
    data |= choice.keys()
    data["calendar"] = Commented(choice.calendar, "where in these cycles each step falls")
    return choice.look_back, max(round(choice.look_back / _STEPS), 1)


def _add_known(roles: Roles, facts: SeriesFacts, data: Keys, look_back: int) -> None:
    known, options = roles.named["known"], roles.options
    if known or options.holidays:
        rows = min(look_back, max(options.horizon, _KNOWN_HISTORY))
        data["known_history"] = Commented(rows, "rows of known inputs before a forecast")
    # A tenth off is then the same step for a cheap item as for a dear one.
    if logs := [name for name in known if _differs_in_size(roles, facts, name)]:
        data["log"] = Commented(logs, "series differ in its size")


def _differs_in_size(roles: Roles, facts: SeriesFacts, name: str) -> bool:
    if roles.is_label(name) or name in roles.named["asinh"]:
        return False
    values = roles.frame.numbers(name)
    highs = np.fmax.reduceat(values, facts.timeline.starts)
    return bool(np.fmin.reduce(values) > 0 and np.fmax.reduce(highs) > 3 * np.fmin.reduce(highs))


def head_layers(width: int, static: bool = True, recurrent: bool = True) -> Layers:
    """Two hidden layers that see all of the inputs, beside an LSTM's summary of them."""
    lstm = ("lstm", {"output": _UNITS, "last": Commented(1, "one row a window")})
    sources = ["-1"] * recurrent + ["window"] + ["static"] * static
    route = ("route", {"layers": Commented(sources, "the head sees all of the inputs too")})
    hidden = [("connected", {"output": width, "activation": "relu"}) for _ in range(2)]
    return [*[lstm] * recurrent, route, *hidden]


def output_layers(quantiles: int, **keys: object) -> Layers:
    """A forecast starts as the level, and the linear path takes what it can explain first."""
    output = {"output": Commented("auto", "the data decides"), "activation": "linear"}
    return [
        ("connected", output | {"init_range": 0.01} | keys),
        ("linear_path", {"groups": Commented(quantiles, "one for each quantile"), "static": 1}),
    ]


def _layers(width: int, windows: int, levels: tuple[float, ...], static: bool) -> Layers:
    share = round(max(windows / 2000, 0.1), 1) if windows < 1900 else None
    slower = {"learning_rate": Commented(share, "slower than the linear path, against overfitting")}
    gru = {"output": _UNITS, "reset_after": 1, "tanh": 1, "last": Commented(1, "one row a window")}
    return [
        *(head_layers(width, static) if width else [("gru", gru | slower)]),
        *output_layers(len(levels), **slower),
        ("cost", {"type": "quantile", "quantiles": levels}),
    ]
