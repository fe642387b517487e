"""A cell reads the same whatever the size of its file, and whichever reader takes it."""

import csv
import random

import numpy as np
import pytest

from netrunner.support.errors import DataError
from netrunner.tables.options import ReadingOptions
from netrunner.tables.sources import delimited
from netrunner.tables.table import Table

NUMBERS = ["1_000", "1.2k", "0x10", "1e3", "+5", ".5", "5.", " 7 ", "1,250", "1,5", "1.250", "(3)"]
NUMBERS += ["inf", "-inf", "nan", "NA", "", "1e999", "1e", "--1", "١٢", "3 kg", "0.1", "1 000"]
TIMES = ["01-03-20", "epoch", "infinity", "2024-01-05 10:00:00 PM", "2024-01-05 10:00:00+02:00"]
TIMES += ["2024-02-30 10:00:00", "2024-01-05 24:00:00", "2024-1-5", "2024-01-05T10:00:00.5", ""]
TIMES += ["0000-01-05 10:00:00", "20240105", "5 Jan 2024", "2024-01-05 10:00:60", "13/01/2024"]


def outcome(path, kind, row, **options):
    """The value in this row, or the error's line and cause."""
    try:
        frame = Table(path, ReadingOptions(**options)).read({"x": kind})
    except DataError as error:
        return error.where.line, error.cause
    if kind == "text":
        return frame.labels("x").spelled()[row].strip()
    return repr(frame.comparable("x")[row])


def saved(path, usual, odd, rows, at, separator=","):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(["n", "x"])
        file.write(f"a{separator}{usual}\r\n" * at)
        writer.writerow(["a", odd])
        file.write(f"a{separator}{usual}\r\n" * (rows - at - 1))
    return path


@pytest.mark.parametrize(
    ("kind", "usual", "cells", "separator"),
    [
        ("number", "2.75", NUMBERS, ","),
        ("number", "12", NUMBERS, ","),
        ("number", "12", NUMBERS, "\t"),
        ("number", "2,75", NUMBERS, ";"),
        ("number", "12", NUMBERS, ";"),
        ("time", "2024-01-01 09:30:00", TIMES, ","),
        ("time", "2024-01-01T09:30:00Z", TIMES, ","),
        ("text", "a", ['say "hi"', "a\r\nb", " a ", "a\x1fb", "é", ""], ","),
    ],
)
def test_a_late_cell_of_a_long_file_reads_as_in_a_short_one(
    kind, usual, cells, separator, tmp_path, monkeypatch
):
    paths = [
        saved(tmp_path / f"{at}.csv", usual, cell, 400, 390, separator)
        for at, cell in enumerate(cells)
    ]
    in_memory = [outcome(path, kind, 390) for path in paths]
    monkeypatch.setattr(delimited, "HEAD_SIZE", 500)
    monkeypatch.setattr(delimited, "_HEAD_LINES", 1)
    assert [outcome(path, kind, 390) for path in paths] == in_memory
    monkeypatch.setattr(delimited, "_MOST_DATABASE_COLUMNS", 0)
    assert [outcome(path, kind, 390) for path in paths] == in_memory


@pytest.mark.parametrize(
    ("kind", "usual", "odd", "expected"),
    [
        ("number", "2.75", "0.1", "np.float64(0.1)"),
        ("number", "950", "1.2k", "np.float64(1200.0)"),
        ("number", "2.75", "1_000", "is not a usable number"),
        ("time", "2024-01-01 09:30:00", "1970-01-01 10:00:00 PM", "np.int64(79200000000)"),
        ("time", "2024-01-01 09:30:00", "01-03-20", "the day or the month"),
        ("time", "2024-01-01 09:30:00", "2024-01-01 09:30:00+02:00", "time zone"),
    ],
)
def test_a_cell_reads_the_same_in_400_rows_and_in_400_000(kind, usual, odd, expected, tmp_path):
    short, long = (saved(tmp_path / f"{rows}.csv", usual, odd, rows, 1) for rows in (400, 400_000))
    assert outcome(short, kind, 1) == outcome(long, kind, 1)
    assert expected in str(outcome(short, kind, 1))


def test_random_cells_are_numbers_to_the_database_only_where_they_are_to_python(
    tmp_path, monkeypatch
):
    draw = random.Random(0)
    cells = {
        "".join(draw.choices("0123456789.eE+-_ xf", k=draw.randint(1, 6))) for _ in range(9000)
    }
    path = tmp_path / "random.csv"
    path.write_text("n,x\n" + "a,1.5\n" * 20_000 + "".join(f"a,{cell}\n" for cell in sorted(cells)))

    def values():
        (column,) = Table(path).reader.read([(1, "number", None)])
        return column.values

    in_memory = values()
    monkeypatch.setattr(delimited, "HEAD_SIZE", 500)
    np.testing.assert_array_equal(values(), in_memory)
    assert 1000 < np.isinf(in_memory).sum() < len(cells) - 1000


def test_a_lone_thousands_mark_follows_the_decimal_key(tmp_path):
    path = saved(tmp_path / "a.csv", "12", "1.250", 4000, 1, ";")
    assert outcome(path, "number", 1, decimal="comma") == "np.float64(1250.0)"


@pytest.mark.parametrize("rows", [40, 600_000])
def test_blank_lines_in_a_lone_column_are_missing_values(rows, tmp_path):
    path = tmp_path / "one.csv"
    path.write_text("x\n" + "1.5\n2.5\n\n3.5\n" * (rows // 4) + "\n\n")
    values = Table(path).read({"x": "number"}).numbers("x")
    np.testing.assert_array_equal(values, np.tile([1.5, 2.5, np.nan, 3.5], rows // 4))


@pytest.mark.parametrize("rows", [30, 200_000])
def test_tab_separated_quotes_mean_the_same_early_and_late(rows, tmp_path):
    path, usual = tmp_path / "a.tsv", "1\tplain words\n" * rows
    for cell, text in [('"Hi" she said', '"Hi" she said'), ('"a\nb ""c"""', 'a\nb "c"')]:
        path.write_text(f'n\tx\n{usual}2\t{cell}\n3\t"whole"\n')
        texts = Table(path).read({"x": "text"}).labels("x").spelled()
        assert texts[-2:].tolist() == [text, "whole"]
