"""Appends the backward pass of a recorded forward pass."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from netrunner.graph.builder import Graph
from netrunner.graph.derivative import derivatives
from netrunner.graph.expr import ZERO, Expr, load, loads, reload, row_sum
from netrunner.graph.ops import (
    Gather,
    Loop,
    Op,
    Outer,
    Pointwise,
    Product,
    Scatter,
    Store,
    downsampling_of,
    primitives,
)
from netrunner.graph.resampling import Resample
from netrunner.graph.tensor import Rows, Tensor, View


@dataclass(frozen=True)
class Seed:
    """Where a backward pass starts. `also` is stored by the same kernel: the loss, say."""

    value: Expr
    gradient: Expr
    also: Sequence[Store] = field(default=())


class Backward:
    """Pointwise results are computed again rather than kept: that is cheaper than the memory."""

    def __init__(self, graph: Graph, totals: dict[Tensor, Tensor], inputs: Sequence[Tensor] = ()):
        """Parameters' gradients add up in `totals`; those of `inputs` land in `gradients`."""
        self.graph = graph
        self.totals = totals
        self.gradients: dict[Tensor, Tensor] = {}
        self.ops: list[Op] = []
        self._inputs = inputs
        self._live = _dependents(graph.ops, {*totals, *inputs})
        self._written: dict[Tensor, np.ndarray] = {}
        self._history: dict[Tensor, Tensor] = {}
        self._after_loop: list[Op] | None = None

    def run(self, forward: Sequence[Op], seeds: Sequence[Seed]) -> list[Op]:
        for seed in seeds:
            shape = Pointwise(list(seed.also), seed.value.rows, seed.value.width)
            self._propagate([(seed.value, seed.gradient)], shape)
        self._reverse(forward)
        self.graph.downsampling = 1
        for tensor in self._inputs:
            self._read(tensor.view)
        return self.ops

    def _reverse(self, ops: Sequence[Op]) -> None:
        for op in reversed(ops):
            if not any(view.tensor in self._live for view in op.writes):
                continue
            self.graph.downsampling = downsampling_of(op) or self.graph.downsampling
            if isinstance(op, Loop):
                self._loop(op)
            elif isinstance(op, Pointwise):
                self._pointwise(op)
            elif isinstance(op, Product):
                self._product(op)
            elif isinstance(op, Resample):
                self._resample(op)
            elif isinstance(op, Gather) and op.table.tensor in self.totals:
                self.ops.append(Scatter(self._total(op.table), op.ids, self._read(op.out)))

    def _loop(self, loop: Loop) -> None:
        # Gradients that live across steps must hold something before the first of them.
        across = [
            tensor.view
            for tensor in dict.fromkeys(view.tensor for view in loop.reads + loop.writes)
            if tensor.rows is Rows.STREAM and tensor in self._live
        ]
        for view in across:
            self._read(view)
        outer, self.ops = self.ops, []
        self._history, self._after_loop = loop.history, []
        self._reverse(loop.body)
        for view in across:
            self._read(view)
        outer += [Loop(self.ops, not loop.reverse), *self._after_loop]
        self.ops, self._history, self._after_loop = outer, {}, None

    def _pointwise(self, op: Pointwise) -> None:
        reached = [store for store in op.stores if store.view.tensor in self.gradients]
        # One column of a wider operation stands for all of them, so they share its gradient.
        seeds = [
            (store.value, load(self._read(store.view)) * (store.view.width / op.width))
            for store in reached
        ]
        for store in reached:
            if store.view.tensor in self._history:  # from here on it is the old state's gradient
                self._written[store.view.tensor][:] = False
        self._propagate(seeds, Pointwise([], op.rows, op.width))

    def _propagate(self, seeds: list[tuple[Expr, Expr]], op: Pointwise) -> None:
        by_view = derivatives(seeds, lambda view: view.tensor in self._live)
        values = reload(list(by_view.values()), self._recorded)
        self._emit(dict(zip(by_view, values, strict=True)), op)

    def _emit(self, gradients: dict[View, Expr], op: Pointwise) -> None:
        """Add the stores of these gradients to `op`, and `op` to the program."""
        vectors, unsummed = {}, {}
        for view, value in gradients.items():
            if view.width < op.width:
                unsummed[view] = self.graph.tensor("unsummed", op.rows, op.width).view
                op.stores.append(Store(unsummed[view], value))
            elif view.tensor in self.totals:
                vectors[self._total(view)] = value
            else:
                target, accumulate = self._write(view)
                op.stores.append(Store(target, load(target) + value if accumulate else value))
        if op.stores or vectors:
            self.ops.append(op)
        if vectors:
            gathering, fold = self.graph.sum_over_rows(vectors, op.width)
            op.stores += gathering
            self._hoist(fold)
        # A column that a wider operation read gets the sum. That needs a kernel of its own, since
        # this one may sum down columns.
        for view, wide in unsummed.items():
            total = wide.on(replace(wide.tensor, width=1)).columns(0, 1)
            self.ops.append(Pointwise([Store(total, row_sum(load(wide)))], op.rows, op.width))
            self._emit({view: load(total)}, Pointwise([], op.rows, 1))

    def _product(self, op: Product) -> None:
        incoming = self._read(op.out)
        if op.weights.tensor in self.totals:
            factors = (self._recorded(op.left), incoming)
            self._hoist(Outer(self._total(op.weights), *factors[:: -1 if op.transposed else 1]))
        if op.left.tensor in self._live:
            target, accumulate = self._write(op.left)
            self.ops.append(Product(target, incoming, op.weights, not op.transposed, accumulate))

    def _resample(self, op: Resample) -> None:
        results = [self._read(each.view).tensor for each in op.results]
        sources = [self._write(each.view)[0].tensor for each in op.sources]
        self.ops.append(Resample(op.taps, sources, results, True))  # type: ignore[arg-type]

    def _hoist(self, op: Op) -> None:
        (self.ops if self._after_loop is None else self._after_loop).append(op)

    def _recorded(self, view: View) -> View:
        return view.on(self._history.get(view.tensor, view.tensor))

    def _total(self, view: View) -> View:
        return view.on(self.totals[view.tensor])

    def _gradient(self, view: View) -> View:
        of = view.tensor
        if of not in self.gradients:
            self.gradients[of] = replace(of, name=f"d.{of.name}", within=None)
            self._written[of] = np.zeros(of.width, bool)
        return view.on(self.gradients[of])

    def _read(self, view: View) -> View:
        """The view's gradient, with zeros put wherever nothing has reached it."""
        gradient = self._gradient(view)
        written = self._written[view.tensor][view.span]
        edges = np.flatnonzero(np.diff(written, prepend=True, append=True)).tolist()
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            rows = view.tensor.rows if self._after_loop is None else Rows.STEP
            gap = gradient.columns(start, end - start)
            self.ops.append(Pointwise([Store(gap, ZERO)], rows, gap.width))
        written[:] = True
        return gradient

    def _write(self, view: View) -> tuple[View, bool]:
        """The view's gradient, and whether it must be added to rather than assigned."""
        gradient = self._gradient(view)
        written = self._written[view.tensor][view.span]
        if written.any():
            return self._read(view), True
        written[:] = True
        return gradient, False


def _dependents(ops: Sequence[Op], sources: set[Tensor]) -> set[Tensor]:
    """The tensors that a change in `sources` would change."""
    links = []
    for op in primitives(ops):
        if isinstance(op, Pointwise):
            links += [(loads([each.value]), each.view) for each in op.stores]
        else:
            links += [(op.reads, view) for view in op.writes]
    live, size = set(sources), -1
    while size != len(live):
        size = len(live)
        for reads, written in links:
            # Rolling statistics are the only vectors that a forward pass writes.
            if written.tensor.rows is not Rows.ONE and any(view.tensor in live for view in reads):
                live.add(written.tensor)
    return live
