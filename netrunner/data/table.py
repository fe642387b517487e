"""`type=table`: each row is an example."""

import numpy as np

from netrunner.config import Config
from netrunner.data.base import Share, data_files
from netrunner.data.column_codec import ColumnCodec, first_row
from netrunner.data.columns import OneHot, encode, fill_missing, scaler_of
from netrunner.data.example_data import ExampleData, options_of, split
from netrunner.data.examples import Examples, RowExamples, Subset
from netrunner.data.predictions import Predictions, predict_targets
from netrunner.data.reading.frame import Frame
from netrunner.data.reading.table_file import Kind, TableFile
from netrunner.data.roles import assign_roles
from netrunner.data.scaling import Scaling
from netrunner.engine.arena import Arena
from netrunner.layers.parts.scope import DataShape
from netrunner.support.errors import ConfigError
from netrunner.support.wording import listed


class TableCodec(ColumnCodec):
    kind = "table"

    @property
    def shape(self) -> DataShape:
        return DataShape(sum(column.width for column in self.features), self.outputs, steps=1)

    def describe(self) -> dict[str, str]:
        columns = listed(column.name for column in self.features)
        return {"expects": f"a table with {columns}", "predicts": self.describe_targets()}

    def scalings(self) -> list[Scaling]:
        return [self.scaling(scaler_of(self.features))]

    def input_kinds(self, file: TableFile) -> dict[str, Kind]:
        kinds = super().input_kinds(file)
        return {name: kind for name, kind in kinds.items() if kind != "id" or file.has(name)}

    def open(self, config: Config, share: Share) -> ExampleData:
        self.refuse_changes(config, {})
        frame = self.read_for_training(config, 0)
        names = [column.name for column in self.targets]
        return self.training_data(config, share, frame, *_split(config, frame, names, self.classes))

    def training_data(
        self, config: Config, share: Share, frame: Frame, training: np.ndarray, held: np.ndarray
    ) -> ExampleData:
        rows, notes = self._rows(frame), frame.notes
        valid: Examples = Subset(rows, _places(held))
        if options_of(config).valid:
            other = self.read_for_training(config, 1)
            valid = self._rows(other)
            notes += other.notes
        return ExampleData(config, share, self, (Subset(rows, _places(training)), valid), notes)

    def scored_examples(self, frame: Frame, start: str | None, weights: Arena) -> Examples:
        first = first_row(start, frame.rows, frame.source)
        return Subset(self._rows(frame), np.arange(first, frame.rows))

    def predictions(self, frame: Frame, weights: Arena) -> Predictions:
        ids = {name: frame.labels(name).spelled() for name in self.ids if name in frame.columns}
        return Predictions(ids, predict_targets(weights, self._rows(frame), self.targets))

    def _rows(self, frame: Frame) -> RowExamples:
        inputs = encode(self.features, frame)
        fill_missing(inputs, self.features, frame.notes, None)
        return RowExamples(inputs, self.encode_targets(frame), self.classes, OneHot(self.features))


CODEC = TableCodec


def open_data(config: Config, share: Share) -> ExampleData:
    file = TableFile(data_files(config)[0], options_of(config))
    roles = assign_roles(config, file)
    if not roles.named["features"]:
        cause = "no column is left to predict from" + "".join(f"; {why}" for why in roles.notes)
        raise ConfigError(cause, "list the input columns in features", config.where("data"))
    for name in roles.named["id"]:
        del roles.kinds[name]  # only predictions carry them
    frame, names = roles.read(file), roles.named["target"]
    training, held = _split(config, frame, names, roles.kinds[names[0]] == "label")
    codec = TableCodec(
        features=roles.fit(frame, "features", training),
        targets=roles.fit(frame, "target", training),
        **roles.stored(frame),
    )
    return codec.training_data(config, share, frame, training, held)


def _split(
    config: Config, frame: Frame, targets: list[str], classes: bool
) -> tuple[np.ndarray, np.ndarray]:
    """True for the training rows, and for the validation rows. Both have a target."""
    usable = ~np.logical_and.reduce([frame.absent(name) for name in targets])
    return split(config, usable, frame.comparable(targets[0]) if classes else None)


def _places(chosen: np.ndarray) -> np.ndarray:
    return np.arange(len(chosen), dtype=np.min_scalar_type(-len(chosen)))[chosen]
