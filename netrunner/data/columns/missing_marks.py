"""Values that may be real, or may be a mark for no value: -999 among numbers, NA among labels."""

import re
from collections.abc import Sequence

import numpy as np

from netrunner.data.columns.numeric_marks import numeric_marks
from netrunner.support.errors import DataError
from netrunner.support.wording import counted, shortened
from netrunner.tables.cells import text_of, tidy
from netrunner.tables.frame import Frame, FrameColumn
from netrunner.tables.labels import MISSING_LABELS, Labels
from netrunner.tables.numbers import parse_number
from netrunner.tables.options import ReadingOptions, entries_for, setting
from netrunner.tables.times.values import Times

_CODE = re.compile("[A-Z]{2,5}")
_ANSWERS = {"YES", "NO", "TRUE", "FALSE", "OK", "ON", "OFF", "MALE", "LOW", "HIGH", "PASS", "FAIL"}
_COMMON = 0.1  # the share of a target's rows from which a mark might be a class


def refuse_numeric_marks(frame: Frame, name: str, options: ReadingOptions) -> None:
    if marks := numeric_marks(frame.numbers(name), real_numbers(name, options)):
        others = [column for other, column in frame.columns.items() if other != name]
        shared = [_marks_shared_with(column, marks) for column in others]
        # An answer about this column must not settle another, in which the value may differ.
        scopes = (name if None in shared else None), (name if any(shared) else None)
        raise mark_error(frame, name, marks, options, scopes)


def real_numbers(name: str, options: ReadingOptions) -> set[float]:
    numbers = map(parse_number, entries_for(name, options.not_missing))
    values = (number.value("point", "") for number in numbers if number)
    return {value for value in values if value is not None}


def mark_error(
    frame: Frame,
    name: str,
    marks: list[float],
    options: ReadingOptions,
    scopes: Sequence[str | None],
) -> DataError:
    """`scopes` are the columns, if any, to which `missing` and `not_missing` are to be limited."""
    rows = np.flatnonzero(frame.numbers(name) == marks[0])
    first, texts = rows[frame.in_file(rows).argmin()], list(map(text_of, marks))
    doubt = "is far from its other values"
    return _question(frame, name, texts, len(rows), first, doubt, options, scopes)


def _marks_shared_with(column: FrameColumn, marks: list[float]) -> set[float] | None:
    """Those that look like marks there too, or None if one could be a real value there."""
    if isinstance(column, Labels):
        return None if set(map(text_of, marks)) & set(map(tidy, column.names)) else set()
    if isinstance(column, Times):
        return set() if column.form.dated else None
    doubtful = numeric_marks(column)
    real = column[~np.isin(column, doubtful)]
    low, high = (extreme.reduce(real, initial=np.nan) for extreme in (np.fmin, np.fmax))
    return None if any(low <= mark <= high for mark in marks) else set(marks) & set(doubtful)


def missing_spellings(
    frame: Frame, name: str, is_target: bool, options: ReadingOptions, used_by_numbers: set[str]
) -> set[str]:
    """Those of a column's labels that mean no value.

    `used_by_numbers` are the marks that stand among the file's numbers, in lower case.
    """
    labels = frame.labels(name)
    spellings, counts = list(map(tidy, labels.names)), labels.counts().tolist()
    declared = {tidy(mark).lower() for mark in entries_for(name, options.missing)}
    missing = {each for each in spellings if each.lower() in MISSING_LABELS | declared}
    missing -= set(entries_for(name, options.not_missing))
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
            texts = (each for each in frame.columns.values() if isinstance(each, Labels))
            scopes = [name if sum(spelling in each.names for each in texts) > 1 else None] * 2
            doubt = "could be a class"
            raise _question(frame, name, [spelling], counts[at], first, doubt, options, scopes)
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
    scopes: Sequence[str | None],
) -> DataError:
    missing = setting("missing", options.missing, marks, scopes[0])
    real = setting("not_missing", options.not_missing, marks, scopes[1])
    return DataError(
        f"{marks[0]}, in {counted(rows, 'row')} of column '{shortened(name)}', {doubt}: "
        "is it a code for a missing value?",
        f"if so, set {missing} in [data]; if it is a real value, set {real}",
        frame.where(first),
    )
