"""A column of labels, and which spellings count as the same label."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, Self

import numpy as np

from netrunner.tables.cells import text_of, tidy

# In lower case.
MISSING_LABELS = frozenset(["", "na", "n/a", "nan", "<na>", "null", "\\n", "?", "#n/a"])

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00\u200b\ufeff]")
_COMMON_SHARE = 0.2  # of a label's commonest spelling; a rarer one is a slip


@dataclass(frozen=True)
class Labels:
    """Each row's place in a list of names. -1 is missing."""

    codes: np.ndarray
    names: Sequence[str]

    @classmethod
    def of(cls, cells: Sequence[object] | np.ndarray) -> Self:
        """Each cell's text, exactly as it is."""
        if isinstance(cells, np.ndarray) and cells.dtype.kind != "O" and len(cells) > 1:
            distinct, codes = np.unique(cells, return_inverse=True)
            return cls(codes, list(map(text_of, distinct)))
        places: defaultdict[Any, int] = defaultdict(count().__next__)
        if len(cells) and type(cells[0]) is str:
            with suppress(TypeError):  # from a cell that can't be hashed
                codes = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
                if set(map(type, places)) == {str}:  # quicker than looking at every cell
                    return cls(codes, list(places))
            places = defaultdict(count().__next__)
        codes = np.fromiter(map(places.__getitem__, map(text_of, cells)), np.int32, len(cells))
        return cls(codes, list(map(str, places)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        places: defaultdict[str, int] = defaultdict(count().__next__)
        moves = [[*map(places.__getitem__, part.names), -1] for part in parts]
        dtype = np.min_scalar_type(-len(places) - 1)
        codes = [np.array(move, dtype)[part.codes] for move, part in zip(moves, parts, strict=True)]
        return cls(np.concatenate(codes), list(places))

    def __getitem__(self, rows: np.ndarray | slice) -> "Labels":
        return Labels(self.codes[rows], self.names)

    def __len__(self) -> int:
        return len(self.codes)

    def counts(self) -> np.ndarray:
        """The rows that hold each name."""
        counts = np.zeros(len(self.names) + 1, np.int64)
        np.add.at(counts, self.codes, 1)
        return counts[:-1]

    def spelled(self) -> np.ndarray:
        return np.array([*self.names, ""], object)[self.codes]

    def renamed(self, names: Sequence[str | None]) -> "Labels":
        """With a new name for each of the old, or None for missing, and in natural order."""
        ordered = sorted({name for name in names if name is not None}, key=natural_order)
        place: dict[str | None, int] = {name: at for at, name in enumerate(ordered)}
        moves = [*(place.get(name, -1) for name in names), -1]
        return Labels(np.array(moves, np.min_scalar_type(-len(place) - 1))[self.codes], ordered)

    def merged(self, key: Callable[[str], str], missing: Collection[str] = ()) -> "Labels":
        """Spellings with one key become one label, under the commonest of them."""
        spellings, counts = list(map(tidy, self.names)), self.counts().tolist()
        keys = [
            key(spelling) if rows and spelling and spelling not in missing else None
            for spelling, rows in zip(spellings, counts, strict=True)
        ]
        chosen: dict[str | None, str | None] = {None: None}
        for at in sorted(range(len(keys)), key=lambda at: (-counts[at], spellings[at])):
            chosen.setdefault(keys[at], spellings[at])
        return self.renamed([chosen[each] for each in keys])

    def case_matters(self) -> bool:
        """Whether letter case tells labels apart, as with the ratings AAA, AAa and Aaa."""
        spellings = defaultdict(list)
        for name, rows in zip(self.names, self.counts().tolist(), strict=True):
            if rows and name.strip():
                spellings[label_key(name)].append((rows, tidy(name)))
        for group in spellings.values():
            common = {name for rows, name in group if rows >= max(_COMMON_SHARE * max(group)[0], 3)}
            if len(common) > 1 and (len(spellings) == 1 or not _all_typed(common)):
                return True
        return False


def label_key(label: str) -> str:
    """Case and a final full stop are ignored, except in codes as short as `Aa` and `aa`."""
    label = unicodedata.normalize("NFKC", tidy(_INVISIBLE.sub("", label))) or label
    folded = label.casefold().removesuffix(".")
    return folded if len(folded) > 2 or folded in ("no", "ok") else label


def saved_key(label: str, missing_marks: Collection[str] = ()) -> str:
    """The same however a later file spells the label, and empty for no value."""
    if (mark := tidy(label).lower()) in MISSING_LABELS or mark in missing_marks:
        return ""
    key = {"true": "1", "false": "0"}.get(mark) or label_key(label).removesuffix(".0")
    return key.lstrip("0") or "0" if key.isdecimal() else key


def like_missing(labels: Iterable[str]) -> list[str]:
    """For `not_missing`, where no label is ever left out: `null` is also the German for zero."""
    return sorted(
        each for each in map(tidy, set(labels)) if each and each.lower() in MISSING_LABELS
    )


def id_key(name: str) -> str:
    """`North` and `NORTH` are one id, but generated ones like `aZ3x` and `Az3X` are two."""
    return label_key(name) if name.islower() or name.isupper() or name.istitle() else name


def natural_order(label: str) -> tuple[float, str]:
    """Whole numbers by value, then the rest by spelling."""
    whole = label.removeprefix("-").isdecimal() and len(label) < 300
    return float(label) if whole else np.inf, label


def _all_typed(spellings: Iterable[str]) -> bool:
    """Whether one spelling at most has capitals where neither habit nor Caps Lock puts them."""
    usual = (str.lower, str.upper, str.title, str.capitalize)
    names = [name for name in spellings if all(name != change(name) for change in usual)]
    # A name such as McLaren has its capital inside a longer word, where a code has no such excuse.
    return not names or (len(names) == 1 and len(names[0]) > 4)
