"""How series are read, split in time, fitted and encoded."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from netrunner.config import Config
from netrunner.data.batching.examples import Examples, Subset
from netrunner.data.batching.splitting import held_fraction
from netrunner.data.batching.stream_data import Segments, check_streamable
from netrunner.data.codec import DataSplit
from netrunner.data.columns.codec import PredictionInputs, note_missing_targets
from netrunner.data.columns.grouping import group_rows
from netrunner.data.columns.later_files import LaterFiles
from netrunner.data.columns.roles import KeyConflict, Roles
from netrunner.data.series.bands import TargetBounds
from netrunner.data.series.encoded import Series, encode_values
from netrunner.data.series.forecasts import ForecastRows
from netrunner.data.series.frequencies import decide_timeline
from netrunner.data.series.gaps import open_gaps
from netrunner.data.series.mistyped_times import refuse_mistyped_times
from netrunner.data.series.panels import Panels
from netrunner.data.series.public_holidays import holiday_counts
from netrunner.data.series.selection import Bounds, WindowedSeries
from netrunner.data.series.splitting import SeriesSplitter
from netrunner.data.series.streams import SeriesRows
from netrunner.data.series.timeline import Timeline
from netrunner.data.series.window_codec import WindowCodec
from netrunner.data.series.window_fitting import fit_windows
from netrunner.data.series.window_keys import adopted_window, window_shape
from netrunner.data.series.windows import Windows
from netrunner.data.sources import DataSource
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError, DataError
from netrunner.support.wording import listed, shortened
from netrunner.tables.frame import Frame
from netrunner.tables.times.frequency import Frequency


class SeriesCodec(WindowCodec):
    kind = "series"
    noun = "window"

    frequencies: tuple[Frequency, ...] = ()  # none if no rule fits the times
    dated: bool = False
    # Rules and the calendar follow local time. This is its offset for times given in UTC; with
    # None they follow UTC, as the training times did.
    utc_offset: int | None = Field(None, ge=-86_400, le=86_400)
    gaps: Literal["missing", "zero"] | None = None
    duplicates: Literal["first", "last", "mean", "sum"] | None = None

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        if self.time is None and (self.frequencies or self.window.needs_dates):
            raise ValueError("only times have a frequency or a calendar")
        if (self.window.holidays or self.window.future_calendar) and not self.frequencies:
            raise ValueError("only times that follow a rule have a future")

    @classmethod
    def decided_fields(cls, config: Config, roles: Roles) -> dict[str, Any]:
        (timeline, frequencies), named = decide_timeline(roles), roles.named
        dated = bool(roles.time) and timeline.times.form.dated
        known = list(map(roles.features.index, named["known"]))
        facts = (roles.classes, len(roles.features), known, dated, bool(frequencies))
        if others := [name for name in named["bounded"] if name not in roles.targets]:
            raise KeyConflict(f"{listed(others)} is no target", "remove it from bounded", "bounded")
        bounds = [TargetBounds() if name in named["bounded"] else None for name in roles.targets]
        return {
            "window": window_shape(config, *facts),
            "bounds": bounds if named["bounded"] else (),
            "frequencies": frequencies,
            "dated": dated,
            "utc_offset": timeline.utc_offset,
            **config.data_options.model_dump(include={"gaps", "duplicates"}),
        }

    def with_settings(self, config: Config) -> Self:
        facts = (len(self.features), self.window.known, self.dated, bool(self.frequencies))
        try:
            window = window_shape(config, self.classes, *facts)
        except KeyConflict as error:
            raise ConfigError(error.cause, error.fix, config.where("data", error.key)) from None
        return self.updated(window=window, quantiles=config.data_options.quantiles)

    def adopt(self, config: Config) -> Self:
        options = config.data_options
        return self.updated(
            window=adopted_window(self, config),
            duplicates=options.duplicates or self.duplicates,
            gaps=options.gaps or self.gaps,
            quantiles=options.quantiles,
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
        trained_ends = self._splitter(data).likely_trained_ends(record) if record else firsts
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
        fitted = self.updated(targets=targets, features=features, statics=statics)
        return fit_windows(fitted, options, timeline, cuts, natural)

    def part_from(self, data: Timeline, start: str | None) -> Bounds:
        ends = self._with_gaps(data).value_ends([column.name for column in self.targets])
        firsts = data.starts if start is None else data.cuts_from(start)
        return np.minimum(firsts, ends), ends

    def training_examples(self, encoded: WindowedSeries, part: Bounds | None) -> Examples:
        if self.forecasts_numbers:
            encoded.sum_changes()  # now, while large arrays can still go to the disk
        return encoded.to_train_on(part)

    def stream_segments(self, config: Config, encoded: Series, part: Bounds) -> Segments | None:
        warm_up = config.data_options.warm_up
        return None if warm_up is None else SeriesRows(encoded, *part).segments(warm_up)

    def check(self, network: Network) -> None:
        if network.config.data and network.config.data.warm_up is not None:
            check_streamable(network)
        super().check(network)

    def validation_examples(self, encoded: WindowedSeries, part: Bounds | None) -> Examples:
        return encoded.select(part)

    def encode(self, data: Timeline, config: Config, scoring: bool = True) -> WindowedSeries:
        """The frame gives up its targets and features."""
        frame, window, count = data.frame, self.window, len(self.targets)
        columns, static = self.targets + self.features, self.encode_statics(frame, data.edges)
        values, absent, missing = encode_values(data, columns, count, window)
        note_missing_targets(frame, missing * scoring)
        holidays = window.holidays and holiday_counts(window.holidays, data, self.frequencies[0])
        return WindowedSeries(
            *(window, config.topology.per_sequence, columns, count, values),
            absent if absent.any() else None,
            data.edges,
            data.clock.local if window.calendar or window.future_calendar else None,
            data.times.form.resolution if self.time else 1,
            static,
            self.static_encoder.one_hot,
            holidays[None] if isinstance(holidays, np.ndarray) else None,
            self.bounds,
            tuple(frame.labels(name)[data.starts] for name in self.ids),
            tuple(at for at, x in enumerate(self.statics) if x.labels and x.name in self.ids),
        )

    def prediction_inputs(self, source: DataSource, config: Config) -> PredictionInputs:
        if self.window.horizon:
            return self.forecast_inputs(source, config)
        frame = self.later_files.read(source)
        timeline = self._with_gaps(self.arrange(frame, by_id=False))
        rows = np.arange(frame.rows) if timeline.added is None else np.flatnonzero(~timeline.added)
        rows = rows[np.argsort(frame.in_file(rows), kind="stable")]
        keys = {name: frame.copied(name, rows) for name in filter(None, [*self.ids, self.time])}
        series = self.encode(timeline, config, scoring=False)
        windows = Windows(series, timeline.starts, timeline.ends, timeline.ends, scored=False)
        return PredictionInputs(Subset(windows, rows), keys, frame.notes)

    def forecast_inputs(
        self,
        source: DataSource,
        config: Config,
        start: str | None = None,
        every: int | None = None,
        future: DataSource | None = None,
    ) -> PredictionInputs:
        """The last three are `--from`, `--every` and `--future`."""
        frame = self.later_files.read(source, with_targets=True)
        timeline = self._with_gaps(self.arrange(frame, by_id=False))
        columns = (self.targets, self.features, self.statics)
        rows = ForecastRows(timeline, self.window, self.frequencies, *columns)
        if start is None:
            rows.from_the_end(None if future is None else self._read_plan(future))
        else:
            rows.from_earlier(start, every)
            if trained := self.describe_scored(timeline, (rows.firsts, rows.stops))[1]:
                frame.notes.append(f"{trained} trained this model, so the backtest flatters it")
        keys, panels = rows.keys(), Panels(rows)
        actuals = rows.actuals() if rows.is_backtest else {}
        series = self.encode(timeline, config, scoring=False)
        windows = Windows(series, rows.firsts, rows.stops, rows.stops, rows.every, scored=False)
        inputs = PredictionInputs(windows, keys, frame.notes, panels=panels)
        return replace(inputs, kept=rows.kept, actuals=actuals, quantiles=self.quantiles or None)

    def _read_plan(self, source: DataSource) -> Frame:
        others: Any = {x.name: "text" for x in self.features if x not in self.known}
        time = self.time if self.frequencies else None
        reader = LaterFiles(self.reading, (), self.known, (), self.ids, False, time, None, others)
        return reader.read(source, with_targets=True)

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

    def describe(self) -> dict[str, str]:
        lines = self.describe_windows()
        if self.frequencies:
            rules = " or ".join(map(str, self.frequencies))
            lines["expects"] += f", one {rules} by {listed([self.time or ''])}"
        lines["expects"] += f", for each {listed(self.ids)}" * bool(self.ids)
        return lines


CODEC = SeriesCodec
