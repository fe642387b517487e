"""Files unlike the samples, which `init` must still read as their owners mean them."""

import json
from pathlib import Path

import numpy as np
import pytest

from netrunner.data.training_data import validation_cost
from netrunner.support.errors import DataError
from netrunner.tables.options import ReadingOptions
from netrunner.tables.table import Table
from netrunner.tables.times.spelling import spell_times
from tests.support.tables import day, parse, write

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


def saved(**columns):
    return write(Path("data.csv"), list(columns), zip(*columns.values(), strict=True))


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count).round(3)


@pytest.mark.parametrize(
    ("parts", "time"),
    [
        ({"year": 2024, "month": 2, "day": 29}, "2024-02-29"),
        ({"Year": 2024, "Month": "Sept."}, "2024-09"),
        ({"yr": 2024, "quarter": "Q3"}, "2024-Q3"),
        ({"year": 2021, "week": 1}, "2021-01-04"),
        ({"year": 2025, "week": "W01", "day": 2}, "2024-12-31"),
        ({"year": 2024, "day": 61, "hour": 7, "minute": 5}, "2024-03-01 07:05:00"),
        ({"date": "31/01/2024", "hour": 23}, "2024-01-31 23:00:00"),
    ],
)
def test_a_time_may_be_spread_over_columns(parts, time):
    name, columns = "+".join(parts), {key: [value] for key, value in parts.items()}
    frame = Table(columns, ReadingOptions()).read({name: "time"})
    assert spell_times(frame.times(name)).tolist() == [time]


@pytest.mark.parametrize(("month", "cause"), [(2, "no such day"), (13, "not a valid month")])
def test_parts_that_make_no_date_are_refused_with_their_line(month, cause):
    file = Table(saved(year=[2023] * 2, month=[1, month], day=[29] * 2), ReadingOptions())
    with pytest.raises(DataError, match=f"csv:3: .*{cause}"):
        file.read({"year+month+day": "time"})


def test_init_joins_year_month_and_day_and_so_finds_the_order_and_the_stores(init, train, run):
    rows = [[*day(t).timetuple()[:3], s, 100 * s + t] for t in range(60) for s in (1, 2)]
    path = write(Path("data.csv"), ["year", "month", "day", "store", "units"], rows[::-1])
    init(path, "--target", "units", "--horizon", 1)
    found = parse(run("predict", train("net.max_batches=200"), path).stdout)
    assert {row["year+month+day"] for row in found} == {"2024-03-01"}
    units = {row["store"]: float(row["units"]) for row in found}
    assert units == pytest.approx({"1": 160, "2": 260}, abs=1)


@pytest.mark.parametrize("named", [(), ("--time", "year")])
def test_weeks_order_the_rows_whatever_their_months(named, init):
    years, weeks, _ = zip(*(day(7 * t).isocalendar() for t in range(80)), strict=True)
    months = [day(7 * t).month for t in range(80)]
    path = saved(year=years, month=months, week=weeks, y=noise(80))
    config, said = init(path, "--target", "y", "--horizon", 1, *named)
    assert config.data.time == "year+week"
    assert "one row every 1 week" in said


def test_an_hour_beside_dates_that_never_repeat_is_an_input(init):
    path = saved(date=[day(t) for t in range(60)], hour=np.arange(60) * 7 % 24, y=noise(60))
    data = init(path, "--target", "y", "--horizon", 1)[0].data
    assert (data.time, data.features) == ("date", ("hour",))


def test_series_without_times_are_not_mixed_into_one(init):
    config, _ = init(saved(shop=["a", "b"] * 50, y=noise(100)), "--target", "y", "--horizon", 1)
    assert config.data.id == ("shop",)


def test_a_day_on_which_the_shop_is_always_closed_is_not_forecast(init, train, run):
    dates = [day(t) for t in range(68) if day(t).weekday() != 6]
    _, said = init(saved(date=dates, y=noise(len(dates))), "--horizon", 3)
    assert "every day but Sunday" in said
    found = parse(run("predict", train("net.max_batches=5"), "data.csv").stdout)
    assert [row["date"] for row in found] == ["2024-03-09", "2024-03-11", "2024-03-12"]


def test_a_sensors_glitches_spoil_no_forecast(init, train, run):
    wave = 20 + 4 * np.sin(np.arange(602) / 4)
    read = wave[:600].copy()
    read[[50, 300, 595]] = 6553.5
    assert "data.csv:52: 6553.5, in 3 rows" in run("init", saved(temp=read), "--horizon", 2).stderr
    init("data.csv", "--horizon", 2, "--set", "data.missing=6553.5")
    found = parse(run("predict", train(), "data.csv").stdout)
    assert [float(row["temp"]) for row in found] == pytest.approx(wave[600:], abs=0.7)


def test_a_few_wild_cells_do_not_drown_an_input(init, train, run):
    x = noise(500)
    init(saved(x=np.where(np.arange(500) % 250 == 9, 123_456, x), y=3 * x), "--target", "y")
    weights = train()
    saved(x=x, y=3 * x)
    assert json.loads(run("eval", weights, "data.csv", "--json").stdout)["mse"] < 0.05


def test_amounts_stay_amounts_whatever_words_their_names_hold(init):
    whole = np.random.default_rng(0).integers(10, 40, 80)
    columns = dict.fromkeys(["sensor_2", "sales_per_store", "lines_of_code", "group_size"], whole)
    columns |= {"num_visits": np.argsort(noise(80)), "price": 4 + whole % 2}
    config, _ = init(saved(**columns, y=noise(80)), "--target", "y", "--horizon", 1)
    assert (config.data.features, config.data.categorical) == (tuple(columns), ("none",))


@pytest.mark.parametrize("name", ["units", "number of children", "group_size"])
def test_a_target_that_counts_is_no_class(name, init):
    counts = np.arange(200) * 7 % (30 if name == "group_size" else 6)
    config, _ = init(saved(x=noise(200), **{name: counts}), "--target", name)
    assert config.data.task == "regress"


def test_a_common_word_for_no_value_does_not_turn_amounts_into_labels(init, run):
    path = saved(rooms=[at % 9 if at % 5 else "unknown" for at in range(90)], y=noise(90))
    assert "missing=unknown" in run("init", path, "--target", "y").stderr
    _, said = init(path, "--target", "y", "--set", "data.missing=unknown")
    assert "numbers from 0 to 8, 18 missing" in said


def test_long_serial_numbers_are_copied_and_not_learnt(init):
    phones = np.random.default_rng(0).integers(2e9, 9e9, 50)
    config, _ = init(saved(phone=phones, x=noise(50), y=noise(50, 1)), "--target", "y")
    assert (config.data.id, config.data.features) == (("phone",), ("x",))


def test_the_rows_of_a_recording_stay_together(init):
    rows = [[r, t / 50, noise(1, r + t)[0], "ab"[r % 2]] for r in range(20) for t in range(9)]
    path = write(Path("data.csv"), ["recording", "t", "x", "gesture"], rows)
    data = init(path, "--target", "gesture")[0].data
    assert (data.type, data.id, data.features) == ("sequences", ("recording",), ("x",))


def test_a_patients_scattered_rows_are_not_split_between_training_and_validation(init):
    patients = np.arange(300) * 7 % 50
    path = saved(patient_id=patients, x=noise(300), sick=(noise(50) > 0)[patients])
    data = init(path, "--target", "sick")[0].data
    assert (data.type, data.id, data.features) == ("sequences", ("patient_id",), ("x",))


def test_a_later_file_may_drop_zeros_and_units_but_not_change_them(init, train, run):
    weights = [f"{at % 30} kg" for at in range(60)]
    init(saved(zip=["01585", "90210"] * 30, weight=weights, y=noise(60)), "--target", "y")
    model = train("net.max_batches=5")
    full, bare, other = (
        run("predict", model, stdin=f"zip,weight\n{row}\n")
        for row in ("01585,12 kg", "1585,12", "01585,12 lb")
    )
    assert (bare.status, bare.stdout) == (0, full.stdout)
    assert "'weight' is in 'lb' here, but was in 'kg'" in other.stderr


def test_validation_is_a_twentieth_of_the_work_at_most(init):
    path = saved(x=noise(30_000), y=noise(30_000, 1))
    config, said = init(path, "--target", "y", "--horizon", 1, "--set", "data.valid_fraction=0.5")
    scored, net = config.data.max_validation, config.net
    assert f"15,000 to validate, of which {scored:,} evenly spaced" in said
    assert 0.03 < validation_cost(scored, net.batch) / net.eval_every <= 0.05
    net = init(saved(x=noise(300), y=noise(300, 1)), "--target", "y", output="t.cfg")[0].net
    assert 0.03 < validation_cost(60, net.batch) / net.eval_every <= 0.05
