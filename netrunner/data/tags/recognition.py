"""Whether a file holds tagged words, and which of its columns are the words and the sentences."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from netrunner.config.data_options import DataOptions
from netrunner.data.columns.grouping import group_key, run_edges
from netrunner.data.columns.judgement import judge_columns
from netrunner.data.columns.roles import KeyConflict, Roles, named_roles
from netrunner.data.sources import DataSource
from netrunner.data.tags.sentences import fill_down, sentence_edges
from netrunner.tables.labels import id_key, like_missing
from netrunner.tables.names import named_like_words
from netrunner.tables.reader import Kind
from netrunner.tables.sources.base import texts_of
from netrunner.tables.sources.conll import ConllTable, is_named_like_conll, looks_like_conll
from netrunner.tables.sources.content import Content
from netrunner.tables.sources.opening import files_of, is_named_like_a_table
from netrunner.tables.table import Table

_FEWEST_WORDS = 50  # distinct ones, in a column whose name doesn't say that they are words
_MOST_TAGS = 50  # if they are written as numbers
_MOST_COLUMNS = 12
_WORDS_TO_A_TAG = 5  # distinct ones, at the least
_EMPTY_LINE = re.compile(rb"\n\s*\n")
_LIST_ITEM = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^\s,\[\]]+""")
_SHORTEST_SENTENCES, _LONGEST_SENTENCES = 2, 1000  # on average


def is_conll(path: Path) -> bool:
    """A folder or a pattern is judged by its first file."""
    first = files_of(path)[0]
    return first.is_file() and (is_named_like_conll(first) or looks_like_conll(Content(first)))


def tag_roles(source: DataSource, options: DataOptions) -> Roles:
    """The column of words is its `text`, which is read as it stands."""
    options = options.model_copy(update={"totals_row": "keep", "features": options.features or ()})
    paths = files_of(source) if isinstance(source, Path) else []
    if paths and (is_conll(paths[0]) or _has_paragraphs(paths[0])):
        source = ConllTable(str(source), list(map(Content, paths)))
    table = source if isinstance(source, Table) else Table(source, options)
    words: str | None
    if isinstance(table.source, ConllTable):
        ids = options.id or tuple(table.source.added_names)
        words, targets = _words_and_tags(table, table.source.file_names, options)
    else:
        words, targets = options.text or _word_column(table, options), options.target
        if not words:
            fix = "name it with --text, or text= in [data]"
            raise KeyConflict(f"no column of {table.name} seems to hold words", fix, "text")
        if not (ids := options.id or _sentence_columns(table, options, words)):
            fix = "add a column that numbers them, and name it with --id, or id= in [data]; "
            fix += "or set type=table, to classify each word without its neighbours"
            raise KeyConflict("no column shows where the sentences start", fix, "id")
    options = options.model_copy(update={"text": words, "target": targets, "id": ids})
    if isinstance(table.source, ConllTable):
        places = [table.index(name) for name in targets if table.has(name)]
        tags = like_missing(cell for at in places for cell in texts_of(table.source.columns[at]))
        options = options.model_copy(update={"not_missing": (*options.not_missing, *tags)})
    # The judgement takes each row of a text for an example, so it must find no groups or dates.
    unordered = {"time": None, "group": options.group}
    roles = judge_columns(table, options.model_copy(update=unordered), "sequences", True)
    roles.options, roles.named["time"] = options, named_roles(table, options, None).named["time"]
    kinds: dict[str, Kind] = dict.fromkeys(roles.named["time"], "time")
    kinds.update(dict.fromkeys(roles.ids, "text"))
    roles.frame.columns |= table.read(kinds).columns
    for name in roles.ids:
        roles.frame.columns[name] = roles.frame.labels(name).merged(id_key)
    roles.edges = sentence_edges(roles.frame, roles.ids, roles.time)
    return roles


def holds_tagged_words(table: Table, options: DataOptions) -> bool:
    """Whether each row is a word, and the target a label that varies along the sentences."""
    named = [*options.target, *options.id, *filter(None, [options.text, options.time])]
    if not (options.target and all(map(table.has, named))) or options.task == "regress":
        return False
    words, target = options.text or _word_column(table, options), options.target[0]
    _refuse_lists_of_tags(table, target)
    if not (words and _are_single_words(table.sample(words))):
        return False
    tags = set(table.sample(target))
    are_codes = named_like_words(words) and len(tags) < _MOST_TAGS and all(map(str.isdigit, tags))
    if table.profile(target).numeric and not are_codes:
        return False
    if not (ids := options.id or _sentence_columns(table, options, words)):
        return _is_running_text(table, options, words)
    frame = table.read(dict.fromkeys([*ids, target], "text"))
    fill_down(frame, ids)
    key = group_key(frame, ids)
    order = np.argsort(key, kind="stable")
    varies = (np.diff(key[order]) == 0) & (np.diff(frame.comparable(target)[order]) != 0)
    return bool(varies.sum() > len(run_edges(key[order])) / 10)


def _has_paragraphs(path: Path) -> bool:
    """Enough to make it CoNLL, once it is known to hold tagged words and isn't named as a table."""
    if not path.is_file() or is_named_like_a_table(path):
        return False
    return bool(_EMPTY_LINE.search(Content(path).read(1 << 16).strip()))


def _words_and_tags(
    table: Table, names: Sequence[str], options: DataOptions
) -> tuple[str, tuple[str, ...]]:
    """Of a CoNLL file. The tags come last, unless the first column has far fewer values."""
    first, last = (len(set(table.sample(name))) for name in (names[0], names[-1]))
    if len(names) == 2 and last > _WORDS_TO_A_TAG * first:
        names = names[::-1]
    untagged = _other_columns(table, options.target)
    free = [name for name in names if name in untagged]
    lettered = [name for name in free if not all(map(str.isdigit, table.sample(name)))]
    words = options.text or [*filter(named_like_words, free), *lettered, *free, *names][0]
    others = [name for name in names if name != words] or names
    return words, options.target or ("upos" if "upos" in names else others[-1],)


def _refuse_lists_of_tags(table: Table, target: str) -> None:
    """Each list would otherwise be one class, of the sentence as a whole."""

    def lengths(name: str) -> list[int]:
        return [_list_length(cell) for cell in table.first_cells(name)]

    if max(counts := lengths(target), default=0) < 2:
        return
    for name in _other_columns(table, [target]):
        if lengths(name) == counts:
            cause = f"each row has a list in '{name}', and a list as long in '{target}'"
            fix = "give each word a row, with its sentence's number: in pandas, "
            fix += f"frame.explode({[name, target]}).reset_index(names='sentence')"
            raise KeyConflict(cause, fix, "target")


def _list_length(cell: str) -> int:
    """Of a list as JSON or Python writes it, and otherwise 0."""
    return len(_LIST_ITEM.findall(cell)) if cell.startswith("[") and cell.endswith("]") else 0


def _is_running_text(table: Table, options: DataOptions, words: str) -> bool:
    """Unlike a list of words and their classes, it has punctuation that comes again and again."""
    cells = texts_of(table.source.sample(table.index(words)))  # `sample` drops full stops
    marks = sum(cell in (".", ",", "!", "?", "\u3002") for cell in cells)
    has_only_counts = all(
        _are_counts(table.first_cells(name))
        for name in _other_columns(table, [*options.target, words])
    )
    return (named_like_words(words) or has_only_counts) and marks > max(len(cells) / 50, 5)


def _word_column(table: Table, options: DataOptions) -> str | None:
    """One that is named so; or else one of many words, beside which there are only counts."""
    free = _other_columns(table, [*options.target, *options.id, *(options.features or ())])
    if len(free) > _MOST_COLUMNS:
        return None
    if named := [name for name in free if named_like_words(name)]:
        return next((name for name in named if _are_single_words(table.sample(name))), None)
    others = [name for name in free if not _are_counts(table.first_cells(name))]
    cells = table.sample(others[0]) if len(others) == 1 else []
    varied = _FEWEST_WORDS < len(set(cells)) < 0.9 * len(cells)
    return others[0] if varied and _are_single_words(cells) else None


def _sentence_columns(table: Table, options: DataOptions, words: str) -> tuple[str, ...]:
    """The one whose values stand in the shortest runs, and never come back."""
    if not (names := _other_columns(table, [*options.target, words])[:_MOST_COLUMNS]):
        return ()
    frame, sentences = table.read(dict.fromkeys(names, "text")), {}
    fill_down(frame, names)
    for name in names:
        codes = frame.comparable(name)
        firsts = codes[run_edges(codes)[:-1]]
        may_come_back = "sent" in name.lower()  # as when each document numbers its own
        plausible = _SHORTEST_SENTENCES <= frame.rows / len(firsts) <= _LONGEST_SENTENCES
        if plausible and len(firsts) > 1 and (may_come_back or len(set(firsts)) == len(firsts)):
            sentences[name] = len(firsts)
    return (max(sentences, key=sentences.__getitem__),) if sentences else ()


def _other_columns(table: Table, names: Sequence[str]) -> list[str]:
    taken = {table.index(name) for name in names if table.has(name)}
    return [name for at, name in enumerate(table.names) if at not in taken]


def _are_counts(cells: Sequence[str]) -> bool:
    """Such as 12, s12 or `Sentence: 12`, but no amounts or dates."""
    written = [cell.strip() for cell in cells if cell.strip()]
    return all(cell[-1].isdigit() and (cell.isdigit() or cell[0].isalpha()) for cell in written)


def _are_single_words(cells: Sequence[str]) -> bool:
    words = sum(cell[0].isalpha() and not cell[-1].isdigit() for cell in cells)
    return 2 * words > len(cells) > 10 * sum(" " in cell for cell in cells)
