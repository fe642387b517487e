"""The program that judges a gradient and steps the weights along it."""

from netrunner.engine.arena import ROW, Arena, Group
from netrunner.engine.optimizers import LARGEST, RULES, Controls
from netrunner.graph.builder import Capacity, Graph
from netrunner.graph.expr import ZERO, Expr, column_sum, load, row_sum, sqrt, where
from netrunner.graph.ops import Op, Store
from netrunner.graph.tensor import Rows, Tensor, View

_LONGEST_USABLE = 1e19  # a gradient whose square float32 can hold
# Where the sum of squares overflows, values above _HUGE make up all of it, and are summed shrunk.
_HUGE, _SHRINK = 2.0**36, 2.0**-80


def _vector(name: str, width: int) -> Tensor:
    return Tensor(name, Rows.ONE, 1, width, kept=True)


def _squares(gradient: Expr) -> list[Expr]:
    """Plain, and shrunk."""
    huge = where(abs(gradient) <= _HUGE, 0, gradient * _SHRINK)
    return [gradient * gradient, huge * huge]


class UpdateProgram:
    def __init__(self, weights: Arena, gradients: Arena, memories: dict[str, Arena]) -> None:
        self._weights, self._gradients, self._memories = weights, gradients, memories
        self._net = weights.network.config.net
        self._graph = Graph(Capacity(), weights.backend.partial_rows)
        self._sums = _vector("squares", 2 * ROW).view.split(2)
        self.tally = _vector("tally", 2)  # this update's loss, and its scored rows
        self.controls = _vector("controls", len(Controls._fields))
        self.totals = _vector("totals", 4)  # as `Learner.take_totals` gives them

    def program(self) -> list[Op]:
        now = Controls(*map(load, self.controls.view.split(len(Controls._fields))))
        groups = self._weights.groups
        self._sum_squares()
        sizes = {group: self._measure_rows(group) for group in groups if group.table}
        scale, allowed = self._judge_gradient(now)
        for group in groups:
            weight, gradient = (
                each.of_group(group).view for each in (self._weights, self._gradients)
            )
            if group.statistic:
                self._store(allowed, {weight: load(gradient)})
            elif group.table:
                used = where(allowed, sizes[group], 0) > 0
                self._store(used, self._step(group, now, scale) | {gradient: ZERO})
                self._store(allowed, self._averaged(group, now, load(weight)))
            elif not group.fixed:
                changes = self._step(group, now, scale)
                changes |= self._averaged(group, now, changes[weight])
                self._store(allowed, changes, Store(gradient, ZERO))
        return self._graph.ops

    def _store(self, condition: Expr, changes: dict[View, Expr], *always: Store) -> None:
        stores = [Store(view, where(condition, new, load(view))) for view, new in changes.items()]
        if stores:
            shape = stores[0].view.tensor
            self._graph.pointwise([*stores, *always], Rows.FIXED, shape.width, shape.height)

    def _step(self, group: Group, now: Controls, scale: Expr) -> dict[View, Expr]:
        rule, weight = RULES[self._net.rule], self._weights.of_group(group).view
        gradient = load(self._gradients.of_group(group).view) * scale
        memories = [self._memories[name].of_group(group).view for name in rule.memories]
        direction, remembered = rule.step(
            self._net, now, group.matrix, load(weight), gradient, list(map(load, memories))
        )
        changes = dict(zip(memories, remembered, strict=True))
        return changes | {weight: load(weight) - now.rate * group.rate * direction}

    def _averaged(self, group: Group, now: Controls, weight: Expr) -> dict[View, Expr]:
        if not self._net.average:
            return {}
        average = self._memories["average"].of_group(group).view
        return {average: load(average) + now.average_share * (weight - load(average))}

    def _sum_squares(self) -> None:
        """Of all gradients but those of tables."""
        groups = self._weights.groups.items()
        rows = max(
            (span.stop for group, span in groups if not (group.fixed or group.table)), default=0
        )
        if rows:
            squares = _squares(load(self._gradients.rows(range(rows)).view))
            gathering, fold = self._graph.sum_over_rows(
                dict(zip(self._sums, squares, strict=True)), ROW
            )
            self._graph.pointwise(gathering, Rows.FIXED, ROW, rows)
            self._graph.ops.append(fold)

    def _measure_rows(self, group: Group) -> Expr:
        """Adds a table's squares to the sums, and gives the size of each row's gradient."""
        table = self._gradients.of_group(group)
        size, *squares = Tensor("row sizes", Rows.FIXED, table.height, 3, kept=True).view.split(3)
        terms = [abs(load(table.view)), *_squares(load(table.view))]
        stores = list(map(Store, [size, *squares], map(row_sum, terms)))
        self._graph.pointwise(stores, Rows.FIXED, table.width, table.height)
        totals = [each.columns(0, 1) for each in self._sums]
        stores = [
            Store(total, load(total) + column_sum(load(part)))
            for total, part in zip(totals, squares, strict=True)
        ]
        self._graph.pointwise(stores, Rows.FIXED, 1, table.height)
        return load(size)

    def _judge_gradient(self, now: Controls) -> tuple[Expr, Expr]:
        """What to multiply the summed gradient by, and whether to use it at all."""
        loss, scored = self.tally.view.split(2)
        total_loss, total_scored, last_norm, refused = self.totals.view.split(4)
        per_row = 1 / where(load(scored) > 0, load(scored), 1)
        plain, shrunk = (row_sum(load(each)) for each in self._sums)
        norm = where(plain < LARGEST, sqrt(plain) * per_row, sqrt(shrunk) * per_row / _SHRINK)
        # NaN fails every comparison, so it counts as too large.
        failures = where(shrunk + abs(load(loss)) + load(refused) * LARGEST < LARGEST, 0, 1)
        if self._net.max_grad_norm:
            factor = per_row * where(norm > now.max_grad_norm, now.max_grad_norm / norm, 1)
        else:  # one such gradient is a spike, and is dropped; two in a row are divergence
            factor = where(norm < _LONGEST_USABLE, per_row, 0)
            repeated = where(load(last_norm) < _LONGEST_USABLE, failures, 1)
            failures = where(norm < _LONGEST_USABLE, failures, repeated)
        scale = _vector("scale", 1).view
        verdict = {
            scale: factor,
            total_loss: load(total_loss) + load(loss),
            total_scored: load(total_scored) + load(scored),
            last_norm: norm,
            refused: load(refused) + failures,
            loss: ZERO,
            scored: ZERO,
            **dict.fromkeys(self._sums, ZERO),
        }
        self._graph.pointwise(
            [Store(view, value) for view, value in verdict.items()], Rows.ONE, ROW
        )
        return load(scale), load(refused) <= 0
