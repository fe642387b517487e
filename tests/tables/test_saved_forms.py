"""Files as people save them give the values of a clean one, or a message that settles it."""

import gzip
from datetime import UTC, datetime

import numpy as np
import pytest

from netrunner.support.errors import DataError
from netrunner.tables.labels import label_key
from netrunner.tables.options import ReadingOptions
from netrunner.tables.sources import delimited
from netrunner.tables.sources.database import connect
from netrunner.tables.table import Table

CLEAN = "date,shop,sales\n2024-01-02,Nîmes,1234.5\n2024-01-13,York,-7\n2024-02-01,York,\n"
KINDS = {"date": "time", "shop": "text", "sales": "number"}
DATES = ["2024-01-02", "2024-01-13", "2024-02-01"]


def dated(pattern):
    text = CLEAN
    for each in DATES:
        text = text.replace(each, f'"{datetime.fromisoformat(each).strftime(pattern)}"')
    return text


SEMICOLONS = CLEAN.replace(",", ";")
SAVED_AS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "decimal comma": SEMICOLONS.replace("1234.5", "1234,5"),
    "thousands point": SEMICOLONS.replace("1234.5", "1.234,5"),
    "thousands space": SEMICOLONS.replace("1234.5", "1\u00a0234,5"),
    "thousands comma": CLEAN.replace("1234.5", '"1,234.5"'),
    "accountant": CLEAN.replace("1234.5", '"$1,234.50"').replace("-7", "($7.00)"),
    "units": CLEAN.replace("1234.5", "1234.5 kg").replace("-7", "−7 kg"),
    "spreadsheet error": CLEAN.replace("York,\n", "York,#DIV/0!\n"),
    "title": "Sales report\n\n" + CLEAN,
    "excel title": "Sales report,,\n,,\n" + CLEAN + ",,\n",
    "export details": "Exported,2024-03-01\nBy,the shop\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "blank rows": CLEAN.replace("\n", "\n\n  \n"),
    "fence": f"```csv\n{CLEAN}```\n",
    "header case": CLEAN.replace("date,shop,sales", "DATE,Shop ,SALES"),
    "label case": CLEAN.replace("York,\n", "york,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    **{each: dated(each) for each in ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y", "%Y%m%d"]},
}


@pytest.fixture(params=["in memory", "duckdb", "python"])
def read(request, tmp_path, monkeypatch):
    """A long file is read in blocks, by DuckDB if it can, so each test meets every way."""
    if request.param == "python":
        monkeypatch.setattr(delimited, "_MOST_DATABASE_COLUMNS", 0)

    def read_columns(content, kinds=KINDS, **options):
        path = tmp_path / "sales [1].csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        table = Table(path, ReadingOptions(**options))
        if request.param != "in memory" and hasattr(table.source, "_whole"):
            table.source._whole = False
        return table.read(kinds)

    return read_columns


def in_seconds(frame, name):
    return (frame.times(name).ticks / 1e6).tolist()


def seconds(*dates):
    return [datetime.fromisoformat(each).replace(tzinfo=UTC).timestamp() for each in dates]


def assert_clean(frame):
    assert in_seconds(frame, "date") == seconds(*DATES)
    assert frame.labels("shop").merged(label_key).spelled().tolist() == ["Nîmes", "York", "York"]
    np.testing.assert_array_equal(frame.numbers("sales"), [1234.5, -7, np.nan])


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(form, read):
    assert_clean(read(SAVED_AS[form]))


@pytest.mark.parametrize(
    ("content", "line", "key", "value"),
    [
        (CLEAN.replace("sales\n", "sales\n,,EUR\n"), 2, "units_row", "skip"),
        (CLEAN + "Total,,1227.5\n", 5, "totals_row", "skip"),
        (CLEAN.replace("York,\n", "York,none yet\n"), 4, "missing", "none yet"),
    ],
)
def test_a_doubtful_row_is_named_with_the_key_that_settles_it(content, line, key, value, read):
    with pytest.raises(DataError) as error:
        read(content)
    assert error.value.where.line == line
    assert f"{key}=" in error.value.fix
    assert_clean(read(content, **{key: value}))


def test_day_or_month_first_is_never_guessed(read):
    content = "date,x\n01/01/2024,1\n01/02/2024,2\n"
    with pytest.raises(DataError, match=r"csv:3: '01/02/2024'(.|\n)*date_order=dmy"):
        read(content, {"date": "time"})
    for order, second in [("dmy", "2024-02-01"), ("mdy", "2024-01-02")]:
        times = in_seconds(read(content, {"date": "time"}, date_order=order), "date")
        assert times == seconds("2024-01-01", second)


def test_a_mark_that_could_be_decimal_or_thousands_is_never_guessed(read):
    content = "a;b\nx;12\ny;1.234\n"
    with pytest.raises(DataError, match=r"csv:3: '1.234'(.|\n)*decimal=point"):
        read(content, {"b": "number"})
    assert read(content, {"b": "number"}, decimal="comma").numbers("b").tolist() == [12, 1234]
    assert read(content, {"b": "number"}, decimal="point").numbers("b").tolist() == [12, 1.234]


def test_an_unlabelled_totals_row_is_noticed(read):
    content = "a,b\n" + "".join(f"x,{value}\n" for value in range(1, 11)) + ",55\n"
    with pytest.raises(DataError, match="csv:12: the last row looks like totals"):
        read(content, {"b": "number"})
    assert read(content, {"b": "number"}, totals_row="keep").rows == 11


@pytest.mark.parametrize("cell", ["about 5", "inf", "1e99", "1.2x", '"1,23,4"', "5-6"])
def test_a_stray_cell_never_turns_numbers_into_labels(cell, read, tmp_path):
    content = "a,b\n" + "x,1.5\n\n" * 20 + f"y,{cell}\n" + "z,2\n"
    with pytest.raises(DataError, match=r"csv:42: .* is not a usable number"):
        read(content, {"b": "number"})
    assert Table(tmp_path / "sales [1].csv").profile("b").nature == "number"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("date,shop,sales\n", "no rows"),
        (CLEAN + "2024-03-01,York,1,2\n", "csv:5: this row has 4 cells"),
        (CLEAN + "2024-03-01,Yo", "csv:5: this row has 2 cells"),
        (CLEAN.replace("York,-7", '"York,-7'), "csv:3: can't read this row"),
        (CLEAN.replace("sales", "sale"), "did you mean 'sale'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "can't unpack"),
        (b"PK\x03\x04....", "Excel"),
        (b"PAR1 and no more", "can't read it"),
    ],
)
def test_a_broken_file_gets_a_clear_error(content, message, read):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "name", "values"),
    [
        ("x\n1,5\n2,25\n3\n", "x", [1.5, 2.25, 3]),
        ("1.5,a\n2.5,b\n", "column1", [1.5, 2.5]),
        (",x\n0,5\n1,6\n", "x", [5, 6]),
        ("0,1,2\n7,9,4\n5,5,1\n", "1", [9, 5]),
        ("x y\n1  2\n3 4\n", "y", [2, 4]),
        ('x\n1\n""\n3\n', "x", [1, np.nan, 3]),
        ("x,x\n1,2\n", "x_2", [2]),
        ("x,y\n-999.0,a\n4,b\n", "x", [np.nan, 4]),
    ],
)
def test_unusual_tables_keep_every_value(content, name, values, read):
    np.testing.assert_array_equal(
        read(content, {name: "number"}, missing="-999").numbers(name), values
    )


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("1949-01", "1949-01-01"),
        ("Mar 2020", "2020-03-01"),
        ("2020-Q3", "2020-07-01"),
        ("202011", "2020-11-01"),
        ("2024-01-01T10:00:00+02:00", "2024-01-01T08:00"),
        ("1/31/2024 3:05 PM", "2024-01-31T15:05"),
    ],
)
def test_times_are_read_however_they_are_spelt(cell, moment, read):
    assert in_seconds(read(f"t,x\n{cell},1\n", {"t": "time"}), "t") == seconds(moment)


@pytest.mark.parametrize(
    ("name", "cells", "nature"),
    [
        ("age", range(18, 58), "number"),
        ("customerID", [at * 7919 % 1000 for at in range(40)], "id"),
        ("zip", [f"0{at % 4}139" for at in range(40)], "label"),
        ("weight", [f"{at} {'kg' if at % 2 else 'g'}" for at in range(40)], "mixed"),
    ],
)
def test_a_column_is_judged_by_its_cells_and_its_name(name, cells, nature):
    assert Table({name: cells, "y": [0.5] * 40}).profile(name).nature == nature


def test_a_clock_in_its_own_column_joins_the_date(read):
    content = "Date;Time;x\n31/01/2024;23.30.00;1\n01/02/2024;0:15;2\n"
    found = in_seconds(read(content, {"Date": "time"}), "Date")
    assert found == seconds("2024-01-31T23:30", "2024-02-01T00:15")


def test_a_large_file_is_read_to_its_end_whatever_its_head_suggests(read, monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_SIZE", 300)
    monkeypatch.setattr(delimited, "_HEAD_LINES", 1)
    rows = [f"{day:02}/01/2024,shop {day % 2},{day}.5" for day in range(1, 13) for _ in range(3)]
    content = "\n".join(["date,shop,sales", *rows, "  ", '13/01/2024,Nîmes,"1,000.5"'])
    frame = read(content.encode("cp1252"))
    assert in_seconds(frame, "date")[-1:] == seconds("2024-01-13")
    assert frame.numbers("sales")[[0, -1]].tolist() == [1.5, 1000.5]
    assert frame.labels("shop").spelled()[-1] == "Nîmes"
    with pytest.raises(DataError, match="csv:40: 'many'"):
        read(content + "\n14/01/2024,York,many")


def test_parquet_reads_like_csv(tmp_path):
    (tmp_path / "sales.csv").write_text(CLEAN, encoding="utf-8")
    with connect() as database:
        database.read_csv(str(tmp_path / "sales.csv")).to_parquet(str(tmp_path / "sales.parquet"))
    assert_clean(Table(tmp_path / "sales.parquet", ReadingOptions()).read(KINDS))


def test_duckdb_fetches_no_extension():
    query = "SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
    assert connect().execute(query).fetchall() == [("false",), ("false",)]
