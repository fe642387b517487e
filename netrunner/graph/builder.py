"""Records operations. Arithmetic stays lazy, and so fuses, until a product or a loop needs it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from netrunner.graph.expr import ZERO, Expr, column_sum, load, ordered
from netrunner.graph.ops import Gather, Loop, Op, Pointwise, Product, Store
from netrunner.graph.tensor import Rows, Tensor, View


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
    def __init__(self, capacity: Capacity, partial_rows: int = 1) -> None:
        self.ops: list[Op] = []
        self.capacity = capacity
        self.partial_rows = partial_rows
        self._in_loop = False
        self._computed: set[Tensor] = set()
        self._effects: list[tuple[Store, Rows]] = []

    def tensor(self, name: str, rows: Rows, width: int, kept: bool = False) -> Tensor:
        heights = {
            Rows.ONE: 1,
            Rows.FIXED: self.partial_rows,
            Rows.STREAM: self.capacity.streams,
            Rows.STEP: self.capacity.rows,
        }
        return Tensor(name, rows, heights[rows], width, kept)

    def pointwise(self, stores: Sequence[Store], rows: Rows, width: int, height: int = 1) -> None:
        stores = list(stores)
        self._computed.update(store.view.tensor for store in stores)
        for effect, effect_rows in list(self._effects):
            if (effect.view.width, effect_rows) == (width, rows):
                stores.append(effect)
                self._effects.remove((effect, effect_rows))
        if stores:
            self.ops.append(Pointwise(stores, rows, width, height))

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

    def settle(self, value: Expr, reductions: Sequence[str]) -> Expr:
        """Compute the value now if it holds these reductions: they can't fuse with what follows."""
        holds = any(each.op in reductions for each in ordered([value]))
        return load(self.store(value)) if holds else value

    def product(self, left: Signal, weights: View, name: str, onto: View | None = None) -> View:
        """left @ weights, added in place to `onto` if that is given."""
        out = onto or self.tensor(name, self._rows_of(left), weights.width).view
        if isinstance(left, Symbols):
            self.ops.append(Gather(out, left.ids, weights))
            return out
        # Only pointwise results can also be written in half precision.
        ready = left.op == "load" and left.value.tensor in self._computed
        operand = left.value if ready else self.copy(left, f"{name}.operand")
        self.ops.append(Product(out, operand, weights, accumulate=onto is not None))
        return out

    def loop(
        self,
        initial: Sequence[Expr],
        width: int,
        step: Callable[[list[Expr]], tuple[Sequence[Expr], Expr]],
        out: View | None,
        reverse: bool = False,
    ) -> list[View]:
        """Trace `step(states) -> (new states, output)` over time, and return the final states."""
        self.flush_effects()
        states = [self.tensor("state", Rows.STREAM, width).view for _ in initial]
        history = {each.tensor: self.tensor("history", Rows.STEP, width) for each in states}
        self.pointwise(list(map(Store, states, initial)), Rows.STREAM, width)

        outer, self.ops, self._in_loop = self.ops, [], True
        updated, output = step([load(state) for state in states])
        stores = [Store(state, value) for state, value in zip(states, updated, strict=True)]
        stores += [Store(history[state.tensor].view, load(state)) for state in states]
        if out is not None:
            stores.append(Store(out, output))
        self.pointwise(stores, Rows.STEP, width)
        outer.append(Loop(self.ops, reverse, history))
        self.ops, self._in_loop = outer, False
        return states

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
