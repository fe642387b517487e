"""Numbers as people write them: decimal commas, thousands marks, accountants' signs and units."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable
from typing import NamedTuple

# In lower case. The marks that start with # are a spreadsheet's errors.
MISSING_MARKS = frozenset(
    ["", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "\\n", "missing", "?", "-"]
) | {"--", "–", "—", ".", "..", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}

_NUMBER = re.compile(
    r"(?P<open>\(?)(?P<sign>[-+]?) ?(?P<before>[$€£¥₹]|[A-Z]{1,2}\$|USD|EUR|GBP|CHF)? ?"
    r"(?P<inner_sign>-?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>[eE][-+]?\d+)?"
    r"(?P<trailing_sign>-?) ?(?P<after>(?:[^\W\d_]|[%$€£¥₹°])(?:[^\W\d_]|[/23°]){0,7})?"
    r"(?P<close>\)?)"
)
_DIGITS = {
    "point": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{2,3})*[,' ]\d{3})(?:\.\d*)?"),
    "comma": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d*)?"),
}
_TO_PLAIN = {"point": str.maketrans("", "", ",' "), "comma": str.maketrans(",", ".", ".' ")}
_LOOK_ALIKES = str.maketrans("−–’", "--'")


class Written(NamedTuple):
    """A cell that looks like a number."""

    negative: bool
    digits: str
    exponent: str
    unit: str

    def value(self, decimal: str) -> float | None:
        if not _DIGITS[decimal].fullmatch(self.digits):
            return None
        size = float(self.digits.translate(_TO_PLAIN[decimal]) + self.exponent)
        return -size if self.negative else size


def written(cell: str) -> Written | None:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_LOOK_ALIKES)
    found = _NUMBER.fullmatch(cell.strip()) if len(cell) < 400 else None
    if not found or len(found["open"]) != len(found["close"]):
        return None
    if not any(pattern.fullmatch(found["digits"]) for pattern in _DIGITS.values()):
        return None
    negative = "-" in (found["sign"], found["inner_sign"], found["trailing_sign"]) or found["open"]
    unit = (found["before"] or "") + (found["after"] or "")
    return Written(bool(negative), found["digits"], found["exponent"] or "", unit)


def shared_unit(numbers: Iterable[Written]) -> str:
    """The unit beside most of the numbers, if any. One beside only a few may be a multiplier."""
    units = Counter(number.unit for number in numbers if number.digits.strip("0.,"))
    unit, count = units.most_common(1)[0] if units else ("", 0)
    return unit if 2 * count > units.total() else ""


def decimal_shown(numbers: Iterable[Written]) -> str | None:
    """The decimal mark, if some of the numbers can be read only with one of the two."""
    votes: Counter[str] = Counter()
    for number in numbers:
        readable = [mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(number.digits)]
        if len(readable) == 1:
            votes.update(readable)
    return votes.most_common(1)[0][0] if votes else None


def is_missing(cell: str, more_marks: Container[str] = ()) -> bool:
    mark = cell.strip().lower()
    return mark in MISSING_MARKS or mark in more_marks
