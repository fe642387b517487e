"""Marks for no value are asked about and real values are not; a suffix is read right or asked."""

import re

import numpy as np
import pytest

import netrunner
from netrunner.data.columns.numeric_marks import numeric_marks
from netrunner.support.errors import DataError
from netrunner.tables.numbers import parse_number
from netrunner.tables.options import ReadingOptions
from netrunner.tables.table import Table

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")

RANDOM = np.random.default_rng(0)
READINGS, WAVE = RANDOM.normal(0, 4, 170).round(1), np.sin(np.arange(200))


def trained(data, **keys):
    overrides = {f"data.{key}": value for key, value in keys.items()}
    config = netrunner.init(data, target="y", overrides=overrides, quiet=True)
    options = {"overrides": {"net.max_batches": 2}, "plot": False, "quiet": True, "threads": 1}
    return netrunner.train(config, out="run", **options).model


def offered(data, key):
    with pytest.raises(DataError) as error:
        netrunner.init(data, target="y", quiet=True)
    return re.search(rf'\b{key}=("[^"]*"|[^ ;]+)', error.value.fix)[1].strip('"')


@pytest.mark.parametrize("copies", [1, 700])
@pytest.mark.parametrize(
    ("values", "marks"),
    [
        *((READINGS, [mark]) for mark in (-127, -999.25, -6999, 255, 4321.5)),
        (READINGS, [-9999, -7777]),
        (READINGS, [-999, -998]),
        (READINGS, [-127, 127]),
        (READINGS.round() + 50, [255]),
        (np.arange(170) % 5 + 1, [99, 98]),
        (np.zeros(170), [-999]),
    ],
)
def test_a_repeated_value_that_stands_apart_is_a_mark(values, marks, copies):
    assert numeric_marks(np.repeat(np.r_[values, np.repeat(marks, 10)], copies)) == marks


ORDINARY = {
    "prices": lambda draw, rows: draw.choice([4.99, 9.99, 14.99, 19.99, 99.99], rows),
    "whole prices": lambda draw, rows: draw.choice([199, 249, 299, 999.0], rows),
    "a menu": lambda draw, rows: draw.choice([*np.geomspace(2, 20, 25).round(2), 185], rows),
    "paid or not": lambda draw, rows: draw.choice([0, 999.0], rows),
    "heavy tail": lambda draw, rows: draw.lognormal(3, 2, rows).round(2),
    "clipped": lambda draw, rows: draw.normal(0, 60, rows).round().clip(-128, 127),
    "often nothing": lambda draw, rows: draw.normal(500, 5, rows) * (draw.random(rows) < 0.3),
    "rent": lambda draw, rows: np.where(draw.random(rows) < 0.04, 1250, draw.normal(40, 9, rows)),
}


@pytest.mark.parametrize("rows", [200, 150_000])
@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_columns_hold_no_mark(kind, rows):
    for seed in range(5):
        assert numeric_marks(ORDINARY[kind](np.random.default_rng(seed), rows)) == []


def test_the_offered_mark_spares_the_real_values_of_another_column():
    score = np.r_[np.arange(180) % 5 + 1, [99] * 20]
    data = {"Score, 1-5": score, "x": np.arange(200) * 7 % 15 + 90.0, "y": WAVE}
    model = trained(data, missing=offered(data, "missing"))
    assert [each.training_range for each in model.codec.features] == [(1, 5), (90, 104)]
    marked, empty = (model.predict({"Score, 1-5": [each], "x": [99]})["y"] for each in (99, None))
    assert marked == empty != model.predict({"Score, 1-5": [99], "x": [None]})["y"]


def test_a_value_that_is_real_in_one_column_is_still_asked_about_in_another():
    score = np.r_[np.arange(180) % 5 + 1, [99] * 20]
    data = {"a": score, "b": score[::-1], "y": WAVE}
    with pytest.raises(DataError, match="column 'b'"):
        trained(data, not_missing=offered(data, "not_missing"))


def test_a_word_for_no_value_stays_a_label_elsewhere():
    rooms = [str(at % 9) if at % 5 else "unknown" for at in range(200)]
    data = {"rooms": rooms, "cause": ["fire", "unknown"] * 100, "y": WAVE}
    model = trained(data, missing=offered(data, "missing"))
    assert model.codec.features[1].labels == ("fire", "unknown")


def test_a_later_value_is_judged_alike_alone_and_among_others():
    tail = np.r_[np.arange(397) % 4, 40, 70, 101]
    model = trained({"x": np.tile(WAVE, 2), "count": tail, "y": np.cos(np.arange(400))})
    for rows in (1, 7, 300):
        others = list(np.linspace(0, 1, rows - 1))
        with pytest.raises(DataError, match="-999 in column 'x'"):
            model.predict({"x": [*others, -999], "count": [1] * rows})
        assert len(model.predict({"x": [*others, -31.5], "count": [99] * rows})["y"]) == rows


def test_a_suffix_on_every_number_is_asked_about():
    data = {"x": [f"{30 + each:.1f}K" for each in WAVE], "y": WAVE}
    model = trained(data, multipliers=offered(data, "multipliers"))
    assert model.codec.features[0].training_range == (29_000, 31_000)
    assert model.predict({"x": ["30.5K"]})["y"] == model.predict({"x": [30_500]})["y"]


def test_kelvins_and_thousands_can_share_a_file():
    options = ReadingOptions(multipliers="K", units="temp:K")
    table = Table({"views": ["1.5K"], "temp": ["300K"], "later": ["1.2M"]}, options)
    frame = table.read({"views": "number", "temp": "number"})
    assert (frame.numbers("views"), frame.numbers("temp")) == (1500, 300)
    with pytest.raises(DataError, match="was in 'K' in training"):
        table.read({"later": "number"}, {"later": "K"})


@pytest.mark.parametrize(
    ("written", "unit", "value"),
    [
        *((*pair, None) for pair in [("mW", "MW"), ("MWh", "mWh"), ("Mb", "MB"), ("MBps", "Mbps")]),
        *((*pair, 5) for pair in [("KG", "kg"), ("Min", "min"), ("ML", "ml"), ("LB", "lb")]),
    ],
)
def test_letter_case_counts_where_it_changes_the_unit(written, unit, value):
    assert parse_number(f"5 {written}").value("point", unit) == value


def test_a_sensors_code_in_a_later_file_is_refused_and_any_other_far_value_is_named():
    codec = trained({"x": 20 + READINGS, "y": WAVE[:170]}).codec
    with pytest.raises(DataError, match="-127 in column 'x'"):
        codec.later_files.read({"x": [20, -127]})
    (note,) = codec.later_files.read({"x": [20, 4321.5]}).notes
    assert "row 1: 'x' is 4321.5, far outside its training range" in note


def test_the_offered_code_has_every_digit():
    data = {"x": np.r_[READINGS, [9.969209968386869e36] * 30], "y": WAVE}  # netCDF's fill value
    model = trained(data, missing=offered(data, "missing"))
    assert model.codec.features[0].training_range[1] < 20


@pytest.mark.parametrize("tick", ["x", 1])
def test_a_column_that_is_ticked_or_empty_is_an_input(tick):
    data = {"offer": [tick, None, None, None] * 50, "x": WAVE, "y": WAVE[::-1]}
    model = trained(data)
    ticked, empty = model.predict({"offer": [tick, None], "x": [0, 0]})["y"]
    assert ticked != empty


def test_an_empty_target_is_named():
    data = {"month": [f"2020-{month:02}" for month in range(1, 13)], "y": [None] * 12}
    with pytest.raises(DataError, match="'y' has no value"):
        netrunner.init(data, target="y", horizon=2, quiet=True)
