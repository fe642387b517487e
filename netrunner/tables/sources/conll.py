"""CoNLL files: a word on each line, and an empty line after each sentence.

CoNLL-U has ten named columns. Other files name theirs on the first line, or not at all.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import NamedTuple

from netrunner.support.decoding import decode
from netrunner.support.errors import DataError, Location
from netrunner.support.wording import counted, listed
from netrunner.tables.names import name_key, named_like_words
from netrunner.tables.sources.base import ColumnsInMemory, check_size
from netrunner.tables.sources.content import Content

CONLLU_NAMES = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
SENTENCE_COLUMN = "sentence"
_SUFFIXES = (".conll", ".conllu", ".conllx", ".conllup", ".iob", ".iob2", ".bio")
_ALWAYS_FILLED = ("lemma", "upos", "xpos", "head", "deprel")  # so here _ means not annotated
_NUMBERED = re.compile(r"\d+([-.]\d+)?\t")
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # the id of a multiword token or of an empty node
_DECLARED_NAMES = re.compile(r"#\s*global\.columns\s*=(.*)")
_DOCUMENT_START = "-DOCSTART-"
_TABBED_CELL, _SPACED_CELL = re.compile(r"(?:^|(?<=\t))[^\t]*"), re.compile(r"[^ \t]+")
_HEAD_BYTES, _MOST_BYTES = 1 << 16, 1 << 30


class TrainedColumns(NamedTuple):
    """Of the training file. A later one has them all, or all but the tags, or the words alone."""

    names: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    words: str = ""

    def names_for(self, width: int, where: Location) -> tuple[str, ...]:
        if not self.names:
            return tuple(f"column{number}" for number in range(1, width + 1))
        untagged = tuple(name for name in self.names if name not in self.tags)
        for names in (self.names, untagged, (self.words,)):
            if len(names) == width:
                return names
        cause = f"this file has {width} columns, and the training file had {len(self.names)}"
        fix = "put each word on a line of its own, alone or with the training file's columns"
        raise DataError(cause, fix, where)


def is_named_like_conll(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(_SUFFIXES)


def looks_like_conll(content: Content) -> bool:
    """Whether it starts with sentences, whose lines each have a word and end in a tag."""
    head = content.read(_HEAD_BYTES).decode("utf-8-sig", "replace").replace("\0", "")
    lines = [line.strip() for line in re.split("\r\n?|\n", head)[:-1] if _may_be_a_word(line)]
    rows = [line.split("\t" if "\t" in line else None) for line in lines if line]
    if not rows or _is_conllu(_first_word(lines)):
        return bool(rows) and "_" in rows[0]
    alike = [row for row in rows if len(row) == len(rows[0]) > 1]
    sentences = sum(bool(line) and not before for before, line in pairwise(["", *lines]))
    if not 1 < sentences < len(rows) / 2 or len(alike) < 0.98 * len(rows):
        return False
    words = [next(filter(str.isalpha, row[:-1][:2]), None) for row in alike]
    changes = sum(word not in (None, before) for before, word in pairwise(words))
    tags = {row[-1] for row in alike}
    return 2 * changes > len(rows) > 2 * len(tags) and any(map(str.isalpha, tags))


class ConllTable(ColumnsInMemory):
    """Its rows are the words of one or more files, as if they were joined."""

    def __init__(
        self,
        name: str,
        contents: Sequence[Content],
        trained: TrainedColumns = TrainedColumns(),  # noqa: B008
    ) -> None:
        self._files = first, *others = [_File(content, trained) for content in contents]
        for file in others:
            if file.names != first.names:
                cause = f"its columns are {listed(file.names)}, but {first.name} has "
                fix = "give every file the same columns, or leave it out"
                raise DataError(cause + listed(first.names), fix, file.name)
        self.name, self.notes, self.file_names = name, [], first.names
        self.added_names = [SENTENCE_COLUMN + "_" * (SENTENCE_COLUMN in first.names)]
        self.names, sentences = [*self.added_names, *first.names], list[int]()
        for file in self._files:
            earlier = sentences[-1] if sentences else 0
            sentences += [earlier + number for number in file.sentences]
        columns = zip(*(file.columns for file in self._files), strict=True)
        self.columns = [list(map(str, sentences)), *(list(chain(*parts)) for parts in columns)]
        self._starts = [0, *accumulate(len(file.sentences) for file in self._files)]
        self.rows = len(sentences)

    def last_row(self) -> list[str]:
        return []

    def where(self, row: int) -> Location:
        file = bisect_right(self._starts, row) - 1
        return self._files[file].where(row - self._starts[file])

    def with_columns(self, columns: Mapping[str, Sequence[str]]) -> str:
        """The files' text with these cells in place of their own. A missing column is added."""
        texts = [
            file.with_columns({name: each[start:end] for name, each in columns.items()}, start > 0)
            for file, (start, end) in zip(self._files, pairwise(self._starts), strict=True)
        ]
        return "".join(text.rstrip("\r\n") + "\n\n" for text in texts[:-1]) + texts[-1]


class _File:
    """It keeps every line, so that it can be written with new tags."""

    def __init__(self, content: Content, trained: TrainedColumns) -> None:
        raw = content.read_at_most(_MOST_BYTES, "a CoNLL file")
        self.name, self._trained = content.name, trained
        self._mark = "\ufeff" * raw.startswith(b"\xef\xbb\xbf")
        text = decode(raw, self.name)
        self._newline = "\n" if "\n" in text else "\r"
        self._lines = text.split(self._newline)
        first = _first_word(self._lines)
        self._tabs, self._header = "\t" in first.strip(), list[int]()
        names = CONLLU_NAMES * _is_conllu(first)
        if declared := _DECLARED_NAMES.match(self._lines[0]):
            names = tuple(map(name_key, declared[1].split()))
        self._places, sentences, rows = self._words(first, names[:1] == ("id",))
        check_size(self.name, len(rows), 1)
        self._check_widths(rows, len(names or rows[0]))
        columns = [list(each) for each in zip(*rows, strict=True)]
        for name, cells in zip(names, columns, strict=False):
            cells[:] = ["" if cell == "_" and name in _ALWAYS_FILLED else cell for cell in cells]
        if not names and _has_header(columns, trained.names):
            names = tuple(cells.pop(0) for cells in columns)
            self._header, sentences = [self._places.pop(0)], sentences[1:]
        check_size(self.name, len(sentences), 1)
        self.names = names or trained.names_for(len(columns), self.where(0))
        self.sentences, self.columns = sentences, columns

    def where(self, row: int) -> Location:
        return Location(self.name, self._places[row] + 1)

    def with_columns(self, columns: Mapping[str, Sequence[str]], follows_another: bool) -> str:
        lines, names = self._lines.copy(), list(self.names)
        separator = "\t" if self._tabs or len(names) == 1 else " "
        for name, values in columns.items():
            if is_new := name not in names:
                earlier = self._trained.names[: self._trained.names.index(name)]
                names.insert(sum(each in earlier for each in names), name)
            cells = zip(
                self._header + self._places, [name] * len(self._header) + [*values], strict=True
            )
            for place, value in cells:
                lines[place] = _with_cell(lines[place], names.index(name), value, separator, is_new)
        for place in self._header * follows_another:
            del lines[place]
        return self._mark * (not follows_another) + self._newline.join(lines)

    def _words(self, first: str, has_ids: bool) -> tuple[list[int], list[int], list[list[str]]]:
        """Each word's place among the lines, the number of its sentence, and its cells."""
        width = len(self._cells(first))
        plain = [line for line in self._lines if line.strip() and _may_be_a_word(line)]
        numbered = has_ids or (bool(plain) and all(map(_NUMBERED.match, plain)))
        tags = set() if numbered else {"#", *(line.split()[-1] for line in plain)}
        places, sentences, rows, sentence, ended = [], [], [], 0, True
        for place, line in enumerate(self._lines):
            if not line.strip() or line.startswith(_DOCUMENT_START):
                ended = True
                continue
            cells = self._cells(line)
            # Where lines start with the word, # may be a word too, or start a hashtag.
            is_comment = line[0] == "#" and (
                numbered or (ended and _reads_as_comment(cells, width, tags))
            )
            if not (is_comment or (has_ids and _NOT_A_WORD.fullmatch(cells[0]))):
                sentence, ended = sentence + ended, False
                places.append(place)
                sentences.append(sentence)
                rows.append(cells)
        return places, sentences, rows

    def _cells(self, line: str) -> list[str]:
        text = line.rstrip("\r\t ")
        return text.split("\t") if self._tabs else _SPACED_CELL.findall(text)

    def _check_widths(self, rows: list[list[str]], width: int) -> None:
        for row, cells in enumerate(rows):
            if len(cells) != width:
                cause = f"this line has {counted(len(cells), 'column')}, and the file has {width}"
                separators = "tabs" if self._tabs else "spaces"
                fix = f"give every word the same columns, with {separators} between them"
                raise DataError(cause, fix, self.where(row))


def _may_be_a_word(line: str) -> bool:
    return not line.startswith(("#", _DOCUMENT_START))


def _reads_as_comment(cells: Sequence[str], width: int, tags: Collection[str]) -> bool:
    """`# 12` and `#id=a b` may have a word's number of columns, but they end in no tag."""
    is_worded_like_one = cells[0] == "#" or "=" in cells[0]
    return len(cells) != width or (is_worded_like_one and cells[-1] not in tags)


def _first_word(lines: Sequence[str]) -> str:
    return next((line for line in lines if line.strip() and _may_be_a_word(line)), "")


def _is_conllu(line: str) -> bool:
    return bool(_NUMBERED.match(line)) and line.strip().count("\t") == len(CONLLU_NAMES) - 1


def _has_header(columns: list[list[str]], trained: tuple[str, ...]) -> bool:
    """A first line such as `word tag`, whose last cell is no word's tag."""
    names = [cells[0] for cells in columns]
    if trained:
        return any(map(named_like_words, trained)) and set(names) <= set(trained)
    return any(map(named_like_words, names)) and columns[-1].count(names[-1]) == 1 < len(columns[0])


def _with_cell(line: str, at: int, value: str, separator: str, is_new: bool) -> str:
    text = line.rstrip("\r\t ")
    cells = (_TABBED_CELL if separator == "\t" else _SPACED_CELL).finditer(text)
    spans = [cell.span() for cell in cells]
    if at == len(spans):
        return text + separator + value + line[len(text) :]
    start, end = spans[at]
    return line[:start] + value + (separator + line[start:] if is_new else line[end:])
