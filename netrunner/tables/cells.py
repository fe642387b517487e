"""A cell's text, whatever kind of value a file or a caller gives."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import numpy as np

FORMULA_STARTS = ("=", "+", "-", "@")
EXACT_IN_A_FLOAT = 1 << 53  # from here on, neighbouring whole numbers round to one float

_WHOLE_WITH_POINT = re.compile(r"(-?\d+)[.,]0{1,2}")
_PANDAS_NULLS = ("NAType", "NaTType")


def text_of(value: object) -> str:
    """What a CSV file would hold for it. Every kind of null is an empty cell."""
    if isinstance(value, str):
        return value
    if value is None or type(value).__name__ in _PANDAS_NULLS or value != value:
        return ""
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    if isinstance(value, timedelta) and value <= timedelta(1):  # how Excel holds 24:00
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def first_present(values: Iterable[Any]) -> Any:
    """None if all are null."""
    return next(filter(text_of, values), None)


def is_period(value: object) -> bool:
    """pandas' type for a whole week or month, say."""
    return type(value).__name__ == "Period"


def tidy(cell: str) -> str:
    """Without stray spaces, and without the apostrophe that keeps a formula plain text."""
    cell = unicodedata.normalize("NFC", " ".join(cell.replace("\x00", "").split()))
    if whole := _WHOLE_WITH_POINT.fullmatch(cell):
        return whole[1]
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell
