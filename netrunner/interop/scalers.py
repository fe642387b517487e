"""A codec's scalers as traced arithmetic, so that each target renders them like any layer."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from netrunner.data.scaling import Scaling, Transform
from netrunner.data.window_scaling import scale_window
from netrunner.graph import expr
from netrunner.graph.builder import Symbols
from netrunner.graph.expr import Expr, load, where
from netrunner.graph.tensor import Rows, Tensor, View
from netrunner.layers.loss import Loss
from netrunner.layers.parts.scope import Trace
from netrunner.network.objective import Objective

PoolSteps = Callable[[str, Expr], Expr]  # the mean or the last of a value over the steps


class Scalers:
    """With several scalings, the feed `target` says which one each sequence has."""

    def __init__(self, trace: Trace, scalings: Sequence[Scaling], pool: PoolSteps) -> None:
        self._trace, self._scalings, self._pool = trace, scalings, pool
        self._window: tuple[Expr, Expr | None] | None = None  # each column's level and deviation
        self.arrays: dict[str, np.ndarray] = {}

    def scale(self, part: str, x: Expr) -> Expr:
        """`part` is inputs or static."""
        if not (self._scalings and getattr(self._scalings[0], part)):
            return x
        return self._transform(part).apply(x, expr)

    def scale_window(self, x: Expr) -> Expr:
        if not (window := self._scalings and self._scalings[0].window):
            return x
        x = load(self._trace.graph.store(x, "scaled"))
        floors = None if window.floors is None else self._vector("window", "floors")
        x, level, deviation = scale_window(x, self, window.center, floors, expr)
        self._window = level, deviation
        return x

    def unscale(self, y: Expr, objective: Objective) -> Expr:
        if not self._scalings:
            return y
        graph, parts = self._trace.graph, []
        for loss, span, _ in objective.parts():
            repeats = loss.estimates
            if repeats == len(objective.heads) == 1:
                return self._unscaled(y, loss)
            y = load(graph.store(y))
            outputs = y.value.columns(span.start, span.stop - span.start)
            parts += [self._unscaled(load(each), loss) for each in outputs.split(repeats)]
        return graph.concatenate(parts, "unscaled")

    def _unscaled(self, y: Expr, loss: Loss) -> Expr:
        if loss.target_kind != "numbers":
            return self._among_labels(y) if loss.target_kind == "classes" else y
        if self._window:
            level, deviation = self._window
            if deviation is not None:
                y = y * self.for_each_value(deviation, 1, "output_columns")
            y = y + self.for_each_value(level, 0, "output_columns")
        return self._transform("outputs").undo(y, expr) if self._scalings[0].outputs else y

    def mean(self, x: Expr) -> Expr:
        members = self._members("input_columns")
        averaging = self._matrix("window.average", members / np.maximum(1, members.sum(0)))
        return self._product(self._pool("mean", x), averaging)

    def last(self, x: Expr) -> Expr:
        members = self._members("input_columns")
        rightmost = members & (members[::-1].cumsum(0)[::-1] == 1)
        return self._product(self._pool("last", x), self._matrix("window.last", rightmost))

    def for_each_value(self, by_column: Expr, others: float, side: str = "input_columns") -> Expr:
        values = self._product(by_column, self._matrix(f"window.{side}", self._members(side).T))
        return where(values > 0, values, others) if others else values  # a deviation is above 0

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

    def _members(self, side: str) -> np.ndarray:
        """Whether each input or output belongs to each of the window's columns."""
        window = self._scalings[0].window
        assert window
        count = (
            len(window.floors)
            if window.floors is not None
            else window.input_columns.max(initial=0) + 1
        )
        return getattr(window, side)[:, None] == np.arange(count)

    def _transform(self, part: str) -> Transform:
        transforms = [getattr(scaling, part).transform() for scaling in self._scalings]
        used = (any(each is not None for each in field) for field in zip(*transforms, strict=True))
        fields = zip(Transform._fields, used, strict=True)
        return Transform(
            *(self._vector(part, field) if needed else None for field, needed in fields)
        )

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
        self.arrays[name] = np.asarray(values, np.float64)
        height, width = np.atleast_2d(values).shape
        return Tensor(name, rows, height, width, kept=True).view

    def _product(self, x: Expr, matrix: View) -> Expr:
        return load(self._trace.graph.product(x, matrix, "scaler"))
