"""What a column seems to hold, judged from a sample of its cells, with its name as a hint."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from netrunner.support.wording import shortened
from netrunner.tables.cells import EXACT_IN_A_FLOAT
from netrunner.tables.names import head_word, named_like_a_time, named_like_an_id
from netrunner.tables.number_column import read_plain
from netrunner.tables.numbers import is_missing, parse_number, shared_unit
from netrunner.tables.options import TimeFormat
from netrunner.tables.reader import ColumnReader
from netrunner.tables.sources.base import Cells, Source, as_array, texts_of
from netrunner.tables.times.numeric import PLAINLY_DATES, guess_format
from netrunner.tables.times.text import is_clock, is_date

Nature = Literal["number", "label", "time", "clock", "text", "id", "mixed", "empty"]

NUMBERING_WORDS = {"no", "nr", "number", "num", "row", "#", "code"}

_SERIAL_WORDS = {"phone", "telephone", "mobile", "account", "invoice", "order", "ticket", "barcode"}
_CODE_WORDS = {"zip", "zipcode", "postal", "postcode", "code", "sku"}
_PADDED = re.compile(r"\n0\d{3}")
_FEW_LABELS = 20
_ROWS_FOR_A_LABEL = 5  # a value with fewer can't be learned from
_SCALE = 5
_DESCRIPTIONS = {
    "number": "numbers",
    "label": "labels",
    "time": "dates",
    "clock": "times of day",
    "text": "free text",
    "id": "an id",
    "mixed": "numbers mixed with text",
    "empty": "empty",
}


@dataclass(frozen=True)
class Profile:
    nature: Nature
    numeric: bool = False  # the cells are numbers, whatever they stand for
    oddity: str = ""  # a cell that is no number, among many that are
    time_format: TimeFormat = "number"  # what its numbers would mean as times
    marks: frozenset[str] = frozenset()  # for no value, among its numbers
    holds_clocks: bool = False

    @property
    def usable(self) -> bool:
        return self.nature in ("number", "label")

    @property
    def description(self) -> str:
        example = f" such as '{shortened(self.oddity, 20)}'" * (self.nature == "mixed")
        return _DESCRIPTIONS[self.nature] + example


def profile_column(source: Source, reader: ColumnReader, column: int) -> Profile:
    given = source.given or ()
    if column < len(given) and as_array(given[column]).dtype.kind == "m":  # durations, in seconds
        return Profile("time" if column in source.index_columns else "number", numeric=True)
    sample = source.sample(column)
    values, others = read_plain(sample[:100], "point")
    fractions = others is None and np.any(values % 1 > 0) and np.nanmax(values) < 1e8
    # The commonest case, unless they are months or quarters such as 2024.01 and 2024.4.
    if fractions and not (1600 < values[0] < 2300 and np.nanmax(values % 1) < 0.41):
        return Profile("number", numeric=True)
    if not {"True", "False"} & set(texts_of(sample[:9])):
        for decimal in ("point", "comma"):  # most columns are plain numbers, and quickly seen to be
            values, others = read_plain(sample, decimal)
            marks = others.names if others else []
            if all(is_missing(each, reader.marks) for each in marks):
                values = values[np.isfinite(values)]
                return (
                    _of_numbers(source, column, values, marks) if len(values) else Profile("empty")
                )
    cells = reader.sample(column)
    probes = cells[:: len(cells) // 100 + 1]
    if not cells:
        return Profile("empty")
    if 2 * sum(map(is_date, probes)) > len(probes):
        return Profile("time")
    if all(map(is_clock, probes[::10])):
        return Profile("label" if len(set(cells)) <= 24 else "clock", holds_clocks=True)
    return _of_text(source, column, cells)


def _of_text(source: Source, column: int, cells: list[str]) -> Profile:
    numbers = {cell: parse_number(cell) for cell in cells}
    unit = shared_unit((number, 1) for number in numbers.values() if number)
    values = {
        cell: next(
            (each for mark in ("point", "comma") if (each := number.value(mark, unit)) is not None),
            None,
        )
        for cell, number in numbers.items()
        if number
    }
    odd = [cell for cell in cells if values.get(cell) is None]
    odd = [cell for cell in odd if cell.lower().lstrip("+-") not in ("inf", "infinity")]
    distinct = len(numbers)
    # One word among more values than a scale has, such as "unknown", marks a missing amount.
    marked = len(set(odd)) == 1 and distinct > _SCALE + 1 and not re.search(r"\d", odd[0])
    few = len(odd) <= max(len(cells) / 10, 1)
    if len(odd) < len(cells) / 2 and (few or marked or distinct > _FEW_LABELS):
        if not few and len(set(odd)) > 3:
            return Profile("mixed", oddity=odd[0])
        amounts = np.array([values.get(cell) for cell in cells], float)
        return _of_numbers(source, column, amounts[np.isfinite(amounts)], [])
    # Amounts in several units, or with remarks, must not pass for labels.
    with_digits = sum(cell[0].isdigit() for cell in cells)
    name = source.names[column]
    if 2 * with_digits > len(cells) and distinct > _FEW_LABELS and not named_like_an_id(name):
        return Profile("mixed", oddity=odd[0])
    if not _mostly_distinct(distinct, len(cells)):
        return Profile("label", oddity=odd[0] if len(odd) < len(cells) else "")
    if sum(" " in cell for cell in cells) > len(cells) / 2:
        return Profile("text")
    return Profile("label" if _recur_in_the_whole(cells, source.rows) else "id")


def _recur_in_the_whole(sample: list[str], rows: int) -> bool:
    """If each value has k of the rows, a sample of n repeats about n²(k - 1) / (2 rows) values."""
    repeated = sum(count > 1 for count in Counter(sample).values())
    return repeated > _FEW_LABELS and 1 + 2 * rows * repeated / len(sample) ** 2 > _ROWS_FOR_A_LABEL


def _mostly_distinct(distinct: int, count: int) -> bool:
    return distinct > max(count / 2, _FEW_LABELS) or distinct == count > 9


def _of_numbers(source: Source, column: int, values: np.ndarray, marks: Sequence[str]) -> Profile:
    could_be_times = len(values) and (values.max() > 9999 or 1600 < values[0] < 2300)
    time_format = guess_format(values, source.names[column]) if could_be_times else "number"
    nature: Nature = "number"
    if column in source.index_columns:
        nature = "time" if time_format != "number" else "id"
    elif len(values) and not (values[:-1] % 1).any() and values.min() >= 0:  # a mean may come last
        nature = _nature_of_whole_numbers(source, column, values, time_format)
    return Profile(nature, True, "", time_format, frozenset(each.strip().lower() for each in marks))


def _nature_of_whole_numbers(
    source: Source, column: int, values: np.ndarray, time_format: TimeFormat
) -> Nature:
    """Codes, dates and serial numbers are written as amounts are."""
    name, sample = source.names[column], source.sample(column)
    rounded = distinct = len(np.unique(values))
    if values.max() >= EXACT_IN_A_FLOAT:  # only the text has every digit
        exact = {int(cell) for cell in texts_of(sample) if cell.strip().isdecimal()}
        distinct = max(len(exact), rounded)
    dated = time_format in PLAINLY_DATES or ("yy" in time_format and named_like_a_time(name))
    if (
        named_like_an_id(name)
        or head_word(name) in _CODE_WORDS
        or (_has_leading_zeros(sample) and not dated)
        or (distinct > rounded and not named_like_a_time(name))
    ):
        return "id" if _mostly_distinct(distinct, len(values)) else "label"
    if dated and distinct > _SCALE + 2:
        return "time"
    never_repeats = distinct == len(values) > _FEW_LABELS
    return "id" if never_repeats and _named_like_a_numbering(source, name, values) else "number"


def _has_leading_zeros(sample: Cells) -> bool:
    is_text = getattr(sample, "dtype", np.dtype(object)).kind in "OU"
    return is_text and bool(_PADDED.search("\n" + "\n".join(texts_of(sample))))


def _named_like_a_numbering(source: Source, name: str, values: np.ndarray) -> bool:
    """Or it is the first column, and the only one without a name."""
    nameless = name == "column1" and source.names[-1] != f"column{len(source.names)}"
    one_length = len(f"{values.min():.0f}") == len(f"{values.max():.0f}")
    word = head_word(name)
    return nameless or word in NUMBERING_WORDS or (word in _SERIAL_WORDS and one_length)
