"""Times in unusual forms are read or asked about, and never change how many series there are."""

from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

import netrunner
from netrunner.config.data_options import DataOptions
from netrunner.data.columns.judgement import judge_columns
from netrunner.support.errors import DataError
from netrunner.tables.times.spelling import spell_times
from netrunner.tables.times.values import Times
from tests.support.tables import day, write

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")

MONTHS = [date(2015 + at // 12, at % 12 + 1, 1) for at in range(72)]
DAYS = [date(2023, 1, 1) + timedelta(at) for at in range(365)]
HOURS = [datetime(2024, 1, 1) + timedelta(hours=at) for at in range(400)]
FRENCH = "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc."
POLISH = "sty lut mar kwi maj cze lip sie wrz paź lis gru"


def written(times, form):
    return [each.strftime(form) for each in times]


def saved(columns, newest_first=False):
    """With a target that rises from the oldest row to the newest."""
    rows = [[*row, at + 0.5] for at, row in enumerate(zip(*columns.values(), strict=True))]
    return write(Path("data.csv"), [*columns, "y"], rows[::-1] if newest_first else rows)


def judged(path, **keys):
    options = DataOptions(type="series", train=str(path), target="y", horizon=2, **keys)
    return judge_columns(str(path), options, None, None)


def is_one_series_in_order(roles):
    return not roles.ids and bool(np.all(np.diff(roles.frame.numbers("y")) > 0))


def last_time(roles):
    return spell_times(roles.frame.times(roles.time)[-1:])[0]


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (written(HOURS, "%d/%b/%Y:%H:%M:%S +0100"), "2024-01-17 15:00:00+01:00"),
        (written(HOURS, "%a %b %d %H:%M:%S %Y"), "2024-01-17 15:00:00"),
        (written(HOURS, "%Y-%m-%d %H:%M:%S +0100 CET"), "2024-01-17 15:00:00+01:00"),
        (written(HOURS, "%H:%M %d/%m/%Y"), "2024-01-17 15:00:00"),
        ([f"{FRENCH.split()[each.month - 1]} {each.year}" for each in MONTHS], "2020-12"),
        ([f"{each.month // 3 + 1}Q{each:%y}" for each in MONTHS[::3]], "2020-Q4"),
        ([f"{year} H{half}" for year in range(1990, 2020) for half in (1, 2)], "2019-H2"),
        (written(MONTHS, "%m/%d/%Y"), "2020-12-01"),
        (written(MONTHS[::3], "%d/%m/%Y"), "2020-10-01"),
    ],
)
def test_a_newest_first_file_is_sorted(cells, last):
    roles = judged(saved({"when": cells}, newest_first=True))
    assert is_one_series_in_order(roles)
    assert last_time(roles) == last


@pytest.mark.parametrize(
    ("cells", "number_format", "next_day"),
    [
        (written(DAYS, "%y%m%d"), "yymmdd", "240101"),
        ([f"20{each:%m%d}" for each in DAYS], "yymmdd", "210101"),  # or the weeks of 2001 to 2012
        (written(DAYS, "%Y%j"), "yyyyddd", "2024001"),
        (written(DAYS, "%d%m%Y"), "ddmmyyyy", "01012024"),
        ([int(cell) for cell in written(DAYS, "%m%d%Y")], "mmddyyyy", "01012024"),
        (written(DAYS[:200], "%d%m%y"), "ddmmyy", "200723"),
        (written(DAYS[:200], "%m%d%y"), "mmddyy", "072023"),
        (range(41000, 41030), "excel", "41030"),
        (range(41000, 42000), "excel", "42000"),
        (written(MONTHS, "%Y%m"), "yyyymm", "202012"),
        (written(MONTHS[:-2], "%Y.%m"), "yyyy.mm", "2020.10"),
        ([f"{each.year}.{each.month // 3 + 1}" for each in MONTHS[::3]], "yyyy.q", "2020.4"),
    ],
)
def test_dates_written_as_numbers_are_dates(cells, number_format, next_day):
    roles = judged(saved({"date": cells}, newest_first=True))
    times = roles.frame.times("date")
    assert is_one_series_in_order(roles)
    assert times.form.number_format == number_format
    assert spell_times(Times(times.ticks[-1:] + 86_400 * 10**6, times.form))[0] == next_day


def test_a_forecast_goes_on_with_dates_written_as_numbers():
    path = saved({"month": written(MONTHS, "%Y.%m")}, newest_first=True)
    netrunner.init(path, "m.cfg", target="y", horizon=2, quiet=True)
    run = netrunner.train("m.cfg", out="run", overrides={"net.max_batches": 1}, plot=False)
    assert list(map(str, run.model.predict(path)["month"])) == ["2021.01", "2021.02"]


def test_numbers_with_the_day_or_the_month_first_are_asked_about():
    path = saved({"date": written(DAYS[:12], "%d%m%Y")})
    with pytest.raises(DataError, match="time_format=ddmmyyyy or time_format=mmddyyyy"):
        judged(path)
    assert np.ptp(judged(path, time_format="ddmmyyyy").frame.times("date").ticks) == 11 * 864e8


@pytest.mark.parametrize(
    "columns",
    [
        {"when": written(MONTHS, "%b %y")},
        {"when": written(HOURS, "%b %d %H:%M:%S")},
        {"date": written(MONTHS, "%m/%y")},
        {"date": written(MONTHS[:12] * 3, "%m/%y")},
        {"time": [f"08:{at // 60:02}:{at % 60:02}" for at in range(300)]},
        {"year": [f"{year}-{(year + 1) % 100:02}" for year in range(1960, 2020)]},
        {"week": written(DAYS[7::7], "%G-%V")},
        {"when": [f"{day(at)}/{day(at + 6)}" for at in range(0, 420, 7)]},
        {"elapsed": [f"{at // 24} days {at % 24:02}:00:00" for at in range(99)]},
        {"year": [each.year for each in MONTHS], "m": [each.month for each in MONTHS]},
    ],
)
def test_times_that_cannot_be_read_are_asked_about(columns):
    with pytest.raises(DataError, match="oldest row first and set time=none"):
        judged(saved(columns, newest_first=True))
    assert is_one_series_in_order(judged(saved(columns), time="none"))


def test_a_named_time_in_an_unknown_form_is_not_blamed_on_one_line():
    with pytest.raises(DataError, match="date or time format: 72 of its 72 rows"):
        judged(saved({"date": written(MONTHS, "%b %y")}), time="date")


def test_the_fix_for_a_week_53_from_sunday_works():
    weeks = [(year, at) for year in (2014, 2015) for at in range(1, 53 + (year == 2014))]
    with pytest.raises(DataError, match="like 201453"):
        judged(saved({"week": [f"{year}-W{at:02}" for year, at in weeks]}))
    roles = judged(saved({"week": [year * 100 + at for year, at in weeks]}))
    assert len(set(np.diff(roles.frame.times("week").ticks))) == 1


def test_a_series_without_times_needs_no_answer():
    columns = {
        "time": [f"08:{at // 60:02}:{at % 60:02}" for at in range(72)],
        "month": written(MONTHS, "%B"),
        "note": [f"checked by operator {at}" for at in range(72)],
    }
    roles = judged(saved(columns))
    assert (roles.time, roles.features) == (None, ["month"])


@pytest.mark.parametrize(
    ("year", "month", "form"), [("Year", "Period", "M%m"), ("FiscalYear", "MonthName", "%B")]
)
def test_months_beside_years_are_one_series(year, month, form):
    roles = judged(saved({year: written(MONTHS, "%Y"), month: written(MONTHS, form)}, True))
    assert is_one_series_in_order(roles)
    assert last_time(roles) == "2020-12"


def test_months_that_cannot_be_read_do_not_become_series():
    path = saved({"year": written(MONTHS, "%Y"), "month": POLISH.split() * 6})
    with pytest.raises(DataError, match=r'id="month"(.|\n)*time=none'):
        judged(path)
    assert is_one_series_in_order(judged(path, time="none"))
    assert judged(path, id="month").ids == ["month"]


def hourly_panel(hour, cells):
    dates = [each.date() for each in HOURS[:240] for _ in "NS"]
    return saved({"date": dates, hour: np.repeat(cells * 10, 2), "zone": ["N", "S"] * 240})


def test_an_hour_is_known_by_its_name_or_by_its_values():
    roles = judged(hourly_panel("hour_of_day", list(range(24))))
    assert (roles.time, roles.ids) == ("date+hour_of_day", ["zone"])
    roles = judged(hourly_panel("he", list(range(1, 25))), time="date+he")
    assert (last_time(roles), roles.ids) == ("2024-01-11", ["zone"])


def test_series_are_not_interleaved_beside_a_time_of_day_that_cannot_be_read():
    path = hourly_panel("time_slot", list(range(100, 124)))
    with pytest.raises(netrunner.NetrunnerError, match="id=COLUMN"):
        netrunner.init(path, target="y", horizon=2, quiet=True)
    roles = judged(path, id="zone")
    assert (roles.time, len(roles.edges)) == (None, 3)


def test_one_bad_part_is_named_by_its_line():
    months = [13 if at == 30 else each.month for at, each in enumerate(MONTHS)]
    with pytest.raises(DataError, match="csv:32: '13' is not a valid month"):
        judged(saved({"year": written(MONTHS, "%Y"), "month": months}))


def test_the_weekday_is_no_id():
    dates = [each for each in DAYS if each.weekday() in (0, 3)]
    assert is_one_series_in_order(judged(saved({"date": dates, "weekday": written(dates, "%A")})))
    assert judged(saved({"date": dates, "item_id": written(dates, "%A")})).ids == ["item_id"]
    assert is_one_series_in_order(judged(saved({"date": dates, "dow": written(dates, "%A")})))


def test_even_dates_come_before_uneven_ones():
    delays = np.random.default_rng(0).integers(86_400, 900_000, 200).tolist()
    edits = [HOURS[0] + timedelta(at, delay) for at, delay in enumerate(delays)]
    assert judged(saved({"updated_at": edits, "date": list(map(day, range(200)))})).time == "date"


@pytest.mark.parametrize("first", [10_100, 101_001, 1_012_000])
def test_a_count_of_steps_is_no_date(first):
    assert not judged(saved({"step": range(first, first + 90)})).frame.times("step").form.dated
