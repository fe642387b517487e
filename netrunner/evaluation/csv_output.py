"""Predictions as CSV that no spreadsheet runs and no terminal obeys."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import BinaryIO

import numpy as np

from netrunner.data.columns.column import Column
from netrunner.support.terminal import plain
from netrunner.tables.cells import FORMULA_STARTS
from netrunner.tables.numbers import parse_number

_CELLS_AT_ONCE = 1 << 19
_DIGITS = 7
_NEEDS_QUOTES = re.compile('[,"\r\n]')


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
    actuals = {f"{column.name}_actual" for column in targets}
    for number, block in enumerate(blocks):
        if not number:
            header = ",".join(map(_quoted, block))
            line = ",".join(
                f"%.{digits.get(name) or digits.get(name.rpartition('_q')[0], _DIGITS)}g"
                if column.dtype.kind == "f" and name not in actuals
                else "%s"
                for name, column in block.items()
            )
            file.write(f"{header}\n".encode(errors="replace"))
        block = {key: _as_given(x) if key in actuals else x for key, x in block.items()}
        size = max(_CELLS_AT_ONCE // len(block), 1)
        for start in range(0, len(next(iter(block.values()))), size):
            rows = zip(
                *(_cells(each[start : start + size]) for each in block.values()), strict=True
            )
            file.write("".join(map(f"{line}\n".__mod__, rows)).encode(errors="replace"))


def inert(text: str) -> str:
    """A spreadsheet shows it as text, not as a formula, and a terminal obeys none of it."""
    text = plain(text)
    formula = len(text) > 1 and text.lstrip().startswith(FORMULA_STARTS) and not parse_number(text)
    return f"'{text}" if formula else text


def _as_given(column: np.ndarray) -> np.ndarray:
    """With all their digits, and an empty cell for no value."""
    if column.dtype.kind != "f":
        return column
    return np.array([f"{x:.15g}" if x == x else "" for x in column.tolist()], object)


def _quoted(value: object) -> str:
    text = inert(str(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cells(column: np.ndarray) -> Iterable[object]:
    values = column.tolist()
    if column.dtype.kind == "f":
        return values
    return map({value: _quoted(value) for value in set(values)}.__getitem__, values)
