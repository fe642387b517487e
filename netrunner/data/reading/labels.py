"""Names and labels: which spellings count as the same."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

_MISSING_LABELS = frozenset(["", "na", "n/a", "nan", "<na>", "null", "\\n", "?", "#n/a"])
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00\u200b\ufeff]")
_WHOLE_WITH_POINT = re.compile(r"(-?\d+)[.,]0{1,2}")
FORMULA_STARTS = ("=", "+", "-", "@")


def tidy(cell: str) -> str:
    """Without stray spaces, and without the apostrophe that keeps a formula plain text."""
    cell = unicodedata.normalize("NFC", " ".join(cell.replace("\x00", "").split()))
    if whole := _WHOLE_WITH_POINT.fullmatch(cell):
        return whole[1]
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell


def name_key(name: str) -> str:
    """Column names match whatever their letter case and spaces."""
    return "".join(unicodedata.normalize("NFKC", tidy(name)).casefold().split())


def label_key(label: str) -> str:
    """Case and a final full stop are ignored, except in codes as short as `Aa` and `aa`."""
    label = unicodedata.normalize("NFKC", tidy(_INVISIBLE.sub("", label))) or label
    folded = label.casefold().removesuffix(".")
    return folded if len(folded) > 2 or folded in ("no", "ok") else label


def id_key(name: str) -> str:
    """`North` and `NORTH` are one id, but generated ones like `aZ3x` and `Az3X` are two."""
    typed = name.islower() or name.isupper() or name.istitle()
    return label_key(name) if typed else tidy(name)


def missing_labels(spellings: Collection[str], extra: Collection[str]) -> set[str]:
    """The spellings that mean no value. Among other two-letter codes, NA is a code."""
    marks = _MISSING_LABELS | {tidy(mark).lower() for mark in extra}
    missing = {spelling for spelling in spellings if tidy(spelling).lower() in marks}
    others = [tidy(spelling) for spelling in spellings if spelling not in missing]
    if len(others) > 1 and all(re.fullmatch("[A-Z]{2}", other) for other in others):
        missing = {spelling for spelling in missing if tidy(spelling) != "NA"}
    return missing


@dataclass(frozen=True)
class Labels:
    """A column of labels, as places in a list of names. -1 is missing."""

    codes: np.ndarray
    names: Sequence[str]

    @classmethod
    def merged(
        cls,
        codes: np.ndarray,
        spellings: Sequence[str],
        missing: Collection[str],
        key: Callable[[str], str],
    ) -> Self:
        """Spellings with one key become one label, under the commonest of them."""
        counts = np.zeros(len(spellings), np.int64)
        np.add.at(counts, codes, 1)
        keys = [None if spelling in missing else key(spelling) for spelling in spellings]
        chosen: dict[str, str] = {}
        for index in np.argsort(-counts, kind="stable").tolist():
            if (own := keys[index]) is not None:
                chosen.setdefault(own, tidy(spellings[index]))
        ordered = sorted(chosen, key=lambda own: natural_order(chosen[own]))
        place: dict[str | None, int] = {own: index for index, own in enumerate(ordered)}
        table = np.array([place.get(own, -1) for own in keys], np.min_scalar_type(-len(place) - 1))
        return cls(table[codes], [chosen[own] for own in ordered])

    def __getitem__(self, rows: np.ndarray | slice) -> "Labels":
        return Labels(self.codes[rows], self.names)

    def __len__(self) -> int:
        return len(self.codes)

    def spelled(self) -> np.ndarray:
        return np.array([*self.names, ""], object)[self.codes]


def natural_order(label: str) -> tuple[float, str]:
    """Whole numbers by value, then the rest by spelling."""
    whole = label.removeprefix("-").isdecimal() and len(label) < 300
    return float(label) if whole else np.inf, label
