"""Workbooks, JSON, Parquet, folders and frames hold the same table as its CSV."""

import gzip
import json
import random
import zipfile
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from netrunner.support.errors import DataError, NetrunnerError
from netrunner.tables.options import ReadingOptions
from netrunner.tables.sources import json_records, opening, workbook
from netrunner.tables.table import Table
from netrunner.tables.times.spelling import spell_times

HEADER = ["date", "shop", "sales"]
ROWS = [[date(2024, 1, 2), "Nîmes", 1.234], [date(2024, 1, 3), 7, -7], [date(2024, 2, 1), "", None]]
KINDS = {"date": "time", "shop": "text", "sales": "number"}


def assert_clean(source, **options):
    frame = Table(source, ReadingOptions(**options)).read(KINDS)
    assert spell_times(frame.times("date")).tolist() == ["2024-01-02", "2024-01-03", "2024-02-01"]
    assert frame.labels("shop").spelled().tolist() == ["Nîmes", "7", ""]
    np.testing.assert_array_equal(frame.numbers("sales"), [1.234, -7, np.nan])


def saved_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def records():
    return [dict(zip(HEADER, [str(day), *rest], strict=True)) for day, *rest in ROWS]


@pytest.mark.parametrize(
    "rows",
    [
        [HEADER, *ROWS],
        [["Sales report"], [], HEADER, *ROWS],
        [[], *([None, None, *row] for row in [HEADER, *ROWS])],
        [HEADER, ROWS[0], [], *ROWS[1:]],
    ],
)
def test_a_sheet_reads_like_its_csv_and_its_numbers_are_numbers(rows, tmp_path):
    path = saved_workbook(tmp_path / "a.xlsx", notes=[["Read me"]], sales=rows)
    assert_clean(path, decimal="comma")


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    path = saved_workbook(tmp_path / "a.xlsx", old=[HEADER, *ROWS[::-1]], new=[HEADER, *ROWS])
    with pytest.raises(DataError, match=r"'old', 'new'(.|\n)*sheet="):
        Table(path)
    assert_clean(path, sheet="New")
    assert_clean(path, sheet="2")
    with pytest.raises(DataError, match="no sheet 'nwe'"):
        Table(path, ReadingOptions(sheet="nwe"))


def test_a_workbooks_bad_cell_is_named_by_its_row_and_merged_cells_hold_for_each(tmp_path):
    path = saved_workbook(tmp_path / "a.xlsx", sales=[HEADER, *ROWS, [ROWS[0][0], "a", "many"]])
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("B2:B4")
    book.save(path)
    assert Table(path).read({"shop": "text"}).labels("shop").spelled()[2] == "Nîmes"
    with pytest.raises(DataError, match=r"a\.xlsx:5: 'many'"):
        Table(path).read(KINDS)


def test_input_past_a_limit_is_refused(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(DataError, match="row 1,048,576 and column XFD"):
        Table(tmp_path / "far.xlsx")
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(2 << 20))
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b'{"a": 1}\n' * 200_000))
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 1 << 20)
    monkeypatch.setattr(json_records, "MAX_JSON_BYTES", 1 << 20)
    monkeypatch.setattr(opening, "MAX_FILES", 2)
    for name, limit in [("packed.xlsx", "1 MiB"), ("a.jsonl.gz", "1 MiB"), ("", "2 files")]:
        with pytest.raises(DataError, match=limit):
            Table(tmp_path / name)


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl", "parquet"])
def test_a_damaged_file_is_read_or_refused_clearly(suffix, tmp_path):
    path, draw, refused = tmp_path / f"a.{suffix}", random.Random(0), 0
    if suffix == "xlsx":
        saved_workbook(path, sales=[HEADER, *ROWS])
    elif suffix == "jsonl":
        path.write_text("\n".join(map(json.dumps, records())))
    else:
        pd.DataFrame(records()).astype({"shop": str}).to_parquet(path)
    whole = path.read_bytes()
    for _ in range(25 if suffix == "parquet" else 150):
        at = draw.randrange(len(whole))
        path.write_bytes(whole[:at] + draw.randbytes(2) + whole[at + 2 :] * draw.randrange(2))
        try:
            Table(path).read(KINDS)
        except NetrunnerError as error:
            refused += bool(error.fix and error.where)
    assert refused > 10


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(json.dumps, records())),
        "\ufeff" + "\r\n\r\n".join(json.dumps(each, sort_keys=True) for each in records()),
        json.dumps(records(), indent=2),
        "\n".join(json.dumps({k: v for k, v in each.items() if v}) for each in records()),
    ],
)
def test_json_reads_like_csv(text, tmp_path):
    (tmp_path / "a.jsonl").write_text(text, encoding="utf-8")
    assert_clean(tmp_path / "a.jsonl", decimal="comma")


def test_nested_json_gives_columns_and_a_broken_line_is_named(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text('{"user": {"age": 3}}\n\n{"user": {"age": 4}}\n')
    assert Table(path).read({"user.age": "number"}).numbers("user.age").tolist() == [3, 4]
    path.write_text(path.read_text() + '{"user": {"age": 4\n')
    with pytest.raises(DataError, match="jsonl:4: can't read this row"):
        Table(path)


def test_parquet_keeps_types_beside_text_with_decimal_commas(tmp_path):
    times = pd.date_range("2024-03-30", periods=3, tz="Europe/Paris")
    columns = {"a": [1.234, 2, None], "b": ["1,5", "2,25", None], "n": [2**62 + 1] * 3}
    pd.DataFrame(columns, times).to_parquet(tmp_path / "a.parquet")
    kinds = {"a": "number", "b": "number", "n": "text", "index": "time"}
    frame = Table(tmp_path / "a.parquet").read(kinds)
    np.testing.assert_array_equal(frame.numbers("a"), [1.234, 2, np.nan])
    np.testing.assert_array_equal(frame.numbers("b"), [1.5, 2.25, np.nan])
    assert frame.labels("n").names == [str(2**62 + 1)]
    assert spell_times(frame.times("index"))[-1] == "2024-04-01T00:00:00+02:00"


@pytest.mark.parametrize("library", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("copies", [1, 9])
def test_a_frame_reads_like_its_csv(library, copies):
    days = [datetime(2024, 1, 2), datetime(2024, 1, 3), datetime(2024, 2, 1)]
    columns = {"date": days, "shop": ["Nîmes", "7", None], "sales": [1.234, -7.0, None]}
    frame = Table(library({name: each * copies for name, each in columns.items()})).read(KINDS)
    assert spell_times(frame.times("date"))[-1] == "2024-02-01"
    assert frame.labels("shop").spelled().tolist() == ["Nîmes", "7", ""] * copies
    np.testing.assert_array_equal(frame.numbers("sales"), [1.234, -7, np.nan] * copies)


def test_a_folder_and_a_pattern_are_one_table_with_each_files_name(tmp_path):
    (tmp_path / "part10.csv").write_text("sales;date;shop\n;01.02.2024;\n")
    (tmp_path / "part2.csv").write_text(
        "date,shop,sales\n2024-01-02,Nîmes,1.234\n2024-01-03,7,-7\n"
    )
    (tmp_path / "README.md").write_text("not a table")
    (tmp_path / "._part2.csv").write_bytes(b"\0\5")
    for source in (tmp_path, tmp_path / "part*.csv"):
        assert_clean(source)
        files = Table(source).read({"file": "text"}).labels("file").spelled()
        assert files.tolist() == ["part2", "part2", "part10"]
    (tmp_path / "part11.csv").write_text("date,shop,sales\n2024-03-01,a,1\n2024-03-02,a,many\n")
    with pytest.raises(DataError, match=r"part11\.csv:3: 'many'"):
        Table(tmp_path).read(KINDS)
    (tmp_path / "part11.csv").write_text("date,shop\n2024-03-01,a\n")
    with pytest.raises(DataError, match=r"part11\.csv: there is no column 'sales'"):
        Table(tmp_path).read(KINDS)


def test_parquet_may_hold_times_with_a_zone_as_text(tmp_path):
    texts = ["2024-01-02T03:00:00Z", "2024-01-02T04:00:00Z"]
    pd.DataFrame({"when": texts}).to_parquet(tmp_path / "a.parquet")
    times = Table(tmp_path / "a.parquet").read({"when": "time"}).times("when")
    assert spell_times(times).tolist() == texts


def test_mistyped_cells_are_read_alike_in_every_format_or_refused_clearly(tmp_path):
    draw, read = random.Random(0), 0
    usual = {"time": ["2024-01-31", "2024-01-31T17:30:00+01:00", "31 Jan 2024", "2024-W05"]}
    usual["number"] = ["12.5", "-1e3", "$12", "(7)", "1.5k"]
    for case in range(40):
        kind = draw.choice(list(usual))
        cell = draw.choice(usual[kind])
        at = draw.randrange(len(cell))
        columns = {"x": [cell] * 3 + [cell[:at] + draw.choice("09-:/.eT٣") + cell[at + 1 :]]}
        frame, outcomes = pd.DataFrame(columns | {"y": list("abcd")}), []
        frame.to_csv(tmp_path / "a.csv", index=False)
        frame.to_json(tmp_path / "a.json", orient="records")
        frame.to_parquet(tmp_path / "a.parquet")
        files = sorted(tmp_path.iterdir())[: 2 if case % 8 else 3]  # Parquet is slow to open
        for source in [frame, *files]:
            try:
                outcomes.append(str(Table(source).read({"x": kind}).comparable("x")))
            except DataError as error:
                outcomes.append(error.cause if error.fix and error.where else None)
        assert len(set(outcomes)) == 1 and outcomes[0], columns
        read += outcomes[0].startswith("[")
    assert 5 < read < 35
