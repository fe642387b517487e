"""What tables, series and sequences share: named columns in, and named columns out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from netrunner.config import Config
from netrunner.config.data_options import ReadingOptions
from netrunner.data.base import data_files
from netrunner.data.columns import Column, encode, scaler_of
from netrunner.data.example_data import TargetCodec, options_of
from netrunner.data.examples import Examples
from netrunner.data.predictions import Predictions, significant_digits
from netrunner.data.reading.frame import Frame
from netrunner.data.reading.labels import name_key
from netrunner.data.reading.sources import TableSource
from netrunner.data.reading.table_file import Kind, TableFile
from netrunner.data.scaling import Scaler, Scaling
from netrunner.data.scores import score
from netrunner.engine.arena import Arena
from netrunner.support.errors import ConfigError, DataError
from netrunner.support.terminal import note
from netrunner.support.wording import counted, listed, shortened


class ColumnCodec(TargetCodec):
    reading: ReadingOptions = ReadingOptions()
    ids: tuple[str, ...] = ()
    time: str | None = None
    features: tuple[Column, ...] = ()
    statics: tuple[Column, ...] = ()

    def input_kinds(self, file: TableFile) -> dict[str, Kind]:
        """The columns that a prediction needs."""
        kinds = {column.name: column.kind for column in self.features + self.statics}
        if self.time:
            kinds[self.time] = "time"
        return kinds | dict.fromkeys(self.ids, "id")

    def scored_examples(self, frame: Frame, start: str | None, weights: Arena) -> Examples:
        raise NotImplementedError

    def predictions(self, frame: Frame, weights: Arena) -> Predictions:
        raise NotImplementedError

    def predict(self, weights: Arena, source: TableSource) -> Predictions:
        frame = self.read(source, self.reading, with_targets=False)
        notes = frame.notes
        predictions = self.predictions(frame, weights)
        predictions.digits = significant_digits(self.targets)
        say(notes)
        return predictions

    def evaluate(
        self, weights: Arena, path: Path, start: str | None = None, window: int | None = None
    ) -> dict[str, Any]:
        frame = self.read(path, self.reading)
        examples = self.scored_examples(frame, start, weights)
        say(frame.notes)
        return score(weights, examples, self.targets, path)

    def read(
        self, source: TableSource, options: ReadingOptions, with_targets: bool = True
    ) -> Frame:
        file = TableFile(source, options)
        kinds = self.input_kinds(file)
        if with_targets:
            kinds |= {column.name: column.kind for column in self.targets}
        return file.read(kinds)

    def read_for_training(self, config: Config, which: int) -> Frame:
        """The config's training file, or for 1 its validation file."""
        options = options_of(config)
        keys = options.model_fields_set & set(ReadingOptions.model_fields)
        given = {key: getattr(options, key) for key in keys}
        return self.read(data_files(config)[which], self.reading.model_copy(update=given))

    def encode_targets(self, frame: Frame) -> np.ndarray:
        """NaN where they are missing, or everywhere if the frame has none."""
        if self.targets[0].name not in frame.columns:
            return np.full((frame.rows, len(self.targets)), np.nan, np.float32)
        targets = encode(self.targets, frame)
        note_missing_targets(frame, int(np.isnan(targets).sum()))
        return targets

    def refuse_changes(self, config: Config, stored: Mapping[str, Any]) -> None:
        """Stored weights fit only the columns and windows that they were trained on."""
        options = options_of(config)
        lists = {"target": self.targets, "features": self.features, "static": self.statics}
        for key, columns in lists.items():
            given, own = getattr(options, key), [column.name for column in columns]
            ignored = ["none", *(column.name for column in self.targets if key != "target")]
            if given and _pieces(given) - _pieces(ignored) != _pieces(own) - _pieces(ignored):
                _refuse_change(config, key, listed(own) or "none")
        for key, value in stored.items():
            if key in options.model_fields_set and getattr(options, key) != value:
                _refuse_change(config, key, value)

    def scaling(self, inputs: Scaler | None) -> Scaling:
        labels = tuple(column.labels for column in self.targets if self.classes)
        outputs = None if self.classes else scaler_of(self.targets)
        return Scaling(inputs, scaler_of(self.statics) if self.statics else None, outputs, labels)

    def describe_targets(self) -> str:
        if not self.classes:
            return listed(column.name for column in self.targets)
        return "; ".join(
            f"'{shortened(column.name)}', one of {listed(column.labels)}" for column in self.targets
        )


def say(notes: list[str]) -> None:
    for line in dict.fromkeys(notes):
        note(line)


def note_missing_targets(frame: Frame, count: int) -> None:
    if count:
        found = counted(count, "missing target value")
        frame.notes.append(f"{frame.source}: {found}, left out of the loss and the score")


def first_row(start: str | None, rows: int, source: str) -> int:
    """`--from` as a row number."""
    digits = (start or "0").strip().replace(",", "").replace("_", "")
    if not (digits.isdecimal() and len(digits) < 19 and int(digits) < rows):
        fix = f"give a row from 0 to {rows - 1:,}, not counting the header"
        raise DataError(f"can't score from '{shortened(start or '')}'", fix, source)
    return int(digits)


def _pieces(names: tuple[str, ...] | list[str]) -> set[str]:
    return {name_key(piece) for name in names for piece in name.split(",")}


def _refuse_change(config: Config, key: str, stored: object) -> None:
    raise ConfigError(
        f"the weights were trained with another {key}: {stored}",
        "set it to that, or train without those weights",
        config.where("data", key),
    )
