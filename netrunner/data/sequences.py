"""`type=sequences`: rows grouped by an id, or a column of text; a target for each, or each step."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from netrunner.config import Config
from netrunner.data.base import Share, data_files
from netrunner.data.column_codec import ColumnCodec, first_row
from netrunner.data.columns import OneHot, encode, fill_missing, scaler_of
from netrunner.data.example_data import ExampleData, options_of, pools, split
from netrunner.data.examples import Examples, SequenceExamples, Subset
from netrunner.data.grouping import encode_statics, group_rows, once_per_group, static_frame
from netrunner.data.predictions import Predictions, predict_targets
from netrunner.data.reading.frame import Frame
from netrunner.data.reading.table_file import Kind, TableFile
from netrunner.data.reading.times import spell_times
from netrunner.data.roles import Roles, assign_roles
from netrunner.data.scaling import Scaling
from netrunner.data.vocabulary import NOUNS, Vocabulary, name_symbols
from netrunner.engine.arena import Arena
from netrunner.layers.parts.scope import DataShape
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError
from netrunner.support.wording import counted, listed

_POOL_FIX = "add [pool], or last=1 to the last recurrent layer"


@dataclass
class Grouped:
    """Sequence s is the frame's rows from edges[s] to edges[s + 1]."""

    frame: Frame
    edges: np.ndarray
    targets: Frame  # a row for each sequence, or the frame itself for a target at each step

    @classmethod
    def of(
        cls,
        frame: Frame,
        ids: list[str] | None,
        time: str | None,
        targets: list[str],
        per_step: bool,
    ) -> "Grouped":
        """Without ids, each row is a sequence."""
        edges = np.arange(frame.rows + 1) if ids is None else group_rows(frame, ids, time)
        if per_step:
            return cls(frame, edges, frame)
        fix = "correct it; or for a target at each step, remove [pool] and last=1"
        present = [name for name in targets if name in frame.columns]
        return cls(frame, edges, once_per_group(frame, present, edges, fix))

    def split(
        self, config: Config, targets: list[str], classes: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """True for the training sequences, and for the validation ones. Both have a target."""
        usable = ~np.logical_and.reduce([self.targets.absent(name) for name in targets])
        strata = self.targets.comparable(targets[0])
        if self.targets is self.frame:
            usable, strata = (
                np.logical_or.reduceat(usable, self.edges[:-1]),
                strata[self.edges[1:] - 1],
            )
        return split(config, usable, strata if classes else None)


class SequenceCodec(ColumnCodec):
    kind = "sequences"

    per_step: bool = False
    rows_per_step: int = Field(1, ge=1, le=100_000)
    text: str | None = None
    vocabulary: Vocabulary | None = None

    @property
    def shape(self) -> DataShape:
        static = sum(column.width for column in self.statics) or None
        if self.vocabulary:
            return DataShape(self.vocabulary.size, self.outputs, symbols=True, static=static)
        width = sum(column.width for column in self.features) * self.rows_per_step
        return DataShape(width, self.outputs, static=static)

    def describe(self) -> dict[str, str]:
        expects = (
            f"rows of {listed(each.name for each in self.features)} for each {listed(self.ids)}"
        )
        if self.text:
            expects = f"the text in {listed([self.text])}, as {self.vocabulary}"
        if self.statics:
            expects += f", with {listed(column.name for column in self.statics)}"
        each = "step" if self.per_step else "sequence"
        return {"expects": expects, "predicts": f"for each {each}: {self.describe_targets()}"}

    def scalings(self) -> list[Scaling]:
        return [self.scaling(None if self.text else scaler_of(self.features * self.rows_per_step))]

    def input_kinds(self, file: TableFile) -> dict[str, Kind]:
        kinds = super().input_kinds(file)
        if self.text:  # ids are only copied to the predictions
            kinds = {name: kind for name, kind in kinds.items() if kind != "id" or file.has(name)}
            kinds[self.text] = "text"
        return kinds

    def check(self, network: Network) -> None:
        if network.per_sequence == self.per_step:
            cause = f"the weights predict for each {'step' if self.per_step else 'sequence'}"
            fix = "remove [pool] and last=1" if self.per_step else _POOL_FIX
            raise ConfigError(cause, fix, network.config.source)
        for index, layer in enumerate(network.layers):
            if layer.section == "linear_path":
                cause = "[linear_path] needs windows of one length, as in type=series"
                raise ConfigError(cause, "remove it", network.config.where(index))
        super().check(network)

    def open(self, config: Config, share: Share) -> ExampleData:
        stored = {"symbols": self.vocabulary.symbols} if self.vocabulary else {}
        self.refuse_changes(config, {"rows_per_step": self.rows_per_step, **stored})
        grouped = self._grouped(self.read_for_training(config, 0))
        parts = grouped.split(config, [column.name for column in self.targets], self.classes)
        return self.training_data(config, share, grouped, *parts, report_new=True)

    def training_data(
        self,
        config: Config,
        share: Share,
        grouped: Grouped,
        training: np.ndarray,
        held: np.ndarray,
        report_new: bool = False,
    ) -> ExampleData:
        sequences, notes = self._sequences(grouped, report_new), grouped.frame.notes
        valid: Examples = Subset(sequences, np.flatnonzero(held))
        if options_of(config).valid:
            other = self.read_for_training(config, 1)
            valid = self._sequences(self._grouped(other), report_new)
            notes += other.notes
        parts = (Subset(sequences, np.flatnonzero(training)), valid)
        return ExampleData(config, share, self, parts, notes, "sequence")

    def scored_examples(self, frame: Frame, start: str | None, weights: Arena) -> Examples:
        first, grouped = first_row(start, frame.rows, frame.source), self._grouped(frame)
        starts = grouped.edges[:-1]
        if frame.file_rows is not None:
            starts = np.minimum.reduceat(frame.file_rows, starts)
        return Subset(self._sequences(grouped), np.flatnonzero(starts >= first))

    def predictions(self, frame: Frame, weights: Arena) -> Predictions:
        grouped = self._grouped(frame)
        values = predict_targets(weights, self._sequences(grouped), self.targets)
        rows = np.arange(frame.rows) if self.per_step else grouped.edges[:-1]
        order = np.argsort(
            rows if frame.file_rows is None else frame.file_rows[rows], kind="stable"
        )
        rows = rows[order]
        ids = [name for name in self.ids if name in frame.columns]
        labels = frame.spelled(ids or [self.text or ""], rows)
        if self.per_step and self.time:
            times = frame.numbers(self.time)[rows]
            labels[self.time] = spell_times(times, frame.time_pattern, frame.zoned)
        return Predictions(labels, {name: column[order] for name, column in values.items()})

    def _grouped(self, frame: Frame) -> Grouped:
        ids, targets = None if self.text else list(self.ids), [each.name for each in self.targets]
        return Grouped.of(frame, ids, self.time, targets, self.per_step)

    def _sequences(self, grouped: Grouped, report_new: bool = True) -> SequenceExamples:
        frame, edges = grouped.frame, grouped.edges
        static = encode_statics(self.statics, frame, edges)
        if self.text:
            inputs, starts, lengths = self._symbols(frame, report_new)
        else:
            inputs, starts, lengths = encode(self.features, frame), edges[:-1], np.diff(edges)
            fill_missing(inputs, self.features, frame.notes, starts)
        return SequenceExamples(
            *(inputs, starts, lengths),
            self.encode_targets(grouped.targets),
            self.classes,
            self.per_step,
            OneHot(self.features),
            static,
            OneHot(self.statics),
            self.rows_per_step,
        )

    def _symbols(self, frame: Frame, report_new: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each distinct text is encoded once. An empty one is a single unknown symbol."""
        assert self.text is not None and self.vocabulary is not None
        column, new = frame.labels(self.text), Counter[str]()
        encoded = [self.vocabulary.encode(text.strip(), new) for text in column.names]
        if empty := int(np.array([not len(ids) for ids in encoded])[column.codes].sum()):
            frame.notes.append(f"{frame.source}: {counted(empty, 'empty text')}, read as unknown")
        if new and report_new:
            found = f"{new.total():,} {NOUNS[self.vocabulary.symbols]} are unknown to the model"
            frame.notes.append(f"{frame.source}: {found}: {name_symbols(new)}")
        encoded = [ids if len(ids) else np.zeros(1, np.int32) for ids in encoded]
        lengths = np.array([len(ids) for ids in encoded])
        starts = np.cumsum(lengths) - lengths
        return np.concatenate(encoded, dtype=np.int32), starts[column.codes], lengths[column.codes]


CODEC = SequenceCodec


def open_data(config: Config, share: Share) -> ExampleData:
    options = options_of(config)
    file = TableFile(data_files(config)[0], options)
    roles, per_step = assign_roles(config, file), not pools(config)
    _check_keys(config, roles, per_step)
    frame, text, time, names = roles.read(file), roles.one("text"), roles.one("time"), roles.named
    grouped = Grouped.of(frame, None if text else names["id"], time, names["target"], per_step)
    training, held = grouped.split(
        config, names["target"], roles.kinds[names["target"][0]] == "label"
    )
    rows, vocabulary = np.repeat(training, np.diff(grouped.edges)), None
    if text:
        symbols = options.symbols or "words"
        texts = map(str.strip, frame.labels(text)[rows].spelled())
        vocabulary = Vocabulary.fit(texts, symbols, options.min_count, options.lowercase)
        if symbols == "words":
            entries = vocabulary.entries[: options.max_words + 1]
            vocabulary = vocabulary.model_copy(update={"entries": entries})
    codec = SequenceCodec(
        targets=roles.fit(grouped.targets, "target", rows if per_step else training),
        features=roles.fit(frame, "features", rows),
        statics=roles.fit(static_frame(frame, names["static"], grouped.edges), "static", training),
        per_step=per_step,
        rows_per_step=options.rows_per_step,
        time=time,
        text=text,
        vocabulary=vocabulary,
        **roles.stored(frame),
    )
    return codec.training_data(config, share, grouped, training, held)


def _check_keys(config: Config, roles: Roles, per_step: bool) -> None:
    options, names = options_of(config), roles.named

    def refuse(key: str, cause: str, fix: str) -> None:
        raise ConfigError(cause, fix, config.where("data", key))

    if not (names["id"] or names["text"]):
        refuse("type", "nothing says what a sequence is", "set id=COLUMN, or text=COLUMN")
    if names["text"]:
        if per_step:
            refuse("text", "a text has one target, but the network gives one a step", _POOL_FIX)
        for key in ("features", "time"):
            if names[key]:
                refuse(key, f"a text has no {key}", "list other inputs in static")
    elif not names["features"]:
        refuse("features", "no column is left to predict from", "list the inputs in features")
    if options.rows_per_step > 1 and (per_step or names["text"]):
        cause = "rows_per_step needs rows of numbers, with one target for each sequence"
        refuse("rows_per_step", cause, "remove the line")
