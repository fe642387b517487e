"""Values that may be real, or may be a mark for no value: -999 among numbers, NA among labels."""

import re
from collections.abc import Collection

import numpy as np

from netrunner.data.columns.column import blocks
from netrunner.support.errors import DataError
from netrunner.support.wording import counted, shortened
from netrunner.tables.cells import tidy
from netrunner.tables.frame import Frame
from netrunner.tables.labels import MISSING_LABELS
from netrunner.tables.numbers import parse_number
from netrunner.tables.options import ReadingOptions

_NINES = re.compile(r"9{2,}[0-8]?|8{4,}|7{4,}")
_LARGEST_INTEGERS = {str(2**bits - less) for bits in (15, 16, 31, 32) for less in (0, 1)}
_SAMPLE = 100_000
_FILL_VALUE = 1e19  # files of measurements fill their gaps with 1e20, or 9.97e36
_CODE = re.compile("[A-Z]{2,5}")
_ANSWERS = {"YES", "NO", "TRUE", "FALSE", "OK", "ON", "OFF", "MALE", "LOW", "HIGH", "PASS", "FAIL"}
_COMMON = 0.1  # the share of a target's rows from which a mark might be a class


def refuse_numeric_marks(frame: Frame, name: str, options: ReadingOptions) -> None:
    if marks := numeric_marks(frame.numbers(name), options.not_missing):
        raise mark_error(frame, name, marks, options)


def mark_error(frame: Frame, name: str, marks: list[float], options: ReadingOptions) -> DataError:
    rows, texts = (
        np.flatnonzero(frame.numbers(name) == marks[0]),
        [f"{each:.15g}" for each in marks],
    )
    first = rows[frame.in_file(rows).argmin()]
    return _question(
        frame, name, texts, len(rows), first, "lies apart from its other values", options
    )


def numeric_marks(values: np.ndarray, real: Collection[str]) -> list[float]:
    """The lowest or highest values, if they look like marks and stand apart from the others."""
    marks: list[float] = []
    for sign, extreme in [(-1, np.fmin.reduce), (1, np.fmax.reduce)]:
        value = float(extreme(values))
        while _could_be_a_mark(value) or (value < 0 and np.count_nonzero(values == value) > 2):
            rows, stride = int(np.count_nonzero(values == value)), len(values) // _SAMPLE + 1
            if stride > 1 and _is_crowded(value, values[::stride]):
                break
            others = _distinct_others(values, [*marks, value])[::-sign]
            if not _is_a_mark(value, rows, others):
                break
            marks.append(value)
            value = float(others[0])
    numbers = (parse_number(text) for text in real)
    settled = {number.value("point", "") for number in numbers if number}
    return [mark for mark in marks if mark not in settled]


def _digits(value: float) -> str:
    return f"{abs(value):.12g}".replace(".", "")


def _is_round(value: float) -> bool:
    return value % 1 == 0 and len(_digits(value).rstrip("0")) == 1


def _could_be_a_mark(value: float) -> bool:
    """By its digits alone."""
    digits = _digits(value)
    if abs(value) > _FILL_VALUE or digits in _LARGEST_INTEGERS or _NINES.fullmatch(digits):
        return abs(value) >= 9
    return value < 0 and _is_round(value)


def _is_crowded(value: float, sample: np.ndarray) -> bool:
    """Whether a sample already shows that other values lie close to it."""
    distances = np.abs(np.unique(sample) - value)
    return bool(np.any((distances > 0) & (distances < 0.01 * abs(value))))


def _distinct_others(values: np.ndarray, excluded: list[float]) -> np.ndarray:
    """In order. Of a long column, the two ends and a sample of the rest."""
    parts: list[np.ndarray] = []
    for rows in blocks(len(values)):
        block = values[rows][~np.isin(values[rows], excluded)]
        ends = [extreme.reduce(block, initial=np.nan) for extreme in (np.fmin, np.fmax)]
        parts.append(np.append(block[:: len(values) // _SAMPLE + 1], ends))
    distinct = np.unique(np.concatenate(parts))
    return distinct[~np.isnan(distinct)]


def _is_a_mark(value: float, rows: int, others: np.ndarray) -> bool:
    """`others` are the distinct other values, the nearest first."""
    if len(others) < 2:
        return False
    gap, width = abs(others[0] - value), abs(others[0] - others[-1])
    nearest = others[:11]
    spacing = abs(nearest[0] - nearest[-1]) / (len(nearest) - 1)
    digits, repeated = _digits(value), rows > 2
    # One small or odd number among few proves nothing.
    if not repeated and (abs(value) < 50 or len(others) < 5 or (value > 0 and len(digits) < 3)):
        return False
    if abs(value) > _FILL_VALUE:
        return gap > 1000 * width
    if digits in _LARGEST_INTEGERS:
        return rows > 1 and gap > 3 * width
    lone_negative = value < 0 <= others[0]
    if _NINES.fullmatch(digits):
        return gap > width or ((repeated or lone_negative) and gap > 8 * spacing)
    if lone_negative and (repeated or abs(value) >= 100):
        return gap > 4 * spacing
    return gap > width and _is_round(value)


def missing_spellings(
    frame: Frame, name: str, is_target: bool, options: ReadingOptions, used_by_numbers: set[str]
) -> set[str]:
    """Those of a column's labels that mean no value.

    `used_by_numbers` are the marks that stand among the file's numbers, in lower case.
    """
    labels = frame.labels(name)
    spellings, counts = list(map(tidy, labels.names)), labels.counts().tolist()
    declared = {tidy(mark).lower() for mark in options.missing}
    missing = {each for each in spellings if each.lower() in MISSING_LABELS | declared}
    missing -= set(options.not_missing)
    others = [each for each in spellings if each not in missing]
    if "NA" in missing and "na" not in declared and _are_codes(others):
        missing.remove("NA")
    for at, spelling in enumerate(spellings if is_target else ()):
        doubtful = spelling in missing and spelling.lower() not in {"", *declared, *used_by_numbers}
        if (
            doubtful
            and spelling.lower() in ("na", "n/a", "null")
            and counts[at] > _COMMON * len(labels)
        ):
            first = int((labels.codes == at).argmax())
            raise _question(frame, name, [spelling], counts[at], first, "could be a class", options)
    return missing


def _are_codes(spellings: list[str]) -> bool:
    """As EU and APAC are, beside which NA is North America or Namibia."""
    codes = all(_CODE.fullmatch(each) and each not in _ANSWERS for each in spellings)
    return codes and len(spellings) > 1


def _question(
    frame: Frame,
    name: str,
    marks: list[str],
    rows: int,
    first: int,
    doubt: str,
    options: ReadingOptions,
) -> DataError:
    missing, real = (",".join([*given, *marks]) for given in (options.missing, options.not_missing))
    return DataError(
        f"{marks[0]}, in {counted(rows, 'row')} of column '{shortened(name)}', {doubt}: "
        "does it mean that there is no value?",
        f"if so, set missing={missing} in [data]; if it is a real value, set not_missing={real}",
        frame.where(first),
    )
