"""`type=series`: a window of rows predicts those that follow it, or its own last row's target."""

from typing import Any, Literal

import numpy as np

from netrunner.config import Config
from netrunner.data.base import Share
from netrunner.data.cadence import Cadence, Calendar
from netrunner.data.column_codec import ColumnCodec, note_missing_targets
from netrunner.data.columns import Column, OneHot, encode, fill_missing, scaler_of
from netrunner.data.example_data import ExampleData, options_of, pools
from netrunner.data.examples import Examples
from netrunner.data.forecasts import Forecasts, forecast_origins
from netrunner.data.grouping import encode_statics
from netrunner.data.predictions import Predictions, predict_targets
from netrunner.data.reading.frame import Frame
from netrunner.data.reading.table_file import Kind, TableFile
from netrunner.data.scaling import Scaling, WindowScaler
from netrunner.data.timeline import Timeline
from netrunner.data.windows import Series, Windows, WindowShape
from netrunner.engine.arena import Arena
from netrunner.layers.parts.scope import DataShape
from netrunner.support.errors import ConfigError
from netrunner.support.wording import counted, listed


class SeriesCodec(ColumnCodec):
    kind = "series"

    window: WindowShape
    cadence: Cadence | None = None
    duplicates: Literal["first", "last", "mean", "sum"] | None = None

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        window, columns = self.window, len(self.targets + self.features)
        if window.look_back % window.rows_per_step or (self.time is None) != (self.cadence is None):
            raise ValueError("the look-back is whole steps, and times have a cadence")
        if window.floors is not None and (len(window.floors) != columns or min(window.floors) <= 0):
            raise ValueError("each column has a floor above 0")

    @property
    def groups(self) -> int:
        return self.window.ahead * (1 if self.window.separate else len(self.targets))

    @property
    def shape(self) -> DataShape:
        inputs = sum(column.width for column in self._step_columns(0))
        static = sum(column.width for column in self.statics)
        return DataShape(inputs, self.outputs, static=static or None, steps=self.window.steps)

    def describe(self) -> dict[str, str]:
        window = self.window
        history = self.targets * bool(window.horizon) + self.features + self.statics
        expects = f"{counted(window.look_back, 'row')} of {listed(each.name for each in history)}"
        if self.cadence:
            expects += f", one every {self.cadence} by {listed([self.time or ''])}"
        if self.ids:
            expects += f", for each {listed(self.ids)}"
        when = f"the next {counted(window.horizon, 'row')}" if window.horizon else "the last row"
        return {"expects": expects, "predicts": f"for {when}: {self.describe_targets()}"}

    def scalings(self) -> list[Scaling]:
        return [self._scaling(which) for which in range(len(self._input_columns()))]

    def input_kinds(self, file: TableFile) -> dict[str, Kind]:
        history = {column.name: column.kind for column in self.targets if self.window.horizon}
        return super().input_kinds(file) | history

    def open(self, config: Config, share: Share) -> ExampleData:
        from netrunner.data.series_training import reopen

        window = self.window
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
        duplicates = options_of(config).duplicates or self.duplicates
        return reopen(self.model_copy(update={"duplicates": duplicates}), config, share)

    def timeline(self, frame: Frame) -> Timeline:
        targets = [column.name for column in self.targets]
        timeline = Timeline.of(frame, self.ids, self.time, self.duplicates, targets)
        if self.cadence:
            kept = [*self.ids, *(column.name for column in self.statics)]
            timeline.open_gaps(self.cadence, longest_gap(self.window), kept)
        return timeline

    def encoded(self, timeline: Timeline, scoring: bool = True) -> Series:
        """The frame gives up its targets and features."""
        frame, columns, count = timeline.frame, self.targets + self.features, len(self.targets)
        static = encode_statics(self.statics, frame, timeline.edges)
        scored = self.targets[0].name in frame.columns
        if not scored:
            frame.columns |= {
                column.name: np.zeros(frame.rows, np.float32) for column in self.targets
            }
            columns = tuple(Column(name=column.name) for column in self.targets) + self.features
        values = encode(columns, frame, order="F")
        absent = np.isnan(values[:, :count].T)
        note_missing_targets(frame, int(absent.sum()) * scoring)
        first = 0 if self.window.horizon else count
        fill_missing(values[:, first:], columns[first:], frame.notes, timeline.starts)
        return Series(
            self.targets + self.features,
            count,
            values.T,
            absent if absent.any() else None,
            timeline.edges,
            timeline.times if self.window.calendar else None,
            static,
            OneHot(self.statics),
        )

    def windows(
        self, series: Series, begins: np.ndarray, ends: np.ndarray, pooled: bool
    ) -> Windows:
        """Those whose targets lie from `begins` to `ends`.

        A series' first look-back is only history, unless that is over half of it. Windows with
        part of a horizon are used only where no whole one fits.
        """
        window, starts = self.window, series.edges[:-1]
        history = np.clip((ends - starts) // 2, 1, window.look_back) if window.horizon else 0
        firsts = np.where(begins > starts, begins, starts + history)
        stops = ends - (window.ahead - 1)
        return Windows(
            series, window, (firsts, np.where(stops > firsts, stops, ends), ends), pooled
        )

    def scored_examples(self, frame: Frame, start: str | None, weights: Arena) -> Examples:
        timeline = self.timeline(frame)
        begins = timeline.starts if start is None else timeline.cuts_from(start)
        series = self.encoded(timeline)
        return self.windows(series, begins, timeline.ends, pools(weights.network.config))

    def predictions(self, frame: Frame, weights: Arena) -> Predictions:
        timeline, pooled = self.timeline(frame), pools(weights.network.config)
        if self.window.horizon:
            return self._forecasts(timeline, weights, pooled)
        windows = self.windows(self.encoded(timeline), timeline.starts, timeline.ends, pooled)
        rows = np.arange(frame.rows) if timeline.added is None else np.flatnonzero(~timeline.added)
        if frame.file_rows is not None:
            rows = rows[np.argsort(frame.file_rows[rows])]
        times = {self.time: timeline.spell(timeline.times[rows])} if self.time else {}
        values = predict_targets(weights, windows, self.targets)
        values = {name: column[rows] for name, column in values.items()}
        return Predictions(frame.spelled(self.ids, rows), times, values)

    def _forecasts(self, timeline: Timeline, weights: Arena, pooled: bool) -> Predictions:
        origins = forecast_origins(timeline, self.targets, self.window.look_back)
        series = self.encoded(timeline, scoring=False)
        bounds = (origins, origins + (origins > timeline.starts), origins)
        values = predict_targets(
            weights, Windows(series, self.window, bounds, pooled), self.targets
        )
        found = Forecasts(timeline, series, self.window, self.cadence, self.ids, origins, values)
        return found.predictions()

    def _input_columns(self) -> np.ndarray:
        return self.window.input_columns(len(self.targets), len(self.features))

    def _step_columns(self, which: int) -> list[Column]:
        row = [(self.targets + self.features)[index] for index in self._input_columns()[which]]
        calendar = [Column(name=name) for name in Calendar(self.window.calendar).names]
        return row * self.window.rows_per_step + calendar

    def _scaling(self, which: int) -> Scaling:
        window, indices = self.window, self._input_columns()[which]
        targets = [self.targets[which]] if window.separate else list(self.targets)
        inputs, scaler = self._step_columns(which), None
        if window.center != "none":
            row = inputs[: len(indices)]
            sources = [
                -1 if each.labels else at for at, each in enumerate(row) for _ in range(each.width)
            ]
            sources = sources * window.rows_per_step + [-1] * len(Calendar(window.calendar).names)
            undone = window.horizon and not self.classes
            scaler = WindowScaler(
                window.center,
                None if window.floors is None else np.array(window.floors)[indices],
                np.array(sources),
                np.tile(np.arange(len(targets)), window.ahead)
                if undone
                else np.full(self.outputs, -1),
            )
        return Scaling(
            scaler_of(inputs),
            scaler_of(self.statics) if self.statics else None,
            None if self.classes else scaler_of(targets * window.ahead),
            tuple(column.labels for column in targets * window.ahead if self.classes),
            scaler,
        )


CODEC = SeriesCodec


def longest_gap(window: WindowShape) -> int:
    """No window spans a longer one, so more rows would change nothing."""
    return window.look_back + window.ahead


def open_data(config: Config, share: Share) -> ExampleData:
    from netrunner.data.series_training import fit

    return fit(config, share)
