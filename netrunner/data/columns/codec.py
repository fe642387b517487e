"""What the codecs of tables, series and sequences share: named columns in and out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from netrunner.config import Config
from netrunner.data.batching.examples import Examples
from netrunner.data.batching.facts import ExampleFacts
from netrunner.data.batching.hashing import row_hashes
from netrunner.data.columns.column import (
    Column,
)
from netrunner.data.columns.encoding import ColumnEncoder, embedded_columns, scaler_of
from netrunner.data.columns.fitting import (
    fit_input,
    fit_target,
    in_order_of_losses,
    unfitted_columns,
)
from netrunner.data.columns.grouping import once_per_group
from netrunner.data.columns.judgement import judge_columns
from netrunner.data.columns.later_files import LaterFiles, remembered_reading
from netrunner.data.columns.roles import KeyConflict, Roles
from netrunner.data.scaling import Scaler, Scaling
from netrunner.data.sources import DataSource
from netrunner.data.target_codec import TargetCodec, wants_classes
from netrunner.layers.parts.data_shape import DataShape, LabelColumn
from netrunner.support.errors import ConfigError
from netrunner.support.wording import counted, listed, shortened
from netrunner.tables.frame import Frame
from netrunner.tables.names import name_key
from netrunner.tables.options import ReadingOptions


@dataclass
class PredictionInputs:
    """The examples to run, and the columns that stand before their results."""

    examples: Examples
    keys: dict[str, np.ndarray]  # ids and times, for each row of the result
    notes: list[str]
    rows: np.ndarray | None = None  # the output row for each row of the result, if not in order
    panels: Any = None  # what a plot of forecasts shows
    kept: np.ndarray | None = None  # whether each output row is one of the result, unless all are
    actuals: dict[str, np.ndarray] = field(default_factory=dict)  # these stand after the results
    quantiles: Sequence[float] | None = None  # to write, if not all that the network gives

    @property
    def result_rows(self) -> int:
        return len(next(iter(self.keys.values()))) if self.keys else self.examples.count


class ColumnCodec(TargetCodec):
    reading: ReadingOptions = ReadingOptions()
    ids: tuple[str, ...] = ()
    time: str | None = None
    split_time: str | None = None  # dates that only say which rows validate
    features: tuple[Column, ...] = ()
    statics: tuple[Column, ...] = ()
    # Whether series and sequences train in the order of their ids, whatever the file's order.
    sorts_ids: bool = True

    @classmethod
    def decide(cls, config: Config, source: DataSource) -> tuple[Self, Any]:
        try:
            roles = cls.judge(config, source)
            roles.frame.notes += [
                f"'{shortened(name)}'{_role_of(roles, name)}: {reason}"
                for name, reason in roles.reasons.items()
            ]
            shared = {key: unfitted_columns(roles, key) for key in ("target", "features", "static")}
            codec = cls(
                targets=in_order_of_losses(shared["target"], config),
                features=shared["features"],
                statics=shared["static"],
                ids=tuple(roles.ids),
                time=roles.time if len(roles.edges) else None,
                split_time=None if len(roles.edges) else roles.time,
                group=roles.group,
                reading=remembered_reading(roles),
                **cls.decided_fields(config, roles),
            )
        except KeyConflict as error:
            raise ConfigError(error.cause, error.fix, config.where("data", error.key)) from None
        return codec, codec.arrange(roles.frame)

    @classmethod
    def judge(cls, config: Config, source: DataSource) -> Roles:
        return judge_columns(source, config.data_options, cls.kind, wants_classes(config))  # type: ignore[arg-type]

    @classmethod
    def decided_fields(cls, config: Config, roles: Roles) -> dict[str, Any]:
        """Those of this type's own. It raises KeyConflict if the roles don't suit the type."""
        raise NotImplementedError

    def arrange(self, frame: Frame) -> Any:
        """What `read` gives for these rows."""
        return frame

    def prediction_inputs(self, source: DataSource, config: Config) -> PredictionInputs:
        raise NotImplementedError

    @property
    def ids_group_rows(self) -> bool:
        """Rather than only being copied to the predictions."""
        return True

    @property
    def text_column(self) -> str | None:
        return None

    def read(self, source: DataSource, config: Config | None) -> Any:
        return self.arrange(
            self.later_files.read(source, config.data if config else None, with_targets=True)
        )

    def read_to_score(self, source: DataSource, config: Config) -> Any:
        return self.read(source, None)  # the training file's own keys, such as header, don't apply

    @cached_property
    def later_files(self) -> LaterFiles:
        columns = (self.targets, self.features, self.statics)
        splitting: dict[Any, Any] = {self.group: "text", self.split_time: "time"}
        return LaterFiles(
            *(self.reading, *columns, self.ids, self.ids_group_rows, self.time, self.text_column),
            {name: kind for name, kind in splitting.items() if name},
        )

    def with_groups_and_dates(
        self, facts: ExampleFacts, frame: Frame, edges: np.ndarray | None = None
    ) -> ExampleFacts:
        """Each example is a row, or else the rows between two edges."""
        if self.group and self.group in frame.columns:
            fix = "give each sequence one group"
            once = frame if edges is None else once_per_group(frame, [self.group], edges, fix)
            facts.groups = row_hashes(once, [self.group])
        if self.split_time and self.split_time in frame.columns:
            times = frame.times(self.split_time)
            facts.seconds = np.where(times.absent, np.nan, times.ticks / times.form.resolution)
        return facts

    @cached_property
    def feature_encoder(self) -> ColumnEncoder:
        return ColumnEncoder(self.features)

    @cached_property
    def static_encoder(self) -> ColumnEncoder:
        return ColumnEncoder(self.statics)

    def fitted(self, config: Config, key: str, frame: Frame, training: np.ndarray) -> list[Column]:
        """One field's columns. `training` is true for the rows that may be looked at."""
        if key == "targets":
            return [fit_target(column, frame, training) for column in self.targets]
        embed = config.topology.takes_symbols and not self.text_column
        options = config.data_options
        return [fit_input(each, frame, training, options, embed) for each in getattr(self, key)]

    def encode_targets(self, frame: Frame) -> np.ndarray:
        """NaN where they are missing, or everywhere if the frame has none."""
        if self.targets[0].name not in frame.columns:
            return np.full((frame.rows, len(self.targets)), np.nan, np.float32)
        targets = self.target_encoder.encode(frame)
        note_missing_targets(frame, int(np.isnan(targets).sum()))
        return targets

    def static_frame(self, frame: Frame, edges: np.ndarray) -> Frame:
        fix = "correct it, or move it from static to features"
        return once_per_group(frame, [column.name for column in self.statics], edges, fix)

    def encode_statics(self, frame: Frame, edges: np.ndarray) -> np.ndarray | None:
        return self.static_encoder.filled(self.static_frame(frame, edges)) if self.statics else None

    def refuse_changes(
        self, config: Config, stored: Mapping[str, Any], known: Sequence[Column] = ()
    ) -> None:
        """Stored weights fit only the columns and windows that they were trained on."""
        options = config.data_options
        lists = {"target": self.targets, "features": self.features, "static": self.statics}
        for key, columns in (lists | {"known": known}).items():
            given, trained = getattr(options, key), [column.name for column in columns]
            ignored = ["none", *(column.name for column in self.targets if key != "target")]
            ignored += [column.name for column in known if key == "features"]
            if given and _pieces(given) - _pieces(ignored) != _pieces(trained) - _pieces(ignored):
                _refuse_change(config, key, listed(trained) or "none")
        group = self.group or "none"
        if self.split_record and name_key(options.group or group) != name_key(group):
            _refuse_change(config, "group", group)
        for key, value in stored.items():
            if key in options.model_fields_set and getattr(options, key) != value:
                _refuse_change(config, key, value)

    def shape_of(
        self, step: Sequence[Column], steps: int | None = None, once: Sequence[Column] | None = None
    ) -> DataShape:
        """For a network that reads these columns at each step, and `once` or else the statics."""
        once = self.statics if once is None else once
        ids = [
            LabelColumn(feed, position, len(column.labels) + 1, column.embedding)  # type: ignore[arg-type]
            for feed, columns in [("input", step), ("static", once)]
            for position, column in embedded_columns(columns).items()
        ]
        inputs, static = (sum(each.width for each in columns) for columns in (step, once))
        return DataShape(
            inputs, self.outputs, False, static or None, steps, tuple(ids), self.class_counts
        )

    def scaling(self, inputs: Scaler | None) -> Scaling:
        labels = tuple(column.labels for column in self.class_targets)
        outputs = scaler_of(self.number_targets) if self.number_targets else None
        return Scaling(inputs, scaler_of(self.statics) if self.statics else None, outputs, labels)

    def describe_targets(self) -> str:
        numbers = listed(column.name for column in self.number_targets)
        classes = [
            f"'{shortened(column.name)}', one of {listed(column.labels)}"
            for column in self.class_targets
        ]
        return "; ".join(filter(None, [*classes, numbers]))


def note_missing_targets(frame: Frame, count: int) -> None:
    if count:
        values = counted(count, "missing target value")
        frame.notes.append(f"{frame.source}: {values}, left out of the loss and the score")


def _role_of(roles: Roles, name: str) -> str:
    phrases = {"target": " is the target", "id": " is an id", "time": " is the time"}
    phrases["group"] = " is the group"
    phrase = next((text for key, text in phrases.items() if name in roles.named[key]), "")
    return " is left out" if name in roles.left_out else phrase


def _pieces(names: Sequence[str]) -> set[str]:
    return {name_key(piece) for name in names for piece in name.split(",")}


def _refuse_change(config: Config, key: str, stored: object) -> None:
    raise ConfigError(
        f"{key} differs from what the weights were trained with, which is {stored}",
        "set it to that, or train without those weights",
        config.where("data", key),
    )
