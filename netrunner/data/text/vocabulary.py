"""Text to symbol ids, and back."""

import re
from codecs import iterdecode
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from io import StringIO
from itertools import repeat
from typing import Literal, Self
from unicodedata import normalize

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from netrunner.support.decoding import decode
from netrunner.support.errors import DataError

MAX_VOCABULARY = 1 << 20
UNKNOWN = "<unknown>"  # no text is cut into this, since < and > are symbols of their own
CODE_POINTS = 0x110000
SymbolKind = Literal["chars", "bytes", "words", "ids"]
NOUNS = {"chars": "characters", "bytes": "bytes", "words": "words", "ids": "ids"}

# Not \w, which would cut Hindi or Arabic words at every vowel mark.
_LETTERS = r"[^\s!-/:-@\[-`{-~¡«»¿।،؟\u2010-\u205e\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f]+"
_WORD = re.compile(rf"{_LETTERS}(?:['’]{_LETTERS})*|\S|\n")
_CLOSING, _OPENING = frozenset(".,;:!?)]}”’»…%-\n"), frozenset("([{“‘«¿¡$-\n")


class Vocabulary(BaseModel):
    """`chars` and `words` list their `entries`; `bytes` and `ids` have a `count`.

    If the first entry is UNKNOWN, it stands for every symbol that is not listed.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    symbols: SymbolKind
    entries: tuple[str, ...] = Field((), max_length=MAX_VOCABULARY)
    count: int = Field(256, ge=1, le=MAX_VOCABULARY)
    lowercase: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.listed != bool(self.entries) or len(set(self.entries)) != len(self.entries):
            raise ValueError("chars and words, and only they, list distinct entries")
        if self.symbols == "chars" and set(map(len, self.entries[self.has_unknown :])) - {1}:
            raise ValueError("each entry of chars is one character")
        if self.symbols == "bytes" and self.count != 256:
            raise ValueError("there are 256 bytes")
        return self

    @classmethod
    def fit(
        cls,
        texts: Iterable[str],
        symbols: SymbolKind,
        min_count: int = 1,
        lowercase: bool = False,
        most: int | None = None,
    ) -> Self:
        """From short texts, with UNKNOWN for symbols seen fewer than `min_count` times."""
        if symbols == "bytes":
            return cls(symbols=symbols, lowercase=lowercase)
        if symbols == "ids":
            largest = max((int(parse_ids(text).max(initial=0)) for text in texts), default=0)
            return cls(symbols=symbols, count=largest + 1)
        counts: Counter[str] = Counter()
        for text in texts:
            text = canonical(text, lowercase)
            counts.update(split_words(text) if symbols == "words" else text)
        entries = commonest(counts, min_count, most + 1 if most else MAX_VOCABULARY)
        return cls(symbols=symbols, entries=entries, lowercase=lowercase)

    @property
    def listed(self) -> bool:
        return self.symbols in ("chars", "words")

    @property
    def size(self) -> int:
        return len(self.entries) if self.listed else self.count

    @property
    def has_unknown(self) -> bool:
        return self.entries[:1] == (UNKNOWN,)

    def __str__(self) -> str:
        return f"{self.size:,} {NOUNS[self.symbols]}"

    def encode(self, text: str, new: Counter[str] | None = None) -> np.ndarray:
        """Symbols that are not known are counted in `new`, and become UNKNOWN or are left out."""
        if self.symbols == "bytes":
            text = text.lower() if self.lowercase else text
            return np.frombuffer(text.encode(errors="surrogateescape"), np.uint8)
        if self.symbols == "ids":
            return parse_ids(text, self.count)
        text = canonical(text, self.lowercase)
        pieces: str | list[str] = text
        if self.symbols == "chars":
            ids = self._id_of_code.take(code_points(text), mode="clip")
        else:
            pieces = split_words(text)
            ids = np.fromiter(map(self._id_of.get, pieces, repeat(-1)), np.int32, len(pieces))
        if ids.min(initial=0) >= 0:
            return ids
        if new is not None:
            new.update(pieces[at] for at in np.flatnonzero(ids < 0).tolist())
        return np.maximum(ids, 0) if self.has_unknown else ids[ids >= 0]

    def encode_strictly(
        self, text: str, source: str, new: Counter[str] | None = None
    ) -> np.ndarray:
        """Like `encode`, but it refuses to leave a symbol out."""
        new = Counter() if new is None else new
        ids = self.encode(text, new)
        if new and not self.has_unknown:
            cause = f"the model has never seen {name_symbols(new)}"
            raise DataError(cause, "use only characters from its training text", source)
        return ids

    def text_of(self, raw: bytes, source: object) -> str:
        """What `encode` takes, from the contents of a small file."""
        if self.symbols == "bytes":
            return raw.decode(errors="surrogateescape")
        return StringIO(decode(raw, source), newline=None).read()

    def spell(self, blocks: Iterable[list[int]], after: str = "") -> Iterator[str]:
        """The text of each block of ids, to follow `after`. Bytes may span blocks."""
        if self.symbols == "bytes":
            yield from iterdecode(map(bytes, blocks), "utf-8", "surrogateescape")
            return
        for ids in blocks:
            pieces = list(map(self.entries.__getitem__ if self.listed else str, ids))
            if self.symbols != "chars":
                for at, piece in enumerate(pieces):
                    last = after[-1:] or "\n"
                    joined = piece in _CLOSING or last in _OPENING or last.isspace()
                    pieces[at], after = piece if joined else f" {piece}", piece
            yield "".join(pieces)

    @cached_property
    def _id_of(self) -> dict[str, int]:
        return {entry: index for index, entry in enumerate(self.entries)}

    @cached_property
    def _id_of_code(self) -> np.ndarray:
        """Its last element stands for all higher code points."""
        codes = code_points("".join(self.entries[self.has_unknown :]))
        table = np.full(int(codes.max(initial=0)) + 2, -1, np.int32)
        table[codes] = np.arange(self.has_unknown, self.size)
        return table

    def __eq__(self, other: object) -> bool:
        """The cached tables take no part."""
        return isinstance(other, Vocabulary) and self.model_dump() == other.model_dump()


def canonical(text: str, lowercase: bool) -> str:
    """An accent typed as a mark of its own, as macOS may save it, joins its letter."""
    return normalize("NFC", text.lower() if lowercase else text)


def code_points(text: str) -> np.ndarray:
    if text.isascii():
        return np.frombuffer(text.encode(), np.uint8)
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def split_words(text: str) -> list[str]:
    """Words, punctuation marks and line ends."""
    return _WORD.findall(text)


def commonest(
    counts: Mapping[str, int], min_count: int, limit: int = MAX_VOCABULARY
) -> tuple[str, ...]:
    """UNKNOWN, then the symbols that are seen often enough, commonest first."""
    frequent = sorted(symbol for symbol, count in counts.items() if count >= min_count)
    frequent.sort(key=counts.__getitem__, reverse=True)
    return (UNKNOWN, *frequent[: limit - 1])


def parse_ids(text: str, count: int = MAX_VOCABULARY) -> np.ndarray:
    """Whole numbers below `count`, with white space between them."""
    pieces = text.split()
    try:
        ids = np.fromiter(map(int, pieces), np.int32, len(pieces))
        if ids.min(initial=0) >= 0 and ids.max(initial=0) < count:
            return ids
    except (ValueError, OverflowError):
        pass
    bad = next(p for p in pieces if not (p.isdecimal() and len(p) < 10 and int(p) < count))
    raise DataError(
        f"'{bad[:40]}' is not an id from 0 to {count - 1}",
        "with symbols=ids, give whole numbers in that range with spaces between them",
    )


def name_symbols(symbols: Counter[str], most: int = 8) -> str:
    names = [repr(symbol[:40]) for symbol, _ in symbols.most_common(most)]
    more = f" and {len(symbols) - most:,} more" if len(symbols) > most else ""
    return ", ".join(names) + more
