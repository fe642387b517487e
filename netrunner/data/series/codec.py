"""How series are read, split in time, fitted and encoded."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from netrunner.config import Config
from netrunner.data.batching.examples import Subset
from netrunner.data.batching.splitting import held_fraction
from netrunner.data.codec import DataSplit
from netrunner.data.columns.codec import ColumnCodec, PredictionInputs, note_missing_targets
from netrunner.data.columns.column import Column
from netrunner.data.columns.encoding import ColumnEncoder, fill_missing, scaler_of
from netrunner.data.columns.grouping import group_rows
from netrunner.data.columns.roles import Roles
from netrunner.data.scaling import Scaling
from netrunner.data.series.forecasts import ForecastRows
from netrunner.data.series.frequencies import decide_timeline
from netrunner.data.series.gaps import open_gaps
from netrunner.data.series.mistyped_times import refuse_mistyped_times
from netrunner.data.series.scalings import step_columns, window_scaler
from netrunner.data.series.splitting import SeriesSplitter
from netrunner.data.series.strides import check_strides
from netrunner.data.series.timeline import Timeline
from netrunner.data.series.window_fitting import fit_floors, window_shape
from netrunner.data.series.windows import Bounds, Series, Windows, WindowShape
from netrunner.data.sources import DataSource
from netrunner.layers.parts.data_shape import DataShape
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError, DataError
from netrunner.support.wording import counted, listed, shortened
from netrunner.tables.frame import Frame
from netrunner.tables.labels import Labels
from netrunner.tables.times.frequency import Frequency

_FLOAT32_FLOOR = 1e-3  # smaller swings, in deviations of a whole column, would be lost in float32


class SeriesCodec(ColumnCodec):
    kind = "series"
    noun = "window"

    window: WindowShape
    frequencies: tuple[Frequency, ...] = ()  # none if no rule fits the times
    dated: bool = False
    # Rules and the calendar follow local time. This is its offset for times given in UTC; with
    # None they follow UTC, as the training times did.
    utc_offset: int | None = Field(None, ge=-86_400, le=86_400)
    gaps: Literal["missing", "zero"] | None = None
    duplicates: Literal["first", "last", "mean", "sum"] | None = None

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        window, columns = self.window, len(self.targets + self.features)
        if window.look_back % window.rows_per_step or (
            self.time is None and (self.frequencies or window.calendar)
        ):
            raise ValueError("the look-back is whole steps, and only times have a frequency")
        if self.class_targets and self.number_targets:
            raise ValueError("the targets of a series are all numbers or all classes")
        if window.floors is not None and (len(window.floors) != columns or min(window.floors) <= 0):
            raise ValueError("each column has a floor above 0")

    @classmethod
    def decided_fields(cls, config: Config, roles: Roles) -> dict[str, Any]:
        window, (timeline, frequencies) = window_shape(config, roles), decide_timeline(roles)
        return {
            "window": window,
            "frequencies": frequencies,
            "dated": bool(roles.time) and timeline.times.form.dated,
            "utc_offset": timeline.utc_offset,
            **config.data_options.model_dump(include={"gaps", "duplicates"}),
        }

    def adopt(self, config: Config) -> Self:
        window, options = self.window, config.data_options
        stored = window.model_dump(exclude={"look_back", "floors", "season"})
        self.refuse_changes(config, stored | {"rescale": window.floors is not None})
        if (
            "time_steps" in config.net.model_fields_set
            and config.net.time_steps != window.look_back
        ):
            raise ConfigError(
                f"the weights were trained with time_steps={window.look_back}",
                "set it to that, or train without those weights",
                config.where("net", "time_steps"),
            )
        return self.updated(
            duplicates=options.duplicates or self.duplicates, gaps=options.gaps or self.gaps
        )

    def arrange(self, frame: Frame, by_id: bool = True) -> Timeline:
        edges = group_rows(frame, self.ids, self.time, by_id and self.sorts_ids)
        timeline = Timeline(frame, edges, self.ids, self.time, self.utc_offset)
        if self.time and self.dated != timeline.times.form.dated:
            kind = "dates" if self.dated else "plain numbers"
            cause = f"the model was trained with {kind} in '{shortened(self.time)}'"
            raise DataError(cause, "write the times in the same way", frame.where(0))
        timeline.merge_duplicates(self.duplicates, [column.name for column in self.targets])
        return timeline

    def split(
        self, config: Config, data: Timeline, validation: Timeline | None, trained: bool
    ) -> DataSplit:
        """A validation file that goes on from the training file has that as its history."""
        if validation and self.time:
            joined = data.frame.followed_by(validation.frame)
            ticks, rows = joined.times(self.time).ticks, data.frame.rows
            if (start := ticks[rows:].min()) > ticks[:rows].max():
                data = self._with_gaps(self.arrange(joined))
                cuts = data.cuts_at(start)
                return DataSplit(data, (data.starts, cuts), (cuts, data.ends))
        data, validation = self._with_gaps(data), validation and self._with_gaps(validation)
        if trained and self.split_record is None:  # as format versions 1 and 2 were split
            cuts = data.tail(held_fraction(config))
            return DataSplit(data, (data.starts, cuts), (cuts, data.ends), validation)
        split = self._splitter(data).split(config, self.split_record)
        return split._replace(validation=validation, blocks=None) if validation else split

    def describe_scored(self, data: Timeline, part: Bounds) -> tuple[None, str | None]:
        (firsts, ends), record = part, self.split_record
        trained_ends = self._splitter(data).trained_ends(record) if record else firsts
        count = int(np.maximum(trained_ends - firsts, 0).sum())
        return None, f"{count:,} of the {(ends - firsts).sum():,} rows" if count else None

    def _splitter(self, data: Timeline) -> SeriesSplitter:
        group = self.group if self.group in data.frame.columns else None
        return SeriesSplitter(data, [column.name for column in self.targets], group)

    def fit(self, config: Config, split: DataSplit) -> Self:
        timeline, (starts, cuts), options = split.data, split.training, config.data_options
        frame, rows = timeline.frame, timeline.before(cuts)
        targets, features = (
            self.fitted(config, key, frame, rows) for key in ("targets", "features")
        )
        statics = self.fitted(
            config, "statics", self.static_frame(frame, timeline.edges), cuts > starts
        )
        natural = self.frequencies[0].season if self.frequencies else None
        window = self.window.updated(
            season=options.season
            or (natural if natural and natural <= (cuts - starts).max() else None)
        )
        if window.center != "none" and options.rescale:
            window = window.updated(
                floors=fit_floors(targets + features, timeline, cuts, window.look_back)
            )
        return self.updated(targets=targets, features=features, statics=statics, window=window)

    def part_from(self, data: Timeline, start: str | None) -> Bounds:
        self._with_gaps(data)
        return data.starts if start is None else data.cuts_from(start), data.ends

    def encode(self, data: Timeline, config: Config, scoring: bool = True) -> Series:
        """The frame gives up its targets and features."""
        frame, window, count = data.frame, self.window, len(self.targets)
        columns = self.targets + self.features
        static = self.encode_statics(frame, data.edges)
        for column in self.targets if self.targets[0].name not in frame.columns else ():
            nothing = np.full(frame.rows, np.nan)
            frame.columns[column.name] = (
                Labels(np.full(frame.rows, -1), []) if self.classes else nothing
            )
        dtype = np.float64 if min(window.floors or [1]) < _FLOAT32_FLOOR else np.float32
        values = ColumnEncoder(columns).encode(frame, data.starts, "F", dtype)
        absent = np.isnan(values[:, :count].T)
        note_missing_targets(frame, int(absent.sum()) * scoring)
        first = 0 if window.horizon else count
        fill_missing(values[:, first:], columns[first:], frame.notes, data.starts)
        return Series(
            window,
            config.topology.per_sequence,
            columns,
            count,
            values.T,
            absent if absent.any() else None,
            data.edges,
            data.clock.local if window.calendar else None,
            data.times.form.resolution if self.time else 1,
            static,
            self.static_encoder.one_hot,
        )

    def prediction_inputs(self, source: DataSource, config: Config) -> PredictionInputs:
        frame = self.later_files.read(source, with_targets=bool(self.window.horizon))
        timeline = self._with_gaps(self.arrange(frame, by_id=False))
        if self.window.horizon:
            forecast = ForecastRows(timeline, self.targets, self.window, self.frequencies)
            origins, series = forecast.origins, self.encode(timeline, config, scoring=False)
            windows = Windows(series, origins, origins + (origins > timeline.starts), origins)
            return PredictionInputs(windows, forecast.keys, frame.notes, panels=forecast.panels)
        rows = np.arange(frame.rows) if timeline.added is None else np.flatnonzero(~timeline.added)
        rows = rows[np.argsort(frame.in_file(rows), kind="stable")]
        keys = {name: frame.copied(name, rows) for name in filter(None, [*self.ids, self.time])}
        series = self.encode(timeline, config, scoring=False)
        windows = Windows(series, timeline.starts, timeline.ends, timeline.ends)
        return PredictionInputs(Subset(windows, rows), keys, frame.notes)

    def _with_gaps(self, timeline: Timeline) -> Timeline:
        if self.time and self.gaps != "missing":
            refuse_mistyped_times(timeline)
        if self.frequencies:
            kept = [*self.ids, *(column.name for column in self.statics)]
            zeros = [column.name for column in self.targets if self.gaps == "zero"]
            open_gaps(
                timeline, self.frequencies, self.window.look_back + self.window.ahead, kept, zeros
            )
        elif self.time:
            steps = ", and forecasts number their steps" * bool(self.window.horizon)
            uneven = "the times follow no regular rule, so rows count as even steps"
            timeline.notes.append(f"{timeline.frame.source}: {uneven}{steps}")
        return timeline

    def check(self, network: Network) -> None:
        super().check(network)
        check_strides(network, self.window.rows_per_step)

    @property
    def groups(self) -> int:
        return self.window.ahead * (1 if self.window.separate else len(self.targets))

    @property
    def shape(self) -> DataShape:
        return self.shape_of(step_columns(self.window, self._row(0)), self.window.steps)

    def describe(self) -> dict[str, str]:
        window = self.window
        history = self.targets * bool(window.horizon) + self.features + self.statics
        expects = f"{counted(window.look_back, 'row')} of {listed(each.name for each in history)}"
        if self.frequencies:
            expects += (
                f", one {' or '.join(map(str, self.frequencies))} by {listed([self.time or ''])}"
            )
        if self.ids:
            expects += f", for each {listed(self.ids)}"
        when = f"the next {counted(window.horizon, 'row')}" if window.horizon else "the last row"
        return {"expects": expects, "predicts": f"for {when}: {self.describe_targets()}"}

    def scalings(self) -> list[Scaling]:
        return [self._scaling(which) for which in range(len(self._input_columns()))]

    def _input_columns(self) -> np.ndarray:
        return self.window.input_columns(len(self.targets), len(self.features))

    def _row(self, which: int) -> list[Column]:
        return [(self.targets + self.features)[at] for at in self._input_columns()[which]]

    def _scaling(self, which: int) -> Scaling:
        window, row = self.window, self._row(which)
        targets = [self.targets[which]] if window.separate else list(self.targets)
        forecast = len(targets) if window.horizon and not self.classes else 0
        return Scaling(
            scaler_of(step_columns(window, row)),
            scaler_of(self.statics) if self.statics else None,
            None if self.classes else scaler_of(targets * window.ahead),
            tuple(column.labels for column in targets * window.ahead if self.classes),
            window_scaler(window, row, self._input_columns()[which], forecast, self.outputs),
        )


CODEC = SeriesCodec
