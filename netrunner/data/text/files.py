"""Text files to symbol ids, a piece at a time, so that a large file is never in memory as text."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from netrunner.data.text.symbol_array import SymbolArray
from netrunner.data.text.vocabulary import (
    CODE_POINTS,
    MAX_VOCABULARY,
    Vocabulary,
    canonical,
    code_points,
    commonest,
    parse_ids,
    split_words,
)
from netrunner.support.decoding import decode
from netrunner.support.errors import DataError, Location

_PIECE = 1 << 16  # characters; this many stay in cache
_JOINED_PIECES = 32  # into an array that is large enough to be kept on the disk


def read_symbols(path: Path, vocabulary: Vocabulary, new: Counter[str]) -> SymbolArray:
    """What the vocabulary lacks is counted in `new`."""
    size = path.stat().st_size
    if vocabulary.symbols == "bytes":  # NumPy can't read a pipe, which has no size
        raw = np.fromfile(path, np.uint8) if size else np.frombuffer(path.read_bytes(), np.uint8)
        return SymbolArray.of(raw)
    if vocabulary.symbols == "ids":
        return SymbolArray(_ids(path, vocabulary.size), vocabulary.size, size // 2 + 1)
    pieces = (vocabulary.encode(piece, new) for piece in _pieces(path))
    return SymbolArray(pieces, vocabulary.size, size)


def fit_chars(paths: Iterable[Path], lowercase: bool) -> Vocabulary:
    """Every character in the files, in code point order."""
    seen = np.zeros(CODE_POINTS, bool)
    for path in paths:
        for piece in _pieces(path):
            known = bytes(np.flatnonzero(seen[:128]).tolist())  # dropping these first is quicker
            rest = canonical(piece, lowercase).encode().translate(None, known)
            seen[code_points(rest.decode())] = True
    entries = tuple(map(chr, np.flatnonzero(seen).tolist())) or ("\n",)
    if len(entries) > MAX_VOCABULARY:
        cause = f"a vocabulary may have {MAX_VOCABULARY:,} symbols, and this has {len(entries):,}"
        raise DataError(cause, "use symbols=bytes", path)
    return Vocabulary(symbols="chars", entries=entries, lowercase=lowercase)


def fit_ids(paths: Iterable[Path]) -> Vocabulary:
    pieces = (ids for path in paths for ids in _ids(path, MAX_VOCABULARY))
    largest = max((int(ids.max(initial=0)) for ids in pieces), default=0)
    return Vocabulary(symbols="ids", count=largest + 1)


def fit_words(
    path: Path, share: float, min_count: int, limit: int, lowercase: bool
) -> tuple[Vocabulary, SymbolArray]:
    """A vocabulary from the first `share` of the words, and all of them read through it.

    Cutting words is the slow part, so it is done once, numbering them as they first appear.
    """
    numbers: defaultdict[str, int] = defaultdict(count().__next__)

    def numbered() -> Iterator[np.ndarray]:
        for piece in _pieces(path):
            words = split_words(canonical(piece, lowercase))
            ids = np.fromiter(map(numbers.__getitem__, words), np.uint32, len(words))
            yield ids.astype(np.min_scalar_type(len(numbers)))

    each, pieces = numbered(), list[np.ndarray]()
    while several := list(islice(each, _JOINED_PIECES)):
        pieces.append(np.concatenate(several))
    total = sum(map(len, pieces))
    counts, left = np.zeros(len(numbers), np.int64), int(total * share)
    for piece in pieces:
        np.add.at(counts, piece[:left], 1)
        left = max(left - len(piece), 0)
    entries = commonest(dict(zip(numbers, counts.tolist(), strict=True)), min_count, limit)
    id_of_number = np.zeros(len(numbers), np.int32)
    id_of_number[[numbers[word] for word in entries[1:]]] = np.arange(1, len(entries))
    renumbered = (id_of_number[pieces.pop(0)] for _ in range(len(pieces)))
    vocabulary = Vocabulary(symbols="words", entries=entries, lowercase=lowercase)
    return vocabulary, SymbolArray(renumbered, len(entries), total)


def _ids(path: Path, size: int) -> Iterator[np.ndarray]:
    line = 1
    for piece in _pieces(path):
        try:
            yield parse_ids(piece, size)
        except DataError:
            for number, text in enumerate(piece.split("\n"), line):
                try:
                    parse_ids(text, size)
                except DataError as error:
                    raise DataError(error.cause, error.fix, Location(str(path), number)) from None
        line += piece.count("\n")


def _pieces(path: Path) -> Iterator[str]:
    """The file's text, cut between words, with every kind of line end as a line feed."""
    held = ""
    with _opened(path) as file:
        while piece := file.read(_PIECE):
            cut = max(map(piece.rfind, " \n\t")) + 1 or len(piece)
            yield held + piece[:cut]
            held = piece[cut:]
    yield held


def _opened(path: Path) -> TextIO:
    """Only plain UTF-8 can stay on the disk: `decode` needs all of anything else at once."""
    if path.is_file():
        with suppress(UnicodeDecodeError), path.open(encoding="utf-8", newline="") as file:
            if not any("\0" in piece for piece in iter(lambda: file.read(_PIECE), "")):
                return path.open(encoding="utf-8-sig")
    return io.TextIOWrapper(io.BytesIO(decode(path.read_bytes(), path).encode()), "utf-8")
