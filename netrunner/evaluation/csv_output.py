"""Predictions as CSV that no spreadsheet runs and no terminal obeys."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import BinaryIO

import numpy as np

from netrunner.data.columns.column import Column
from netrunner.support.terminal import plain
from netrunner.tables.cells import FORMULA_STARTS
from netrunner.tables.numbers import parse_number

_CELLS_AT_ONCE = 1 << 19
_DIGITS = 7


def write_csv(
    file: BinaryIO, blocks: Iterable[Mapping[str, np.ndarray]], targets: Sequence[Column]
) -> None:
    """Targets get enough digits to show their variation, however far above it their level is."""
    digits = {
        column.name: min(
            _DIGITS + int(np.log10(max(abs(column.mean) / column.deviation / 10, 1))), 15
        )
        for column in targets
    }
    for number, block in enumerate(blocks):
        _write_rows(file, [map(inert, block)] * (number == 0))
        size = max(_CELLS_AT_ONCE // len(block), 1)
        for start in range(0, len(next(iter(block.values()))), size):
            parts = (
                _cells(
                    each[start : start + size],
                    digits.get(name) or digits.get(name.rpartition("_q")[0], _DIGITS),
                )
                for name, each in block.items()
            )
            _write_rows(file, zip(*parts, strict=True))


def inert(text: str) -> str:
    """A spreadsheet shows it as text, not as a formula, and a terminal obeys none of it."""
    text = plain(text)
    formula = len(text) > 1 and text.lstrip().startswith(FORMULA_STARTS) and not parse_number(text)
    return f"'{text}" if formula else text


def _write_rows(file: BinaryIO, rows: Iterable[Iterable[str]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    file.write(text.getvalue().encode(errors="replace"))


def _cells(column: np.ndarray, digits: int) -> Iterator[str]:
    values = column.tolist()
    if column.dtype.kind == "f":
        return map(f"%.{digits}g".__mod__, values)
    return map({value: inert(str(value)) for value in set(values)}.__getitem__, values)
