"""The layout of a window's inputs and outputs, for the network's sizes and for exports."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netrunner.data.columns.column import Column
from netrunner.data.columns.encoding import scaler_of
from netrunner.data.scaling import Bands, KnownScaler, Scaling, WindowScaler
from netrunner.data.series.bands import TargetBounds, limits_of
from netrunner.data.series.calendar import Calendar
from netrunner.data.series.known import amounts_ahead, calendar_steps, known_columns, known_steps
from netrunner.data.series.shape import WindowShape

_OBSERVED = Column(name="observed")


@dataclass(frozen=True)
class WindowLayout:
    """With `separate`, of the windows of target number `which`."""

    window: WindowShape
    all_targets: tuple[Column, ...]
    features: tuple[Column, ...]
    statics: tuple[Column, ...]
    which: int = 0

    @property
    def step(self) -> list[Column]:
        """What one step holds."""
        window = self.window
        extras = [_OBSERVED] * (window.center == "season") * window.rows_per_step
        extras += [Column(name=name) for name in Calendar(window.calendar).names]
        return self._row * window.rows_per_step + extras

    @property
    def static(self) -> list[Column]:
        """What a window has once. A name ends in its row, where 1 is the first being forecast."""
        window, known = self.window, known_columns(self.window, self.features)
        phases = [Column(name=name) for name in Calendar(window.future_calendar).names]
        rows = [(step, known) for step in known_steps(window)]
        rows += [(step, phases) for step in calendar_steps(window)]
        return [*self.statics] + [
            each.model_copy(update={"name": f"{each.name}[{step}]"})
            for step, columns in rows
            for each in columns
        ]

    @property
    def derived_inputs(self) -> int:
        """How many follow `static`: see `KnownScaler`, and then `WindowScaler`."""
        ahead = amounts_ahead(self.window, known_columns(self.window, self.features))
        by_season = (len(ahead) + len(self._targets)) * (self.window.center == "season")
        differences = (self.window.look_back - self.window.lag) * self.window.differences
        return len(self._centred_known) + by_season + differences * len(self._targets)

    def scaling(self, outputs: int, bands: Bands | None) -> Scaling:
        targets, static = self._targets * self.window.ahead, self.static
        classes = bool(targets[0].labels)
        return Scaling(
            scaler_of(self.step),
            scaler_of(static) if static else None,
            None if classes else scaler_of(targets),
            tuple(column.labels for column in targets if classes),
            self._window_scaler(outputs) if self.window.center != "none" else None,
            self._known_scaler(sum(each.width for each in static)),
            bands,
        )

    @property
    def _places(self) -> np.ndarray:
        return self.window.input_columns(len(self.all_targets), len(self.features))[self.which]

    @property
    def _row(self) -> list[Column]:
        return [(self.all_targets + self.features)[at] for at in self._places]

    @property
    def _targets(self) -> list[Column]:
        return [self.all_targets[self.which]] if self.window.separate else [*self.all_targets]

    @property
    def _centred_known(self) -> list[Column]:
        columns = known_columns(self.window, self.features) if self.window.known_history else []
        return [column for column in columns if column.kind == "number"]

    def _input_columns(self) -> np.ndarray:
        row, inputs = self._row, sum(each.width for each in self.step)
        places = [
            -1 if each.labels else at for at, each in enumerate(row) for _ in range(each.width)
        ]
        places *= self.window.rows_per_step
        return np.array(places + [-1] * (inputs - len(places)))

    def _output_columns(self) -> np.ndarray:
        return np.tile(np.arange(len(self._targets)), self.window.ahead)

    def _window_scaler(self, outputs: int) -> WindowScaler:
        window = self.window
        assert window.center != "none"
        forecasts_numbers = window.horizon and not self._targets[0].labels
        first = sum(each.width for each in self._row) * window.rows_per_step
        observed = first + np.arange(window.rows_per_step) if window.center == "season" else None
        return WindowScaler(
            window.center,
            None if window.floors is None else np.array(window.floors)[self._places],
            self._input_columns(),
            self._output_columns() if forecasts_numbers else np.full(outputs, -1),
            window.lag,
            observed,
            window.differences,
        )

    def _known_scaler(self, width: int) -> KnownScaler | None:
        numbers, known = self._centred_known, known_columns(self.window, self.features)
        if not known:
            return None
        row = [
            numbers.index(each) if each in numbers else -1
            for each in known
            for _ in range(each.width)
        ]
        steps, first = (
            np.repeat(known_steps(self.window), len(row)),
            sum(x.width for x in self.statics),
        )
        columns, earlier = np.full(width, -1), np.zeros(width, bool)
        columns[first : first + len(steps)] = np.resize(row, len(steps))
        earlier[first : first + len(steps)] = steps < 1
        ahead, amounts = np.zeros(width, bool), amounts_ahead(self.window, known)
        ahead[first : first + len(steps)] = steps >= 1
        return KnownScaler(columns, earlier, int(ahead.argmax()), amounts)

    def bands(self, bounds: Sequence[TargetBounds | None], stretch: float | None) -> Bands:
        chosen = bounds[self.which : self.which + 1] if self.window.separate else bounds
        inputs = self._input_columns()
        inputs[inputs >= len(self._targets)] = -1
        return Bands(stretch, limits_of(chosen) if bounds else None, inputs, self._output_columns())
