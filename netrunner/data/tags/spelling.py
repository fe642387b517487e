"""What a word's spelling tells of it, even if training never met the word."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import groupby

import numpy as np

from netrunner.config import Config
from netrunner.data.batching.augmentation import hashed_fractions
from netrunner.data.columns.column import Column
from netrunner.engine.batch import Batch
from netrunner.tables.cells import tidy

_DIGIT = re.compile(r"\d")
_LONGEST_SHAPE = 6
_CLASSES = {"Lu": "X", "Lt": "X", "Ll": "x", "Lm": "x", "Lo": "o", "Nd": "0", "Mn": "", "Mc": ""}


def part_names(prefixes: int, suffixes: int) -> list[str]:
    affixes = [("prefix", prefixes), ("suffix", suffixes)]
    return ["word", "shape", *(f"{kind}{n}" for kind, most in affixes for n in range(1, most + 1))]


def parts_of(words: Sequence[str], names: Sequence[str]) -> list[list[str]]:
    """For each of those names, that part of each word. Only the shape shows capitals."""
    words = list(map(tidy, words))
    folded = [_DIGIT.sub("0", word.lower()) for word in words]

    def part(name: str) -> list[str]:
        if name in ("word", "shape"):
            return folded if name == "word" else list(map(shape_of, words))
        length = int(name.removeprefix("prefix").removeprefix("suffix"))
        cut = slice(length) if name.startswith("prefix") else slice(-length, None)
        return [word[cut] for word in folded]

    return list(map(part, names))


def shape_of(word: str) -> str:
    """McDonald's is XxXx'x, and 12.50 is 0.0."""
    return "".join(kind for kind, _ in groupby("".join(map(_kind_of, word))))[:_LONGEST_SHAPE]


@cache
def _kind_of(character: str) -> str:
    return _CLASSES.get(unicodedata.category(character), character)


class WordDropout:
    """Hides rare words and affixes in training, so that the network learns to tag unknown ones.

    One draw serves all parts of a word. So its rarest go first, as they do for a new word.
    """

    def __init__(self, config: Config, parts: Sequence[Column]) -> None:
        strength, self._seed = config.data_options.word_dropout, config.net.seed
        counts = [np.array([1, *part.counts]) for part in parts]  # by id
        self._chances = strength / (strength + np.concatenate(counts))
        self._firsts = np.cumsum([0, *map(len, counts[:-1])])

    def apply(self, batch: Batch, first: int) -> None:
        """`first` is its first example's place in the run's order."""
        sentences, steps = batch.packing.positions
        draws = hashed_fractions(((first + sentences) << 20) + steps + (self._seed % 1024 << 52))
        ids = batch.inputs[:, : len(self._firsts)]
        ids *= draws[:, None] >= self._chances[ids.astype(np.intp) + self._firsts]
