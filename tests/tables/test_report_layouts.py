"""Wide tables, footnotes and comments, as published reports have them."""

import numpy as np
import pytest

import netrunner
from netrunner.tables.sources import delimited
from netrunner.tables.table import Table


def wide_file(tmp_path, names):
    rows = np.random.default_rng(0).normal(100, 9, (4, len(names))).round(1)
    lines = [
        ["item", *names, "Total"],
        *([f"item {at}", *row, row.sum()] for at, row in enumerate(rows)),
    ]
    (path := tmp_path / "wide.csv").write_text(
        "\n".join(",".join(map(str, line)) for line in lines)
    )
    return path


MONTHS = [f"{year}{month:02}" for year in (2015, 2016, 2017) for month in range(1, 13)]


@pytest.mark.parametrize(
    ("names", "following"),
    [(MONTHS, "201801"), ([f"{year} [YR{year}]" for year in range(1980, 2020)], "2020")],
)
def test_a_wide_table_goes_on_from_its_header_without_its_total(names, following, tmp_path):
    config = netrunner.init(path := wide_file(tmp_path, names), horizon=1, quiet=True)
    assert "Total" not in config.data.features + config.data.static + config.data.id
    options = {"overrides": {"net.max_batches": 2}, "plot": False, "quiet": True, "threads": 1}
    model = netrunner.train(config, out=tmp_path / "run", **options).model
    assert list(map(str, model.predict(path)["time"])) == [following] * 4


def test_a_header_of_dates_in_digits_is_no_data(tmp_path):
    (path := tmp_path / "wide.csv").write_text(",".join(MONTHS) + ("\n" + "1.5," * 35 + "2") * 3)
    assert Table(path).names == MONTHS


def test_the_header_line_of_training_is_remembered(tmp_path):
    rows = "".join(f"{np.sin(at):.2f},{np.cos(at):.2f}\n" for at in range(60))
    (path := tmp_path / "bands.csv").write_text("450,700\n" + rows)
    config = netrunner.init(path, target="700", overrides={"data.header": 1}, quiet=True)
    options = {"overrides": {"net.max_batches": 2}, "plot": False, "quiet": True, "threads": 1}
    model = netrunner.train(config, out=tmp_path / "run", **options).model
    assert len(model.predict(path)["700"]) == 60


@pytest.mark.parametrize("head_size", [200, 1 << 21])
@pytest.mark.parametrize(
    ("end", "more"),
    [("\nSource: ONS\n", 0), (",\nSource: ONS,\n,\n* estimated,\n", 0), ("\nNote: net, in kg\n", 0),
     ("\nYork,4\n", 1), ("New York,\n", 1)],
)  # fmt: skip
def test_notes_below_a_table_are_no_rows(end, more, head_size, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_SIZE", head_size)
    (path := tmp_path / "sales.csv").write_text("shop,sales\n" + "Hull,1\n" * 5000 + end)
    assert Table(path).read({"shop": "text", "sales": "number"}).rows == 5000 + more


def test_json_lines_may_hold_comments(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text('// exported today\n{"a": 1}\n# end\n{"a": 2}\n')
    assert Table(path).read({"a": "number"}).numbers("a").tolist() == [1, 2]
