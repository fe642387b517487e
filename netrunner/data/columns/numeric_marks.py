"""Finds the numbers that look like a mark for no value, by their digits and by standing apart."""

from collections.abc import Callable, Collection
from functools import cache
from itertools import product

import numpy as np

from netrunner.data.columns.column import Column, blocks

_SAMPLE = 100_000
_FILL_VALUE = 1e19  # files of measurements fill their gaps with 1e20, or 9.97e36
_MOST_MARKS = 3  # at each end of a column
_FAR = 10  # deviations from the training mean


def _at_any_scale(digits: list[str]) -> frozenset[float]:
    """6553.5 is 65535 in tenths."""
    sizes = (int(each) / 10**places for each in digits for places in range(len(each)))
    return frozenset(size for size in sizes if size >= 9)


_NINES = _at_any_scale(
    ["9" * count + last for count in range(2, 12) for last in ["", *"012345678"]]
    + [digit * count for digit in "78" for count in range(4, 12)]
)
_LARGEST_INTEGERS = _at_any_scale(
    [str(2**bits - less) for bits in (15, 16, 31, 32) for less in (0, 1)]
)
_ROUND = frozenset(digit * 10.0**power for digit in range(1, 10) for power in range(12))
_USUAL_MARKS = _NINES | _LARGEST_INTEGERS | {-size for size in _NINES | _LARGEST_INTEGERS | _ROUND}
_ENDS_OF_A_BYTE = (-128, -127, 255)  # what many sensors send when they are unplugged


def numeric_marks(values: np.ndarray, real: Collection[float] = ()) -> list[float]:
    """The lowest or highest values, if they look like marks and stand apart from the others."""

    @cache
    def rows_of(value: float) -> int:
        return int(np.count_nonzero(values == value))

    def marks_among(parts: list[np.ndarray]) -> list[float]:
        distinct = np.unique(np.concatenate(parts))
        marks = _marks_among(distinct[~np.isnan(distinct)], rows_of, len(values))
        return [mark for mark in marks if mark not in real]

    ends = [float(extreme.reduce(values)) for extreme in (np.fmin, np.fmax)]
    if not any(end and (_has_usual_digits(end) or rows_of(end) > 2) for end in ends):
        return []
    sample = values[:: len(values) // _SAMPLE + 1]
    marks = marks_among([sample, np.array(ends)])
    if marks and len(sample) < len(values):  # a sample misses the rare values in between
        return marks_among([sample, *(_outermost(values[rows]) for rows in blocks(len(values)))])
    return marks


def unsuspected_range(column: Column) -> tuple[float, float]:
    """In a later file, no value within it is taken for a mark, whatever its digits."""
    mean, reach = column.mean, _FAR * column.deviation
    low, high = column.training_range or (mean, mean + 5 * reach)  # amounts often have a long tail
    width = high - low
    return min(mean - reach, low - width * (low < 0)), max(mean + reach, high + width)


def new_marks(values: np.ndarray, column: Column, real: Collection[float]) -> list[float]:
    """Those of a later file. Each value is judged alone, so that its neighbours change nothing."""
    low, high = unsuspected_range(column)
    far = values[(values < low) | (values > high)]
    marks = far[np.isin(far, [*_USUAL_MARKS, *_ENDS_OF_A_BYTE]) | (np.abs(far) > _FILL_VALUE)]
    return [mark for mark in np.unique(marks).tolist() if mark not in real]


def _has_usual_digits(value: float) -> bool:
    return value in _USUAL_MARKS or abs(value) > _FILL_VALUE


def _outermost(values: np.ndarray) -> np.ndarray:
    distinct = np.unique(values[~np.isnan(values)])
    return np.append(distinct[: _MOST_MARKS + 1], distinct[-_MOST_MARKS - 1 :])


def _marks_among(distinct: np.ndarray, rows_of: Callable[[float], int], rows: int) -> list[float]:
    """Marks would hide each other, so all are judged against what lies between them."""
    ends = distinct, distinct[::-1]
    for counts in sorted(product(*map(_counts_before_a_gap, ends)), key=sum, reverse=True):
        others = distinct[counts[0] : len(distinct) - counts[1]]
        low, high = (end[:count].tolist() for end, count in zip(ends, counts, strict=True))
        if (
            len(others)
            and _are_marks(low, others, rows_of, rows)
            and _are_marks(high, others[::-1], rows_of, rows)
        ):
            return low + high
    return []


def _counts_before_a_gap(distinct: np.ndarray) -> list[int]:
    """How many of the first values could be marks: the step after them exceeds the next one."""
    steps = [*np.abs(np.diff(distinct[: _MOST_MARKS + 2])).tolist(), 0]
    return [0, *(at + 1 for at in range(len(steps) - 1)[:_MOST_MARKS] if steps[at] > steps[at + 1])]


def _are_marks(
    values: list[float], others: np.ndarray, rows_of: Callable[[float], int], rows: int
) -> bool:
    """`values` run from the outermost inward, and the distinct `others` go on from there."""
    width = abs(others[0] - others[-1])
    for at, value in enumerate(values):
        # A questionnaire has 98 or 77 beside its 99.
        beside_a_mark = at and abs(value - values[0]) < abs(values[0]) / 4
        if beside_a_mark and abs(others[0] - value) > 3 * width and rows_of(value) > 2:
            continue
        if not _is_a_mark(value, others, rows_of, rows):
            return False
    return True


def _is_a_mark(
    value: float, others: np.ndarray, rows_of: Callable[[float], int], rows: int
) -> bool:
    if len(others) == 1:  # 0 or 999 could be a price that is paid or not
        return abs(value) > _FILL_VALUE or (value < -90 and -value in _NINES and rows_of(value) > 2)
    nearest = others[:11].tolist()
    gap, width = abs(nearest[0] - value), abs(nearest[0] - others[-1])
    spacing = abs(nearest[0] - nearest[-1]) / (len(nearest) - 1)
    if not value or gap <= min(width, 4 * spacing):
        return False
    repeated = rows_of(value) > 2
    # One small or odd number among few proves nothing.
    convincing = _has_usual_digits(value) and len(others) > 4 and (value <= -50 or value > 99)
    if not (repeated or convincing) or (value > 0 and _are_prices([value, *nearest])):
        return False
    if abs(value) > _FILL_VALUE:
        return gap > 1000 * width
    if abs(value) in _LARGEST_INTEGERS:
        return rows_of(value) > 1 and gap > 3 * width
    lone_negative = value < 0 <= nearest[0]
    if abs(value) in _NINES:
        return gap > width or ((repeated or lone_negative) and gap > 8 * spacing)
    if lone_negative and (repeated or value <= -100):
        # Among a few amounts, such as the latitudes of towns, a fraction is just one more.
        return gap > 4 * spacing and (value % 1 == 0 or _are_continuous(others, rows))
    if -value in _ROUND:
        return gap > width
    # A round sum that comes back, such as 1,250, is a rent or a salary.
    return gap > 3 * width and value % 50 != 0 and _are_continuous(others, rows)


def _are_prices(values: list[float]) -> bool:
    """Whether the first and most of the others end in 9, as 4.99 and 299 do."""
    nines = [f"{value:.12g}".endswith("9") for value in values]
    return nines[0] and sum(nines[1:]) > len(nines) / 2


def _are_continuous(distinct: np.ndarray, rows: int) -> bool:
    """Rather than a list of amounts: they are many, or they are rounded and fill their range."""
    steps = np.abs(np.diff(distinct))
    is_filled = np.median(steps) < 1.5 * steps.min()
    return len(distinct) >= 15 and bool(is_filled or len(distinct) > min(rows / 4, 100))
