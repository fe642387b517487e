"""A series cut from a calendar goes on with that calendar, which dateutil generates here."""

import random
from datetime import datetime, timedelta
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from dateutil import rrule as r

import netrunner
from tests.support.tables import LINEAR, day

WORKING = (r.MO, r.TU, r.WE, r.TH, r.FR)
HORIZON = 12


def random_calendar(draw):
    start = datetime(draw.randint(1990, 2030), draw.randint(1, 12), draw.randint(1, 28))
    weekdays = draw.sample(r.weekdays, draw.randint(1, 6))
    opens = draw.randint(6, 11)
    hours, month_day = range(opens, opens + draw.randint(3, 11)), draw.randint(1, 28)
    rules = [
        {"freq": r.MINUTELY, "interval": draw.choice([1, 5, 15, 90])},
        {"freq": r.DAILY, "interval": draw.choice([1, 2, 7, 14, 28, 30])},
        {"freq": r.DAILY, "byweekday": weekdays},
        {"freq": r.DAILY, "byweekday": WORKING, "byhour": opens},
        {"freq": r.DAILY, "byhour": hours},
        {"freq": r.DAILY, "byhour": hours, "byminute": (0, 30), "byweekday": WORKING},
        {"freq": r.DAILY, "byhour": hours, "byweekday": weekdays},
        {"freq": r.DAILY, "byhour": draw.sample(range(24), 3)},
        {"freq": r.MONTHLY, "interval": draw.choice([1, 2, 3, 6, 12]), "bymonthday": month_day},
        {"freq": r.MONTHLY, "interval": draw.choice([1, 3]), "bymonthday": -1},
        {"freq": r.MONTHLY, "bymonthday": (28, 29, 30), "bysetpos": -1},
        {"freq": r.MONTHLY, "bymonthday": draw.choice([(1, 15), (15, -1), (5, 20), (1, 11, 21)])},
        {"freq": r.MONTHLY, "byweekday": WORKING, "bysetpos": draw.choice([1, -1])},
        {"freq": r.MONTHLY, "byweekday": draw.choice(r.weekdays)(draw.choice([1, 2, 3, -1]))},
        {"freq": r.MONTHLY, "byweekday": WORKING, "bymonthday": (13, 14, 15), "bysetpos": -1},
    ]
    rule = rules[draw.randrange(len(rules))]
    rows = draw.randint(500, 700) if "byhour" in rule else draw.randint(40, 90)
    return list(islice(r.rrule(dtstart=start, **rule), rows + HORIZON))


def forecast(columns, later=None, **keys):
    data = {"type": "series", "train": columns, "target": "y", "horizon": HORIZON} | keys
    config = {"net": {"time_steps": 2}, "data": data, "layers": [LINEAR]}
    return netrunner.build(config, device="reference").predict(columns if later is None else later)


def series(times):
    return {"t": times, "y": np.arange(len(times)) % 5 + 0.0}


@pytest.mark.parametrize("seed", range(150))
def test_a_series_goes_on_with_its_calendar(seed):
    draw = random.Random(seed)
    times = random_calendar(draw)
    history = times[:-HORIZON]
    for _ in range(seed % 3):  # holidays
        del history[draw.randrange(len(history) - 1)]
    assert forecast(series(history))["t"].tolist() == times[-HORIZON:]


@pytest.mark.parametrize("seed", range(20))
def test_uneven_times_get_numbered_steps_and_no_invented_dates(seed, capsys):
    draw = np.random.default_rng(seed)
    unit = [timedelta(1), timedelta(seconds=1)][seed % 2]
    waits = draw.integers(1, [9, 40, 5000, 5][seed % 4], draw.integers(20, 200))
    times = [datetime(2020, 1, 1) + int(each) * unit for each in np.cumsum(waits)]
    assert list(result := forecast(series(times))) == ["step", "y"]
    assert result["step"].tolist() == list(range(1, HORIZON + 1))
    assert "no regular rule" in capsys.readouterr().err


@pytest.mark.parametrize("frequency", ["h", "D", "B", "MS"])
def test_a_time_zone_keeps_its_clock_across_daylight_saving_time(frequency):
    times = pd.date_range(end="2024-04-02" if frequency != "h" else "2024-03-31 08:00",
                          periods=80, freq=frequency, tz="Europe/Paris")  # fmt: skip
    frame = pd.DataFrame(series(times[:-HORIZON])).set_index("t")
    assert pd.DataFrame(forecast(frame))["t"].tolist() == times[-HORIZON:].tolist()


def test_a_logger_whose_clock_wobbles_keeps_its_step():
    wobble = np.random.default_rng(0).integers(-2, 3, 300)
    result = forecast(series(1_700_000_000 + 60 * np.arange(300) + wobble), time="t")
    assert set(np.diff(result["t"])) == {60}


def test_each_monthly_series_keeps_its_own_day():
    months = [(2021 + at // 12, at % 12 + 1) for at in range(26)]
    times = [datetime(y, m, min(d, 28 if m == 2 else d)) for d in (5, 30) for y, m in months]
    result = forecast(series(times) | {"id": np.repeat(["a", "b"], 26)}, id="id")
    assert result["t"][::HORIZON].tolist() == [datetime(2023, 3, 5), datetime(2023, 3, 30)]


def test_a_later_file_may_spell_its_times_another_way():
    days = [day(t) for t in range(40) if t % 7 < 5]
    spellings = {"%d.%m.%Y": "2024-02-12", "%b %d, %Y": "2024-02-12", "%Y%m%d": "20240212"}
    for pattern, expected in spellings.items():
        later = series([f"{each:{pattern}}" for each in days])
        assert forecast(series(list(map(str, days))), later)["t"][0] == expected


def hours(start, end, opens, closes):
    return [each for each in pd.date_range(start, end, freq="h") if opens <= each.hour <= closes]


@pytest.mark.parametrize("copies", [(1, 1), (1, 7), (7, 1)])
@pytest.mark.parametrize(
    "calendars",
    [
        [pd.date_range("2023-01-02", periods=150, freq=each) for each in ("D", "B")],
        [hours("2023-01-02", "2023-02-15", *each) for each in [(9, 17), (7, 22)]],
    ],
)
def test_each_series_of_a_panel_keeps_its_own_calendar(calendars, copies):
    chosen = [
        list(each) for each, count in zip(calendars, copies, strict=True) for _ in range(count)
    ]
    frames = [pd.DataFrame(series(each[:-HORIZON]) | {"id": at}) for at, each in enumerate(chosen)]
    times = pd.DataFrame(forecast(pd.concat(frames, ignore_index=True), id="id"))["t"].tolist()
    assert times == [time for each in chosen for time in each[-HORIZON:]]


@pytest.mark.parametrize(
    "times",
    [
        hours("2023-08-01", "2023-11-01", 9, 19) + hours("2023-11-01", "2023-12-16", 9, 16),
        [each for each in pd.date_range("2022", "2024") if each.weekday() < 2028 - each.year][:-1],
    ],
)
def test_a_calendar_that_has_changed_goes_on_as_it_is_now(times):
    assert pd.DataFrame(forecast(series(times[:-HORIZON])))["t"].tolist() == times[-HORIZON:]


@pytest.mark.parametrize(("frequency", "early"), [("h", "23min"), ("7D", "1D"), ("ME", "14D")])
def test_a_last_row_off_the_schedule_does_not_move_it(frequency, early):
    times = pd.date_range("2015-01-02", periods=90, freq=frequency).tolist()
    history = [*times[: -HORIZON - 1], times[-HORIZON - 1] - pd.Timedelta(early)]
    assert pd.DataFrame(forecast(series(history)))["t"].tolist() == times[-HORIZON:]


def test_an_item_that_stopped_selling_is_forecast_from_the_end_of_the_log():
    days = [t for t in range(90) if t % 4 != 2]
    log = series([day(t) for t in days + days[:30]]) | {"id": ["a"] * len(days) + ["b"] * 30}
    result = forecast(log, id="id", gaps="zero")
    assert [f"{each:%F}" for each in result["t"][::HORIZON].tolist()] == [str(day(90))] * 2


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "mistyped",
    [
        lambda date: date.replace(month=11) if str(date) == "2024-06-09" else date,
        lambda date: date.replace(year=2023) if str(date) > "2024-10-20" else date,
        lambda date: date.replace(month=date.day, day=date.month) if date.day < 13 else date,
    ],
)
def test_times_that_a_sorted_file_has_out_of_place_are_refused(mistyped, order):
    with pytest.raises(netrunner.NetrunnerError, match="lies far from the others"):
        forecast(series([mistyped(day(t)) for t in range(300)][::order]))


def test_an_early_first_row_and_parts_in_the_wrong_order_need_no_answer():
    for days in ([-4000, *range(200)], [*range(180, 200), *range(180)]):
        assert f"{forecast(series(list(map(day, days))))['t'].tolist()[0]:%F}" == str(day(200))


def test_two_days_a_week_that_lie_evenly_are_a_timetable():
    days = [day(t) for t in range(200) if t % 7 in (0, 3)]
    assert [f"{each:%F}" for each in forecast(series(days[:-HORIZON]))["t"].tolist()] == list(
        map(str, days[-HORIZON:])
    )
