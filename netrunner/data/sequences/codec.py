"""How sequences are read, split, fitted and encoded."""

from collections import Counter
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import Field

from netrunner.config import Config
from netrunner.data.batching.examples import Examples, SequenceExamples, Subset
from netrunner.data.batching.facts import Classes, ExampleFacts
from netrunner.data.batching.hashing import row_hashes, sequence_hashes
from netrunner.data.batching.overlap import keep_windows_together
from netrunner.data.codec import DataSplit, first_row
from netrunner.data.columns.codec import ColumnCodec, PredictionInputs
from netrunner.data.columns.encoding import scaler_of
from netrunner.data.columns.grouping import group_rows
from netrunner.data.columns.roles import KeyConflict, Roles
from netrunner.data.scaling import Scaling
from netrunner.data.sequences.grouped import Grouped
from netrunner.data.sources import DataSource
from netrunner.data.target_checks import refuse_window_layers
from netrunner.data.text.vocabulary import NOUNS, Vocabulary, name_symbols
from netrunner.data.training_data import Share, TrainingData
from netrunner.layers.parts.data_shape import DataShape
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError
from netrunner.support.wording import counted, listed
from netrunner.tables.frame import Frame

FEWEST_LOGS = 3  # with fewer, the end of each validates rather than a whole one
_STRETCHES = 10
_POOL_FIX = "add [pool], or last=1 to the last recurrent layer"


class SequenceCodec(ColumnCodec):
    kind = "sequences"
    noun = "sequence"

    per_step: bool = False
    rows_per_step: int = Field(1, ge=1, le=100_000)
    max_steps: int | None = Field(None, ge=1)
    longest_rows: int | None = Field(None, ge=1)  # of a training recording: an export's window
    stretches: int = Field(1, ge=1, le=1000)  # that a split cuts each log into, if they are few
    text: str | None = None
    vocabulary: Vocabulary | None = None

    @classmethod
    def decided_fields(cls, config: Config, roles: Roles) -> dict[str, Any]:
        options, per_step = config.data_options, not config.topology.per_sequence
        is_log = per_step and bool(options.window)
        if not (roles.ids or roles.text or is_log):
            raise KeyConflict(
                "no column says which rows form a sequence", "set id=COLUMN, or text=COLUMN", "type"
            )
        if roles.text and per_step:
            raise KeyConflict(
                "a text has one target, but the network gives a result at each step",
                _POOL_FIX,
                "text",
            )
        if roles.text and roles.features:
            raise KeyConflict("a text has no features", "list other inputs in static", "features")
        if not (roles.text or roles.features):
            raise KeyConflict(
                "no column is left to predict from", "list the inputs in features", "features"
            )
        few = is_log and len(roles.edges) - 1 < FEWEST_LOGS and not config.has_source("valid")
        return {"per_step": per_step, "text": roles.text, "stretches": _STRETCHES if few else 1}

    def with_settings(self, config: Config) -> Self:
        options = config.data_options
        if options.rows_per_step > 1 and (self.per_step or self.text):
            cause = "rows_per_step needs rows of numbers, with one target for each sequence"
            raise ConfigError(cause, "remove the line", config.where("data", "rows_per_step"))
        return self.updated(rows_per_step=options.rows_per_step, max_steps=options.max_steps)

    @property
    def ids_group_rows(self) -> bool:
        return not self.text

    @property
    def text_column(self) -> str | None:
        return self.text

    def adopt(self, config: Config) -> Self:
        stored = {"symbols": self.vocabulary.symbols} if self.vocabulary else {}
        self.refuse_changes(config, {"rows_per_step": self.rows_per_step, **stored})
        return self.updated(max_steps=config.data_options.max_steps or self.max_steps)

    def arrange(self, frame: Frame) -> Grouped:
        edges = np.arange(frame.rows + 1)
        if not self.text:
            edges = group_rows(frame, self.ids, self.time, self.sorts_ids)
        return Grouped.of(frame, edges, [column.name for column in self.targets], self.per_step)

    def example_facts(self, data: Grouped) -> ExampleFacts:
        frame, edges, targets = data.frame, data.edges, [column.name for column in self.targets]
        usable, codes = data.usable_and_class(targets)
        inputs = [self.text] if self.text else [column.name for column in self.features]
        rows = row_hashes(frame, inputs)
        facts = ExampleFacts(
            sequence_hashes(rows, edges), usable, file_order=data.first_file_rows()
        )
        if self.classes:
            facts.classes = Classes(codes, data.targets.labels(targets[0]).names)
        if not self.text:
            facts.names = row_hashes(frame, self.ids)[edges[:-1]]
        if data.places is not None:  # the latest stretches are held back, as the latest dates are
            facts.names, facts.seconds = None, data.places.astype(float)
            return facts
        facts = self.with_groups_and_dates(facts, frame, edges)
        if not (self.text or np.ptp(np.diff(edges))):
            keep_windows_together(facts, rows.reshape(len(usable), -1), 1)
        return facts

    def split(self, config: Config, data: Grouped, validation: Any, trained: bool) -> DataSplit:
        return super().split(config, data.in_stretches(self.stretches), validation, trained)

    def describe_scored(self, data: Grouped, part: Any) -> tuple[np.ndarray | None, str | None]:
        blocks, trained = super().describe_scored(data, part)
        if self.stretches > 1:  # they are what the split remembers
            cut = data.in_stretches(self.stretches)
            _, trained = super().describe_scored(cut, np.ones(len(cut.edges) - 1, bool))
        return blocks, trained

    def fit(self, config: Config, split: DataSplit) -> Self:
        grouped, training, options = split.data, split.training, config.data_options
        frame, rows, vocabulary = grouped.frame, np.repeat(training, np.diff(grouped.edges)), None
        if self.text:
            texts = map(str.strip, frame.labels(self.text)[rows].spelled())
            symbols = options.symbols or "words"
            most = options.max_words if symbols == "words" else None
            vocabulary = Vocabulary.fit(texts, symbols, options.min_count, options.lowercase, most)
        longest = int(np.diff(grouped.edges)[training].max(initial=1))
        return self.updated(
            targets=self.fitted(
                config, "targets", grouped.targets, rows if self.per_step else training
            ),
            features=self.fitted(config, "features", frame, rows),
            statics=self.fitted(
                config, "statics", self.static_frame(frame, grouped.edges), training
            ),
            vocabulary=vocabulary,
            longest_rows=None if self.text or self.per_step else longest,
        )

    def encode(self, data: Grouped, config: Config) -> SequenceExamples:
        frame, edges = data.frame, data.edges
        static = self.encode_statics(frame, edges)
        if self.text:
            inputs, starts, lengths = self._symbols(frame, self.text)
        else:
            starts, lengths = edges[:-1], np.diff(edges)
            inputs = self.feature_encoder.filled(frame, starts)
        return SequenceExamples(
            *(inputs, starts, lengths),
            self.encode_targets(data.targets),
            self.classes,
            self.per_step,
            self.feature_encoder.one_hot,
            static,
            self.static_encoder.one_hot,
            self.rows_per_step,
            self.max_steps,
            config.data_options.window if config.data else None,
            config.data_options.stride if config.data else None,
        )

    def training_data(self, config: Config, split: DataSplit, share: Share) -> TrainingData:
        if split.data.places is not None:  # the cuts were for the split: windows may cross them
            data, firsts = split.data.rejoined(split.training)
            blocks = split.blocks
            if blocks is not None and split.validation is None:
                blocks = blocks[firsts]
            split = split._replace(
                data=data,
                training=split.training[firsts],
                held_back=split.held_back[firsts],
                blocks=blocks,
            )
        return super().training_data(config, split, share)

    def describe_sizes(self, config: Config, training: int, held: int) -> str:
        if not (self.per_step and (window := config.data_options.window)):
            return super().describe_sizes(config, training, held)
        windows = f"{counted(training, 'window')} of up to {counted(window, 'row')}"
        noun = "piece" if self.stretches > 1 or self.max_steps else "log"
        return f"{windows} to train on, {counted(held, noun)} to validate"

    def training_examples(self, encoded: SequenceExamples, part: np.ndarray | None) -> Examples:
        return encoded.in_windows(part)

    def validation_examples(self, encoded: SequenceExamples, part: np.ndarray | None) -> Examples:
        return encoded.in_pieces(part)

    def part_from(self, data: Grouped, start: str | None) -> np.ndarray:
        return data.first_file_rows() >= first_row(start, data.frame.rows, data.frame.source)

    def prediction_inputs(self, source: DataSource, config: Config) -> PredictionInputs:
        grouped = self.arrange(self.later_files.read(source))
        frame, order = grouped.frame, None
        if self.per_step:
            rows = order = np.argsort(frame.in_file(np.arange(frame.rows)), kind="stable")
        else:
            sequences = np.argsort(grouped.first_file_rows(), kind="stable")
            rows = grouped.edges[sequences]
        names = [self.text] if self.text else [name for name in self.ids if name in frame.columns]
        names += [self.time] if self.per_step and self.time else []
        keys = {name: frame.copied(name, rows) for name in names} or {"row": np.arange(len(rows))}
        examples: Examples = self.encode(grouped, config)
        examples = examples if self.per_step else Subset(examples, sequences)
        return PredictionInputs(
            examples, keys, frame.notes, None if frame.file_rows is None else order
        )

    @property
    def shape(self) -> DataShape:
        shape = self.shape_of(self.features * self.rows_per_step)
        if self.vocabulary:
            return replace(shape, inputs=self.vocabulary.size, symbols=True)
        return shape

    def describe(self) -> dict[str, str]:
        expects = f"rows of {listed(each.name for each in self.features)}"
        expects += f" for each {listed(self.ids)}" * bool(self.ids)
        if self.text:
            expects = f"the text in {listed([self.text])}, as {self.vocabulary}"
        if self.statics:
            expects += f", with {listed(column.name for column in self.statics)}"
        each = "step" if self.per_step else "sequence"
        return {"expects": expects, "predicts": f"for each {each}: {self.describe_targets()}"}

    def scalings(self) -> list[Scaling]:
        return [self.scaling(None if self.text else scaler_of(self.features * self.rows_per_step))]

    def check(self, network: Network) -> None:
        if network.per_sequence == self.per_step:
            cause = f"the weights predict for each {'step' if self.per_step else 'sequence'}"
            fix = "remove [pool] and last=1" if self.per_step else _POOL_FIX
            raise ConfigError(cause, fix, network.config.source)
        refuse_window_layers(network)
        if network.config.data and network.config.data_options.window and not self.per_step:
            cause = "window needs a target at each step, but the network gives one for a sequence"
            fix = "remove the line; or remove [pool] and last=1"
            raise ConfigError(cause, fix, network.config.where("data", "window"))
        super().check(network)

    def _symbols(self, frame: Frame, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each distinct text is encoded once. An empty one is a single unknown symbol."""
        assert self.vocabulary is not None
        column, new = frame.labels(name), Counter[str]()
        encoded = [
            self.vocabulary.encode(text.strip(), new)[: self.max_steps] for text in column.names
        ]
        if empty := int(np.array([not len(ids) for ids in encoded])[column.codes].sum()):
            frame.notes.append(f"{frame.source}: {counted(empty, 'empty text')}, read as unknown")
        if new:
            unknown = f"{new.total():,} {NOUNS[self.vocabulary.symbols]} are unknown to the model"
            frame.notes.append(f"{frame.source}: {unknown}: {name_symbols(new)}")
        encoded = [ids if len(ids) else np.zeros(1, np.int32) for ids in encoded]
        lengths = np.array([len(ids) for ids in encoded])
        starts = np.cumsum(lengths) - lengths
        return np.concatenate(encoded, dtype=np.int32), starts[column.codes], lengths[column.codes]


CODEC = SequenceCodec
