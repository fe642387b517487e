"""A codec's scalers as traced arithmetic, so that each target renders them like any layer."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from netrunner.data.scaling import Scaling, WindowScaler
from netrunner.graph.builder import Symbols
from netrunner.graph.expr import ONE, Expr, exp, load, log, sqrt, where
from netrunner.graph.tensor import Rows, Tensor, View
from netrunner.layers.parts.scope import Trace

Pooling = Callable[[str, Expr], Expr]  # the mean or the last of a value over the steps


class Scalers:
    """With several scalings, the feed `target` says which one each sequence has."""

    def __init__(self, trace: Trace, scalings: Sequence[Scaling]) -> None:
        self._trace, self._scalings = trace, scalings
        self._window: tuple[Expr, Expr] | None = None  # each column's level and spread
        self.arrays: dict[str, np.ndarray] = {}

    def scale(self, part: str, x: Expr) -> Expr:
        """`part` is inputs or static."""
        if not (self._scalings and getattr(self._scalings[0], part)):
            return x
        if self._logarithmic(part):
            x = where(self._vector(part, "log") > 0, log(x), x)
        return (x - self._vector(part, "offset")) / self._vector(part, "scale")

    def scale_window(self, x: Expr, pool: Pooling) -> Expr:
        if not (window := self._scalings and self._scalings[0].window):
            return x
        x = load(self._trace.graph.store(x, "scaled"))
        members = _members(window.input_columns, window)
        averaging = self._matrix("window.average", members / np.maximum(1, members.sum(0)))
        level = mean = self._product(pool("mean", x), averaging)
        if window.center == "last":
            rightmost = members & (members[::-1].cumsum(0)[::-1] == 1)
            level = self._product(pool("last", x), self._matrix("window.last", rightmost))
        spread = ONE
        if window.floors is not None:
            centred = x - self._deal(mean, "input_columns")
            floors = self._vector("window", "floors")
            spread = sqrt(
                self._product(pool("mean", centred * centred), averaging) + floors * floors
            )
        self._window = level, spread
        level, spread = self._level_and_spread("input_columns")
        return (x - level) / spread

    def unscale(self, y: Expr) -> Expr:
        if self._scalings and self._scalings[0].labels:
            return self._among_labels(y)
        if self._window:
            level, spread = self._level_and_spread("output_columns")
            y = y * spread + level
        if not (self._scalings and self._scalings[0].outputs):
            return y
        y = y * self._vector("outputs", "scale") + self._vector("outputs", "offset")
        return (
            where(self._vector("outputs", "log") > 0, exp(y), y)
            if self._logarithmic("outputs")
            else y
        )

    def _among_labels(self, y: Expr) -> Expr:
        """A target with fewer labels than its softmax group shares out what the spare ones got."""
        groups = len(self._scalings[0].labels)
        group, place = np.divmod(np.arange(y.width), y.width // groups)
        used = [place < np.array(list(map(len, each.labels)))[group] for each in self._scalings]
        if np.all(used):
            return y
        members = group[:, None] == np.arange(groups)
        y = load(self._trace.graph.store(y * self._row_of_target("labels.used", used)))
        totals = self._product(y, self._matrix("labels.add", members))
        return y / self._product(totals, self._matrix("labels.deal", members.T))

    def _level_and_spread(self, side: str) -> tuple[Expr, Expr]:
        assert self._window
        level, spread = self._window
        if spread is not ONE:
            spread = self._deal(spread, side)
            spread = where(spread > 0, spread, 1)  # for those that belong to no column
        return self._deal(level, side), spread

    def _deal(self, by_column: Expr, side: str) -> Expr:
        """Give each input or output the value of its column, or 0."""
        window = self._scalings[0].window
        assert window
        members = _members(getattr(window, side), window)
        return self._product(by_column, self._matrix(f"window.{side}", members.T))

    def _logarithmic(self, part: str) -> bool:
        return any(getattr(scaling, part).log.any() for scaling in self._scalings)

    def _vector(self, part: str, field: str) -> Expr:
        rows = [getattr(getattr(scaling, part), field) for scaling in self._scalings]
        return self._row_of_target(f"{part}.{field}", rows)

    def _row_of_target(self, name: str, rows: list[np.ndarray]) -> Expr:
        if len(rows) == 1:
            return load(self._constant(name, rows[0], Rows.ONE))
        target = Symbols(self._trace.feed("target", Rows.STREAM), len(rows), Rows.STREAM)
        return load(self._trace.graph.product(target, self._matrix(name, rows), name))

    def _matrix(self, name: str, values: Any) -> View:
        return self._constant(name, values, Rows.FIXED)

    def _constant(self, name: str, values: Any, rows: Rows) -> View:
        name = f"scaler.{name}"
        self.arrays[name] = np.asarray(values, np.float32)
        height, width = np.atleast_2d(values).shape
        return Tensor(name, rows, height, width, kept=True).view

    def _product(self, x: Expr, matrix: View) -> Expr:
        return load(self._trace.graph.product(x, matrix, "scaler"))


def _members(columns: np.ndarray, window: WindowScaler) -> np.ndarray:
    """Whether each element belongs to each of the window's columns."""
    count = window.input_columns.max(initial=0) + 1 if window.floors is None else len(window.floors)
    return columns[:, None] == np.arange(count)
