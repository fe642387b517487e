"""How a table's rows are read, split, fitted and encoded."""

from typing import Any, Self

import numpy as np

from netrunner.config import Config
from netrunner.data.batching.examples import RowExamples
from netrunner.data.batching.facts import Classes, ExampleFacts
from netrunner.data.batching.hashing import row_hashes
from netrunner.data.codec import DataSplit, first_row
from netrunner.data.columns.codec import ColumnCodec, PredictionInputs
from netrunner.data.columns.encoding import scaler_of
from netrunner.data.columns.roles import KeyConflict, Roles
from netrunner.data.scaling import Scaling
from netrunner.data.sources import DataSource
from netrunner.layers.parts.data_shape import DataShape
from netrunner.support.wording import listed, shortened
from netrunner.tables.frame import Frame


class TableCodec(ColumnCodec):
    kind = "table"
    noun = "row"

    @property
    def ids_group_rows(self) -> bool:
        return False

    @classmethod
    def decided_fields(cls, config: Config, roles: Roles) -> dict[str, Any]:
        if not roles.features:
            reasons = (
                f"; '{shortened(name)}': {why}" for name, why in list(roles.reasons.items())[:8]
            )
            cause = f"no column is left to use as an input{''.join(reasons)}"
            raise KeyConflict(cause, "list the input columns in features", "features")
        return {}

    def adopt(self, config: Config) -> Self:
        self.refuse_changes(config, {})
        return self

    def example_facts(self, data: Frame) -> ExampleFacts:
        targets, inputs = ([each.name for each in kind] for kind in (self.targets, self.features))
        usable = ~np.logical_and.reduce([data.absent(name) for name in targets])
        columns = list(map(data.comparable, inputs))
        facts = ExampleFacts(row_hashes(data, inputs), usable, columns=columns)
        if self.classes:
            facts.classes = Classes(data.comparable(targets[0]), data.labels(targets[0]).names)
        return self.with_groups_and_dates(facts, data)

    def fit(self, config: Config, split: DataSplit) -> Self:
        keys = ("features", "targets")
        return self.updated(**{key: self.fitted(config, key, *split[:2]) for key in keys})

    def encode(self, data: Frame, config: Config) -> RowExamples:
        inputs, one_hot = self.feature_encoder.filled(data), self.feature_encoder.one_hot
        return RowExamples(inputs, self.encode_targets(data), self.classes, one_hot)

    def part_from(self, data: Frame, start: str | None) -> np.ndarray:
        return np.arange(data.rows) >= first_row(start, data.rows, data.source)

    def prediction_inputs(self, source: DataSource, config: Config) -> PredictionInputs:
        frame = self.later_files.read(source)
        keys = {
            name: frame.copied(name, np.arange(frame.rows))
            for name in self.ids
            if name in frame.columns
        }
        return PredictionInputs(self.encode(frame, config), keys, frame.notes)

    @property
    def shape(self) -> DataShape:
        return self.shape_of(self.features, steps=1)

    def describe(self) -> dict[str, str]:
        columns = listed(column.name for column in self.features)
        return {"expects": f"a table with {columns}", "predicts": self.describe_targets()}

    def scalings(self) -> list[Scaling]:
        return [self.scaling(scaler_of(self.features))]


CODEC = TableCodec
