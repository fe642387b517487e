"""What a series' codec knows of its windows: their layout, and how outputs become forecasts."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from pydantic import Field

from netrunner.config import Config
from netrunner.data.batching.examples import EvaluationBatch, RowMap
from netrunner.data.columns.codec import ColumnCodec
from netrunner.data.columns.column import Column
from netrunner.data.scaling import Limits, Scaling
from netrunner.data.series.bands import TargetBounds, WindowUnits, fit_stretch
from netrunner.data.series.known import known_columns
from netrunner.data.series.scalings import WindowLayout
from netrunner.data.series.shape import WindowShape
from netrunner.data.series.strides import check_strides
from netrunner.data.window_scaling import stretched
from netrunner.layers.cost import Level
from netrunner.layers.loss import Loss
from netrunner.layers.parts.data_shape import DataShape
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError
from netrunner.support.wording import counted, listed

_CALIBRATED_TAIL = 0.1  # of the 80% band, which held-back data measures better than a wider one


class WindowCodec(ColumnCodec):
    window: WindowShape
    bounds: tuple[TargetBounds | None, ...] = ()  # for each target, if any is `bounded`
    quantiles: tuple[Level, ...] = ()  # that `predict` writes, if not all that the network gives
    # From calibration: what multiplies each quantile's distance from the median.
    stretch: float | None = Field(None, gt=0)

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        window, columns = self.window, len(self.targets + self.features)
        if window.look_back % window.rows_per_step:
            raise ValueError("the look-back is whole steps")
        if self.class_targets and self.number_targets:
            raise ValueError("the targets of a series are all numbers or all classes")
        if window.floors is not None and (len(window.floors) != columns or min(window.floors) <= 0):
            raise ValueError("each column has a floor above 0")
        if not set(window.known) <= set(range(len(self.features))):
            raise ValueError("the known columns are among the features")
        if len(self.bounds) not in (0, len(self.targets)):
            raise ValueError("there are bounds for each target or for none")

    @property
    def known(self) -> list[Column]:
        return [self.features[place] for place in self.window.known]

    @property
    def forecasts_numbers(self) -> bool:
        return bool(self.window.horizon) and not self.classes

    @property
    def groups(self) -> int:
        return self.window.ahead * (1 if self.window.separate else len(self.targets))

    @property
    def shape(self) -> DataShape:
        layout = self._layout(0)
        derived = [Column(name="derived")] * layout.derived_inputs
        return self.shape_of(layout.step, self.window.steps, layout.static + derived)

    def amounts(self, outputs: np.ndarray, loss: Loss, restore: RowMap) -> np.ndarray:
        if (count := len(loss.levels)) > 1 and self.stretch:
            parts = np.split(outputs, loss.estimates, 1)
            parts[:count] = stretched(parts[:count], loss.median(outputs), self.stretch)
            outputs = np.hstack(parts)
        values = super().amounts(outputs, loss, restore)
        if not (isinstance(restore, WindowUnits) and restore.limits):
            return values
        limits = Limits(*map(restore.for_each_step, restore.limits))
        return np.hstack(limits.apply(np.split(values, loss.estimates, 1), count))

    def calibrated(self, held_back: Iterable[tuple[Any, np.ndarray]], network: Network) -> Self:
        loss, plain = network.topology.losses[0], self.updated(stretch=None)
        if not self.forecasts_numbers or len(loss.levels) < 2:
            return self
        tails = np.minimum(loss.levels, np.subtract(1, loss.levels)).round(9)
        tail = min(tails[tails < 0.5], key=lambda each: abs(each - _CALIBRATED_TAIL))
        ends = np.flatnonzero(tails == tail)
        ratios = [plain._errors_over_widths(*each, loss, ends) for each in held_back]
        return self.updated(stretch=fit_stretch(tail, np.concatenate(ratios)))

    @property
    def is_calibrated(self) -> bool:
        return self.stretch not in (None, 1)

    def with_calibration_of(self, other: Self) -> Self:
        return self.updated(stretch=other.stretch)

    def check(self, network: Network) -> None:
        levels, config = network.topology.losses[0].levels, network.config
        super().check(network)
        check_strides(network, self.window.rows_per_step)
        self._check_sampling(config)
        if not all(levels and levels[0] <= each <= levels[-1] for each in self.quantiles):
            fix = "end the network in [cost] with type=quantile, and quantiles that span these"
            cause = "the network doesn't forecast these quantiles"
            raise ConfigError(cause, fix, config.where("data", "quantiles"))

    def _check_sampling(self, config: Config) -> None:
        """Against the codec, since a config for fine-tuning need not repeat `center` or `log`."""
        window, by_season = self.window, self.window.center == "season"
        for key, works, needs in [
            ("balance", self.forecasts_numbers, "a forecast of numbers"),
            ("truncate", by_season, "center=season"),
            ("stockouts", by_season, "center=season"),
            ("stockouts", not any(x.log for x in self.targets), "targets that are not in log="),
        ]:
            if getattr(window, key) and not works:
                fix = "remove the line, or train a new model with that"
                raise ConfigError(f"{key} needs {needs}", fix, config.where("data", key))

    def describe_windows(self) -> dict[str, str]:
        window = self.window
        history = self.targets * bool(window.horizon) + self.features + self.statics
        when = f"the next {counted(window.horizon, 'row')}" if window.horizon else "the last row"
        lines = {
            "expects": f"{counted(window.look_back, 'row')} of {listed(x.name for x in history)}",
            "predicts": f"for {when}: {self.describe_targets()}",
        }
        if known := known_columns(window, self.features):
            lines["known"] = listed(column.name for column in known)
        return lines

    def scalings(self) -> list[Scaling]:
        has_bands = self.bounds or self.quantiles or self.stretch
        layouts = map(self._layout, range(len(self.targets) if self.window.separate else 1))
        return [
            each.scaling(self.outputs, each.bands(self.bounds, self.stretch) if has_bands else None)
            for each in layouts
        ]

    def _layout(self, which: int) -> WindowLayout:
        return WindowLayout(self.window, self.targets, self.features, self.statics, which)

    def _errors_over_widths(
        self, cases: EvaluationBatch, outputs: np.ndarray, loss: Loss, ends: np.ndarray
    ) -> np.ndarray:
        """Both from the median. A band that touches a bound can't be passed there, and gets NaN."""
        units, levels, median = cases.restore, loss.estimates, loss.median(outputs)
        assert isinstance(units, WindowUnits)
        quantiles, errors = np.split(outputs, levels, 1), units.by_step(cases.targets - median)
        widths = np.array([units.by_step(quantiles[end] - median) for end in ends])
        usable = (widths != 0) & ~np.isnan(errors)
        if units.limits:
            values = np.array(np.split(self.amounts(outputs, loss, units), levels, 1))[ends]
            lowest, highest, _ = map(units.for_each_step, units.limits)
            widths[:, ((values <= lowest) | (highest <= values)).any(0)] = np.nan
        return np.broadcast_to(errors, widths.shape)[usable] / widths[usable]
