"""What a column seems to hold, judged from its name and a sample of its cells."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from netrunner.data.reading import numbers, times
from netrunner.data.reading.table_file import TableFile
from netrunner.support.wording import shortened

Nature = Literal["number", "label", "time", "text", "id", "counter", "mixed", "empty"]

_ID_WORDS = {"id", "uuid", "guid", "key", "index", "idx", "unnamed", "rownum", "serial", "ref"}
_NUMBERING_WORDS = {"no", "nr", "number", "num", "row", "#", "code"}
_SERIAL_WORDS = {"phone", "telephone", "mobile", "account", "invoice", "order", "ticket", "barcode"}
_CODE_WORDS = {"zip", "zipcode", "postal", "postcode", "code", "sku"}
_LINKS = {"of", "per", "by", "in"}
TIME_WORDS = {"date", "time", "datetime", "timestamp", "day", "week", "month", "year", "period"}
TIME_WORDS |= {"step", "timestep", "t", "ds", "ts", "frame", "cycle", "seconds", "datum", "fecha"}
_FEW_LABELS = 20
_SCALE = 5


@dataclass(frozen=True)
class Profile:
    nature: Nature
    numeric: bool = False  # the cells are numbers, whatever they stand for
    oddity: str = ""  # a cell that is no number, among many that are

    @property
    def usable(self) -> bool:
        return self.nature in ("number", "label")

    @property
    def description(self) -> str:
        return {
            "number": "numbers",
            "label": "labels",
            "time": "dates",
            "text": "free text",
            "id": "an id",
            "counter": "a row counter",
            "mixed": f"numbers mixed with text such as '{shortened(self.oddity, 20)}'",
            "empty": "empty",
        }[self.nature]


def name_words(name: str) -> list[str]:
    """`StoreID` and `store_id` both give store and id."""
    return [word.lower() for word in re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])|#", name)]


def named_like_an_id(name: str) -> bool:
    words = name_words(name)
    return bool(words) and ("id" in words or (len(words) == 1 and words[0] in _ID_WORDS))


def head_word(name: str) -> str:
    """What a name says that its column holds: `shop_type` a type, `lines_of_code` lines."""
    words = name_words(name)
    end = next((at for at, word in enumerate(words) if at and word in _LINKS), len(words))
    counts = words[end - 1 : end + 1] in (["number", "of"], ["no", "of"], ["num", "of"])
    return "count" if counts else words[end - 1] if words else ""


def profile(file: TableFile, name: str) -> Profile:
    cells = file.sample(name)
    if not cells:
        return Profile("empty")
    words = set(name_words(name))
    if (not cells[0].isdecimal() or words & TIME_WORDS) and times.fitting_patterns(cells):
        return Profile("time")
    written = {cell: numbers.written(cell) for cell in cells}
    unit = numbers.shared_unit(filter(None, written.values()))
    odd = [cell for cell in cells if (each := written[cell]) is None or each.unit not in ("", unit)]
    odd = [cell for cell in odd if cell.lower().lstrip("+-") not in ("inf", "infinity")]
    distinct = len(written)
    unique = distinct > max(len(cells) / 2, _FEW_LABELS) or distinct == len(cells) > 9
    # One word among more values than a scale has, such as "unknown", marks a missing amount.
    marked = len(set(odd)) == 1 and distinct > _SCALE + 1 and not re.search(r"\d", odd[0])
    few = len(odd) <= max(len(cells) / 10, 1)
    if len(odd) < len(cells) / 2 and (few or marked or distinct > _FEW_LABELS):
        if not few and len(set(odd)) > 3:
            return Profile("mixed", oddity=odd[0])
        return Profile(_nature_of_numbers(file, name, cells, unique), numeric=True)
    # Amounts in several units, or with remarks, must not pass for labels.
    with_digits = sum(cell[0].isdigit() for cell in cells)
    if 2 * with_digits > len(cells) and distinct > _FEW_LABELS and not named_like_an_id(name):
        return Profile("mixed", oddity=odd[0])
    if not unique:
        return Profile("label", oddity=odd[0] if len(odd) < len(cells) else "")
    worded = sum(" " in cell for cell in cells) > len(cells) / 2
    return Profile("text" if worded else "id")


def _nature_of_numbers(file: TableFile, name: str, cells: list[str], unique: bool) -> Nature:
    if not all(cell.removesuffix(".0").isdecimal() for cell in cells[:-1]):
        return "number"
    words, index = set(name_words(name)), file.index(name)
    first = [row[index].strip().removesuffix(".0") for row in file.cells.first[:500]][:-1]
    if len(first) > 3 and all(cell.isdecimal() and len(cell) < 30 for cell in first):
        steps = [int(later) - int(earlier) for earlier, later in pairwise(first)]
        # A spreadsheet's row numbers skip where rows were filtered out.
        counts = steps.count(1) > 0.8 * len(steps) or (index == 0 and not words)
        # Ages from 18 upward are measurements that happen to be sorted.
        measured = words and 2 < int(first[0]) < 100 and not words & (_ID_WORDS | _NUMBERING_WORDS)
        if min(steps) > 0 and counts and not measured:
            return "counter"
    nameless = index == 0 and name == "column1" and file.names[-1] != f"column{len(file.names)}"
    all_differ = len(set(cells)) == len(cells)
    serial = head_word(name) in _SERIAL_WORDS and len(set(map(len, cells))) == 1
    numbered = nameless or serial or head_word(name) in _NUMBERING_WORDS
    if all_differ and numbered and len(cells) > _FEW_LABELS:
        return "id"
    padded = any(len(cell) > 3 and cell[0] == "0" and cell.isdecimal() for cell in cells)
    if named_like_an_id(name) or head_word(name) in _CODE_WORDS or padded:
        return "id" if unique else "label"
    return "number"
