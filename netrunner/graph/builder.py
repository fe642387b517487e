"""Records operations. Arithmetic stays lazy, and so fuses, until a product or a loop needs it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from netrunner.graph.expr import ZERO, Expr, column_sum, load, loads, ordered
from netrunner.graph.ops import Gather, Loop, Op, Pointwise, Product, Store
from netrunner.graph.resampling import Resample, Taps
from netrunner.graph.tensor import Rows, Tensor, View
from netrunner.support.errors import ShapeError


@dataclass(frozen=True)
class Symbols:
    """Rows that are one-hot, held as their ids."""

    ids: View
    width: int
    rows: Rows = Rows.STEP


Signal = Expr | Symbols


@dataclass(frozen=True)
class Capacity:
    """The largest batch that a program can take."""

    rows: int = 1
    streams: int = 1


class Graph:
    def __init__(self, capacity: Capacity, partial_rows: int = 1, one_stream: bool = False) -> None:
        """With `one_stream`, as in an export, every step may read its sequence's row."""
        self._one_stream = one_stream
        self.ops: list[Op] = []
        self.capacity = capacity
        self.partial_rows = partial_rows
        self.downsampling = 1  # of the STEP tensors being made
        self._in_loop = False
        self._computed: set[Tensor] = set()
        self._effects: list[tuple[Store, Rows]] = []

    def tensor(self, name: str, rows: Rows, width: int, kept: bool = False) -> Tensor:
        capacity, downsampling = self.capacity, self.downsampling if rows is Rows.STEP else 1
        heights = {
            Rows.ONE: 1,
            Rows.FIXED: self.partial_rows,
            Rows.STREAM: capacity.streams,
            # Each stream's length is rounded up.
            Rows.STEP: min(capacity.rows // downsampling + capacity.streams, capacity.rows),
        }
        return Tensor(name, rows, heights[rows], width, kept, downsampling=downsampling)

    def set_downsampling(self, downsampling: int) -> None:
        """Go on with sequences that have a row for every this many of the input's steps."""
        if downsampling != self.downsampling:
            self.flush_effects()
            self.downsampling = downsampling

    def pointwise(self, stores: Sequence[Store], rows: Rows, width: int, height: int = 1) -> None:
        stores = list(stores)
        self._computed.update(store.view.tensor for store in stores)
        for effect, effect_rows in list(self._effects):
            if (effect.view.width, effect_rows) == (width, rows):
                stores.append(effect)
                self._effects.remove((effect, effect_rows))
        if stores:
            self.ops.append(self._checked(Pointwise(stores, rows, width, height)))

    def effect(self, view: View, value: Expr) -> None:
        """Store a value that nothing here reads, in the next operation of its shape."""
        self._effects.append((Store(view, value), self._rows_of(value)))

    def flush_effects(self) -> None:
        while self._effects:
            effect, rows = self._effects[0]
            self.pointwise([], rows, effect.view.width)

    def assign(self, view: View, value: Expr) -> Expr:
        self.pointwise([Store(view, value)], view.tensor.rows, view.width)
        return load(view)

    def store(self, value: Expr, name: str = "value") -> View:
        """Where the value can be read, computing it now unless it is already somewhere."""
        return value.value if value.op == "load" else self.copy(value, name)

    def copy(self, value: Expr, name: str, kept: bool = False) -> View:
        view = self.tensor(name, self._rows_of(value), value.width, kept).view
        self.assign(view, value)
        return view

    def concatenate(self, values: Sequence[Expr], name: str) -> Expr:
        """The values side by side. Neighbours of one width share a kernel."""
        if len(values) == 1:
            return values[0]
        rows = self._rows_of(values[0])
        out, start = self.tensor(name, rows, sum(value.width for value in values)).view, 0
        for width, run in groupby(values, lambda value: value.width):
            stores = []
            for value in run:
                stores.append(Store(out.columns(start, width), value))
                start += width
            self.pointwise(stores, rows, width)
        return load(out)

    def settle(self, value: Expr, reductions: Sequence[str]) -> Expr:
        """Compute the value now if it holds these reductions: they can't fuse with what follows."""
        holds = any(each.op in reductions for each in ordered([value]))
        return load(self.store(value)) if holds else value

    def product(
        self,
        left: Signal,
        weights: View,
        name: str,
        onto: View | None = None,
        transposed: bool = False,
    ) -> View:
        """left @ weights, or @ weights.T, added in place to `onto` if that is given."""
        inputs, outputs = (weights.tensor.height, weights.width)[:: -1 if transposed else 1]
        out = onto or self.tensor(name, self._rows_of(left), outputs).view
        if (left.width, out.width) != (inputs, outputs):
            shapes = f"{inputs} values to {outputs}, not {left.width} to {out.width}"
            raise ShapeError(f"'{weights.tensor.name}' maps {shapes}")
        if isinstance(left, Symbols):
            assert not (onto or transposed), "symbols can only be looked up"
            self.ops.append(Gather(out, left.ids, weights))
            return out
        # Only pointwise results can also be written in half precision.
        ready = left.op == "load" and left.value.tensor in self._computed
        operand = left.value if ready else self.copy(left, f"{name}.operand")
        self.ops.append(Product(out, operand, weights, transposed, onto is not None))
        return out

    def resample(self, value: Expr, taps: Taps, history: Expr | None) -> list[View]:
        """The rows that the taps pick and, given a history, the next one."""
        sources = [self.copy(value, "source").tensor]
        self.set_downsampling(taps.downsampling)
        results = [self.tensor("taps", Rows.STEP, value.width * len(taps.offsets))]
        if history is not None:
            width = value.width * taps.history
            sources.append(self.tensor("history", Rows.STREAM, width))
            results.append(self.tensor("next_history", Rows.STREAM, width))
            self.assign(sources[1].view, history)
        self.ops.append(Resample(taps, sources, results))  # type: ignore[arg-type]
        return [each.view for each in results]

    def loop(
        self,
        initial: Sequence[Expr],
        widths: Sequence[int],
        step: Callable[[list[Expr]], tuple[Sequence[Expr], Expr]],
        out: View | None,
        reverse: bool = False,
    ) -> list[View]:
        """Trace `step(states) -> (new states, output)` over time, and return the final states."""
        self.flush_effects()
        states = [self.tensor("state", Rows.STREAM, width).view for width in widths]
        history = {each.tensor: self.tensor("history", Rows.STEP, each.width) for each in states}
        self.store_all(list(map(Store, states, initial)), Rows.STREAM)

        outer, self.ops, self._in_loop = self.ops, [], True
        updated, output = step([load(state) for state in states])
        stores = [Store(state, value) for state, value in zip(states, updated, strict=True)]
        stores += [Store(history[state.tensor].view, load(state)) for state in states]
        if out is not None:
            stores.append(Store(out, output))
        if len(set(widths)) > 1:
            _refuse_reading_across_widths(stores, states)
        self.store_all(stores, Rows.STEP)
        outer.append(Loop(self.ops, reverse, history))
        self.ops, self._in_loop = outer, False
        return states

    def store_all(self, stores: Sequence[Store], rows: Rows) -> None:
        """With one operation for each width."""
        for width in dict.fromkeys(store.view.width for store in stores):
            self.pointwise([store for store in stores if store.view.width == width], rows, width)

    def sum_over_rows(self, totals: dict[View, Expr], width: int) -> tuple[list[Store], Pointwise]:
        """Stores that gather partial sums, and the later operation that adds them to each view."""
        distinct = list(dict.fromkeys(totals.values()))
        partial = self.tensor("partial", Rows.FIXED, width * len(distinct), kept=True)
        parts = dict(zip(distinct, partial.view.split(len(distinct)), strict=True))
        fold = [
            Store(view, load(view) + column_sum(load(parts[value])))
            for view, value in totals.items()
        ]
        fold += [Store(part, ZERO) for part in parts.values()]
        gathering = [Store(part, value, summed=True) for value, part in parts.items()]
        return gathering, Pointwise(fold, Rows.FIXED, width, partial.height)

    def _rows_of(self, value: Signal) -> Rows:
        return Rows.STEP if self._in_loop else value.rows

    def _checked(self, op: Pointwise) -> Pointwise:
        """Kernels trust that every view fits their shape, and would run past one that did not."""
        fitting = {Rows.ONE, op.rows, *[Rows.STREAM] * (self._in_loop or self._one_stream)}
        for view in op.reads + [store.view for store in op.stores if not store.summed]:
            tensor = view.tensor
            if view.width not in (1, op.width):
                raise ShapeError(f"'{tensor.name}' has width {view.width}, not {op.width}")
            other_length = tensor.rows is Rows.STEP and tensor.downsampling != self.downsampling
            if tensor.rows not in fitting or other_length:
                raise ShapeError(f"'{tensor.name}' has other rows than what it is used with")
        return op


def _refuse_reading_across_widths(stores: Sequence[Store], states: Sequence[View]) -> None:
    """States of different widths are stored one after another, so one could see another's next."""
    for store in stores:
        if any(view in states and view.width != store.view.width for view in loads([store.value])):
            cause = "a state's new value reads a state of another width"
            raise ShapeError(cause, "pass it through a product, or store the value first")
