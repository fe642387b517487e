"""How sentences of tagged words are read, split, fitted and encoded."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from netrunner.config import Config
from netrunner.data.batching.examples import EvaluationBatch, Examples, SequenceExamples
from netrunner.data.batching.facts import ExampleFacts
from netrunner.data.batching.hashing import row_hashes, sequence_hashes
from netrunner.data.codec import DataSplit, first_row
from netrunner.data.columns.codec import ColumnCodec, PredictionInputs
from netrunner.data.columns.column import EMBEDDING_WIDTH, UNSEEN, Column
from netrunner.data.columns.encoding import OneHot, scaler_of
from netrunner.data.columns.roles import Roles
from netrunner.data.scaling import Scaling
from netrunner.data.sequences.grouped import Grouped
from netrunner.data.sources import DataSource
from netrunner.data.tags.recognition import tag_roles
from netrunner.data.tags.schemes import SpanRule, SpanScheme
from netrunner.data.tags.sentences import sentence_edges
from netrunner.data.tags.spelling import WordDropout, part_names, parts_of
from netrunner.data.target_checks import refuse_window_layers
from netrunner.layers.parts.data_shape import DataShape
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError
from netrunner.support.wording import listed
from netrunner.tables.frame import Frame
from netrunner.tables.labels import Labels
from netrunner.tables.sources.conll import ConllTable, TrainedColumns
from netrunner.tables.sources.content import Content
from netrunner.tables.sources.opening import files_of, is_named_like_a_table


class TagCodec(ColumnCodec):
    kind = "tags"
    noun = "sentence"

    text: str  # the column of words
    file_columns: tuple[str, ...] = ()  # of the training file, if that was a CoNLL file
    parts: tuple[Column, ...] = ()  # the words, their shapes and their affixes
    usual_tags: tuple[tuple[int, ...], ...] = ()  # for each target: each word's commonest
    span_rules: tuple[tuple[SpanRule, ...], ...] = ()  # for each target: those of its training tags

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.parts and [part.name for part in self.parts] != part_names(**self._affixes):
            raise ValueError("the parts are the word, its shape, its prefixes and its suffixes")
        if self.parts and any(
            len(each) != len(self.parts[0].labels) + 1 for each in self.usual_tags
        ):
            raise ValueError("each word has a usual tag")
        if len(self.span_rules) not in (0, len(self.targets)):
            raise ValueError("each target has its span rules")
        return self

    @property
    def _affixes(self) -> dict[str, int]:
        """How many of each kind there are, by the keys of [data]."""
        kinds = Counter(part.name.rstrip("0123456789") for part in self.parts)
        return {"prefixes": kinds["prefix"], "suffixes": kinds["suffix"]}

    @classmethod
    def judge(cls, config: Config, source: DataSource) -> Roles:
        return tag_roles(source, config.data_options)

    @classmethod
    def decided_fields(cls, config: Config, roles: Roles) -> dict[str, Any]:
        file = roles.table.source
        return {
            "text": roles.text,
            "file_columns": file.file_names if isinstance(file, ConllTable) else (),
        }

    @property
    def text_column(self) -> str:
        return self.text

    def adopt(self, config: Config) -> Self:
        self.refuse_changes(config, self._affixes)
        return self

    def opened(self, source: DataSource) -> DataSource:
        """CoNLL files, read by the training file's columns. Anything else stays as it is."""
        if not (self.file_columns and isinstance(source, str | PathLike)):
            return source
        paths = files_of(Path(source))
        tabbed = not {".tsv", ".tab"}.isdisjoint(paths[0].suffixes)  # so a table, or CoNLL
        if is_named_like_a_table(paths[0]) and not tabbed:
            return source
        contents = list(map(Content, paths))
        if tabbed and self.ids[0].encode() in contents[0].read(1000).partition(b"\n")[0].split():
            return source
        name = contents[0].name if paths == [Path(source)] else str(source)
        tags = tuple(column.name for column in self.targets)
        return ConllTable(name, contents, TrainedColumns(self.file_columns, tags, self.text))

    def read(self, source: DataSource, config: Config | None) -> Grouped:
        return super().read(self.opened(source), config)

    def arrange(self, frame: Frame) -> Grouped:
        return Grouped(frame, sentence_edges(frame, self.ids, self.time), frame)

    def example_facts(self, data: Grouped) -> ExampleFacts:
        usable, _ = data.usable_and_class([column.name for column in self.targets])
        contents = sequence_hashes(row_hashes(data.frame, [self.text]), data.edges)
        facts = ExampleFacts(contents, usable, file_order=data.first_file_rows())
        return self.with_groups_and_dates(facts, data.frame, data.edges)

    def fit(self, config: Config, split: DataSplit) -> Self:
        frame, options = split.data.frame, config.data_options
        rows, words = np.repeat(split.training, np.diff(split.data.edges)), frame.labels(self.text)
        names = part_names(options.prefixes, options.suffixes)
        least = options.min_count if "min_count" in options.model_fields_set else 1
        parts = []
        for name, spellings in zip(names, parts_of(words.names, names), strict=True):
            distinct = Labels(np.arange(len(spellings)), spellings).renamed(spellings)
            column = Frame(frame.source, frame.rows, {name: distinct[words.codes]}, frame.locate)
            part = Column(name=name, kind="label", embedding=EMBEDDING_WIDTH)
            parts.append(part.fit_labels(column, rows, options.max_words, least))
        fitted = self.updated(
            targets=self.fitted(config, "targets", frame, rows),
            features=self.fitted(config, "features", frame, rows),
            parts=parts,
        )
        return fitted.updated(
            usual_tags=fitted._usual_tags(frame, rows), span_rules=fitted._span_rules(split)
        )

    def refit(self, config: Config, split: DataSplit) -> Self:
        return super().refit(config, split).updated(span_rules=self._span_rules(split))

    def with_classes_of(self, other: Self) -> Self:
        """The usual tags are places among the classes, so they move too."""
        moved = []
        for old, new, usual in zip(self.targets, other.targets, self.usual_tags, strict=True):
            places = [int(np.fmax(new.place_of(label, frozenset()), 0)) for label in old.labels]
            moved.append([places[tag] for tag in usual])
        return super().with_classes_of(other).updated(usual_tags=moved)

    def encode(self, data: Grouped, config: Config) -> "TagExamples":
        frame, edges = data.frame, data.edges
        inputs = self._places(frame)
        guesses = np.array(self.usual_tags).T[inputs[:, 0].astype(np.intp)]
        if self.features:
            inputs = np.hstack([inputs, self.feature_encoder.filled(frame, edges[:-1])])
        return TagExamples(
            *(inputs, edges[:-1], np.diff(edges), self.encode_targets(frame), True, True),
            OneHot([*self.parts, *self.features]),
            max_steps=config.data_options.max_steps if config.data else None,
            guesses=guesses,
        )

    def chosen_classes(self, chances: list[np.ndarray], cases: EvaluationBatch) -> list[np.ndarray]:
        packing = cases.batch.packing
        lengths = packing.unsort(packing.lengths)
        pairs = zip(self._schemes, chances, strict=True)
        return [scheme.best_tags(each, np.cumsum(lengths) - lengths) for scheme, each in pairs]

    def training_examples(self, encoded: SequenceExamples, part: np.ndarray | None) -> Examples:
        return encoded.in_pieces(part)

    def augmentation(self, config: Config) -> WordDropout:
        return WordDropout(config, self.parts)

    def part_from(self, data: Grouped, start: str | None) -> np.ndarray:
        count = len(data.edges) - 1
        return np.arange(count) >= first_row(start, count, data.frame.source, "sentence")

    def prediction_inputs(self, source: DataSource, config: Config) -> PredictionInputs:
        grouped = self.arrange(self.later_files.read(self.opened(source)))
        frame = grouped.frame
        rows = np.argsort(frame.in_file(np.arange(frame.rows)), kind="stable")
        names = [*self.ids, *filter(None, [self.time]), self.text]
        keys = {name: frame.copied(name, rows) for name in names}
        order = None if frame.file_rows is None else rows
        return PredictionInputs(self.encode(grouped, config), keys, frame.notes, order)

    @property
    def shape(self) -> DataShape:
        return self.shape_of([*self.parts, *self.features])

    def describe(self) -> dict[str, str]:
        expects = f"sentences of the words in {listed([self.text])}"
        expects += f", with {listed(each.name for each in self.features)}" * bool(self.features)
        return {"expects": expects, "predicts": f"for each word: {self.describe_targets()}"}

    def scalings(self) -> list[Scaling]:
        return [self.scaling(scaler_of([*self.parts, *self.features]))]

    def check(self, network: Network) -> None:
        if network.per_sequence:
            cause = "each word has a tag, but the network gives one for a sentence"
            raise ConfigError(cause, "remove [pool] and last=1", network.config.source)
        refuse_window_layers(network)
        super().check(network)

    @cached_property
    def _schemes(self) -> list[SpanScheme]:
        pairs = zip_longest(self.targets, self.span_rules)
        return [SpanScheme(target.labels, rules or ()) for target, rules in pairs]

    def _span_rules(self, split: DataSplit) -> list[list[SpanRule]]:
        frame, lengths = split.data.frame, np.diff(split.data.edges)
        rows, lengths = np.repeat(split.training, lengths), lengths[split.training]
        return [
            scheme.rules_of(_tag_ids(target, frame)[rows], np.cumsum(lengths) - lengths)
            for target, scheme in zip(self.targets, self._schemes, strict=True)
        ]

    @cached_property
    def _lookups(self) -> list[dict[str, int]]:
        return [{label: at for at, label in enumerate(part.labels)} for part in self.parts]

    def _places(self, frame: Frame) -> np.ndarray:
        """[words, parts]: among each part's labels."""
        words = frame.labels(self.text)
        spellings = parts_of(words.names, [part.name for part in self.parts])
        places = [
            [lookup.get(spelling, UNSEEN) for spelling in some]
            for lookup, some in zip(self._lookups, spellings, strict=True)
        ]
        return np.array(places, np.float32).T[words.codes]

    def _usual_tags(self, frame: Frame, rows: np.ndarray) -> list[list[int]]:
        """The last is for unknown words: the commonest tag of the rarest known ones."""
        words, counts = self._places(frame)[rows, 0].astype(int), np.array(self.parts[0].counts)
        rare = (words < 0) | (counts[words] == counts.min())
        tables = []
        for target in self.targets:
            ids = _tag_ids(target, frame)[rows]
            pairs = Counter(zip(words.tolist(), ids.tolist(), strict=True))
            pairs.update((-1, tag) for tag in ids[rare & (words >= 0)].tolist())
            table = [int(np.argmax(target.counts))] * (len(counts) + 1)
            for (word, tag), _ in reversed(pairs.most_common()):
                table[word] = tag if tag >= 0 else table[word]
            tables.append(table)
        return tables


def _tag_ids(target: Column, frame: Frame) -> np.ndarray:
    """Of each word. One that is missing or new is UNSEEN."""
    tags = frame.labels(target.name)
    places = [*(target.place_of(name, frame.missing_marks) for name in tags.names), UNSEEN]
    return np.fmax(places, UNSEEN).astype(int)[tags.codes]


@dataclass
class TagExamples(SequenceExamples):
    guesses: np.ndarray = field(kw_only=True)  # for each word, as the targets

    def evaluation_batch(self, picks: np.ndarray) -> EvaluationBatch:
        cases = super().evaluation_batch(picks)
        sentences, steps = cases.batch.packing.positions
        rows = (self.starts[picks][sentences] + steps)[cases.output_rows]
        cases.baselines = {"each word's commonest tag": self.guesses[rows]}
        return cases


CODEC = TagCodec
