"""Time zones: offsets and abbreviations in text, and the zones of typed columns."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

# In hours. An abbreviation is written back as it came, so only the differences within a file
# matter, and one that is not listed here counts as 0.
_ABBREVIATIONS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8}
_ABBREVIATIONS |= {"PDT": -7, "AST": -4, "ADT": -3, "AKST": -9, "AKDT": -8, "BST": 1, "WEST": 1}
_ABBREVIATIONS |= {"CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "JST": 9}
_ABBREVIATIONS |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)?")
_QUARTER_HOUR = 900  # no zone changes its offset at any other time
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LATEST = 250_000_000_000  # in seconds, and within what `datetime` holds


def offset_of(abbreviation: str) -> int:
    """In seconds east of UTC."""
    return 3600 * _ABBREVIATIONS.get(abbreviation, 0)


def spell_offset(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"


def zone_named(name: str) -> tzinfo:
    """From a name such as Europe/Paris or +05:30. One that this machine lacks is UTC."""
    with suppress(LookupError, ValueError, OSError):
        if offset := _OFFSET.fullmatch(name):
            size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
            return timezone(-size if offset[1] == "-" else size)
        return ZoneInfo(name)
    return UTC


def offsets_in(zone: tzinfo, seconds: np.ndarray) -> np.ndarray:
    """The zone's offset at each of these times, which count from 1970 in UTC."""
    periods = np.clip(seconds, -_LATEST // 5, _LATEST) // _QUARTER_HOUR
    distinct, places = np.unique(periods, return_inverse=True)
    moments = (_EPOCH + timedelta(seconds=each * _QUARTER_HOUR) for each in distinct.tolist())
    offsets = [moment.astimezone(zone).utcoffset() or timedelta() for moment in moments]
    return np.array([offset.total_seconds() for offset in offsets], np.int32)[places]
