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
_GRU_UNITS, _LSTM_UNITS, _STEPS = 64, 32, 16
_WINDOWS_FOR_A_HEAD = 5000
_MANY_WINDOWS = 150_000
_MANY_ZEROS = 0.1
_LONGEST_LOOK_BACK = 800
_KNOWN_HISTORY = 28
_TURNS_TO_LEARN = 4  # of a cycle that the window shows anyway
_WORK = 2e12  # for each of two cores, and as much again for the refit
_WORK_BESIDE_PRODUCTS = 3e8  # what the rest of an update costs, in the same units
_MOST_VALIDATION = 6000

Layers = list[tuple[str, Keys]]


def forecast_draft(roles: Roles, facts: SeriesFacts) -> Draft:
    options, targets = roles.options, len(roles.targets)
    windows = facts.windows * targets
    levels = _FEWER_QUANTILES if options.horizon > _LONG_HORIZON else _QUANTILES
    has_head, many = windows >= _WINDOWS_FOR_A_HEAD, len(facts.lengths) > 1
    data: Keys = {
        "separate": Commented(1 if targets > 1 else None, "forecast each target on its own")
    }
    if facts.season != facts.natural_season:
        data["season"] = Commented(facts.season, "rows after which the values repeat")
    if has_head or many:
        look_back, stacked = _seasonal_window(roles, facts, data)
    else:
        look_back, stacked = _tried_window(roles, facts, data)
    stacked = options.rows_per_step if roles.given("rows_per_step") else stacked
    look_back = ceil(look_back / stacked) * stacked
    data["rows_per_step"] = Commented(
        stacked if stacked > 1 else None, "rows that the network reads at each step"
    )
    _add_known(roles, facts, data, look_back)
    bounded = [name for name in roles.targets if np.fmin.reduce(roles.frame.numbers(name)) >= 0]
    data["bounded"] = Commented(bounded, "never negative, so neither is a forecast")
    data["quantiles"] = Commented((0.1, 0.5, 0.9), "what predict writes beside the mean")

    given = {key: value_of(each) for key, each in data.items()}
    given |= options.model_dump(exclude_unset=True)
    by_season = given["center"] == "season"
    logged = set(given.get("log", ())) & set(roles.targets)
    if by_season and many:
        data["truncate"] = Commented(0.15, "share of windows cut short, to learn new items")
    # Within a day, a run of zeros is an outage or a night, and rarely the end of an item.
    may_sell_out = many and bounded == roles.targets and not (logged or facts.within_a_day)
    if by_season and has_head and may_sell_out:
        data["stockouts"] = Commented(0.1, "share of windows zeroed, to learn ended items")
    if by_season and windows >= _MANY_WINDOWS:
        data["differences"] = Commented(1, "seasonal differences are inputs too")
    cost: Keys = {"type": "quantile", "quantiles": levels}
    zeros = max((np.mean(roles.frame.numbers(name) == 0) for name in bounded), default=0)
    if zeros > _MANY_ZEROS and not logged:
        cost["mean"] = Commented(1, "train the mean too, since many values are 0")

    width = 0 if not has_head else 256 if windows >= 10_000 else 128
    batch = 32 if windows < 1000 else 128 if has_head else 64
    work = _work_for_a_window(roles, look_back, stacked, width, len(levels), "differences" in data)
    affordable = _WORK / (work * batch + _WORK_BESIDE_PRODUCTS)
    # Many series repeat each other. A lone one needs more passes, and gains more from an ensemble.
    epochs, fewest, most_pairs = (2.5, 600, 1) if many else (6, 900, 3)
    fewest, most_pairs = (fewest, most_pairs) if has_head else (600, 2)
    updates = min(max(epochs * windows / batch, fewest), max(affordable, 600))
    members = 2 * int(np.clip(affordable // updates, 1, most_pairs))
    # A lone series' windows overlap, so a few thousand tell as much as all of them.
    most = _MOST_VALIDATION if many else _MOST_VALIDATION // 3
    if (held := min(facts.held * targets, most)) == most:
        data["max_validation"] = Commented(held, "evenly spaced windows are scored")
    net: Keys = {"time_steps": Commented(look_back, "rows of history that a forecast reads")}
    # A very early validation could choose weights whose quantiles have not yet moved apart.
    rate, validations = 0.002 if has_head else 0.005, 10 if has_head and not many else 4
    net |= training(updates, batch, rate, decay=0.1, held=held, validations=validations)
    net |= AVERAGED | {"precision": "int16" if has_head else None}
    net["ensemble"] = Commented(members, "networks that are averaged")
    if not roles.given("valid") and facts.fraction:
        net["refit"] = Commented(1, "in the end the latest rows train too")
    static = by_season or any(map(given.get, ("future_calendar", "holidays")))
    static |= bool(roles.statics or roles.named["known"])
    body = head_layers(width, static, wide_static="differences" in data) if width else []
    return Draft("Forecasts a series.", net, data, _layers(body, windows, cost))


def _work_for_a_window(
    roles: Roles, look_back: int, stacked: int, width: int, levels: int, differences: bool
) -> float:
    horizon, known = roles.options.horizon, len(roles.named["known"])
    inputs = look_back * (input_width(roles) - known + 2)
    work = 6.0 * (inputs + 3 * known * horizon + look_back * differences) * (horizon + width)
    work += 6 * width * (width + horizon * levels)
    units = _LSTM_UNITS if width else _GRU_UNITS
    return work + look_back // stacked * recurrent_work(4, inputs * stacked // look_back, units)


def _seasonal_window(roles: Roles, facts: SeriesFacts, data: Keys) -> tuple[int, int]:
    """The look-back and the rows in a step, which is a season if there are enough of them."""
    season, horizon, many = facts.season or 1, roles.options.horizon, len(facts.lengths) > 1
    is_large = facts.windows >= _MANY_WINDOWS
    seasons = 14 if is_large else 8
    wanted = min(seasons * season, 192) if season > 12 or season == 7 else min(10 * season, 72)
    wanted = max(4 * horizon, 2 * season, wanted if facts.season else 156 if is_large else 104)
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
    data["recency"] = Commented(3 if many else None, "later windows are drawn more often")
    # Otherwise the calendar would only let the network learn single dates by heart.
    useful = facts.cycles(_TURNS_TO_LEARN) + facts.cycles(1.5, longer_than=look_back)
    cycles = [cycle for cycle in facts.cycles(1.5) if cycle in useful]
    data["future_calendar"] = Commented(cycles, "calendar inputs for the forecast's rows")
    return look_back, stacked


def _tried_window(roles: Roles, facts: SeriesFacts, data: Keys) -> tuple[int, int]:
    """For one short series, where what suits it matters most."""
    trial = Trial(roles, facts.timeline, facts.cuts, facts.short_look_back(), roles.options.horizon)
    choice = trial.choose(facts.cycles())
    data |= choice.keys()
    data["calendar"] = Commented(choice.calendar, "calendar inputs for the history's rows")
    return choice.look_back, max(round(choice.look_back / _STEPS), 1)


def _add_known(roles: Roles, facts: SeriesFacts, data: Keys, look_back: int) -> None:
    known, options = roles.named["known"], roles.options
    if known or options.holidays:
        rows = min(look_back, max(options.horizon, _KNOWN_HISTORY))
        data["known_history"] = Commented(rows, "rows of known inputs before a forecast")
    # A tenth off is then the same step for a cheap item as for a dear one.
    if logs := [name for name in known if _differs_in_size(roles, facts, name)]:
        data["log"] = Commented(logs, "on a log scale, as series differ in size")


def _differs_in_size(roles: Roles, facts: SeriesFacts, name: str) -> bool:
    if roles.is_label(name) or name in roles.named["asinh"]:
        return False
    values = roles.frame.numbers(name)
    highs = np.fmax.reduceat(values, facts.timeline.starts)
    return bool(np.fmin.reduce(values) > 0 and np.fmax.reduce(highs) > 3 * np.fmin.reduce(highs))


def head_layers(
    width: int, static: bool = True, recurrent: bool = True, wide_static: bool = False
) -> Layers:
    """Two hidden layers that see all of the inputs, beside an LSTM's summary of them."""
    keys = {"output": _LSTM_UNITS, "last": Commented(1, "pass on only the last step's output")}
    if wide_static:
        keys["static"] = Commented(0, "only the later layers read static inputs")
    sources = ["-1"] * recurrent + ["window"] + ["static"] * static
    route = ("route", {"layers": Commented(sources, "the next layers read the inputs too")})
    hidden = [("connected", {"output": width, "activation": "relu"}) for _ in range(2)]
    return [*[("lstm", keys)] * recurrent, route, *hidden]


def output_layers(estimates: int, **keys: object) -> Layers:
    """A forecast starts as the level, and the linear path takes what it can explain first."""
    output = {"output": Commented("auto", "the data decides"), "activation": "linear"}
    return [
        ("connected", output | {"init_range": 0.01} | keys),
        (
            "linear_path",
            {"groups": Commented(estimates, "one for each quantile and any mean"), "static": 1},
        ),
    ]


def _layers(head: Layers, windows: int, cost: Keys) -> Layers:
    share = round(max(windows / 2000, 0.1), 1) if windows < 1900 else None
    slower = {"learning_rate": Commented(share, "slower than the linear path, against overfitting")}
    last = Commented(1, "pass on only the last step's output")
    gru = {"output": _GRU_UNITS, "reset_after": 1, "tanh": 1, "last": last}
    return [
        *(head or [("gru", gru | slower)]),
        *output_layers(len(cost["quantiles"]) + ("mean" in cost), **slower),
        ("cost", cost),
    ]
