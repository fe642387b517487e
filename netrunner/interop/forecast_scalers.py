"""What forecasts add to the traced scalers: seasonal centring, known columns and bands."""

from collections.abc import Callable, Sequence

import numpy as np

from netrunner.data.scaling import NO_BOUND, Limits, Scaling, Transform, squashed
from netrunner.data.window_scaling import (
    level_input,
    proportion_gain,
    seasonal_differences,
    seasonal_level_and_unit,
    stretched,
)
from netrunner.graph import expr
from netrunner.graph.expr import Expr, load, where
from netrunner.graph.tensor import Rows, View
from netrunner.interop.new_levels import NewLevels
from netrunner.interop.scalers import PoolSteps, Scalers
from netrunner.layers.cost import mean_weights, quantile_weights
from netrunner.layers.loss import Loss
from netrunner.layers.parts.scope import Trace
from netrunner.network.objective import Objective


class ForecastScalers(Scalers):
    """For any other model they are plain Scalers."""

    def __init__(
        self,
        trace: Trace,
        scalings: Sequence[Scaling],
        pool: PoolSteps,
        flatten: Callable[[View], Expr],
        new_levels: NewLevels | None,
    ) -> None:
        """`flatten` lays a value's steps side by side, as one row."""
        super().__init__(trace, scalings, pool)
        self._flatten, self._first = flatten, next(iter(scalings), Scaling(None, None, None, ()))
        self._levels: list[Expr] = []
        self._differences: list[Expr] = []
        self._limits: Limits | None = None
        self._new_levels = new_levels
        self.ranked: View | None = None  # the feed that `new_levels` needs

    def inputs(self, x: Expr) -> Expr:
        if self._first.bands and self._first.bands.limits:
            self._limits = self._limits_for(x)
        x, window = self.scale("inputs", x), self._first.window
        if self._new_levels:
            return self._from_new_level(x, self._new_levels)
        return self._by_season(x) if window and window.center == "season" else self.scale_window(x)

    def static(self, given: View) -> Expr:
        """Call it after `inputs`, from which some of it follows."""
        parts = [self.scale("static", load(given))] if given.width else []
        known, graph = self._first.known, self._trace.graph
        if known and known.columns.max() >= 0:
            x = load(graph.store(parts[0]))
            members = known.columns[:, None] == np.arange(known.columns.max() + 1)
            earlier = members & known.earlier[:, None]
            means = self._product(x, self._matrix("known.average", earlier / earlier.sum(0)))
            centred = x - self._product(means, self._matrix("known.columns", members.T))
            parts = [load(graph.store(centred)), squashed(means, expr)]
        if known and self._levels:
            level, unit = (
                self.part(each, slice(1)) for each in self._window or () if each is not None
            )
            ahead = self.part(
                parts[0], slice(known.first_ahead, known.first_ahead + len(known.ahead))
            )
            amounts = self._row_of_target("known.ahead", [known.ahead])
            parts.append(ahead * amounts * proportion_gain(level, unit, expr))
        return graph.concatenate(parts + self._levels + self._differences, "static")

    def unscale(self, y: Expr, objective: Objective) -> Expr:
        """The mean follows a forecast's quantiles."""
        if not (bands := self._first.bands):
            return super().unscale(y, objective)
        graph, loss = self._trace.graph, objective.heads[0].loss
        values = list(map(load, graph.store(y).split(loss.estimates)))
        count = len(loss.levels)
        if bands.stretch and count > 1:
            median = self._mixed(values[:count], quantile_weights(loss.levels, 0.5))
            values[:count] = stretched(values[:count], median, bands.stretch)
        values = [load(graph.store(self._unscaled(each, loss))) for each in values]
        if self._limits:
            values = [load(graph.store(each)) for each in self._limits.apply(values, count, expr)]
        return graph.concatenate(values + self._mean(values, loss), "forecast")

    def total(self, x: Expr) -> Expr:
        return self._product(x, self._matrix(f"ones{x.width}", np.ones((x.width, 1))))

    def part(self, x: Expr, rows: slice) -> Expr:
        chosen = range(x.width)[rows]
        return load(self._trace.graph.store(x).columns(chosen.start, len(chosen)))

    def _from_new_level(self, x: Expr, levels: NewLevels) -> Expr:
        graph, targets = self._trace.graph, slice(levels.targets)
        self.ranked = graph.tensor("ranked", Rows.STREAM, 4 * levels.targets).view
        *values, is_whole = map(load, self.ranked.split(4))
        fields = (None if x is None else self.part(x, targets) for x in self._transform("outputs"))
        transform = Transform(*fields)
        last, lower, upper = (transform.apply(each, expr) for each in values)
        low, high = (
            self._row_of_target(f"familiar{end}", list(levels.familiar[:, end])) for end in (0, 1)
        )

        def if_far(value: Expr, result: Expr) -> Expr:
            return where(value < low, result, where(value > high, result, 0))

        median = (lower + upper) / 2
        level = where(is_whole > 0, if_far(last, if_far(median, median)), 0)
        self._window = load(graph.store(level, "level")), None
        return x - self.for_each_value(self._window[0], 0)

    def _members(self, side: str) -> np.ndarray:
        if not (levels := self._new_levels):
            return super()._members(side)
        return getattr(levels, side)[:, None] == np.arange(levels.targets)

    def _by_season(self, x: Expr) -> Expr:
        graph, window = self._trace.graph, self._first.window
        assert window and window.observed is not None
        x, rows = load(graph.store(x, "scaled")), len(window.observed)
        in_step = x.value.columns(int(window.observed[0]), rows)
        observed, targets = self._flatten(in_step), int(window.output_columns.max()) + 1
        floors, pairs = self._vector("window", "floors"), list[tuple[Expr, Expr]]()
        for column, members in enumerate(self._members("input_columns").T):
            if not members.any():  # it holds labels, so nothing will read these
                pairs.append(pairs[0])
                continue
            picking = self._matrix(f"window.column{column}", np.eye(x.width)[:, members])
            history = self._flatten(self._product(x, picking).value)
            weights = observed if column < targets else observed * 0 + 1
            floor = self.part(floors, slice(column, column + 1))
            pairs.append(
                seasonal_level_and_unit(history, weights, window.season, floor, self, expr)
            )
            if window.differences and column < targets:
                changes = seasonal_differences(history, weights, window.season, self)
                self._differences.append(load(graph.store(changes / pairs[-1][1])))
        level, unit = (
            load(graph.store(graph.concatenate(each, "window")))
            for each in zip(*pairs, strict=True)
        )
        self._window = level, unit
        self._levels = [self.part(level_input(level, unit, expr), slice(targets))]
        is_target = (window.input_columns >= 0) & (window.input_columns < targets)
        row = np.arange(x.width) * rows // window.observed[0]
        hiding = self._matrix("window.targets", (np.arange(rows)[:, None] == row) & is_target)
        shown = 1 - self._product(1 - load(in_step), hiding)
        return (x - self.for_each_value(level, 0)) * shown / self.for_each_value(unit, 1)

    def _limits_for(self, x: Expr) -> Limits:
        bands = self._first.bands
        assert bands
        inputs, outputs = bands.input_columns, bands.output_columns
        every = np.array([each.bands.limits for each in self._scalings if each.bands])
        same_target = self._matrix("limits.targets", inputs[:, None] == outputs)

        def bound(field: int, otherwise: float) -> Expr:
            rows = np.where(inputs >= 0, every[:, field, inputs], otherwise)
            return self._row_of_target(f"limits.inputs{field}", list(rows))

        def anywhere(passed: Expr) -> Expr:
            return self._product(self._pool("mean", where(passed, 1, 0)), same_target) > 0

        fields = (
            self._row_of_target(f"limits.{name}", list(every[:, at, outputs]))
            for at, name in enumerate(Limits._fields)
        )
        below, above = anywhere(x < bound(0, -NO_BOUND)), anywhere(x > bound(1, NO_BOUND))
        return Limits(*fields).unless(below, above, expr)

    def _mean(self, quantiles: list[Expr], loss: Loss) -> list[Expr]:
        is_lacking = len(quantiles) == len(loss.levels)
        return [self._mixed(quantiles, mean_weights(loss.levels))] if is_lacking else []

    def _mixed(self, values: list[Expr], weights: np.ndarray) -> Expr:
        terms = (
            each * weight for each, weight in zip(values, weights.tolist(), strict=True) if weight
        )
        return load(self._trace.graph.store(sum(terms, expr.ZERO)))
