"""Numbers as people write them: decimal commas, thousands marks, accountants' signs and units."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable
from typing import NamedTuple

UNITS_OR_MULTIPLIERS = ("K", "M", "B")  # kelvins, moles a litre and bytes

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
_POWERS_OF_TEN = {"": 0, "k": 3, "K": 3, "M": 6, "mn": 6, "B": 9, "bn": 9}
# Units whose letter case counts: milliwatts are no megawatts, and bits no bytes.
_MILLI_OR_MEGA = re.compile(r"[mM](.?|[A-Z].*)")
_BITS_OR_BYTES = re.compile(r"([kKMGT]i?|)[bB](.*)")
_LOOK_ALIKES = str.maketrans("−–’", "--'")


class WrittenNumber(NamedTuple):
    """A cell that looks like a number."""

    negative: bool
    digits: str
    exponent: str
    currency: str  # before the digits
    suffix: str  # after them

    @property
    def unit(self) -> str:
        return self.currency + self.suffix

    @property
    def is_abbreviated(self) -> bool:
        """Whether it could be short for thousands or millions, as 1.2k is."""
        return bool(self.suffix) and self.suffix in _POWERS_OF_TEN and not self.exponent

    def value(self, decimal: str, unit: str) -> float | None:
        """In a column whose numbers may have `unit` beside them. None if it can't be one."""
        exponent = self.exponent
        if self.unit and not _same_unit(self.unit, unit):
            already_scaled = unit and unit.lstrip("$€£¥₹") in _POWERS_OF_TEN.keys() - {""}
            if already_scaled or not (self.is_abbreviated and self.currency in ("", unit)):
                return None
            exponent = f"e{_POWERS_OF_TEN[self.suffix]}"
        if not _DIGITS[decimal].fullmatch(self.digits):
            return None
        size = float(self.digits.translate(_TO_PLAIN[decimal]) + exponent)
        return -size if self.negative else size


def _same_unit(one: str, other: str) -> bool:
    if one == other or one.lower() != other.lower():
        return one == other
    for pattern in (_MILLI_OR_MEGA, _BITS_OR_BYTES):
        first, second = pattern.fullmatch(one), pattern.fullmatch(other)
        if first and second and first.groups() == second.groups():
            return False
    return True


def parse_number(cell: str) -> WrittenNumber | None:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_LOOK_ALIKES)
    parts = _NUMBER.fullmatch(cell.strip()) if len(cell) < 400 else None
    if not parts or len(parts["open"]) != len(parts["close"]):
        return None
    if not any(pattern.fullmatch(parts["digits"]) for pattern in _DIGITS.values()):
        return None
    negative = "-" in parts.group("sign", "inner_sign", "trailing_sign") or bool(parts["open"])
    exponent, currency, suffix = (parts[name] or "" for name in ("exponent", "before", "after"))
    return WrittenNumber(negative, parts["digits"], exponent, currency, suffix)


def shared_unit(numbers: Iterable[tuple[WrittenNumber, int]], bare: int = 0) -> str:
    """The unit beside most of the numbers, each given with its rows, and `bare` more without one.

    K and M can be units, such as kelvins, only where every number has the same one.
    """
    units, currencies = Counter({"": bare}), Counter({"": bare})
    for number, rows in numbers:
        if number.digits.strip("0.,"):
            units[number.unit] += rows
            currencies[number.currency if number.is_abbreviated else number.unit] += rows
    if len(+units) == 1 and (only := max(+units)) in UNITS_OR_MULTIPLIERS:
        return only
    unit, rows = currencies.most_common(1)[0]
    if unit == "m" and units.keys() & _POWERS_OF_TEN.keys() - {""}:
        return ""  # beside 950k, 1.2m is not in metres
    return unit if 2 * rows > units.total() else ""


def decimal_shown(numbers: Iterable[WrittenNumber]) -> str | None:
    """The decimal mark, if some of the numbers can be read only with one of the two."""
    votes: Counter[str] = Counter()
    for number in numbers:
        readable = [mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(number.digits)]
        if len(readable) == 1:
            votes.update(readable)
    return votes.most_common(1)[0][0] if votes else None


def has_mark(text: str) -> bool:
    return "." in text or "," in text


def is_missing(cell: str, more_marks: Container[str] = ()) -> bool:
    mark = cell.strip().lower()
    return mark in MISSING_MARKS or mark in more_marks
