"""What a split needs to know of each example, and which examples must stay together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netrunner.data.batching.hashing import combined

# An example that is this much of its file will be met again; by whether it holds measurements.
_COMMON_SHARE = {False: 0.05, True: 0.25}
_SAMPLE = 100_000


class Classes(NamedTuple):
    codes: np.ndarray  # places in `names`, or -1
    names: Sequence[str]


@dataclass
class ExampleFacts:
    """Each array has an item for each example. Hashes are those of hashing.py."""

    contents: np.ndarray  # hashes of the inputs
    usable: np.ndarray  # whether it has a target
    classes: Classes | None = None
    names: np.ndarray | None = None  # hashes of ids, which stay as a sequence grows
    groups: np.ndarray | None = None  # hashes of the values of `group`
    seconds: np.ndarray | None = None  # dates, NaN where missing, if the latest are to validate
    file_order: np.ndarray | None = None  # what sorts them as the file has them, if they aren't
    columns: Sequence[np.ndarray] = ()  # the inputs' values, if each example is one row of them
    split_note: str | None = None  # for the user, if the data itself has decided how it is split

    @property
    def in_time(self) -> bool:
        return self.seconds is not None and self.groups is None

    @property
    def class_codes(self) -> np.ndarray:
        return self.classes.codes if self.classes else np.full(len(self.usable), -1, np.int8)

    def keys(self) -> np.ndarray:
        """Equal for the examples of one group, and for copies of one example."""
        if self.groups is not None:
            return self.groups
        keys = self.contents if self.names is None else self.names
        order = _possible_repeats(self.contents)
        if not len(order):
            return keys
        order = order[np.argsort(self.contents[order], kind="stable")]
        starts = np.flatnonzero(np.append(True, np.diff(self.contents[order]) != 0))
        sizes, firsts = np.diff(starts, append=len(order)), order[starts]
        are_copies = np.repeat(self._are_copies(firsts, sizes), sizes)
        occurrences = np.arange(len(order)) - np.repeat(starts, sizes)
        apart = np.where(occurrences > 0, combined(keys[order], occurrences), keys[order])
        keys = keys.copy()
        keys[order] = np.where(are_copies, np.repeat(keys[firsts], sizes), apart)
        return keys

    def _are_copies(self, firsts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Inputs with few possible values repeat by chance, and new rows will repeat them too."""
        count, rare = len(self.contents), sizes > 1
        rare[rare] = ~self.repeat_by_chance(firsts[rare], count)
        measured = any(np.any(column[:100] % 1 > 0) for column in self.columns)
        return rare & (sizes <= _COMMON_SHARE[measured] * count)

    def repeat_by_chance(self, examples: np.ndarray, count: int) -> np.ndarray:
        """Whether `count` other examples are expected to hold the very inputs of each of these."""
        expected = np.full(len(examples), float(count if len(self.columns) else 0))
        for column in self.columns:
            live = np.flatnonzero(expected >= 1)
            sample, values = np.sort(column[:: len(column) // _SAMPLE + 1]), column[examples[live]]
            matches = np.searchsorted(sample, values, "right") - np.searchsorted(sample, values)
            expected[live] *= matches / len(sample)
        return expected >= 1


def _possible_repeats(hashes: np.ndarray) -> np.ndarray:
    """The places of all that repeat and of a few others, without ranking the rest."""
    ordered, shift = np.sort(hashes), np.uint64(64 - min(len(hashes).bit_length() + 1, 24))
    repeats = np.zeros(1 << (64 - int(shift)), bool)
    repeats[ordered[1:][ordered[1:] == ordered[:-1]] >> shift] = True
    return np.flatnonzero(repeats[np.right_shift(hashes, shift, out=ordered).view(np.int64)])
